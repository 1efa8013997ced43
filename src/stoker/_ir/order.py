"""Graph traversal without recursion, since users' graphs can be thousands of nodes deep."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def sort_topologically(roots: Iterable[T], sources_of: Callable[[T], Iterable[T]]) -> list[T]:
    """The roots and all that they depend on, in topological order: each comes once, after its sources."""
    ordered: list[T] = []
    seen: set[T] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        path = [(root, iter(sources_of(root)))]
        while path:
            for source in path[-1][1]:
                if source not in seen:
                    seen.add(source)
                    path.append((source, iter(sources_of(source))))
                    break
            else:
                ordered.append(path.pop()[0])
    return ordered
