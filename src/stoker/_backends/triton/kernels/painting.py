"""Figures and collages. Each pixel tests every figure or region for whether it is covered."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stoker._backends.triton.kernels.code import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    Number,
    Value,
    clamp,
    floor_divide,
    maximum,
    minimum,
    pick,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits, find_channel_axis, make_access_rule
from stoker._backends.triton.kernels.kernel import MAX_OFFSET, Index, Kernel, Vector, product, replace_pair
from stoker._core.batch import Array
from stoker._ir.columns import Column
from stoker._ir.primitives import Collage, Figure, Load, Paint, Tensor, Unit

_MAX_COORDINATE = 1e9


class _Point(NamedTuple):
    x: Value
    y: Value


def _round_to_pixel(kernel: Kernel, tensor: Tensor, coordinate: Value) -> Value:
    """Rounds to int64, in which products of two distances fit."""
    is_near = abs(coordinate) <= _MAX_COORDINATE
    kernel.fault(tensor, ~is_near, "a coordinate must be between -1e9 and 1e9")
    pixel: Value = (where(is_near, coordinate, 0) + 0.5).floor().to(I64)
    return pixel


def _get_position(kernel: Kernel, tensor: Tensor, paint: Paint, index: Index, number: int | Value) -> Value:
    """The element's position along one of the geometry's axes."""
    positions = [kernel.constant(position, I32) for position in index]
    if isinstance(paint.axes, Column) or isinstance(number, Value):
        return pick(positions, kernel.entry(kernel.vector(tensor, paint.axes, I32), number))
    return positions[int(np.ravel(paint.axes)[number])]


def _is_in_box(kernel: Kernel, tensor: Tensor, paint: Paint, index: Index, box: Value) -> Number:
    count, covered = kernel.volume(kernel.vector(tensor, paint.axes, I32)), kernel.variable(True, BOOL)
    with kernel.loop(count) as number:
        start, length = (kernel.flat_element(part, box * count + number).to(F32) for part in paint.geometry)
        end = start + length
        kernel.fault(tensor, end.differs(end), "a region's anchor or shape is not a number")
        first, last = (clamp(where(end.equals(end), edge, 0), -MAX_OFFSET, MAX_OFFSET).to(I32) for edge in (start, end))
        position = _get_position(kernel, tensor, paint, index, number)
        covered.value = covered.value & (position >= first) & (position < last)
    return covered.value


def _is_in_grid(kernel: Kernel, grid: Tensor, pixel: _Point) -> Value:
    tile, ratio, angle, shift_x, shift_y = (kernel.flat_element(grid, at).to(F32) for at in range(5))
    cosine, sine = (angle.to(F64).call(f"library.{name}").to(F32) / tile for name in ("cos", "sin"))
    x, y = pixel.x.to(F32), pixel.y.to(F32)
    across, down = (-(shift_x / tile) - y * sine) + x * cosine, (-(shift_y / tile) + y * cosine) + x * sine
    covered: Value = (across - across.floor() < ratio) & (down - down.floor() < ratio)
    return covered


def _is_on_thin_line(start: _Point, end: _Point, pixel: _Point) -> Value:
    steep = abs(end.y - start.y) >= abs(end.x - start.x)
    start, end, pixel = (_Point(where(steep, p.y, p.x), where(steep, p.x, p.y)) for p in (start, end, pixel))
    first = _Point(*(where(start.x > end.x, *pair) for pair in zip(end, start, strict=True)))
    rise, length = start.y + end.y - 2 * first.y, maximum(abs(end.x - start.x), 1)
    # The side nearest to the line, without a division.
    rest = 2 * rise * (pixel.x - first.x) + length - 2 * length * (pixel.y - first.y)
    covered: Value = (pixel.x >= first.x) & (pixel.x <= maximum(start.x, end.x)) & (rest >= 0) & (rest < 2 * length)
    return covered


def _is_on_line(start: _Point, end: _Point, pixel: _Point, thickness: Value) -> Value:
    # An even thickness is centred between pixels. The small excess settles pixels that are exactly on the edge.
    radius, offset = thickness.to(F64) * 0.5 + 1e-7, (1 - (thickness & 1)).to(F64) * 0.5
    dx, dy = (end.x - start.x).to(F64), (end.y - start.y).to(F64)
    x, y = (pixel.x - start.x).to(F64) - offset, (pixel.y - start.y).to(F64) - offset
    along = clamp((x * dx + y * dy) / maximum(dx * dx + dy * dy, 1), 0, 1)
    x, y = x - along * dx, y - along * dy
    covered: Value = where(thickness <= 1, _is_on_thin_line(start, end, pixel), x * x + y * y <= radius * radius)
    return covered


def _is_on_rectangle(a: _Point, b: _Point, pixel: _Point, thickness: Value) -> Value:
    def inside(margin: Number) -> Number:
        across = (pixel.x >= minimum(a.x, b.x) + margin) & (pixel.x < maximum(a.x, b.x) - margin)
        return across & (pixel.y >= minimum(a.y, b.y) + margin) & (pixel.y < maximum(a.y, b.y) - margin)

    covered: Value = inside(0) & ((thickness < 0) | ~inside(thickness))
    return covered


def _is_on_circle(center: _Point, radius: Value, pixel: _Point, thickness: Value) -> Value:
    x, y, inner = pixel.x - center.x, pixel.y - center.y, radius - thickness
    is_hollow = (thickness >= 0) & (inner >= 0) & (x * x + y * y <= inner * inner + inner)
    covered: Value = (x * x + y * y <= radius * radius + radius) & ~is_hollow
    return covered


def _is_on_polygon(
    kernel: Kernel, corner: Callable[[Number], _Point], corners: Number, pixel: _Point, thickness: Value
) -> Value:
    outline, inside = kernel.variable(False, BOOL), kernel.variable(False, BOOL)
    with kernel.loop(corners) as number:
        a, b = corner(number), corner((number + 1) % corners)
        outline.value = outline.value | _is_on_line(a, b, pixel, thickness)
        crossing = a.x + floor_divide((pixel.y - a.y) * (b.x - a.x), where(a.y.equals(b.y), 1, b.y - a.y))
        inside.value = inside.value ^ (((a.y <= pixel.y) ^ (b.y <= pixel.y)) & (pixel.x > crossing))
    covered: Value = outline.value | (inside.value & (thickness < 0))
    return covered


def _load_corner(kernel: Kernel, tensor: Tensor, points: Tensor, figure: Number, number: Number) -> _Point:
    first = 2 * (figure * kernel.shape(points)[1] + number)
    return _Point(*(_round_to_pixel(kernel, tensor, kernel.flat_element(points, first + at).to(F64)) for at in (0, 1)))


def _find_in_patch(kernel: Kernel, tensor: Tensor, paint: Paint, index: Index, figure: Number) -> _Point:
    points = paint.geometry[0]
    a, b = (_load_corner(kernel, tensor, points, figure, number) for number in (0, kernel.shape(points)[1] - 1))
    y, x = (_get_position(kernel, tensor, paint, index, number).to(I64) for number in (0, 1))
    return _Point(x - minimum(a.x, b.x), y - minimum(a.y, b.y))


def _covers(kernel: Kernel, tensor: Tensor, paint: Paint, index: Index, figure: Value) -> Number:
    if paint.figure == Figure.BOX:
        return _is_in_box(kernel, tensor, paint, index, figure)
    y, x = (_get_position(kernel, tensor, paint, index, number).to(I64) for number in (0, 1))
    points, pixel = paint.geometry[0], _Point(x, y)
    if paint.figure == Figure.GRID:
        return _is_in_grid(kernel, points, pixel)
    corners, thickness = kernel.shape(points)[1], kernel.scalar(I64, paint.thickness)
    corner = partial(_load_corner, kernel, tensor, points, figure)
    if paint.figure == Figure.PATCH:
        offset = _find_in_patch(kernel, tensor, paint, index, figure)
        height, width = (kernel.constant(side, I32).to(I64) for side in kernel.shape(paint.colors)[1:3])
        is_inside = _is_on_rectangle(corner(0), corner(corners - 1), pixel, kernel.constant(-1, I64))
        return is_inside & (offset.x < width) & (offset.y < height)
    if paint.figure == Figure.POLYGON:
        return _is_on_polygon(kernel, corner, corners, pixel, thickness)
    if paint.figure != Figure.CIRCLE:
        covers = _is_on_line if paint.figure == Figure.LINE else _is_on_rectangle
        return covers(corner(0), corner(corners - 1), pixel, thickness)
    radii = paint.geometry[1]
    radius = kernel.flat_element(radii, where(kernel.volume(radii).equals(1), 0, figure))
    radius = _round_to_pixel(kernel, tensor, radius.to(F64))
    kernel.fault(tensor, radius < 0, "radius must be at least 0")
    return _is_on_circle(corner(0), radius, pixel, thickness)


def _count_figures(kernel: Kernel, tensor: Tensor, paint: Paint) -> Number:
    first = paint.geometry[0]
    if paint.figure == Figure.BOX:
        return kernel.volume(first) // maximum(kernel.volume(kernel.vector(tensor, paint.axes, I32)), 1)
    return 1 if paint.figure == Figure.GRID else where(kernel.volume(first) > 0, kernel.shape(first)[0], 0)


@emits(Paint, Cost.POINT, make_access_rule(Access.SAME, Access.MEMORY))
def _emit_paint(kernel: Kernel, tensor: Tensor, paint: Paint, index: Index) -> Value:
    def topmost() -> Number:
        found = kernel.variable(-1, I32)
        with kernel.loop(kernel.steps(tensor, _count_figures(kernel, tensor, paint))) as figure:
            found.value = where(_covers(kernel, tensor, paint, index, figure), figure, found.value)
        return found.value

    # The channels of a pixel share the search, unless the geometry may be about them.
    axis = find_channel_axis(tensor)
    shared = axis is not None and not isinstance(paint.axes, Column) and axis not in np.ravel(paint.axes)
    figure = kernel.memoize(
        ("figure", tensor, *(at for own, at in enumerate(index) if not shared or own != axis)), topmost
    )
    channel, channels = 0, 1
    if paint.channel_axis is not None:
        channel, channels = index[paint.channel_axis], kernel.shape(tensor)[paint.channel_axis]
    count = kernel.volume(paint.colors)
    position = where(count.equals(1), 0, channel + where(count.equals(channels), 0, figure * channels))
    if paint.figure == Figure.PATCH:
        offset = _find_in_patch(kernel, tensor, paint, index, maximum(figure, 0))
        height, width = kernel.shape(paint.colors)[1:3]
        pixel = (figure * height + offset.y.to(I32)) * width + offset.x.to(I32)
        position = where(figure < 0, 0, pixel * channels + channel)
    painted: Value = where(figure < 0, kernel.element(paint.source, index), kernel.flat_element(paint.colors, position))
    return painted


def _is_by_id(collage: Collage) -> bool:
    return isinstance(collage.batch, Column)


def _get_collage_access(tensor: Tensor) -> list[Access]:
    collage = tensor.primitive
    assert isinstance(collage, Collage)
    images = Access.MEMORY if _is_by_id(collage) else Access.MOVED
    return [images] * len(collage.sources) + [Access.MEMORY] * len(collage.coordinates)


def _load_region(kernel: Kernel, tensor: Tensor, collage: Collage, region: Number, sizes: Index) -> list[list[Value]]:
    """A region's start in its source, its shape, and its start in the result."""
    given, canvas = iter(collage.coordinates), kernel.shape(tensor)[-3:-1]

    def pair(unit: Unit, extents: Sequence[Number], fallback: Sequence[Number], round_up: bool = False) -> list[Value]:
        if unit == Unit.ABSENT:
            return [kernel.constant(value, I32) for value in fallback]
        coordinates, found = next(given), []
        for side, extent in enumerate(extents):
            number = kernel.flat_element(coordinates, 2 * region + side)
            number = (number if unit == Unit.PIXELS else number.to(F32) * kernel.constant(extent, I32).to(F32)).to(F64)
            whole = where(round_up | (number < 0), number.call("tl.ceil"), number.floor())
            found.append(_round_to_pixel(kernel, tensor, whole).to(I32))
        return found

    start = pair(collage.units[0], sizes, (0, 0))
    shape = pair(collage.units[1], sizes, [size - first for size, first in zip(sizes, start, strict=True)], True)
    target = pair(collage.units[2], canvas, (0, 0))
    for name, firsts, extents in (("its source", start, sizes), ("the output", target, canvas)):
        for first, length, extent in zip(firsts, shape, extents, strict=True):
            kernel.fault(
                tensor, (first < 0) | (length < 0) | (first + length > extent), f"a region must be inside {name}"
            )
    return [start, shape, target]


def _count_members(batch: Any) -> Array:
    return np.array([batch.members.shape[1]])


@emits(Collage, Cost.HIGH, _get_collage_access, axes=lambda collage: range(collage.sources[0].ndim - 1))
def _emit_collage(kernel: Kernel, tensor: Tensor, collage: Collage, pixel: Sequence[Index]) -> list[Value]:
    axis, values = tensor.ndim - 3, [kernel.variable(0, tensor.dtype) for _ in pixel]

    def paste(region: Number, shape: Index, read: Callable[[Index], Value]) -> None:
        start, lengths, target = _load_region(kernel, tensor, collage, region, shape[axis : axis + 2])
        for other in (*range(axis), axis + 2):
            differs = kernel.constant(shape[other], I32).differs(kernel.shape(tensor)[other])
            kernel.fault(tensor, differs, "each region must have as many channels and frames as region 0")
        y, x = (pixel[0][axis + side] - target[side] for side in (0, 1))
        covered = (y >= 0) & (y < lengths[0]) & (x >= 0) & (x < lengths[1])
        for value, index in zip(values, pixel, strict=True):
            found = read(replace_pair(index, axis, y + start[0], x + start[1]))
            value.value = where(covered, saturate(found, tensor.dtype), value.value)

    if not _is_by_id(collage):
        for number, source in enumerate(collage.sources):
            paste(number, kernel.shape(source), partial(kernel.element, source))
        return [value.value for value in values]
    like, ids = collage.sources
    assert isinstance(like.primitive, Load)
    batch = like.primitive.batch
    members = kernel.memoize(("members", tensor), lambda: Vector(batch, I64, kernel.use_memory(like)))
    with kernel.loop(kernel.steps(tensor, kernel.scalar(I32, collage.count))) as region:
        chosen = kernel.flat_element(ids, region).to(I64)
        exists = (chosen >= 0) & (chosen < kernel.scalar(I64, batch, function=_count_members))
        kernel.fault(tensor, ~exists, "each of in_ids must be the place of a sample in the batch")
        row = where(exists, chosen, 0).to(I32) * (tensor.ndim + 1)
        address, *extents = (kernel.entry(members, row + column) for column in range(tensor.ndim + 1))
        shape = tuple(extent.to(I32) for extent in extents)
        paste(region, shape, lambda index: kernel.load(address, product(shape), like.dtype, shape, index))
    return [value.value for value in values]
