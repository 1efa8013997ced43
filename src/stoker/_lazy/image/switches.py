"""Pillow's process-wide settings, which the data sets follow."""

import contextlib
import pickle
import sys
from typing import Any

import PIL.Image
import PIL.ImageFile

from stoker._core.context import DEFAULT_MAX_PIXELS

_DEFAULT_LIMIT = 2**30 // 12


def resolve_max_pixels(max_pixels: int) -> int:
    """A loader's own limit, or else Pillow's if the program has changed that. Pillow refuses at twice its limit."""
    limit = PIL.Image.MAX_IMAGE_PIXELS
    if max_pixels != DEFAULT_MAX_PIXELS or limit == _DEFAULT_LIMIT:
        return max_pixels
    if limit is None:
        return sys.maxsize
    return int(2 * limit if limit < _DEFAULT_LIMIT else min(max(2 * limit, max_pixels), sys.maxsize))


class PillowHandover:
    """A spawned process that gets one among its arguments has its parent's switches and plug-ins, as a fork does."""

    def __reduce__(self) -> tuple[Any, ...]:
        openers = {}
        for format, (factory, accept) in list(PIL.Image.OPEN.items()):
            if getattr(factory, "__module__", "").partition(".")[0] not in ("PIL", "stoker"):
                with contextlib.suppress(Exception):  # a local function cannot be sent
                    openers[format] = pickle.dumps((factory, accept))
        return _adopt, (PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES, openers)


def _adopt(limit: int | None, loads_truncated: bool, openers: dict[str, bytes]) -> PillowHandover:
    PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES = limit, loads_truncated
    for format, opener in openers.items():
        with contextlib.suppress(Exception):  # its module may exist only in the parent. Its files then fail by name
            PIL.Image.register_open(format, *pickle.loads(opener))
    return PillowHandover()
