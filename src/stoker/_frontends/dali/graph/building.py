"""Adds nodes to a graph, and holds each thread's state while it builds one: the current pipeline and branch."""

import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from stoker._core.callers import annotate_call, find_user_line
from stoker._ir.nodes import Branch, Node, Port, RandomKey
from stoker._ir.order import sort_topologically
from stoker._ops.declaration import Operator


@dataclass
class GraphBuilder:
    """Collects the nodes of one pipeline while its definition runs.

    Attributes:
        keys: Each node's random key. It is made of the operator's name and the number of its earlier calls, so adding a
            call of another operator, for debugging perhaps, changes no random number.
        sinks: Nodes that run although no output needs them.
        observer: Runs each node, in debug mode.
    """

    pipeline: Callable[[], Any]
    observer: Callable[[Node, Mapping[Node, RandomKey]], None] | None = None
    keys: dict[Node, RandomKey] = field(default_factory=dict)
    sinks: list[Node] = field(default_factory=list)
    unobserved: list[Node] = field(default_factory=list)
    _calls: Counter[str] = field(default_factory=Counter)

    def adopt(self, node: Node) -> None:
        """Adds a node and its ancestors. Those made outside the pipeline thus join it when they are first used."""
        for new in sort_topologically(
            [node], lambda later: [source for source in later.sources() if source not in self.keys]
        ):
            if new not in self.keys:
                name = new.operator.name
                number = (zlib.crc32(name.encode()) >> 1 << 32) + self._calls[name]
                self.keys[new] = RandomKey(new.seed, number if new.seed is None else 0, number)
                self._calls[name] += 1
                self.unobserved += [new] if self.observer else []

    def save(self) -> tuple[dict[Node, RandomKey], list[Node], Counter[str]]:
        return self.keys.copy(), self.sinks.copy(), self._calls.copy()

    def restore(self, saved: tuple[dict[Node, RandomKey], list[Node], Counter[str]]) -> None:
        """Forgets the nodes that were added since `save`."""
        keys, self.sinks, self._calls = saved
        for node in self.keys.keys() - keys.keys():
            del self.keys[node]

    def observe(self) -> None:
        """Runs the new nodes in debug mode, once a call's checks are over: runtime errors are not the call's fault."""
        while self.observer and self.unobserved and not state.checking:
            self.observer(self.unobserved.pop(0), self.keys)


class _State(threading.local):
    def __init__(self) -> None:
        self.builders: list[GraphBuilder | None] = []
        self.branch: Branch | None = None
        self.checking = 0


state = _State()


def current_builder() -> GraphBuilder | None:
    return state.builders[-1] if state.builders else None


@contextmanager
def annotate_errors(operator: str) -> Iterator[None]:
    """Adds the outermost operator and the user's line to an error about a call. Then debug mode runs the new nodes."""
    state.checking += 1
    try:
        with annotate_call(operator) if state.checking == 1 else nullcontext():
            yield
    finally:
        state.checking -= 1
    if builder := current_builder():
        builder.observe()


def add_node(
    operator: Operator,
    inputs: Sequence[Port],
    arguments: Mapping[str, Any],
    *,
    name: str | None = None,
    device: str = "cpu",
    seed: int | None = None,
    preserve: bool = False,
) -> Node:
    """Makes a node in the current pipeline and branch. `arguments` must have been checked."""
    operator = operator.variant(arguments) or operator
    # A source gives a whole batch wherever it is called, and a constant is the same in every branch.
    varies = inputs or operator.random or operator.hosted or any(isinstance(v, Port) for v in arguments.values())
    outputs = operator.outputs if isinstance(operator.outputs, int) else operator.outputs(arguments)
    node = Node(
        operator,
        tuple(inputs),
        arguments,
        outputs=outputs + len(inputs) * operator.output_per_input,
        branch=state.branch if varies and not operator.is_source else None,
        name=name,
        device=device,
        seed=seed,
        location=find_user_line(),
    )
    if builder := current_builder():
        builder.adopt(node)
        if preserve or operator.has_effects:
            builder.sinks.append(node)
        builder.observe()
    return node
