"""The functions of `torchvision.io`. They import torch when they are called."""

import enum
import os
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.display import make_showable
from stoker._core.errors import BadSampleError, UnreadableImageError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._frontends.vision.enums import SharedEnum
from stoker._frontends.vision.io.exif import read_torchvision_orientation
from stoker._frontends.vision.io.gif import Gif
from stoker._frontends.vision.io.jpeg import Jpeg
from stoker._frontends.vision.io.pixels import add_alpha, decode_natively, mix_gray, own, read_content, to_color
from stoker._frontends.vision.io.png import Png
from stoker._io.codecs.images import format_of
from stoker._io.codecs.native import is_webp_animation

if TYPE_CHECKING:
    import torch

_Path = str | os.PathLike[str]
_PNG_RED = 9794
_FORMATS = ("JPEG", "PNG", "GIF", "WebP")
# By EXIF orientation: the axes to reverse, after the height and the width have been swapped for those from 5 on.
_FLIPS = {2: (2,), 3: (1, 2), 4: (1,), 6: (2,), 7: (1, 2), 8: (1,)}


class ImageReadMode(SharedEnum):
    """The channels to decode to. torchvision's members, and the names in any case, are accepted too."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


_Mode = ImageReadMode | enum.Enum | str
_UNCHANGED, _GRAY, _GRAY_ALPHA, _RGB, _RGB_ALPHA = ImageReadMode


def _to_mode(mode: _Mode) -> ImageReadMode:
    name = mode.name if isinstance(mode, enum.Enum) else mode
    if isinstance(name, str) and (found := ImageReadMode.__members__.get(name.upper())):
        return found
    problem = f"mode must be an ImageReadMode or one of {', '.join(ImageReadMode.__members__)}, not {mode!r}"
    raise (KeyError if isinstance(mode, str) else TypeError)(problem)


def _decode_jpeg(file: Jpeg, mode: ImageReadMode) -> Array:
    if mode is _GRAY_ALPHA or mode is _RGB_ALPHA:
        raise RuntimeError(
            f"{make_showable(file.name) or 'the input'} is a JPEG, which cannot be decoded in the mode {mode.name}"
        )
    if mode is not _RGB and file.is_cmyk():
        return file.decode_inks() if mode is _UNCHANGED else mix_gray(file.decode("RGB"), 19595, 38470, 16)
    return file.decode("L" if mode is _GRAY or (mode is _UNCHANGED and file.channels == 1) else "RGB")


def _decode_png(file: Png, mode: ImageReadMode) -> Array:
    if mode is _UNCHANGED or (file.has_alpha and mode is (_RGB_ALPHA if file.has_color else _GRAY_ALPHA)):
        return file.samples
    if mode is _RGB:
        return file.make_rgb()
    color = to_color(file.make_color()) if mode is _RGB_ALPHA else file.make_gray(_PNG_RED)
    return color if mode is _GRAY else add_alpha(color, file.make_alpha(from_key=False))


def _decode_webp(content: Array, name: str, mode: ImageReadMode) -> Array:
    if is_webp_animation(content):
        raise BadSampleError("unsupported WebP: it is animated")
    pixels = decode_natively(content, name, "rgb" if mode is _RGB else "stored")
    if mode in (_GRAY, _GRAY_ALPHA):
        warn_user(f"as in torchvision, the mode {mode.name} leaves a WebP's channels as they are")
    return add_alpha(pixels, None) if mode is _RGB_ALPHA and pixels.shape[2] == 3 else pixels


def _to_tensor(pixels: Array, orientation: int = 1) -> "torch.Tensor":
    import torch

    image = torch.from_numpy(own(pixels).transpose(2, 0, 1))
    image = image.transpose(1, 2) if orientation >= 5 else image
    if orientation not in _FLIPS:
        return image
    # torch cannot flip uint16.
    signed = image if image.dtype is torch.uint8 else image.view(torch.int16)
    return signed.flip(_FLIPS[orientation]).view(image.dtype)


def decode_like_torchvision(file: Jpeg | Png, mode: ImageReadMode, upright: bool) -> "torch.Tensor":
    kind, pixels = ("JPEG", _decode_jpeg(file, mode)) if isinstance(file, Jpeg) else ("PNG", _decode_png(file, mode))
    return _to_tensor(pixels, read_torchvision_orientation(file.content, kind) if upright else 1)


def _decode(content: Array, name: str, mode: ImageReadMode, upright: bool, formats: tuple[str, ...]) -> "torch.Tensor":
    import torch

    try:
        if (kind := format_of(start := content[:12].tobytes())) not in formats:
            found = f"it is {kind}" if kind else f"it starts with {start!r}" if start else "it is empty"
            raise BadSampleError(f"the file must be {' or '.join(formats)}, but {found}")
        if kind == "GIF":
            return torch.from_numpy(Gif(content).compose_frames()).permute(0, 3, 1, 2).squeeze(0)
        if kind == "WebP":
            return _to_tensor(_decode_webp(content, name, mode))
        file = Jpeg.open(content, name) if kind == "JPEG" else Png(content, name)
        return decode_like_torchvision(file, mode, upright)
    except BadSampleError as error:
        raise UnreadableImageError(name, str(error)) from None
    except MemoryError as error:
        raise_if_machine_trouble(error, name)
        raise


def _read(path: Any) -> Array:
    if isinstance(path, bytes | bytearray | np.ndarray):
        raise RuntimeError(f"expected a path or a tensor of a file's bytes, not {type(path).__name__}")
    try:
        content = read_content(str(path))
    except (OSError, ValueError) as error:
        raise_if_machine_trouble(error)
        raise UnreadableImageError(str(path), getattr(error, "strerror", None) or str(error)) from error
    if not len(content):
        raise UnreadableImageError(str(path), "the file is empty")
    return content


def _view_content(input: "torch.Tensor") -> Array:
    import torch

    if not isinstance(input, torch.Tensor):
        raise RuntimeError(f"input must be a tensor of a file's bytes, not {type(input).__name__}. See read_file")
    if input.dtype is not torch.uint8 or input.ndim != 1 or not input.is_cpu:
        found = f"{input.dtype} of shape {(*input.shape,)} on {input.device}"
        raise RuntimeError(f"input must be a file's bytes, as uint8 with one axis on the CPU, not {found}")
    return np.ascontiguousarray(input.numpy())


def read_file(path: _Path) -> "torch.Tensor":
    """A file's bytes, as uint8."""
    import torch

    return torch.from_numpy(_read(path).copy())


def decode_image(
    input: "torch.Tensor | _Path", mode: _Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> "torch.Tensor":
    """Decodes a JPEG, PNG, WebP or GIF to CHW, with the channels last in memory. A GIF of several frames is FCHW.

    The result is uint8, or uint16 for a 16-bit PNG. A bad file raises a `DataError`, which is a `RuntimeError`.

    Args:
        input: A path, or a tensor of the file's bytes.
        mode: The channels of the result. A GIF is always RGB.
        apply_exif_orientation: Whether to turn a JPEG or a PNG upright.
    """
    import torch

    if isinstance(input, torch.Tensor):
        return _decode(_view_content(input), "", _to_mode(mode), apply_exif_orientation, _FORMATS)
    return read_image(input, mode, apply_exif_orientation)


def read_image(
    path: _Path, mode: _Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> "torch.Tensor":
    """`decode_image`, for a path."""
    return _decode(_read(path), str(path), _to_mode(mode), apply_exif_orientation, _FORMATS)


@overload
def decode_jpeg(
    input: "torch.Tensor", mode: _Mode = ..., device: "str | torch.device" = ..., apply_exif_orientation: bool = ...
) -> "torch.Tensor": ...
@overload
def decode_jpeg(
    input: "list[torch.Tensor]",
    mode: _Mode = ...,
    device: "str | torch.device" = ...,
    apply_exif_orientation: bool = ...,
) -> "list[torch.Tensor]": ...
def decode_jpeg(
    input: Any,
    mode: _Mode = ImageReadMode.UNCHANGED,
    device: "str | torch.device" = "cpu",
    apply_exif_orientation: bool = False,
) -> Any:
    """`decode_image`, for the bytes of a JPEG or a list of such. They are decoded on the CPU and moved to `device`."""
    import torch

    files = input if isinstance(input, list) else [input]
    if not files or not all(isinstance(file, torch.Tensor) and file.is_cpu for file in files):
        raise ValueError("input must be a tensor on the CPU, or a list of one or more")
    names = [f"input[{at}]" for at in range(len(files))] if files is input else [""]
    images = [
        _decode(_view_content(file), name, _to_mode(mode), apply_exif_orientation, ("JPEG",)).to(device)
        for file, name in zip(files, names, strict=True)
    ]
    return images if files is input else images[0]


def decode_png(
    input: "torch.Tensor", mode: _Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> "torch.Tensor":
    """`decode_image`, for the bytes of a PNG."""
    return _decode(_view_content(input), "", _to_mode(mode), apply_exif_orientation, ("PNG",))
