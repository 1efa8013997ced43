"""Keeps what was used last, within a budget of bytes, and lets only one thread load each thing."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from stoker._core.errors import UnreadableFileError

K = TypeVar("K", bound=Hashable)

_PAUSE = 0.002
_ENTRY_BYTES = 512


class Cache(Generic[K]):
    """Values may have `nbytes`. An `UnreadableFileError` is not kept, since the file may come back.

    It belongs to one process: a forked child needs a new one.

    Args:
        share: A thread loads things that cost this much at a time, and leaves the rest to others that want them.
    """

    def __init__(self, budget: int, share: int = 1) -> None:
        self.budget, self._share, self._size = budget, share, 0
        self._entries: OrderedDict[K, tuple[Any, int]] = OrderedDict()
        # A claim counts while it is locked, so no interrupt can leave one behind.
        self._claims: dict[K, threading.Lock] = {}
        self._lock = threading.Lock()

    def lacks(self, key: K) -> bool:
        """Whether it is neither there nor on its way."""
        return key not in self._entries and not ((claim := self._claims.get(key)) and claim.locked())

    def get(
        self,
        costs: Mapping[K, int],
        load: Callable[[list[K]], Sequence[Any]],
        poll: Callable[[], None],
        *,
        waits: bool = True,
    ) -> dict[K, Any]:
        """The values of the keys of `costs`. Without `waits`, it loads what nobody else does, and gives nothing."""
        found: dict[K, Any] = {}
        missing = list(costs)
        while missing:
            with (claim := threading.Lock()):
                with self._lock:
                    for key in missing:
                        if (entry := self._entries.get(key)) is not None:
                            self._entries.move_to_end(key)
                            found[key] = entry[0] if waits else None
                    missing = [key for key in missing if key not in found]
                    own = self._claim(missing, costs, claim)
                if own:
                    loaded = dict(zip(own, load(own), strict=True))
                    self._add(loaded)
                    found |= loaded if waits else dict.fromkeys(own)
                    del loaded
            if missing and not own:
                if not waits:
                    break
                time.sleep(_PAUSE)
            if missing := [key for key in missing if key not in found]:
                poll()
        return found if waits else {}

    def discard(self, keys: Iterable[K]) -> None:
        with self._lock:
            for key in keys:
                self._size -= self._entries.pop(key, (None, 0))[1]

    def _claim(self, keys: list[K], costs: Mapping[K, int], claim: threading.Lock) -> list[K]:
        own, size = [], 0
        for key in filter(self.lacks, keys):
            own.append(key)
            self._claims[key] = claim
            if (size := size + costs[key]) >= self._share:
                break
        if own:
            self._trim(size, 0)  # before they are loaded, so that they can reuse the memory
        return own

    def _add(self, values: Mapping[K, Any]) -> None:
        with self._lock:
            for key, value in values.items():
                self._claims.pop(key, None)
                if not isinstance(value, UnreadableFileError):
                    self._entries[key] = value, (size := getattr(value, "nbytes", 0) + _ENTRY_BYTES)
                    self._size += size
            self._trim(0, len(values))

    def _trim(self, room: int, spared: int) -> None:
        while self._size + room > self.budget and len(self._entries) > spared:
            self._size -= self._entries.popitem(last=False)[1][1]
