"""Options that trade memory or exactness for faster decoding. docs/decoding.md describes both."""

import os
from dataclasses import dataclass, replace
from typing import Any

from stoker import _native
from stoker._core.descriptors import hand_over, take_over
from stoker._core.stored import stored_as


def get_physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class DecodeOptions:
    """Child processes share the image cache. Any other unpickled copy gets an empty cache of `copy_bytes` bytes."""

    image_cache: _native.ContentStore | None = None
    scaled_decoding: bool = False
    copy_bytes: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        cache = self.image_cache
        if cache is not None and (handle := hand_over(cache.find_descriptor())) is not None:
            return _join, (cache.budget, handle, self.scaled_decoding, self.copy_bytes)
        return _restore, (self.copy_bytes, self.scaled_decoding)

    def divide_among(self, processes: int) -> "DecodeOptions":
        """Divides the cache's budget among worker processes, for a system on which they cannot share it."""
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


def _join(budget: int, handle: Any, scaled_decoding: bool, copy_bytes: int) -> DecodeOptions:
    return DecodeOptions(_native.ContentStore(budget, take_over(handle)), scaled_decoding, copy_bytes)


@stored_as("DataLoader/decoding-options")
def _restore(image_cache_bytes: int, scaled_decoding: bool) -> DecodeOptions:
    return DecodeOptions.create(image_cache_bytes, scaled_decoding)


DEFAULT_DECODE_OPTIONS = DecodeOptions()
