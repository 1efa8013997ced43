"""The operators behind `torchvision.io`. Its functions keep their identity, their checks and their warnings."""

import sys
from functools import partial
from types import ModuleType
from typing import Any

from stoker._accel.decoders.dispatch import ARGUMENTS, Declined, accelerate
from stoker._accel.decoders.files import SIGNATURE_BYTES, find_format, open_jpeg, open_png
from stoker._accel.patches import Patches
from stoker._core.batch import Array
from stoker._frontends.vision.io.jpeg import Jpeg
from stoker._frontends.vision.io.png import Png
from stoker._frontends.vision.io.tensors import ImageReadMode, decode_like_torchvision
from stoker._frontends.vision.twins.names import TESTED_VERSIONS

_OPERATORS = {"decode_image": ("JPEG", "PNG"), "decode_jpeg": ("JPEG",), "decode_png": ("PNG",)}
_MODES = {mode.value: mode for mode in ImageReadMode}


def _open(content: Array, kind: str, mode: ImageReadMode, upright: bool) -> Jpeg | Png:
    wants_alpha = mode in (ImageReadMode.GRAY_ALPHA, ImageReadMode.RGB_ALPHA)
    if kind == "JPEG":
        if wants_alpha:
            raise Declined(ARGUMENTS)
        return open_jpeg(content)
    file = open_png(content, as_gray=mode in (ImageReadMode.GRAY, ImageReadMode.GRAY_ALPHA))
    # torchvision makes up arbitrary alpha, and cannot turn 16 bits.
    if (wants_alpha and not file.has_alpha) or (upright and file.depth > 8):
        raise Declined(ARGUMENTS)
    return file


def _decode(formats: tuple[str, ...], /, *arguments: Any, **options: Any) -> Any:
    torch = sys.modules["torch"]
    if options or [*map(type, arguments)] != [torch.Tensor, int, bool] or torch.jit.is_tracing():
        raise Declined(ARGUMENTS)
    data, mode, upright = arguments
    if not (data.dtype is torch.uint8 and data.ndim == 1 and data.is_cpu and data.is_contiguous()):
        raise Declined(ARGUMENTS)
    content = data.numpy()
    if (kind := find_format(content[:SIGNATURE_BYTES].tobytes(), len(content))) not in formats or mode not in _MODES:
        raise Declined(ARGUMENTS)
    return decode_like_torchvision(_open(content, kind, _MODES[mode], upright), _MODES[mode], upright)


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
