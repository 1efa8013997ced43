"""Takes a target's boxes and masks through the compiled program, together with their image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, TooManyPixelsError, UnfitSampleError
from stoker._frontends.vision.datasets.files import IMAGE_FILES
from stoker._frontends.vision.datasets.wrapping import make_empty_target
from stoker._frontends.vision.tracing.chains import apply, find_nested_graph_break, flatten_steps, name_of
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, make_tracer, signature_of
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.v2.containers import Compose
from stoker._frontends.vision.v2.points import SanitizeBoundingBoxes
from stoker._frontends.vision.v2.transform import Transform
from stoker._ir.columns import Column, calculate, cast, stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import TensorType, materialize, tensor_of, values_of
from stoker._lazy.image.decoders import DATASET_DECODER
from stoker._lazy.kinds import Kind
from stoker._lazy.planning import for_sample, join_rows
from stoker._lazy.tracers import GraphBreak, ImageTracer, PointsTracer, Tracer
from stoker._ops.decoding import read_if_deferred

# Boxes are integers in a sample whose annotations have only those. float64 holds either type exactly.
_BOXES = TensorType(np.dtype(np.float64), (None, 4), ""), TensorType(np.dtype(np.bool), (), "")
_MASKS = (TensorType(np.dtype(np.uint8), (None, None, None), "CHW"),)
_UNKNOWN_SIZE = 1, 1


def split_transforms(transforms: Any) -> tuple[list[Any], Compose | None]:
    """The steps to compile, and those from the first that removes boxes on, which get each sample's real values."""
    steps = list(flatten_steps([transforms]))
    end = next((at for at, step in enumerate(steps) if type(step) is SanitizeBoundingBoxes), len(steps))
    for step in (step for step in steps if type(step) is not SanitizeBoundingBoxes):
        if reason := find_nested_graph_break(step) or (not isinstance(step, Transform) and "it takes only an image"):
            raise GraphBreak(f"the transform has {name_of(step)}: {reason}")
    if not end:
        raise GraphBreak("the transform begins with SanitizeBoundingBoxes, which needs real values")
    return steps[:end], Compose(steps[end:]) if steps[end:] else None


def _measure_image(context: BatchContext, sample: Array) -> tuple[int, int]:
    """The size that the decoder will give. Raises `BadSampleError`."""
    content = read_if_deferred(context, sample, DATASET_DECODER)
    height, width, _ = DATASET_DECODER.peek(content, adjust_orientation=False)
    if height * width > context.max_pixels:
        raise TooManyPixelsError(width, height, context.max_pixels)
    return height, width


def _unpack_boxes(boxes: Batch, are_whole: Array, dtype: Any) -> Array:
    pairs = zip(boxes.samples(), are_whole, strict=True)
    return join_rows([row.astype(np.int64 if is_whole else dtype) for row, is_whole in pairs])


def _pad_rows(rows: Array) -> Array:
    padded = np.zeros((len(rows), max(1, *(row.size for row in rows))))
    for target, row in zip(padded, rows, strict=True):
        target[: row.size] = row.reshape(-1)
    return padded


def _as_array(tensor: Tensor) -> ImageTracer:
    return ImageTracer(type=np.ndarray, like=0, tensor=tensor, dtype=tensor.dtype, interleaved=True)


def list_point_outputs(points: PointsTracer) -> list[ImageTracer]:
    """The coordinates and the canvas's size, as the program's outputs."""
    count = cast(for_sample(len, points.values))
    coordinates = tensor_of(calculate(_pad_rows, points.values), np.float64, (count, 4))
    return [_as_array(coordinates), _as_array(tensor_of(stack(*points.size), np.int64, (2,)))]


def build_leaf(leaf: Tracer, outputs: Iterator[Any], target: dict[str, Any]) -> Any:
    """One value of a transformed sample, from the row's next outputs or from its target as it was read."""
    if isinstance(leaf, ImageTracer):
        return next(outputs)
    like = [*target.values()][leaf.like - 1]
    if not isinstance(leaf, PointsTracer):
        return like
    boxes: Any = wrap_like(torch.tensor(next(outputs), dtype=as_plain_tensor(like).dtype), leaf.type, like)
    size = tuple(next(outputs).tolist())
    if leaf.kind is Kind.BOXES:
        boxes.canvas_size, boxes.format, boxes.clamping_mode = size, type(like.format)[leaf.format], leaf.clamping_mode
    return boxes


@dataclass(frozen=True)
class AnnotatedFiles:
    """Reads image files, and targets with these keys. It takes the place of a `SampleReader`."""

    keys: tuple[str, ...]

    @property
    def types(self) -> tuple[TensorType, ...]:
        return *IMAGE_FILES.types, *_BOXES * ("boxes" in self.keys), *_MASKS * ("masks" in self.keys)

    def check(self, dataset: Any, index: int) -> None:
        IMAGE_FILES.check(dataset, index)

    def fetch(
        self, context: BatchContext, samples: Sequence[tuple[Any, int]]
    ) -> tuple[list[Batch], dict[int, str], list[dict[str, Any]]]:
        """As a `SampleReader`'s, and the targets. Their boxes learn the canvas's size in the program."""
        (contents,), failures = IMAGE_FILES.fetch(context, samples)
        targets = []
        for row, (dataset, index) in enumerate(samples):
            needs_size = "masks" in self.keys and row not in failures
            try:
                size = _measure_image(context, contents.sample(row)) if needs_size else _UNKNOWN_SIZE
                targets.append(dataset._make_target(index, dataset._target(index), size))
            except (BadSampleError, UnfitSampleError) as error:
                failures.setdefault(row, error.cause if isinstance(error, UnfitSampleError) else str(error))
                targets.append(make_empty_target(self.keys))
        fetched = [contents]
        if "boxes" in self.keys:
            boxes = [as_plain_tensor(target["boxes"]).numpy() for target in targets]
            fetched.append(Batch.from_samples([row.astype(np.float64) for row in boxes]))
            fetched.append(Batch.from_array(np.array([row.dtype.kind == "i" for row in boxes]), private=True))
        if "masks" in self.keys:
            masks = [np.ascontiguousarray(as_plain_tensor(target["masks"]).numpy()) for target in targets]
            fetched.append(Batch.from_samples(masks, "CHW"))
        return fetched, failures, targets

    def make_tracer(self, *fetched: Tensor) -> tuple[Tracer, dict[str, Tracer]]:
        image: Any = IMAGE_FILES.make_tracer(fetched[0])
        target = {}
        for like, (key, example) in enumerate(make_empty_target(self.keys).items(), 1):
            contents: Any = materialize(fetched[-1]) if key == "masks" else Column(None)
            target[key] = make_tracer(signature_of(example), like, contents, Column(None), False)
            if key == "boxes":
                dtype = as_plain_tensor(example).numpy().dtype
                values = calculate(_unpack_boxes, materialize(fetched[1]), values_of(fetched[2]), dtype=dtype)
                target[key] = target[key].replace(values=values, size=image.size)
        return image, target


def trace_steps(transforms: Any, sample: Any) -> Any:
    for step in split_transforms(transforms)[0]:
        sample = apply(step, sample, several=True)
    return sample
