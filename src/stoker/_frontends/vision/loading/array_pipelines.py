"""Takes a pipeline of arrays, such as an Albumentations `Compose`, into the loader's program."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.datasets.arrays import ArrayReader
from stoker._frontends.vision.datasets.installed import Adapter
from stoker._frontends.vision.loading.attributes import has_type
from stoker._frontends.vision.loading.seeding import make_row_place
from stoker._frontends.vision.tracing.dtypes import TORCH_TYPES, TorchImageTracer
from stoker._lazy.arrays.batches import BatchedPipeline
from stoker._lazy.arrays.pipelines import TRANSLATORS, find_pipeline
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import GraphBreak, ImageTracer

_MAX_DEPTH = 4
_MAX_ITEMS = 16


def batch_pipeline(transform: Any, member: Any, reader: Any, rank: int) -> BatchedPipeline | None:
    """None if the transform is no such pipeline, or if the data set is torchvision's and could not call it."""
    if isinstance(member, Adapter) or (pipeline := find_pipeline(transform)) is None:
        return None
    channels = reader.channels if isinstance(reader, ArrayReader) else 3
    return BatchedPipeline(pipeline, channels, partial(make_row_place, rank=rank))


def trace_pipeline(pipeline: BatchedPipeline, image: ImageTracer) -> ImageTracer:
    trace, result = current_trace(), pipeline.result
    assert trace is not None
    if image.mode is None or result.dtype not in TORCH_TYPES:
        raise GraphBreak(f"the transform takes no images or gives {result.dtype}")
    tensor = pipeline.lower(image.tensor, trace)
    given = np.zeros(result.shape, result.dtype)
    given = given if result.deliver is None else result.deliver(given)
    return TorchImageTracer(
        type=torch.Tensor if isinstance(given, torch.Tensor) else np.ndarray,
        like=0,
        tensor=tensor,
        dtype=TORCH_TYPES[result.dtype],
        interleaved=tensor.layout != "CHW",
        flat=given.ndim == 2,
        gpu=image.gpu,
    )


def _list_held(value: Any) -> Iterator[Any]:
    """Its items or attributes, and the globals that its code names. None of the user's code runs."""
    if has_type(value, list | tuple | dict):
        if type(value) in (list, tuple, dict) and len(value) <= _MAX_ITEMS:
            yield from value.values() if type(value) is dict else value
    elif inspect.isfunction(value):
        yield from filter(lambda item: item is not None, map(value.__globals__.get, value.__code__.co_names))
    elif has_type(value, torch.utils.data.Dataset) or (callable(value) and not has_type(value, type)):
        attributes = inspect.getattr_static(value, "__dict__", None) and object.__getattribute__(value, "__dict__")
        yield from list((attributes or {}).values())
        methods = (inspect.getattr_static(value, name, None) for name in ("__getitem__", "__iter__", "__call__"))
        yield from filter(inspect.isfunction, methods)


def holds_pipeline(dataset: Any) -> bool:
    """Whether it seems to use a pipeline that draws from Python's global generator. The search is not deep."""
    level = [dataset] if TRANSLATORS else []
    for _ in range(_MAX_DEPTH):
        level = list({id(item): item for value in level for item in _list_held(value)}.values())
        if any(map(find_pipeline, level)):
            return True
    return False
