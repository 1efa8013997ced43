"""The primitive that video decoders lower to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stoker._ir.columns import Column, Planned, attribute
from stoker._ir.primitives import Primitive

Decoder = Callable[[Sequence[Planned], Sequence[Planned]], Column]


@dataclass(frozen=True, eq=False)
class Clip(Primitive):
    """A window of a video's frames, as FHWC, read in place from the host's memory. The strides are in bytes.

    The frames are decoded during planning. `decoder` takes the window's start and size along F, H and W, and returns
    a column of the decoded clips, from which `address` and `strides` are read.
    """

    shareable = False

    address: Planned
    strides: Planned
    start: tuple[Planned, ...]
    decoder: Decoder

    @classmethod
    def of(cls, decoder: Decoder, start: tuple[Planned, ...], shape: Sequence[Planned]) -> "Clip":
        decoded = decoder(start, shape[:3])
        return cls(attribute(decoded, "address"), attribute(decoded, "strides"), start, decoder)

    def details(self) -> str:
        return "whole frames" if all(isinstance(at, int) and at == 0 for at in self.start[1:]) else "a window"
