"""What a user may give up for faster decoding. docs/decoding.md describes both."""

import os
from dataclasses import dataclass

from stoker import _native


def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Trades:
    """Processes that are forked later share the cache."""

    image_cache: _native.ContentStore | None = None
    scaled_decoding: bool = False

    @classmethod
    def chosen(cls, image_cache_bytes: int, scaled_decoding: bool) -> "Trades":
        if image_cache_bytes > physical_memory():
            raise ValueError(f"image_cache_bytes is {image_cache_bytes}, more than this machine's {physical_memory()}")
        try:
            return cls(_native.ContentStore(image_cache_bytes) if image_cache_bytes else None, scaled_decoding)
        except MemoryError:
            raise MemoryError(f"{image_cache_bytes} bytes cannot be reserved: lower image_cache_bytes") from None


NO_TRADES = Trades()
