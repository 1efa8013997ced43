"""A chain of operators."""

from collections.abc import Callable, Iterable
from typing import Any


class Compose:
    """Calls each operator with the outputs of the one before. Keywords of the call go to the first."""

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._chain = list(op_list)
        if not self._chain or not all(map(callable, self._chain)):
            raise TypeError(f"Compose: op_list must hold one or more operators, but op_list={self._chain!r}")

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        outputs = self._chain[0](*inputs, **arguments)
        for operator in self._chain[1:]:
            outputs = operator(*outputs) if isinstance(outputs, list | tuple) else operator(outputs)
        return outputs
