"""What a camera does to an image: demosaicing, and JPEG compression."""

from typing import Annotated, Literal

import numpy as np

from stoker._ir.columns import equal, require
from stoker._ir.primitives import Demosaic, Green, Stride, Tensor, make
from stoker._ir.tensors import slice_view
from stoker._ops.arguments import SampleInt, SampleInts, within
from stoker._ops.color.compression import round_trip_jpeg
from stoker._ops.color.matrices import apply_matrix
from stoker._ops.declaration import operator

# The weights are rounded to 14 bits, as in OpenCV, which makes a difference for uint16.
_LUMA = np.array([[[4899, 9617, 1868, 0]]], np.float32) / 2**14
_GREENS = {"edgeaware_ocv": Green.ALONG_GREEN, "default_npp": Green.ALONG_OWN_COLOR}


@operator("jpeg_compression_distortion", channels_last=True)
def jpeg_compression_distortion(input: Tensor, /, *, quality: SampleInt = 50) -> Tensor:
    """Gives uint8 RGB images the artifacts of JPEG: the result is what saving and loading them with libjpeg would give.

    The layout is HWC or FHWC. Colour is stored at half the resolution in both directions.

    Args:
        quality: From 1, the worst, to 100. A number outside that range counts as the nearer end.
    """
    if input.dtype != np.uint8:
        raise TypeError(f"the input must be uint8, not {input.dtype}")
    if input.layout not in ("", "HWC", "FHWC") or input.ndim not in (3, 4):
        raise ValueError(f"the layout must be HWC or FHWC, not {input.layout or f'{input.ndim} unnamed axes'}")
    require(equal(input.shape[-1], 3), "the input must have 3 channels, not {}", input.shape[-1])
    return round_trip_jpeg(input, quality, input.layout or "FHWC"[-input.ndim :])


def _to_mosaic(input: Tensor) -> Tensor:
    """Checks the input, and drops its axis of channels if it has one. The result is HW or FHW."""
    layout = input.layout or {2: "HW", 3: "HWC"}.get(input.ndim, f"{input.ndim} unnamed axes")
    if layout not in ("HW", "HWC", "FHW", "FHWC"):
        raise ValueError(f"the layout must be HW, HWC, FHW or FHWC, not {layout}")
    if not layout.endswith("C"):
        return input
    require(equal(input.shape[-1], 1), "the input must have 1 channel, not {}", input.shape[-1])
    return slice_view(
        input, (0,) * input.ndim, [Stride(a) for a in range(input.ndim - 1)], input.shape[:-1], layout[:-1]
    )


@operator("debayer")
def debayer(
    input: Tensor,
    /,
    *,
    blue_position: Annotated[SampleInts, within(0, 1)],
    algorithm: Literal["bilinear_ocv", "edgeaware_ocv", "gray_ocv", "vng_ocv", "default_npp"] | None = None,
) -> Tensor:
    """Makes RGB from a sensor's Bayer mosaic, which is uint8 or uint16 and has an even height and width.

    The input is HW or FHW, with or without an axis for its one channel. The result is HWC or FHWC.

    Args:
        blue_position: The row and column of blue in the 2 by 2 tile that starts at the second row and second column.
            So (0, 0) is a sensor whose first row starts with red and green.
        algorithm: "bilinear_ocv", the default, averages the nearest pixels of each colour, and "gray_ocv" gives the
            luma of that. "edgeaware_ocv" averages green along the direction in which green changes less, and
            "default_npp" along that in which the pixel's own colour does. "vng_ocv" is not supported.
    """
    if algorithm == "vng_ocv":
        raise NotImplementedError("algorithm='vng_ocv' is not supported: 'edgeaware_ocv' also follows edges")
    if input.dtype not in (np.uint8, np.uint16):
        raise TypeError(f"the input must be uint8 or uint16, not {input.dtype}")
    mosaic = _to_mosaic(input)
    height, width = mosaic.shape[-2:]
    is_even = equal(height % 2, 0) & equal(width % 2, 0)
    require(is_even, "the height and width must be even, but are {} and {}", height, width)
    row, column = blue_position.entries(2)
    green = _GREENS.get(algorithm or "", Green.BILINEAR)
    primitive = Demosaic(mosaic, (row + 1, column + 1), green, repeats_edges=algorithm != "default_npp")
    rgb = make(primitive, input.dtype, (*mosaic.shape, 3), "FHWC"[-mosaic.ndim - 1 :])
    return apply_matrix(rgb, _LUMA, 1, rgb.dtype, rgb.layout) if algorithm == "gray_ocv" else rgb
