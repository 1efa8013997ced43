"""Operators of our own that work on whole batches between programs: they mix samples, or touch files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stoker._core.batch import Array, Batch
from stoker._core.frame import Frame
from stoker._graph.nodes import Node, Port
from stoker._graph.tensors import TensorType


@dataclass(frozen=True)
class BatchContext:
    """What a `BatchOperation` works on.

    Attributes:
        rows: Those that have not failed and take the node's branch. There is at least one.
        batches: Of the node's inputs and arguments. They know the names of their samples' sources.
        seed: With `key`, and the frame's epochs and positions, all that its random numbers may depend on.
        sources: For each row, the one whose sample it gives. An operator that moves samples writes into this.
        replaced: None, unless the rows are substitutes for failed ones. Then the outputs that those rows had in the
            whole batch, if it had any.
    """

    node: Node
    frame: Frame
    rows: list[int]
    batches: Mapping[Port, Batch]
    seed: int
    key: int
    sources: Array
    replaced: Sequence[Batch] | None = None


@dataclass(frozen=True)
class BatchOperation:
    """What such an operator's body returns. The body gets ports in place of tensors.

    Attributes:
        compute: Gives a batch for each output, with all of the frame's rows. It reports a bad row to the frame.
            If all rows are bad, a batch may be None.
        types: The outputs' types from the operands', so that what follows is compiled while the graph is built.
            None if only the data can tell.
        mixes_samples: Whether a row's result depends on other rows, so that bad ones must be replaced before.
        moves_samples: Whether it gives the samples of its first input in other rows, so that their names go along.
        reads_samples: Whether it looks into its inputs' samples, so that those on a GPU are downloaded.
    """

    compute: Callable[[BatchContext], Sequence[Batch | None]]
    types: Callable[[Mapping[Port, TensorType]], Sequence[TensorType] | None]
    mixes_samples: bool = False
    moves_samples: bool = False
    reads_samples: bool = True
