"""torch's forms of the geometric functionals and the conversions. Each gets all of its functional's arguments."""

import functools
from typing import Any

import numpy as np
import PIL.Image
import torch
from torch import Tensor

from stoker._frontends.vision.direct.arguments import (
    halve,
    locate_five_crops,
    read_margins,
    read_method,
    read_new_size,
    read_pair,
)
from stoker._frontends.vision.tracing.binding import SEQUENCES, are_numbers
from stoker._frontends.vision.tracing.limits import MEDIUM, TINY, suits_torch
from stoker._frontends.vision.tracing.recording import find_need_for_torch, is_recording

_BORDERS = {"reflect": "reflect", "edge": "replicate"}
_PIL_MODES = {1: "L", 3: "RGB"}


def horizontal_flip(image: Tensor) -> Tensor | None:
    return image.flip(-1) if image.ndim > 1 and suits_torch(image, MEDIUM) else None


def vertical_flip(image: Tensor) -> Tensor | None:
    return image.flip(-2) if suits_torch(image, MEDIUM) else None


def _is_inside(image: Tensor, top: Any, left: Any, height: Any, width: Any) -> bool:
    if not type(top) is type(left) is type(height) is type(width) is int or (top | left | height | width) < 0:
        return False
    shape = image.shape
    return top + height <= shape[-2] and left + width <= shape[-1]


def _copy_windows(image: Tensor, *boxes: tuple[int, int, int, int]) -> list[Tensor]:
    """Crops are copies: the caller may write to one, and keep the image. NumPy slices in a fraction of the time."""
    if find_need_for_torch(image) or not image.is_cpu or image.numel() > MEDIUM or image.dtype is torch.bfloat16:
        return [image[..., top:bottom, left:right].clone() for top, left, bottom, right in boxes]
    array = (image.detach() if image.requires_grad else image).numpy()
    return [torch.from_numpy(array[..., top:bottom, left:right].copy("K")) for top, left, bottom, right in boxes]


def crop(image: Tensor, top: Any, left: Any, height: Any, width: Any) -> Tensor | None:
    if not _is_inside(image, top, left, height, width):
        return None
    return _copy_windows(image, (top, left, top + height, left + width))[0]


def center_crop(image: Tensor, size: Any) -> Tensor | None:
    (rows, columns), shape = read_pair(size), image.shape
    down, across = shape[-2] - rows, shape[-1] - columns
    top, left = halve(down), halve(across)
    return _copy_windows(image, (top, left, top + rows, left + columns))[0] if down >= 0 <= across else None


def five_crop(image: Tensor, size: Any) -> tuple[Tensor, ...]:
    return tuple(_copy_windows(image, *locate_five_crops(image.shape[-2], image.shape[-1], size)))


def ten_crop(image: Tensor, size: Any, vertically: bool) -> tuple[Tensor, ...]:
    return five_crop(image, size) + five_crop(image.flip(-2 if vertically else -1), size)


def pad(image: Tensor, padding: Any, fill: Any, padding_mode: str) -> Tensor | None:
    if not suits_torch(image, MEDIUM) or not (fill is None or type(fill) in (int, float)):
        return None
    left, top, right, bottom = read_margins(padding)
    if padding_mode == "constant":
        return torch.constant_pad_nd(image, (left, right, top, bottom), fill or 0)
    if not image.is_floating_point() and not suits_torch(image, TINY):
        return None
    return torch.nn.functional.pad(image, (left, right, top, bottom), _BORDERS[padding_mode])


def resize(image: Tensor, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Tensor | None:
    method = read_method(interpolation)
    is_nearest = method.startswith("nearest")
    limit = MEDIUM if is_nearest else TINY
    if not suits_torch(image, limit) or not (image.dtype is torch.uint8 or image.dtype is torch.float32):
        return None
    if method == "lanczos" or image.ndim not in (3, 4) or (image.dtype is torch.uint8 and not image.is_cpu):
        return None
    old = image.shape[-2:]
    new = read_new_size(old[0], old[1], size, max_size)
    if 3 * new[0] * new[1] > limit and find_need_for_torch(image) is None:
        return None
    if not is_recording() and new == old:
        return image.clone()
    batch = image[None] if image.ndim == 3 else image
    result: Tensor = torch.nn.functional.interpolate(
        batch, new, mode=method, antialias=bool(antialias and not is_nearest)
    )
    return result[0] if image.ndim == 3 else result


def resized_crop(
    image: Tensor, top: Any, left: Any, height: Any, width: Any, size: Any, interpolation: Any, antialias: Any
) -> Tensor | None:
    if not (suits_torch(image, TINY) and _is_inside(image, top, left, height, width)):
        return None
    return resize(image[..., top : top + height, left : left + width], size, interpolation, None, antialias)


def rotate(image: Tensor, angle: Any, interpolation: Any, expand: bool, center: Any, fill: Any) -> Tensor | None:
    """Only by right angles."""
    if type(angle) not in (int, float) or angle % 90 or center is not None or not (fill is None or fill == 0):
        return None
    turns = int(angle // 90) % 4
    if read_method(interpolation) not in ("nearest", "bilinear"):
        return None
    return image.rot90(turns, (-2, -1)) if expand or turns % 2 == 0 or image.shape[-2] == image.shape[-1] else None


@functools.lru_cache(maxsize=4)
def _get_pixel_centers(height: int, width: int) -> Tensor:
    """As `grid_sample` wants them: x and y, from -1 to 1."""
    x, y = ((np.arange(length, dtype=np.float32) * 2 + 1) / length - 1 for length in (width, height))
    return torch.from_numpy(np.stack(np.meshgrid(x, y), -1)[None])


def elastic(image: Tensor, displacement: Any, interpolation: Any, fill: Any) -> Tensor | None:
    method, is_float = read_method(interpolation), image.dtype is torch.float32
    if fill is not None or method != "bilinear" or image.ndim != 3 or not (is_float or image.dtype is torch.uint8):
        return None
    if is_recording() or not image.is_cpu or image.numel() > (MEDIUM if is_float else TINY):
        return None
    centers = _get_pixel_centers(*image.shape[1:])
    if type(displacement) is not Tensor or displacement.shape != centers.shape:
        return None
    result = torch.grid_sampler(image.float()[None], centers + displacement, 0, 0, False)[0]
    return result if is_float else result.round_().byte()


def _make_channel_tensor(values: tuple[float, ...], dtype: torch.dtype, device: Any = "cpu") -> Tensor:
    return torch.tensor(values, dtype=dtype, device=device).view(-1, 1, 1)


_get_channel_tensor = functools.lru_cache(maxsize=64)(_make_channel_tensor)


def normalize(image: Tensor, mean: Any, std: Any, inplace: bool) -> Tensor | None:
    if not (type(mean) in SEQUENCES and type(std) in SEQUENCES and are_numbers(mean) and are_numbers(std)):
        return None
    if not (image.ndim > 2 and image.is_floating_point() and all(std) and mean and std):
        return None
    if find_need_for_torch(image):
        shift, divisor = (_make_channel_tensor(tuple(given), image.dtype, image.device) for given in (mean, std))
    elif image.is_cpu and image.numel() <= MEDIUM and image.dtype is torch.float32:
        shift, divisor = _get_channel_tensor(tuple(mean), image.dtype), _get_channel_tensor(tuple(std), image.dtype)
    else:
        return None
    return (image.sub_(shift) if inplace else image.sub(shift)).div_(divisor)


def to_dtype(image: Tensor, dtype: torch.dtype, scale: bool) -> Tensor | None:
    source = image.dtype
    if source is dtype:
        return image
    if not scale:
        return image.to(dtype)
    if not dtype.is_floating_point or not suits_torch(image, MEDIUM):
        return None
    if source is torch.uint8 and dtype is torch.float32:
        return image.to(dtype).mul_(1 / 255)
    return image.to(dtype) if source.is_floating_point else None


def to_pil_image(image: Tensor, mode: str | None) -> PIL.Image.Image | None:
    channels, height, width = image.shape
    if mode not in (None, _PIL_MODES[channels]) or not suits_torch(image, TINY):
        return None
    if image.dtype is not torch.uint8 and not image.is_floating_point():
        return None
    levels = image if image.dtype is torch.uint8 else image.mul(255).clamp_(0, 255).byte()
    return PIL.Image.frombytes(
        _PIL_MODES[channels], (width, height), levels.numpy(force=True).transpose(1, 2, 0).tobytes()
    )
