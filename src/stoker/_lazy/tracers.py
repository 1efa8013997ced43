"""Tracers, which stand for a sample's values while transforms are traced."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from stoker._core.enums import DType
from stoker._ir.columns import Computed, Extent, Planned
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import transpose_view
from stoker._lazy.kinds import Kind, kind_of_class, own_kind

T = TypeVar("T")


class GraphBreak(Exception):
    """The transform that is being traced must run on real values instead. The message says why."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracer:
    """The base class. An instance of it alone is a value that transforms pass on unchanged.

    Attributes:
        type: The class that it comes back as.
        like: The input that lends it other attributes, such as a palette.
        untouched: Whether it is still that input's memory.
        refusal: What to raise if a transform wants to change it.
        gpu: The number of the GPU that it comes back on, if any.
    """

    type: type
    like: int
    untouched: bool = False
    refusal: Exception | None = None
    gpu: int | None = None

    @property
    def kind(self) -> Kind:
        return kind_of_class(self.type)

    def replace(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **{"untouched": False, **fields})


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageTracer(Tracer):
    """An image, a video or a mask.

    Attributes:
        tensor: Any leading axes, and then HWC if `interleaved`, or else CHW. A stack of masks has them as its C.
        dtype: The element type that the user gets, as the front end names it. The tensor may be wider.
        flat: Whether the user's value has no channel axis. The tensor then has one of length 1.
        mode: A PIL image's mode.
        strided: Whether interleaved pixels may come back as a CHW view, as `pil_to_tensor` gives them.
        scaled_bytes: The uint8 tensor that this one is 1/255 of, so that normalizing can start from there.
    """

    tensor: Tensor
    dtype: Any
    interleaved: bool
    flat: bool = False
    mode: str | None = None
    strided: bool = False
    scaled_bytes: Tensor | None = None

    @property
    def axis(self) -> int:
        """The axis of the height. The width's is the next."""
        return self.tensor.ndim - 2 - self.interleaved

    @property
    def channel_axis(self) -> int:
        return self.tensor.ndim - (1 if self.interleaved else 3)

    @property
    def channels(self) -> Extent:
        """An int, except for masks."""
        return self.tensor.shape[self.channel_axis]

    @property
    def size(self) -> tuple[Planned, Planned]:
        return self.tensor.shape[self.axis], self.tensor.shape[self.axis + 1]

    @property
    def leading(self) -> tuple[Extent, ...]:
        return self.tensor.shape[:-3]

    def _to_user_dtype(self, working: DType) -> Any:
        return working

    def with_tensor(self, tensor: Tensor, **fields: Any) -> Self:
        """A copy with other pixels in the same layout. `dtype` follows the tensor's, if that has changed."""
        dtype = self.dtype if tensor.dtype == self.tensor.dtype else self._to_user_dtype(tensor.dtype)
        return self.replace(**{"tensor": tensor, "dtype": dtype, "strided": False, "scaled_bytes": None, **fields})

    def with_layout(self, interleaved: bool) -> Self:
        """A view as HWC or as CHW. Whatever reads it next pays for the rearranging."""
        if interleaved == self.interleaved:
            return self
        count = self.tensor.ndim - 3
        order = [*range(count), *(count + axis for axis in ((1, 2, 0) if interleaved else (2, 0, 1)))]
        layout = layout_of(self.tensor.ndim, interleaved)
        scaled_bytes = self.scaled_bytes and transpose_view(self.scaled_bytes, order, layout)
        return self.with_tensor(
            transpose_view(self.tensor, order, layout), interleaved=interleaved, scaled_bytes=scaled_bytes
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class PointsTracer(Tracer):
    """Boxes or key points. Planning computes them with NumPy, for one sample at a time: see `for_sample`.

    Attributes:
        values: A planned array of the working type of `dtype`.
        size: The canvas's height and width.
        format: The name of the boxes' format.
    """

    values: Computed
    dtype: Any
    size: tuple[Planned, Planned]
    format: str | None = None
    clamping_mode: str | None = None


def layout_of(ndim: int, interleaved: bool) -> str:
    return "F" * (ndim - 3) + ("HWC" if interleaved else "CHW")


def class_of(value: object) -> type:
    return value.type if isinstance(value, Tracer) else type(value)


def kind_of(value: object) -> Kind:
    """The kind of a real value or a tracer."""
    cls = class_of(value)
    # `torch.compile` follows plain tensors here, and warns of any cache that it meets.
    return Kind.TENSOR if cls.__name__ == "Tensor" and cls.__module__ == "torch" else kind_of_class(cls)


def require_usable(value: T) -> T:
    if isinstance(value, Tracer) and value.refusal is not None:
        raise value.refusal
    return value


def look_up_by_class(value: object, by_class: Mapping[Any, T], default: T) -> T:
    """Looks a value's class up, where our typed tensors and torchvision's stand for each other, and then "others"."""
    cls = class_of(value)
    if cls in by_class:
        return by_class[cls]
    for key, entry in by_class.items():
        alike = isinstance(key, type) and kind_of_class(key) is kind_of_class(cls)
        if alike and (kind_of_class(cls) is Kind.PIL or (own_kind(key) and own_kind(cls))):
            return entry
    return by_class.get("others", default)
