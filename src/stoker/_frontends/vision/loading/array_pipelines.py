"""Takes a pipeline of arrays, such as an Albumentations `Compose`, into the loader's program."""

import contextlib
import inspect
from collections.abc import Iterator
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.datasets.arrays import ArrayReader
from stoker._frontends.vision.datasets.installed import Adapter
from stoker._frontends.vision.loading.attributes import has_type
from stoker._frontends.vision.loading.indices import list_members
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
    """Its items or attributes, and the variables that its code names. None of the user's code runs."""
    if type(value) in (list, tuple, dict):
        yield from () if len(value) > _MAX_ITEMS else list(value.values() if type(value) is dict else value)
    elif type(value) is FunctionType:
        yield from map(value.__globals__.get, value.__code__.co_names)
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is empty
                yield cell.cell_contents
    elif has_type(value, torch.utils.data.Dataset) or (callable(value) and not has_type(value, type)):
        with contextlib.suppress(AttributeError):
            yield from list(object.__getattribute__(value, "__dict__").values())
        yield from (inspect.getattr_static(type(value), name, None) for name in ("__getitem__", "__iter__", "__call__"))


def list_pipelines(dataset: Any) -> Iterator[Any]:
    """The pipelines that a data set seems to use. The search is not deep."""
    level = list(list_members(dataset)) if TRANSLATORS else []
    for _ in range(_MAX_DEPTH):
        found = {id(item): item for value in level for item in _list_held(value)}.values()
        yield from filter(find_pipeline, found)
        level = [item for item in found if not find_pipeline(item)]


def holds_own_pipeline(dataset: Any) -> bool:
    """Whether one of them is stoker's, and so may draw from Python's global generator."""
    classes = (cls for pipeline in list_pipelines(dataset) for cls in type(pipeline).__mro__)
    return any(cls.__module__.startswith("stoker.") for cls in classes)
