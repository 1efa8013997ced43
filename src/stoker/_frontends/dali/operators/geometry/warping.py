"""Operators that move pixels by a matrix or by maps."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import (
    CONTEXT,
    Column,
    Computed,
    Planned,
    calculate,
    cast,
    entry,
    equal,
    is_known,
    minimum,
    require,
    round_to_int,
    stack,
)
from stoker._ir.primitives import Border, Interpolation, Stride, Tensor
from stoker._ir.tensors import slice_view, transpose_view
from stoker._ops.arguments import FINITE, Floats, SampleFloat, SampleFloats, Vector, kind_of, within
from stoker._ops.declaration import default, operator
from stoker._ops.geometry.affine import read_matrix
from stoker._ops.geometry.matrices import invert, is_finite, move_origin_to_center
from stoker._ops.geometry.rotation import compute_rotated_size, make_centered_rotation
from stoker._ops.geometry.sizes import MAX_SIDE
from stoker._ops.geometry.warping import warp

Size = Annotated[SampleFloats, within(0.5, MAX_SIDE)]
PixelOrigin = Literal["corner", "center"]

_NEAREST_OR_LINEAR = {
    DALIInterpType.INTERP_NN: Interpolation.NEAREST,
    DALIInterpType.INTERP_LINEAR: Interpolation.LINEAR,
}
_LIKE_OPENCV = {
    DALIInterpType.INTERP_NN: Interpolation.NEAREST_EVEN,
    DALIInterpType.INTERP_LINEAR: Interpolation.LINEAR,
    DALIInterpType.INTERP_CUBIC: Interpolation.CUBIC,
}
_BORDERS = {
    "constant": Border.CONSTANT,
    "replicate": Border.CLAMP,
    "reflect": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "wrap": Border.WRAP,
}


def to_interpolation(
    kind: DALIInterpType, name: str = "interp_type", offered: dict[DALIInterpType, Interpolation] = _NEAREST_OR_LINEAR
) -> Interpolation:
    if kind not in offered:
        raise ValueError(f"{name} must be {' or '.join('types.' + k.name for k in offered)}, not types.{kind.name}")
    return offered[kind]


def infer_image_layout(image: Tensor) -> str:
    """The layout, or the one that the number of axes implies. It has W right after H."""
    layout = image.layout or {2: "HW", 3: "HWC", 4: "DHWC", 5: "FDHWC"}.get(image.ndim, "")
    if "D" in layout:
        raise NotImplementedError(f"volumes are not supported, but the input is {layout}. Frames need the layout FHWC")
    if not re.fullmatch("[FC]*HWC?", layout):
        found = f"its layout is {layout}" if layout else f"it has {image.ndim} axes"
        raise ValueError(f"the input must be an image such as HWC or CHW, or a sequence of them, but {found}")
    return layout


def extent_of(image: Tensor) -> tuple[Planned, ...]:
    axis = infer_image_layout(image).index("H")
    return image.shape[axis : axis + 2]


def warp_image(
    image: Tensor,
    matrix: Computed,
    interpolation: Interpolation,
    *,
    size: tuple[Planned, ...] | None = None,
    border: Border = Border.CONSTANT,
    fill: Planned = 0,
    offsets: tuple[Tensor, ...] = (),
    dtype: DataType | None = None,
) -> Tensor:
    """Warps the H and W axes. The size stays by default."""
    layout = infer_image_layout(image)
    return warp(
        image,
        layout.index("H"),
        size or extent_of(image),
        matrix,
        interpolation,
        border=border,
        fill=fill,
        offsets=offsets,
        dtype=dtype,
        layout=layout,
    )


def _round_size(size: Vector) -> tuple[Planned, ...] | None:
    return None if is_known(size.length, 0) else tuple(map(round_to_int, size.entries(2)))


def _to_matrices(values: Array, rows: int) -> Array:
    # Rounded as a node's would be, so that the two give the same pixels.
    return values.astype(np.float32).astype(np.float64).reshape(-1, rows, 3)


def _read_source_matrix(node: Tensor | None, argument: Vector, rows: int, inverse_map: bool) -> Computed:
    """The matrices that map the result's coordinates to the source's, from whichever of the two was given."""
    if (node is None) == is_known(argument.length, 0):
        raise TypeError("the matrix must be given exactly once: as the second input, or as the argument matrix")
    node = node or argument.source
    if node is not None and node.ndim != 1:
        matrices = read_matrix(node, (rows, 3), "matrix")
    else:
        if node is not argument.source:
            argument = kind_of(SampleFloats).plan("matrix", node)
        matrices = calculate(_to_matrices, stack(*argument.entries(3 * rows)), rows=rows)
    result = matrices if inverse_map else calculate(invert, matrices)
    rule = "finite" if inverse_map else "finite and have an inverse"
    require(calculate(is_finite, result), f"matrix must be {rule}, but is {{}}", matrices)
    return result


@dataclass(frozen=True)
class Canvas:
    """What `warp_affine` and `rotate` share.

    Args:
        size: The result's height and width. Constants are rounded, and a node's numbers are rounded down.
        interp_type: `types.INTERP_LINEAR` or `types.INTERP_NN`.
        fill_value: What lies beyond the input's edges, within the range of its type. By default the edges repeat.
        dtype: The result's type, by default the input's.
    """

    size: Size = default(())
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR
    fill_value: float | None = None
    dtype: DataType | None = None

    def resolve_size(self) -> tuple[Planned, ...] | None:
        if self.size.source is None:
            return _round_size(self.size)
        height, width = map(cast, self.size.entries(2))
        require(minimum(height, width) > 0, "size must be at least 1, not {}", self.size.values)
        return height, width

    def warp(self, image: Tensor, matrix: Computed, size: tuple[Planned, ...] | None) -> Tensor:
        border = Border.CLAMP if self.fill_value is None else Border.CONSTANT
        interpolation, fill = to_interpolation(self.interp_type), self.fill_value or 0
        return warp_image(image, matrix, interpolation, size=size, border=border, fill=fill, dtype=self.dtype)


@operator("warp_affine", renamed={"output_dtype": "dtype"}, framewise_from=1)
def warp_affine(
    data: Tensor,
    mtx: Tensor | None = None,
    /,
    *,
    matrix: SampleFloats = default(()),
    inverse_map: bool = True,
    canvas: Canvas,
) -> Tensor:
    """Applies an affine transform to an image, or to each frame of a sequence.

    The result at (x, y) is the input at `matrix @ (x, y, 1)`, where (0, 0) is the first pixel's outer corner. It has
    the input's size by default.

    Args:
        matrix: Two rows of three numbers. It may be given as the second input instead.
        inverse_map: If False, the matrix maps the input to the result, and so must have an inverse.
    """
    infer_image_layout(data)
    matrices = calculate(move_origin_to_center, _read_source_matrix(mtx, matrix, 2, inverse_map))
    return canvas.warp(data, matrices, canvas.resolve_size())


def _share_across_frames(context: BatchContext, sizes: Array) -> Array:
    """Frames with angles of their own get the largest size of their clip, with the parity that most of them have."""
    if context.clips is None:
        return sizes
    largest, votes = np.zeros((2, context.clips[-1] + 1, 2), np.int64)
    np.maximum.at(largest, context.clips, sizes)
    np.add.at(votes, context.clips, 2 * (sizes & 1) - 1)
    return np.asarray(largest + ((largest ^ (votes > 0)) & 1))[context.clips]


@operator("rotate", renamed={"output_dtype": "dtype"})
def rotate(
    input: Tensor,
    /,
    *,
    angle: Annotated[SampleFloat, FINITE],
    axis: SampleFloats | None = None,
    keep_size: bool = False,
    canvas: Canvas,
) -> Tensor:
    """Rotates an image, or each frame of a sequence, around its middle. By default the result grows to hold it all.

    Args:
        angle: In degrees, counter-clockwise.
        axis: Only for volumes, which are not supported.
        keep_size: Whether the result has the input's size. It cannot be combined with `size`.
    """
    extent, size = extent_of(input), canvas.resolve_size()
    if axis is not None:
        raise ValueError("axis is only for volumes, but the input is an image")
    if keep_size and size:
        raise ValueError("size cannot be given together with keep_size=True")
    if not keep_size and not size:
        grown = calculate(compute_rotated_size, angle, *extent)
        if isinstance(angle, Column):
            grown = calculate(_share_across_frames, CONTEXT, grown)
        size = entry(grown, 0), entry(grown, 1)
    return canvas.warp(input, calculate(make_centered_rotation, angle, *extent, *(size or extent)), size)


@operator("experimental.warp_perspective", framewise_from=1)
def warp_perspective(
    input: Tensor,
    matrix_input: Tensor | None = None,
    /,
    *,
    matrix: SampleFloats = default(()),
    inverse_map: bool = True,
    size: Size = default(()),
    pixel_origin: PixelOrigin = "corner",
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR,
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
    fill_value: Floats = (),
) -> Tensor:
    """Applies a projective transform to an image, or to each frame of a sequence.

    The result at (x, y) is the input at (u / w, v / w), where (u, v, w) is `matrix @ (x, y, 1)`.

    Args:
        matrix: Three rows of three numbers. It may be given as the second input instead.
        inverse_map: If False, the matrix maps the input to the result, and so must have an inverse.
        size: The result's height and width, by default the input's.
        pixel_origin: Whether (0, 0) is the first pixel's outer corner or, as in OpenCV, its centre.
        interp_type: `types.INTERP_LINEAR`, `types.INTERP_NN` or `types.INTERP_CUBIC`.
        border_mode: What lies beyond the input's edges. "reflect" repeats the edge pixel, and "reflect_101" does not.
        fill_value: For the constant border, one number or one for each channel. By default it is 0.
    """
    layout = infer_image_layout(input)
    matrices = _read_source_matrix(matrix_input, matrix, 3, inverse_map)
    if pixel_origin == "corner":
        matrices = calculate(move_origin_to_center, matrices)
    order = list(range(input.ndim))
    if len(fill_value) > 1:
        channels = input.shape[layout.index("C")] if "C" in layout else 1
        problem = f"fill_value must have 1 number or one for each of the {{}} channels, not {len(fill_value)}"
        require(equal(channels, len(fill_value)), problem, channels)
        if "C" in layout:  # the fill belongs to the axes after W
            order.append(order.pop(layout.index("C")))
    result = warp_image(
        transpose_view(input, order),
        matrices,
        to_interpolation(interp_type, offered=_LIKE_OPENCV),
        size=_round_size(size),
        border=_BORDERS[border_mode],
        fill=np.array([fill_value or (0.0,)]),
    )
    return transpose_view(result, np.argsort(order).tolist())


def _check_map(tensor: Tensor, name: str, frames: tuple[Planned, ...]) -> Tensor:
    """Returns the map without an axis of channels. It may have an axis of frames only if the image has one."""
    has_frames = bool(frames) and (tensor.layout.startswith("F") or (tensor.ndim > 2 and tensor.layout != "HWC"))
    ndim = 2 + has_frames
    if not ndim <= tensor.ndim <= ndim + 1:
        raise ValueError(f"{name} must have {ndim} axes, or a further one of length 1, but has {tensor.ndim}")
    fits = (tensor.ndim == ndim or equal(tensor.shape[-1], 1)) & (not has_frames or equal(tensor.shape[0], frames[0]))
    require(
        fits, name + " must have one number for each pixel of the result, but its shape is {}", stack(*tensor.shape)
    )
    if tensor.ndim == ndim:
        return tensor
    return slice_view(tensor, (0,) * tensor.ndim, [Stride(axis) for axis in range(ndim)], tensor.shape[:ndim], "")


@operator("experimental.remap")
def remap(
    input: Tensor,
    mapx: Tensor,
    mapy: Tensor,
    /,
    *,
    interp: DALIInterpType = DALIInterpType.INTERP_LINEAR,
    pixel_origin: PixelOrigin = "corner",
) -> Tensor:
    """The result at (x, y) is the input at `(mapx[y, x], mapy[y, x])`, and 0 where that is outside.

    The result has the maps' height and width. A sequence takes maps for each frame, or one pair for all frames.

    Args:
        interp: `types.INTERP_LINEAR`, `types.INTERP_NN` or `types.INTERP_CUBIC`.
        pixel_origin: Whether (0, 0) is the first pixel's outer corner or, as in OpenCV, its centre.
    """
    frames = input.shape[:1] if infer_image_layout(input).startswith("F") else ()
    maps = _check_map(mapx, "mapx", frames), _check_map(mapy, "mapy", frames)
    first, second = (positions.shape[-2:] for positions in maps)
    same = equal(first[0], second[0]) & equal(first[1], second[1])
    require(same, "mapx and mapy must have one size, but have {} and {}", stack(*first), stack(*second))
    interpolation, shift = to_interpolation(interp, "interp", _LIKE_OPENCV), 0.0
    if pixel_origin == "corner":
        shift = -0.5
        if interpolation == Interpolation.NEAREST_EVEN:  # whole numbers would all be ties
            interpolation = Interpolation.NEAREST
    return warp_image(input, np.array([[0, 0, shift, 0, 0, shift]]), interpolation, size=first, offsets=maps)
