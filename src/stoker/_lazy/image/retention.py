"""Bounds the memory of lazy images that the user keeps, such as cached thumbnails whose recipes hold large files."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any

from stoker import _native

# An image that is still there after so many further bytes have been opened is being kept, not passed on.
_PATIENCE_BYTES = 32 * 2**20
_MAX_WATCHED = 4096
# Enough for the views of a mosaic's four images.
_MAX_TILE_CACHES = 4


class Tiles:
    """The decoded windows of one JPEG. Only the images that were read last keep theirs."""

    _recent: "deque[weakref.ref[Tiles]]" = deque()  # noqa: RUF012

    def __init__(self) -> None:
        self.cache: _native.TileCache | None = None

    def acquire(self) -> _native.TileCache:
        """The caller holds the cache while a program uses it."""
        if (cache := self.cache) is None:
            cache = self.cache = _native.TileCache()
            self._recent.append(weakref.ref(self))
            if len(self._recent) > _MAX_TILE_CACHES and (oldest := self._recent.popleft()()) is not None:
                oldest.cache = None
        return cache


class _Watchlist:
    """Small images with large sources. Computing one that is kept lets its source go."""

    def __init__(self) -> None:
        self._images: deque[tuple[int, weakref.ref[Any]]] = deque()
        self._opened_bytes = 0

    def watch(self, image: Any) -> None:
        self._images.append((self._opened_bytes, weakref.ref(image)))
        if len(self._images) > _MAX_WATCHED:
            self._settle_oldest()

    def count_source(self, size: int) -> None:
        with suppress(IndexError):  # another thread may take the last one
            while self._images and self._opened_bytes - self._images[0][0] > _PATIENCE_BYTES:
                self._settle_oldest()
        self._opened_bytes += size

    def _settle_oldest(self) -> None:
        if (recipe := getattr(self._images.popleft()[1](), "_recipe", None)) is not None:
            recipe.compute()


watchlist = _Watchlist()
