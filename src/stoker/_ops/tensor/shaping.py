"""Other shapes for the same elements."""

from collections.abc import Sequence

from stoker._ir.columns import Planned, is_known, is_same
from stoker._ir.primitives import Reshape, Stride, Tensor, make
from stoker._ir.tensors import slice_view, transpose_view


def reshape_to(source: Tensor, shape: Sequence[Planned], layout: str) -> Tensor:
    """Reshapes. If only the layout and axes of extent 1 change, it makes a slice, which crops can move through."""
    if len(shape) == source.ndim and all(map(is_same, shape, source.shape)):
        return transpose_view(source, range(source.ndim), layout)
    old, new = ([axis for axis, size in enumerate(sizes) if not is_known(size, 1)] for sizes in (source.shape, shape))
    if len(old) != len(new) or not all(is_same(source.shape[a], shape[b]) for a, b in zip(old, new, strict=True)):
        return make(Reshape(source), source.dtype, shape, layout)
    source_axes = dict(zip(new, old, strict=True))
    return slice_view(
        source, (0,) * source.ndim, [Stride(source_axes.get(a)) for a in range(len(shape))], shape, layout
    )


def repeat_axis(source: Tensor, axis: int, count: int, layout: str) -> Tensor:
    """Broadcasts an axis of extent 1 to `count`."""
    strides = [Stride(None if other == axis else other) for other in range(source.ndim)]
    shape = (*source.shape[:axis], count, *source.shape[axis + 1 :])
    return slice_view(source, (0,) * source.ndim, strides, shape, layout)
