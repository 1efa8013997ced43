"""The graph that a user's code builds: calls of operators. Nodes are immutable and compute nothing."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from stoker._core.callers import describe_call

MERGE = "if"  # the operator that joins two branches
SETTLE = "settle"  # a barrier: bad samples are replaced here, before an operator mixes samples

_serial_numbers = itertools.count()


class Declaration(Protocol):
    """What the compiler needs of an operator."""

    @property
    def name(self) -> str: ...

    @property
    def hosted(self) -> bool:
        """Whether it runs between programs, as readers do, instead of lowering to primitives."""

    @property
    def random(self) -> bool: ...

    @property
    def is_source(self) -> bool:
        """Whether it is a hosted operator that produces samples, such as a reader."""

    @property
    def framewise_from(self) -> int | None:
        """The operator runs once for each video frame if an input at this position or later has an F axis."""

    def lower(self, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any: ...


class Port(NamedTuple):
    """One output of a node."""

    node: "Node"
    output: int = 0


class Branch(NamedTuple):
    """The samples of `parent` for which `predicate` equals `taken`."""

    parent: "Branch | None"
    predicate: Port
    taken: bool

    def list_ancestors(self) -> Iterator["Branch"]:
        """This branch and the branches that enclose it, innermost first."""
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.parent


@dataclass(frozen=True, eq=False)
class Node:
    """One call of an operator.

    Attributes:
        arguments: Only those that the user gave: checked constants, or ports for values that vary by sample.
        location: The user's file and line.
    """

    operator: Declaration
    inputs: tuple[Port, ...]
    arguments: Mapping[str, Any]
    outputs: int = 1
    branch: Branch | None = None
    name: str | None = None
    device: str = "cpu"
    seed: int | None = None
    location: str = ""
    serial: int = field(default_factory=_serial_numbers.__next__)

    def ports(self) -> list[Port]:
        return [Port(self, output) for output in range(self.outputs)]

    def operands(self) -> list[Port]:
        return [*self.inputs, *(value for value in self.arguments.values() if isinstance(value, Port))]

    def find_foreign_branches(self) -> list[Branch]:
        """The branches that define one of its operands but do not enclose it. A merge reports none."""
        if self.operator.name == MERGE:
            return []
        own = [None, *(self.branch.list_ancestors() if self.branch else ())]
        return [branch for port in self.operands() if (branch := port.node.branch) and branch not in own]

    def ports_read(self) -> list[Port]:
        branches = [self.branch, *self.find_foreign_branches()]
        return [
            *self.operands(),
            *(outer.predicate for branch in branches if branch for outer in branch.list_ancestors()),
        ]

    def sources(self) -> list["Node"]:
        return [port.node for port in self.ports_read()]

    def describe(self, problem: object) -> str:
        """Formats an error message with the operator's name and the user's line."""
        return describe_call(self.operator.name, self.location, problem)

    def __repr__(self) -> str:
        return f"<{self.operator.name} at {self.location}>"


class RandomKey(NamedTuple):
    """Identifies a node's stream of random numbers."""

    seed: int | None  # overrides the pipeline's seed
    number: int
    call: int = 0  # changes no draw, but tells apart the operators that have a seed
