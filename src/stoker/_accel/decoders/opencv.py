"""`cv2.imread` and `cv2.imdecode`."""

import functools
import os
import stat
from types import ModuleType
from typing import Any

import numpy as np

from stoker._accel.decoders.dispatch import ARGUMENTS, Declined, accelerate
from stoker._accel.decoders.files import SIGNATURE_BYTES, find_format, open_jpeg, open_png
from stoker._accel.patches import Patches
from stoker._core.batch import Array
from stoker._core.trouble import retry_briefly
from stoker._frontends.vision.io.opencv import IMREAD_COLOR, Request, decode_like_opencv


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
    descriptor = os.open(name, os.O_RDONLY)
    try:
        find_format(os.pread(descriptor, SIGNATURE_BYTES, 0), status.st_size)
        content = os.read(descriptor, status.st_size + 1)
    finally:
        os.close(descriptor)
    if len(content) != status.st_size:
        raise Declined("the file is being changed, or was not read in one go")
    return np.frombuffer(content, np.uint8)


def _decode(content: Array, request: Request) -> Array:
    is_jpeg = find_format(content[:SIGNATURE_BYTES].tobytes(), len(content)) == "JPEG"
    file = open_jpeg(content) if is_jpeg else open_png(content, as_gray=request.color is False)
    return decode_like_opencv(file, request)


def _imread(*arguments: Any, **options: Any) -> Array:
    path, request = _bind("filename", IMREAD_COLOR, arguments, options)
    return _decode(retry_briefly(lambda: _read_file(path)), request)


def _imdecode(*arguments: Any, **options: Any) -> Array:
    data, request = _bind("buf", None, arguments, options)
    is_plain = type(data) is np.ndarray and data.dtype == np.uint8 and data.flags.c_contiguous
    if not is_plain or data.shape not in ((data.size,), (data.size, 1), (1, data.size)):
        raise Declined(ARGUMENTS)
    return _decode(data.reshape(-1), request)


def patch_opencv(cv2: ModuleType, patches: Patches) -> None:
    if patches.check_version("OpenCV", getattr(cv2, "__version__", "?"), ("5.1",), "it keeps its own decoders"):
        for name, decode in ("imread", _imread), ("imdecode", _imdecode):
            original = getattr(cv2, name)
            function = functools.wraps(original)(accelerate(f"cv2.{name}", original, decode, patches))
            function.__module__ = "cv2"  # where pickle looks for it
            patches.set(cv2, name, function)
