"""How results leave a program, as values of the user's types."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array, Batch
from stoker._graph.columns import Column, as_rows
from stoker._graph.primitives import Copy, Load, Tensor
from stoker._graph.terms import evaluated, saturated
from stoker.transforms._tracing import pillow
from stoker.transforms._tracing.entries import untyped
from stoker.transforms._tracing.kinds import TENSORS, Kind, kind_of_class
from stoker.transforms._tracing.traced import Pixels, Points, Traced

# Makes a result from the sample's leaves, the program's batches, and what planning has handed over.
Builder = Callable[[Sequence[Any], Sequence[Any], dict[int, Any]], Any]


def _hand_over(handed: dict[int, Any], slot: Array, *values: Array) -> None:
    handed[int(slot[0])] = values


def typed_like(tensor: torch.Tensor, cls: type, like: object) -> torch.Tensor:
    """As `cls`, if that is a typed tensor, with the attributes of `like`, if that has the same class."""
    if kind_of_class(cls) is Kind.TENSOR:
        return tensor
    result: torch.Tensor = tensor.as_subclass(cls)
    if type(like) is cls:
        vars(result).update(vars(like))
    return result


def outgoing_tensor(pixels: Pixels) -> Tensor:
    """In the type that the user gets, if NumPy has that."""
    tensor = pixels.tensor
    return evaluated(saturated(tensor, np.float16)) if pixels.dtype is torch.float16 else tensor


def torch_tensor(array: Array, pixels: Pixels) -> torch.Tensor:
    """From the outgoing tensor of one sample or of several."""
    if pixels.interleaved:
        array = array.transpose(*range(array.ndim - 3), -1, -3, -2)
    tensor = torch.from_numpy(array[..., 0, :, :] if pixels.flat else array)
    return tensor.bfloat16() if pixels.dtype is torch.bfloat16 else tensor


def user_value(array: Array, pixels: Pixels, like: object) -> Any:
    """What torchvision would give, from the outgoing tensor of one sample, or of a batched tensor's images."""
    if pixels.kind is Kind.PIL:
        return pillow.image_of(array, str(pixels.mode), like)
    if pixels.kind is Kind.ARRAY:
        return array[..., 0] if pixels.flat else array
    return typed_like(torch_tensor(array, pixels), pixels.type, like)


def with_own_memory(tensor: Tensor, others: Sequence[Tensor]) -> Tensor:
    """A result shares none with an input, or with another result."""
    if not isinstance(tensor.primitive, Load) and tensor not in others:
        return tensor
    return Tensor(Copy(tensor, (0,) * tensor.ndim), tensor.dtype, tensor.shape, tensor.layout)


class Exits:
    """Collects what a program has to give.

    Attributes:
        handed: The input that receives the results of planning, which `checks` put there.
    """

    def __init__(self, inputs: Sequence[Traced | Any], batched: bool) -> None:
        self.tensors: list[Tensor] = []
        self.checks: list[Column] = []
        self.handed = Column(None)
        self._inputs, self._batched = inputs, batched

    def builder(self, result: Any) -> Builder:
        if not isinstance(result, Traced):
            return lambda leaves, batches, handed: result
        like, cls = result.like, result.type
        if result is self._inputs[like] and result.untouched:
            return lambda leaves, batches, handed: leaves[like]
        if result.untouched and (result.kind | self._inputs[like].kind) in TENSORS:
            return lambda leaves, batches, handed: typed_like(untyped(leaves[like]), cls, leaves[like])
        return self._points(result) if isinstance(result, Points) else self._pixels(result)

    def _points(self, points: Points) -> Builder:
        slot = len(self.checks)
        planned = [
            value if isinstance(value, Column) else as_rows(value) for value in (slot, points.values, *points.size)
        ]
        self.checks.append(Column(_hand_over, self.handed, *planned))

        def build(leaves: Sequence[Any], batches: Sequence[Any], handed: dict[int, Any]) -> Any:
            (values, height, width), like = handed[slot], leaves[points.like]
            result: Any = typed_like(torch.from_numpy(values[0].copy()).to(points.dtype), points.type, like)
            if points.kind is not Kind.TENSOR:
                result.canvas_size = int(height[0]), int(width[0])
            if points.kind is Kind.BOXES:
                result.format, result.clamping_mode = type(like.format)[points.format], points.clamping_mode
            return result

        return build

    def _pixels(self, pixels: Any) -> Builder:
        kind, slot, batched = pixels.kind, len(self.tensors), self._batched
        pixels = pixels.arranged(kind in (Kind.PIL, Kind.ARRAY) or (pixels.strided and pixels.interleaved))
        self.tensors.append(with_own_memory(outgoing_tensor(pixels), self.tensors))

        def build(leaves: Sequence[Any], batches: Sequence[Batch], handed: dict[int, Any]) -> Any:
            array, like = batches[slot].array, leaves[pixels.like]
            if array is None:
                raise ValueError("Compose: with per_sample=True, all images of a batch must end up with one size")
            return user_value(array if batched else array[0], pixels, like)

        return build
