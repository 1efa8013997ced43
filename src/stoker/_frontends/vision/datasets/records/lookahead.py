"""Lets a data set that is called for each sample read the records of a whole batch at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Gives the indices that a data set will probably be asked for.
Forecast = Callable[[Any], Iterable[Any]]


class Lookahead:
    """Nothing is read until a data set is asked for a sample that was forecast: a subclass may map its indices."""

    def __init__(self, forecast: Forecast) -> None:
        self._forecast = forecast
        self._unread: dict[Any, list[int]] = {}
        self._records: dict[tuple[Any, int], Any] = {}
        self._datasets: list[Any] = []  # so that their ids are not used again

    def get(self, dataset: Any, index: int, read: Callable[[list[int]], list[Any]]) -> Any:
        """A record that `read` has given. Each is given once, since the user's code may change its target."""
        if (key := id(dataset)) not in self._unread:
            self._datasets.append(dataset)
            self._unread[key] = dataset._select_valid(self._forecast(dataset))
        if index in (indices := self._unread[key]):
            self._unread[key] = []
            self._records.update(zip([(key, one) for one in indices], read(indices), strict=True))
        return self._records.pop((key, index), None) or read([index])[0]


current_lookahead: ContextVar[Lookahead | None] = ContextVar("lookahead", default=None)


@contextmanager
def look_ahead(forecast: Forecast) -> Iterator[None]:
    token = current_lookahead.set(Lookahead(forecast))
    try:
        yield
    finally:
        current_lookahead.reset(token)
