"""Tracks which source each node's samples came from, for error messages and `source_info`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stoker._core.batch import Array
from stoker._io.readers.source import Source
from stoker._ir.nodes import Node


@dataclass
class Provenance:
    """Maps the nodes of one graph to the sources of their samples.

    Attributes:
        origins: For each node whose results depend on data, the hosted node that its samples come from.
        carriers: For each such node that is not an origin, the operand through which its samples arrive.
        sources: Each reader node's source.
    """

    origins: dict[Node, Node] = field(default_factory=dict)
    carriers: dict[Node, Node] = field(default_factory=dict)
    sources: dict[Node, Source] = field(default_factory=dict)

    def add_node(self, node: Node) -> None:
        """A node's samples come from the source of its first operand that has one."""
        if carrier := next((source for source in node.sources() if source in self.origins), None):
            self.origins[node], self.carriers[node] = self.origins[carrier], carrier
        elif node.operator.hosted:
            self.origins[node] = node

    def numbers_of(self, node: Node, samples: Mapping[Node, Array]) -> Array:
        """The numbers that a node's samples have in their origin, which must be in `samples`."""
        while node not in samples:
            node = self.carriers[node]
        return samples[node]

    def reader_of(self, node: Node, samples: Mapping[Node, Array]) -> tuple[Source, Array] | None:
        """The source that a node's samples were read from, and their numbers in it."""
        if not self.sources:
            return None
        # A transform's failures name a node outside the graph, which has the same inputs as the node that runs it.
        if node not in self.origins:
            node = next((known for known in node.sources() if known in self.origins), node)
        origin = self.origins.get(node, node)
        return (self.sources[origin], self.numbers_of(node, samples)) if origin in self.sources else None
