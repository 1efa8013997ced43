"""Histogram equalization, of whole images and of tiles."""

from typing import Annotated

from stoker._ir.primitives import LEVELS, Tensor
from stoker._ops.arguments import FINITE
from stoker._ops.color import histograms
from stoker._ops.color.histograms import TileCount
from stoker._ops.declaration import operator

_LAYOUTS = ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW", "CFHW")


@operator("equalize")
def equalize(input: Tensor, /) -> Tensor:
    """Spreads the levels of uint8 images from 0 to 255, so that they become about equally frequent.

    Each channel and each frame is treated by itself. One that holds a single level stays as it is.
    """
    layout = histograms.check_byte_layout(input, _LAYOUTS)
    return histograms.equalize(input, layout.index("H"), layout, like_pillow=False)


@operator("clahe", channels_last=True)
def clahe(
    input: Tensor,
    /,
    *,
    tiles_x: TileCount,
    tiles_y: TileCount,
    clip_limit: Annotated[float, FINITE],
    bins: int = 256,
    luma_only: bool = True,
) -> Tensor:
    """Equalizes each tile of a uint8 image or frame with a limit on the contrast, and blends between the tiles.

    Args:
        tiles_x: The number of tiles across the image, at most 256.
        tiles_y: The number of tiles down it, at most 256.
        clip_limit: The most that a level counts, as a multiple of the mean count. Higher gives more contrast, and
            0 sets no limit.
        bins: The levels of a histogram. It must be 256.
        luma_only: Whether to change only the lightness (L* of CIE L*a*b*) of RGB images. The input must then have one
            channel or three. Otherwise each channel is treated by itself.
    """
    if bins != LEVELS:
        raise ValueError(f"bins must be {LEVELS}, one for each level, but bins={bins}")
    return histograms.equalize_adaptively(input, tiles_y, tiles_x, clip_limit, luma_only=luma_only)
