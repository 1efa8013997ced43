"""`cv2.imread` and `cv2.imdecode`."""

import functools
import os
import stat
from types import ModuleType
from typing import Any

import numpy as np

from stoker._accel.decoders.dispatch import ARGUMENTS, Declined, accelerate
from stoker._accel.decoders.exif import list_exif_segments, probe_orientation
from stoker._accel.decoders.files import SIGNATURE_BYTES, UNUSUAL_JPEG, decode_png, find_format, open_jpeg
from stoker._accel.patches import Patches
from stoker._core.batch import Array
from stoker._frontends.vision.io.opencv import IMREAD_COLOR, Request, read_jpeg

_STORED = {1: "GRAY", 3: "RGB", 4: "RGBA"}


def _bind(name: str, flags: int | None, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, Request]:
    """The argument of that name, and what the flags ask for."""
    given = dict(zip((name, "flags"), arguments, strict=False)) | options
    is_bound = len(given) == len(arguments) + len(options) and given.keys() - {"flags"} == {name}
    flags = given.get("flags", flags)
    try:
        request = Request.parse(flags) if is_bound and type(flags) is int else None
    except ValueError:
        request = None
    if request is None or request.reduction > 1:
        raise Declined(ARGUMENTS)
    return given[name], request


def _read_file(path: Any) -> Array:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    # Reading a pipe would use it up.
    if not (isinstance(name, str) and name.isprintable() and stat.S_ISREG((status := os.stat(name)).st_mode)):
        raise Declined(ARGUMENTS)
    with open(name, "rb", buffering=0) as file:
        find_format(os.pread(file.fileno(), SIGNATURE_BYTES, 0), status.st_size)
        return np.frombuffer(file.readall(), np.uint8)


class _Reader:
    def __init__(self, cv2: ModuleType) -> None:
        self._cv2, self._original_imdecode = cv2, cv2.imdecode

    def _decode_jpeg(self, content: Array, request: Request) -> Array:
        file, segments = open_jpeg(content), list_exif_segments(content) if request.upright else []
        orientation = probe_orientation(segments, self._original_imdecode) if segments else 1
        if segments is None or orientation is None:
            raise Declined(UNUSUAL_JPEG)
        return read_jpeg(file._replace(orientation=orientation), request)

    def _decode_png(self, content: Array, request: Request) -> Array:
        pixels = decode_png(content, [1] if request.color is False else _STORED)
        stored = _STORED[channels := pixels.shape[2]]
        wanted = "BGRA" if request.alpha and channels == 4 else "RGB" if request.rgb else "BGR"
        if stored == wanted or not request.wants_color(channels):
            return pixels
        target = pixels if len(wanted) == channels else None
        return np.asarray(self._cv2.cvtColor(pixels, getattr(self._cv2, f"COLOR_{stored}2{wanted}"), target))

    def _decode(self, content: Array, request: Request) -> Array:
        is_jpeg = find_format(content[:SIGNATURE_BYTES].tobytes(), len(content)) == "JPEG"
        pixels = (self._decode_jpeg if is_jpeg else self._decode_png)(content, request)
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels

    def imread(self, /, *arguments: Any, **options: Any) -> Array:
        path, request = _bind("filename", IMREAD_COLOR, arguments, options)
        return self._decode(_read_file(path), request)

    def imdecode(self, /, *arguments: Any, **options: Any) -> Array:
        data, request = _bind("buf", None, arguments, options)
        is_plain = type(data) is np.ndarray and data.dtype == np.uint8 and data.flags.c_contiguous
        if not is_plain or data.shape not in ((data.size,), (data.size, 1), (1, data.size)):
            raise Declined(ARGUMENTS)
        return self._decode(data.reshape(-1), request)


def patch_opencv(cv2: ModuleType, patches: Patches) -> None:
    if patches.check_version("OpenCV", getattr(cv2, "__version__", "?"), ("5.1",), "it keeps its own decoders"):
        reader = _Reader(cv2)
        for name in ("imread", "imdecode"):
            original = getattr(cv2, name)
            function = functools.wraps(original)(accelerate(f"cv2.{name}", original, getattr(reader, name), patches))
            function.__module__ = "cv2"  # where pickle looks for it
            patches.set(cv2, name, function)
