"""From a decoded frame to a window of 8-bit pixels, by the frame's own matrix and range."""

import functools
import re
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.video.index import Track

_UNSPECIFIED_COLORSPACE, _FULL_RANGE = 2, 2
_BT601 = 0.299, 0.114
# The shares of red and blue in luma, by the numbers of ITU-T H.273. Other numbers are taken for BT.601, as by FFmpeg.
_LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_PLANAR = re.compile(r"(yuv[aj]?4(?:20|22|40|44)p|gbra?p)(?:(9|10|12|14|16)le)?")
_LUMA_AND_CHROMA = re.compile("yu|uy|nv|[py][024]")
# NVDEC gives these.
_INTERLEAVED = {"nv12": "yuv420p", "p010le": "yuv420p10le", "p012le": "yuv420p12le", "p016le": "yuv420p16le"}


class Colors(NamedTuple):
    """How frames become pixels.

    Attributes:
        ycbcr: Keeps the stored luma and chroma.
        interpolate: Whether chroma of half the resolution is always interpolated, as in DALI, or treated as in PyAV.
    """

    ycbcr: bool
    interpolate: bool


def _make_rgb_matrix(shares: tuple[float, float], full_range: bool, bits: int) -> Array:
    """The 4 x 4 matrix that maps (Y, Cb, Cr, 1) to (R, G, B, 1)."""
    (red, blue), level = shares, 2.0 ** (bits - 8)
    luma, chroma, black = (2**bits - 1, 2**bits - 1, 0) if full_range else (219 * level, 224 * level, 16 * level)
    green = 1 - red - blue
    from_cb, from_cr = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.eye(4)
    matrix[:3, :3] = [[1, 0, from_cr], [1, -from_cb * blue / green, -from_cr * red / green], [1, from_cb, 0]]
    matrix[:3, :3] *= [255 / luma, 255 / chroma, 255 / chroma]
    matrix[:3, 3] = matrix[:3, :3] @ [-black, -128 * level, -128 * level]
    return matrix


@functools.cache
def _get_matrix(is_rgb: bool, colorspace: int, full_range: bool, bits: int, ycbcr: bool) -> Array:
    if is_rgb:
        matrix = np.diag([*[255 / (2**bits - 1)] * 3, 1])[[2, 0, 1, 3]]  # the planes are G, B and R
        if ycbcr:
            matrix = np.linalg.inv(_make_rgb_matrix(_BT601, False, 8)) @ matrix
    elif ycbcr:
        matrix = np.eye(4) / 2.0 ** (bits - 8)
    else:
        matrix = _make_rgb_matrix(_LUMA_SHARES.get(colorspace, _BT601), full_range, bits)
    return np.ascontiguousarray(matrix[:3], np.float32)


def _to_planar(frame: Any, track: Track) -> Any:
    """Has FFmpeg convert unusual formats, and scale frames whose size differs from the first frame's."""
    name = frame.format.name
    if not _PLANAR.fullmatch(name):
        name = _INTERLEAVED.get(name, "yuv444p" if _LUMA_AND_CHROMA.match(name) else "gbrp")
    if (name, frame.height, frame.width) == (frame.format.name, track.height, track.width):
        return frame
    return frame.reformat(track.width, track.height, name, threads=1)


def _needs_ffmpeg_to_match_pyav(frame: Any) -> bool:
    """PyAV repeats chroma only in the usual video. Otherwise it interpolates, in ways that depend on size and depth."""
    name = frame.format.name
    if not _LUMA_AND_CHROMA.match(name) or "444" in name:
        return False
    return not (re.fullmatch("yuv[aj]?42[02]p", name) and frame.height % 2 == 0)


def convert(pixels: Array, frame: Any, track: Track, top: int, left: int, colors: Colors) -> None:
    """Fills `pixels` with the window of the stored frame that starts at `top` and `left`."""
    colorspace = track.colorspace if frame.colorspace == _UNSPECIFIED_COLORSPACE else frame.colorspace
    # A decoder that has not seen the container reports the limited range for want of another.
    full_range = _FULL_RANGE in (frame.color_range, track.color_range) or frame.format.name.startswith("yuvj")
    if not colors.interpolate and _needs_ffmpeg_to_match_pyav(frame):
        frame.colorspace, frame.color_range = colorspace, _FULL_RANGE if full_range else frame.color_range
        whole = frame.to_ndarray(width=track.width, height=track.height, format="rgb24", threads=1)
        pixels[:] = whole[top : top + len(pixels), left : left + pixels.shape[1]]
        return
    frame = _to_planar(frame, track)
    name = frame.format.name
    bits = frame.format.components[0].bits
    dtype = np.dtype(np.uint8 if bits == 8 else np.uint16)
    first, second, third = (
        np.ndarray((plane.height, plane.width), dtype, plane, strides=(abs(plane.line_size), dtype.itemsize))[
            :: -1 if plane.line_size < 0 else 1
        ]
        for plane in frame.planes[:3]
    )
    matrix = _get_matrix(name.startswith("gbr"), colorspace, full_range, bits, colors.ycbcr)
    _native.convert_frame(pixels, first, second, third, matrix, top, left, colors.interpolate)
