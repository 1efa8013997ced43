"""Gives OpenCV's and torchvision's readers stoker's JPEG decoder.

It takes only the sound files that the seek index serves, where it is the faster. All else, and so every error and
warning, is the original's.
"""

import functools
import os
import stat
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from stoker import _native
from stoker._accel.orientation import list_exif_segments, probe_orientation
from stoker._accel.patches import Patcher, Patches
from stoker._accel.record import record
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.io.jpeg import Jpeg
from stoker._frontends.vision.io.opencv import IMREAD_COLOR, Request, read_jpeg
from stoker._io.codecs.jpeg import has_end_marker
from stoker._lazy.report import Event

_SIGNATURE = b"\xff\xd8\xff"
# The original has decoded a smaller file before stoker's call has paid for itself.
_MIN_BYTES = 16 * 2**10
_UNCHANGED, _GRAY, _RGB = 0, 1, 3  # of torchvision's ImageReadMode

_NOT_JPEG = "stoker's decoder is the faster only for JPEG"
_SMALL = f"the original is the faster for a file under {_MIN_BYTES // 2**10} KiB"
_UNUSUAL = "a JPEG that is progressive, CMYK, damaged or otherwise outside the seek index"
_ARGUMENTS = "these arguments are left to the original"


class _Declined(Exception):
    """Has the reason why the original takes this call."""


def _screen(start: bytes, size: int) -> None:
    if start != _SIGNATURE:
        raise _Declined(_NOT_JPEG)
    if size < _MIN_BYTES:
        raise _Declined(_SMALL)


def _open_jpeg(content: Array) -> Jpeg:
    _screen(content[:3].tobytes(), len(content))
    if not has_end_marker(content) or not _native.check_jpeg(_native.address_of(content), len(content)):
        raise _Declined(_UNUSUAL)
    file = Jpeg.open(content, "")
    if not file.is_native or file.is_cmyk():
        raise _Declined(_UNUSUAL)
    return file


def _read_if_jpeg(path: Any) -> Array:
    try:
        status = os.stat(path := os.fspath(path))
        # Reading a pipe would use it up.
        if not (isinstance(path, str) and path.isprintable() and stat.S_ISREG(status.st_mode)):
            raise _Declined(_ARGUMENTS)
        with open(path, "rb", buffering=0) as file:
            _screen(os.pread(file.fileno(), len(_SIGNATURE), 0), status.st_size)
            return np.frombuffer(file.readall(), np.uint8)
    except (OSError, TypeError, ValueError):
        raise _Declined("the file cannot be read") from None


def _decode_like_opencv(imdecode: Any, content: Array, flags: Any) -> Array:
    try:
        request = Request.parse(flags) if type(flags) is int else None
    except ValueError:
        request = None
    if request is None or request.reduction > 1:
        raise _Declined(_ARGUMENTS)
    file, segments = _open_jpeg(content), list_exif_segments(content) if request.upright else []
    if segments is None or (orientation := probe_orientation(segments, imdecode) if segments else 1) is None:
        raise _Declined(_UNUSUAL)
    pixels = read_jpeg(file._replace(orientation=orientation), request)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _bind(name: str, flags: int | None, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, Any]:
    """The argument of that name, and the flags."""
    given = dict(zip((name, "flags"), arguments, strict=False)) | options
    if len(given) != len(arguments) + len(options) or given.keys() - {"flags"} != {name}:
        raise _Declined(_ARGUMENTS)
    return given[name], given.get("flags", flags)


def _imread(imdecode: Any, /, *arguments: Any, **options: Any) -> Array:
    path, flags = _bind("filename", IMREAD_COLOR, arguments, options)
    return _decode_like_opencv(imdecode, _read_if_jpeg(path), flags)


def _imdecode(imdecode: Any, /, *arguments: Any, **options: Any) -> Array:
    data, flags = _bind("buf", None, arguments, options)
    is_plain = type(data) is np.ndarray and data.dtype == np.uint8 and data.flags.c_contiguous
    if not is_plain or data.shape not in ((data.size,), (data.size, 1), (1, data.size)):
        raise _Declined(_ARGUMENTS)
    return _decode_like_opencv(imdecode, data.reshape(-1), flags)


def _decode_like_torchvision(*arguments: Any, **options: Any) -> Any:
    torch = sys.modules["torch"]
    if options or [*map(type, arguments)] != [torch.Tensor, int, bool] or torch.jit.is_tracing():
        raise _Declined(_ARGUMENTS)
    data, mode, upright = arguments
    is_plain = data.dtype is torch.uint8 and data.ndim == 1 and data.is_cpu and data.is_contiguous()
    if not is_plain or mode not in (_UNCHANGED, _GRAY, _RGB):
        raise _Declined(_ARGUMENTS)
    file = _open_jpeg(data.numpy())
    if upright and list_exif_segments(file.content) != []:
        raise _Declined("apply_exif_orientation, for a JPEG with EXIF data")
    pixels = file.decode("L" if mode == _GRAY or (mode == _UNCHANGED and file.channels == 1) else "RGB")
    return torch.from_numpy(pixels).permute(2, 0, 1)


def _compare(ours: Any, theirs: Any) -> str | None:
    if theirs is None or ours.shape != theirs.shape:
        return f"the shape is {(*ours.shape,)}, and the original gives {theirs if theirs is None else (*theirs.shape,)}"
    most = np.abs(np.asarray(ours).astype(int) - np.asarray(theirs)).max()
    return f"values differ by up to {most}, where none may" if most else None


def _accelerate(name: str, original: Any, decode: Callable[..., Any], patches: Patches) -> Callable[..., Any]:
    fused = Event("fused", f"{name}: a JPEG", "")

    def call(*arguments: Any, **options: Any) -> Any:
        if not patches.is_active:
            return original(*arguments, **options)
        try:
            result = record.call(fused, decode, *arguments, **options)
        except _Declined as declined:
            reason = str(declined)
        except (BadSampleError, OSError):
            reason = _UNUSUAL
        else:
            if record.wants_check(name):
                record.add_check(name, _compare(result, original(*arguments, **options)))
            return result
        return record.call(Event("fallback", name, "", reason), original, *arguments, **options)

    return call


def _patch_opencv(cv2: ModuleType, patches: Patches) -> None:
    if patches.check_version("OpenCV", getattr(cv2, "__version__", "?"), ("5.1",), "it keeps its own decoders"):
        imdecode = cv2.imdecode
        for name, read in (("imread", _imread), ("imdecode", _imdecode)):
            original, decode = getattr(cv2, name), functools.partial(read, imdecode)
            function = functools.wraps(original)(_accelerate(f"cv2.{name}", original, decode, patches))
            function.__module__ = "cv2"  # where pickle looks for it
            patches.set(cv2, name, function)


def _patch_torchvision(torchvision: ModuleType, patches: Patches) -> None:
    """Replaces the operators behind the functions, so those keep their identity, their checks and their warnings."""
    version = getattr(torchvision, "__version__", "?")
    if not patches.check_version("torchvision", version, ("0.29",), "it is left as it is"):
        return
    operators = sys.modules["torch"].ops.image
    for name in ("decode_image", "decode_jpeg"):
        if (original := getattr(operators, name, None)) is not None:
            call = _accelerate(f"torchvision.io.{name}", original, _decode_like_torchvision, patches)
            # TorchScript knows an operator by its class, and goes on to call the original.
            kind = type(type(original).__name__, (type(original),), {"__call__": staticmethod(call)})
            operator: Any = object.__new__(kind)
            vars(operator).update(vars(original))
            patches.set(operators, name, operator)


PATCHERS: dict[str, Patcher] = {"cv2": _patch_opencv, "torchvision": _patch_torchvision}
