"""Splits a graph at its hosted operators. What they return is known only at run time, so each part between them is
compiled on its own, for the types that arrive."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stoker._ir.nodes import SETTLE, Node, Port


@dataclass(frozen=True, eq=False)
class Stage:
    """Operators that lower into one program."""

    nodes: tuple[Node, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def is_only_decoded(port: Port, nodes: Sequence[Node], results: Sequence[Port]) -> bool:
    """Whether nothing but image decoders will look at the port's bytes."""
    return port not in results and all(
        node.operator.name.startswith(("decoders.image", "peek_image_shape")) and port not in node.ports_read()[1:]
        for node in nodes
        if port in node.ports_read()
    )


def split_into_stages(nodes: Sequence[Node], results: Sequence[Port]) -> list[Stage | Node]:
    """Stages and hosted nodes, in an order in which they can run. `nodes` come after their sources."""
    depth: dict[Node, int] = {}
    for node in nodes:
        depth[node] = max((depth[source] + source.operator.hosted for source in node.sources()), default=0)

    # An operator goes in the latest stage possible, so that it can fuse with its readers.
    last = max((depth[node] + node.operator.hosted for node in nodes), default=0)
    # But it stays before a mixing operator if it can, since a substitute for a later failure misses the mixing.
    mixing = [depth[node] for node in nodes if node.operator.name == SETTLE]
    stage_of: dict[Node, int] = {}
    for node in reversed(nodes):
        latest = min([stage_of.get(node, last), *(number for number in mixing if 0 < depth[node] <= number)])
        stage_of[node] = depth[node] if node.operator.hosted else latest
        for source in node.sources():
            stage_of[source] = min(stage_of.get(source, last), stage_of[node])

    readers: dict[Port, set[Node]] = defaultdict(set)
    for node in nodes:
        for port in node.ports_read():
            readers[port].add(node)

    steps: list[Stage | Node] = []
    for number in range(last + 1):
        members = [node for node in nodes if stage_of[node] == number and not node.operator.hosted]
        if members:
            inside = set(members)
            inputs = dict.fromkeys(port for node in members for port in node.ports_read() if port.node not in inside)
            made = [port for node in members for port in node.ports()]
            outputs = [port for port in made if port in results or not readers[port] <= inside]
            steps.append(Stage(tuple(members), tuple(inputs), tuple(outputs)))
        hosted = (node for node in nodes if stage_of[node] == number and node.operator.hosted)
        steps.extend(sorted(hosted, key=lambda node: node.serial))
    return steps
