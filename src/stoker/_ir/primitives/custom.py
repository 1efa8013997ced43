"""The primitive that calls a user's native function."""

from dataclasses import dataclass

from stoker._ir.columns import Planned
from stoker._ir.primitives.base import Primitive, Tensor
from stoker._ir.primitives.random import Stream


@dataclass(frozen=True, eq=False)
class Custom(Primitive):
    """Calls a user's `stoker_function` (see include/stoker.h), which `owner` keeps alive."""

    shareable = False

    sources: tuple[Tensor, ...]
    address: int
    owner: object
    stream: Stream
    parameters: tuple[Planned, ...]
