"""The graph that passes work on, and the scheduled program that a back end runs."""

from collections import defaultdict
from dataclasses import dataclass, field

from stoker._ir.columns import Column
from stoker._ir.order import sort_topologically
from stoker._ir.primitives import Tensor, sources_of
from stoker._ir.tensors import TensorType


@dataclass
class Graph:
    inputs: list[Column]  # batches
    outputs: list[Tensor]
    checks: list[Column]

    def values(self) -> list[Tensor | Column]:
        """The tensors and columns that the outputs and checks depend on, in topological order."""
        roots: list[Tensor | Column] = [*self.checks, *self.outputs]
        return sort_topologically(roots, sources_of)

    def tensors(self) -> list[Tensor]:
        return [value for value in self.values() if isinstance(value, Tensor)]

    def readers(self) -> dict[Tensor, set[Tensor | None]]:
        """The tensors that read each tensor. None stands for the caller, or for planning."""
        readers: dict[Tensor, set[Tensor | None]] = defaultdict(set)
        for output in self.outputs:
            readers[output].add(None)
        for value in self.values():
            for source in sources_of(value):
                if isinstance(source, Tensor):
                    readers[source].add(value if isinstance(value, Tensor) else None)
        return readers


@dataclass
class Segment:
    """A part of a program: NumPy computes `columns` for the batch, then a back end computes `tensors` for each sample.

    Attributes:
        outputs: The tensors that outlive the segment, each with the column that will hold its batch.
        uploaded: The outputs of a host segment that the GPU will use.
        launches: On the GPU, the result of each kernel. The back end fills this in.
    """

    columns: list[Column] = field(default_factory=list)
    tensors: list[Tensor] = field(default_factory=list)
    outputs: dict[Tensor, Column] = field(default_factory=dict)
    # Maps the tensors of earlier segments to the loads that read them in this one.
    loads: dict[Tensor, Tensor] = field(default_factory=dict)
    on_gpu: bool = False
    uploaded: set[Tensor] = field(default_factory=set)
    launches: list[Tensor] = field(default_factory=list)


@dataclass
class Program:
    inputs: list[Column]
    segments: list[Segment]
    outputs: list[Column | None]
    output_types: list[TensorType]
