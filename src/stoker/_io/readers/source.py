"""What a reader has to provide: random access by sample number. Everything else is built on top of that."""

from dataclasses import dataclass
from typing import Protocol

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._io.readers.sampling import Sharding
from stoker._ir.tensors import TensorType


class Source(Protocol):
    """A source may also have these, which are looked for by name.

    Attributes:
        remote: Whether fetching waits for a network.
        blocks: `Blocks`, if it is cheap to read only in their order. Otherwise None.
        lookahead: Without `blocks`, how many positions ahead it wants to be told of samples.
        read_ahead: Comes with either. It takes samples that will be fetched soon, and returns at once.
        hold_windows: Comes with `blocks`. It takes the number of shards that are read side by side.
        lend: Takes the outputs that only decoders look at, which may then be views of its own memory.
        explain: Yields lines that say how it reads.
    """

    @property
    def types(self) -> tuple[TensorType, ...]: ...

    def __len__(self) -> int: ...

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        """Returns a batch for each output, and the cause for each row that could not be read."""

    def name(self, sample: int) -> str:
        """The sample's name, for `source_info`."""

    def path(self, sample: int) -> str:
        """The sample's full location, for error messages."""


@dataclass(frozen=True)
class Reader:
    source: Source
    sharding: Sharding
