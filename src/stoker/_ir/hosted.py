"""Built-in operators that run in Python on whole batches, between programs, because they mix samples or use files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._ir.nodes import Node, Port
from stoker._ir.tensors import TensorType


@dataclass(frozen=True)
class BatchCall:
    """The arguments of one call of a `BatchOperation`.

    Attributes:
        rows: The rows that have not failed and take the node's branch. There is at least one.
        batches: The values of the node's inputs and arguments, with the names of their samples' sources.
        seed: The operator's random numbers may depend only on this, `key`, and the rows' epochs and positions.
        sources: For each output row, the input row that its sample comes from. An operator that moves samples sets it.
        replaced: None for an ordinary batch. When failed rows are run again with substitute samples, the outputs that
            those rows had in the original batch, if there were any.
    """

    node: Node
    context: BatchContext
    rows: list[int]
    batches: Mapping[Port, Batch]
    seed: int
    key: int
    sources: Array
    replaced: Sequence[Batch] | None = None


@dataclass(frozen=True)
class BatchOperation:
    """What the body of a hosted operator returns. The body is called with ports instead of tensors.

    Attributes:
        compute: Returns a batch for each output, with all of the context's rows. It reports bad rows to the context.
            If all rows are bad, a batch may be None.
        types: Infers the output types from the operand types, so that later stages compile while the graph is built.
            It returns None if they depend on the data.
        mixes_samples: Whether a row's result depends on other rows, so that bad rows must be replaced first.
        moves_samples: Whether it reorders the samples of its first input, so that their source names must follow.
        reads_samples: Whether it reads its inputs' elements, so that inputs on a GPU must be downloaded.
    """

    compute: Callable[[BatchCall], Sequence[Batch | None]]
    types: Callable[[Mapping[Port, TensorType]], Sequence[TensorType] | None]
    mixes_samples: bool = False
    moves_samples: bool = False
    reads_samples: bool = True
