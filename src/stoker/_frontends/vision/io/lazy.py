"""Opens lazy images outside the loader."""

import io
import os
from typing import IO

import PIL.Image
import PIL.ImageFile

from stoker._lazy.image.files import make_lazy


def open_image(source: str | os.PathLike[str] | IO[bytes] | bytes | bytearray | memoryview) -> PIL.ImageFile.ImageFile:
    """`PIL.Image.open`, for a lazy image: crops, resizes and transforms are fused with its decoding.

    Args:
        source: A path, a binary file object, or the bytes of an image file.
    """
    file = io.BytesIO(source) if isinstance(source, bytes | bytearray | memoryview) else source
    return make_lazy(PIL.Image.open(file))
