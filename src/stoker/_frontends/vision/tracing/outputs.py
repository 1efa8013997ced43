"""How results leave a program, as values of the user's types."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch

from stoker._backends.triton.batch import DeviceBatch
from stoker._core.batch import Array, Batch
from stoker._frontends.vision.tracing.devices import move_to_gpu
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import Column, as_rows
from stoker._ir.primitives import Copy, Load, Tensor
from stoker._ir.scope import current_scope
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy import pillow
from stoker._lazy.image.image import derive, get_recipe
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.kinds import TENSORS, Kind, kind_of_class
from stoker._lazy.programs import Builder
from stoker._lazy.tracers import ImageTracer, PointsTracer, Tracer

NO_PIL_ON_GPU = "ToGPU: a PIL image cannot be on a GPU. Make it a tensor before your own code, or the caller, gets it"


def _store_planned(planned: dict[int, Any], slot: Array, *values: Array) -> None:
    planned[int(slot[0])] = values


def wrap_like(tensor: torch.Tensor, cls: type, like: object) -> torch.Tensor:
    """As `cls`, if that is a typed tensor, with the attributes of `like`, if that has the same class."""
    if kind_of_class(cls) is Kind.TENSOR:
        return tensor
    if type(like) != cls:  # noqa: E721
        return tensor.as_subclass(cls)
    # Our class equals torchvision's, so one program serves both, and `cls` may be the other library's.
    result: torch.Tensor = tensor.as_subclass(cast(Any, type(like)))
    vars(result).update(vars(like))
    return result


def prepare_output(pixels: ImageTracer, interleaved: bool, others: Sequence[Tensor]) -> ImageTracer:
    """In the type that the user gets, if NumPy has that. It shares no memory with an input or with the others."""
    current_scope().on_gpu = pixels.gpu is not None or pixels.tensor.on_gpu
    pixels = pixels.with_layout(interleaved)
    tensor = evaluate_term(saturate_cast(pixels.tensor, np.float16)) if pixels.dtype is torch.float16 else pixels.tensor
    if isinstance(tensor.primitive, Load) or tensor in others:
        tensor = Tensor(Copy(tensor, (0,) * tensor.ndim), tensor.dtype, tensor.shape, tensor.layout)
    return pixels.replace(tensor=tensor)


def stack_rows(batch: Batch) -> Array | torch.Tensor | None:
    """All rows, if they have one shape. On a GPU, torch's current stream waits for them."""
    if isinstance(batch, DeviceBatch):
        return None if batch.uniform_shape() is None else batch.tensor()
    return batch.array


def to_torch(array: Any, pixels: ImageTracer) -> torch.Tensor:
    """From the outgoing tensor of one sample or of several, as an array or on a GPU."""
    if pixels.interleaved:
        array = array.swapaxes(-1, -2).swapaxes(-2, -3)
    array = array[..., 0, :, :] if pixels.flat else array
    tensor: torch.Tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else array
    return tensor.bfloat16() if pixels.dtype is torch.bfloat16 else tensor


def to_user_value(array: Any, pixels: ImageTracer, like: Any) -> Any:
    """What torchvision would give, from the outgoing tensor of one sample, or of a batched tensor's images."""
    if pixels.kind is Kind.PIL and pixels.mode in CHANNELS and (source := get_recipe(like)) is not None:
        recipe = Recipe.from_array(array, pixels.mode)
        recipe.palette, recipe.path = source.palette, source.path
        return derive(like, recipe)
    if pixels.kind is Kind.PIL:
        return pillow.to_image(array, str(pixels.mode), like)
    if pixels.kind is Kind.ARRAY:
        return array[..., 0] if pixels.flat else array
    return wrap_like(to_torch(array, pixels), pixels.type, like)


class Outputs:
    """An `OutputCollector` that builds what torchvision would return."""

    def __init__(self, inputs: Sequence[Tracer | Any], batched: bool) -> None:
        self.tensors: list[Tensor] = []
        self.gpus: list[int | None] = []
        self.checks: list[Column] = []
        self.planned = Column(None)
        self._inputs, self._batched = inputs, batched

    def add(self, result: Any) -> Builder:
        if not isinstance(result, Tracer):
            return lambda leaves, batches, planned: result
        like, cls = result.like, result.type
        if result is self._inputs[like]:
            return lambda leaves, batches, planned: leaves[like]
        if result.untouched and (result.kind | self._inputs[like].kind) in TENSORS:
            gpu = result.gpu
            return lambda leaves, batches, planned: wrap_like(
                move_to_gpu(as_plain_tensor(leaves[like]), gpu), cls, leaves[like]
            )
        return self._add_points(result) if isinstance(result, PointsTracer) else self._add_image(result)

    def _add_points(self, points: PointsTracer) -> Builder:
        slot = len(self.checks)
        columns = [
            value if isinstance(value, Column) else as_rows(value) for value in (slot, points.values, *points.size)
        ]
        self.checks.append(Column(_store_planned, self.planned, *columns))

        def build(leaves: Sequence[Any], batches: Sequence[Any], planned: dict[int, Any]) -> Any:
            (values, height, width), like = planned[slot], leaves[points.like]
            tensor = move_to_gpu(torch.from_numpy(values[0].copy()).to(points.dtype), points.gpu)
            result: Any = wrap_like(tensor, points.type, like)
            if points.kind is not Kind.TENSOR:
                result.canvas_size = int(height[0]), int(width[0])
            if points.kind is Kind.BOXES:
                result.format, result.clamping_mode = type(like.format)[points.format], points.clamping_mode
            return result

        return build

    def _is_channels_last(self, result: ImageTracer) -> bool:
        """Whether it comes from a batch in that memory format, which models that are fed with one expect back."""
        source = self._inputs[result.like]
        return isinstance(source, ImageTracer) and source.interleaved and bool(self._batched or source.leading)

    def _add_image(self, pixels: Any) -> Builder:
        kind, slot, batched = pixels.kind, len(self.tensors), self._batched
        if kind is Kind.PIL and pixels.gpu is not None:
            raise TypeError(NO_PIL_ON_GPU)
        interleaved = kind not in TENSORS or (pixels.strided and pixels.interleaved) or self._is_channels_last(pixels)
        pixels = prepare_output(pixels, interleaved, self.tensors)
        self.tensors.append(pixels.tensor)
        self.gpus.append(pixels.gpu)

        def build(leaves: Sequence[Any], batches: Sequence[Batch], planned: dict[int, Any]) -> Any:
            array, like = stack_rows(batches[slot]), leaves[pixels.like]
            if array is None:
                raise ValueError("Compose: with per_sample=True, all images of a batch must end up with one size")
            return to_user_value(array if batched else array[0], pixels, like)

        return build
