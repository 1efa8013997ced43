"""What capture needs from the graph, and how it reports code that has no meaning per sample."""

from contextlib import AbstractContextManager
from typing import Any, NoReturn, Protocol

from stoker._core.stored import stored_as


class Branching(Protocol):
    def is_node(self, value: object) -> bool: ...

    def condition(self, node: Any) -> Any:
        """Makes the bool predicate for `branch` and `merge` that says whether `node` is true."""

    def branch(self, predicate: Any, taken: bool) -> AbstractContextManager[None]:
        """Nodes made inside apply only to samples where `predicate == taken`. It may be entered more than once."""

    def merge(self, predicate: Any, if_true: Any, if_false: Any) -> Any:
        """Picks a side per sample. Raises TypeError if a side is neither a node nor a constant that can become one.

        Each side has a value for every sample that picks it. After a `return` in a nested `if`, a side may have been
        made under other predicates than this one.
        """

    def negate(self, node: Any) -> Any: ...


@stored_as("pipeline/condition-error")
class ConditionError(RuntimeError):
    """Code under a per-sample condition does something that cannot differ from sample to sample."""


class Unmergeable:
    """The value of a variable whose two sides could not be merged. That is an error only if the variable is used."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __repr__(self) -> str:
        return f"<{self.reason}>"

    def fail(self, *_: object, **__: object) -> NoReturn:
        raise ConditionError(self.reason)

    # Converted code checks each value that it reads. These catch `x += 1` and uses in other code.
    __getattr__ = __bool__ = __call__ = __iter__ = __getitem__ = __len__ = __index__ = fail
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __matmul__ = fail
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = fail
