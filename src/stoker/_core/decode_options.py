"""Options that trade memory or exactness for faster decoding. docs/decoding.md describes both."""

import os
from dataclasses import dataclass, replace
from typing import Any

from stoker import _native
from stoker._core.stored import stored_as


def get_physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class DecodeOptions:
    """Forked processes share the image cache. An unpickled copy gets an empty cache of `copy_bytes` bytes."""

    image_cache: _native.ContentStore | None = None
    scaled_decoding: bool = False
    copy_bytes: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.copy_bytes, self.scaled_decoding)

    def divide_among(self, processes: int) -> "DecodeOptions":
        """Divides the cache's budget among worker processes, for the case that each gets a pickled copy."""
        return replace(self, copy_bytes=self.copy_bytes // max(1, processes))

    @classmethod
    def create(cls, image_cache_bytes: int, scaled_decoding: bool) -> "DecodeOptions":
        if image_cache_bytes > get_physical_memory():
            raise ValueError(
                f"image_cache_bytes is {image_cache_bytes}, more than this machine's {get_physical_memory()}"
            )
        try:
            cache = _native.ContentStore(image_cache_bytes) if image_cache_bytes else None
            return cls(cache, scaled_decoding, image_cache_bytes)
        except MemoryError:
            raise MemoryError(f"{image_cache_bytes} bytes cannot be reserved: lower image_cache_bytes") from None


@stored_as("DataLoader/decoding-options")
def _restore(image_cache_bytes: int, scaled_decoding: bool) -> DecodeOptions:
    return DecodeOptions.create(image_cache_bytes, scaled_decoding)


DEFAULT_DECODE_OPTIONS = DecodeOptions()
