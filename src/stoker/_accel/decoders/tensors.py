"""The operators behind `torchvision.io`. Its functions keep their identity, their checks and their warnings."""

import sys
from functools import partial
from types import ModuleType
from typing import Any

from stoker._accel.decoders.dispatch import ARGUMENTS, Declined, accelerate
from stoker._accel.decoders.exif import list_exif_segments
from stoker._accel.decoders.files import SIGNATURE_BYTES, decode_png, find_format, open_jpeg
from stoker._accel.patches import Patches
from stoker._core.batch import Array
from stoker._frontends.vision.twins.names import TESTED_VERSIONS

_OPERATORS = {"decode_image": ("JPEG", "PNG"), "decode_jpeg": ("JPEG",), "decode_png": ("PNG",)}
# Of torchvision's ImageReadMode. Any other value is the number of channels.
_UNCHANGED, _GRAY, _RGB = 0, 1, 3


def _decode_jpeg(content: Array, mode: int, upright: bool) -> Array:
    if mode not in (_UNCHANGED, _GRAY, _RGB):
        raise Declined(ARGUMENTS)
    if upright and list_exif_segments(content) != []:
        raise Declined("apply_exif_orientation, for a JPEG with EXIF data")
    file = open_jpeg(content)
    return file.decode("L" if (mode or file.channels) == _GRAY else "RGB")


def _decode(formats: tuple[str, ...], /, *arguments: Any, **options: Any) -> Any:
    torch = sys.modules["torch"]
    if options or [*map(type, arguments)] != [torch.Tensor, int, bool] or torch.jit.is_tracing():
        raise Declined(ARGUMENTS)
    data, mode, upright = arguments
    if not (data.dtype is torch.uint8 and data.ndim == 1 and data.is_cpu and data.is_contiguous()):
        raise Declined(ARGUMENTS)
    content = data.numpy()
    if (kind := find_format(content[:SIGNATURE_BYTES].tobytes(), len(content))) not in formats:
        raise Declined(ARGUMENTS)
    if kind == "JPEG":
        pixels = _decode_jpeg(content, mode, upright)
    else:
        pixels = decode_png(content, range(5) if mode == _UNCHANGED else [mode])
    return torch.from_numpy(pixels).permute(2, 0, 1)


def patch_torchvision(torchvision: ModuleType, patches: Patches) -> None:
    version = getattr(torchvision, "__version__", "?")
    if not patches.check_version("torchvision", version, TESTED_VERSIONS["torchvision"], "it is left as it is"):
        return
    operators = sys.modules["torch"].ops.image
    for name, formats in _OPERATORS.items():
        if (original := getattr(operators, name, None)) is not None:
            call = accelerate(f"torchvision.io.{name}", original, partial(_decode, formats), patches)
            # TorchScript knows an operator by its class, and goes on to call the original.
            kind = type(type(original).__name__, (type(original),), {"__call__": staticmethod(call)})
            operator: Any = object.__new__(kind)
            vars(operator).update(vars(original))
            patches.set(operators, name, operator)
