"""Gives a data set's targets as typed tensors."""

import copy
import functools
from collections.abc import Collection
from typing import Any

import numpy as np
import torch

from stoker._core.errors import UnfitSampleError
from stoker._core.stored import stored_as
from stoker._frontends.vision import tv_tensors
from stoker._frontends.vision.datasets.base import (
    JointTransform,
    StandardTransform,
    describe_computed,
    describe_override,
)
from stoker._frontends.vision.datasets.coco import CocoCaptions, CocoDetection, find_image_file, transform_with_target
from stoker._frontends.vision.datasets.folder import DatasetFolder
from stoker._frontends.vision.datasets.image_list import ImageList
from stoker._frontends.vision.datasets.installed import has_class_numbers
from stoker._frontends.vision.datasets.records.base import RecordDataset
from stoker._frontends.vision.peer import find_base, import_torchvision
from stoker._frontends.vision.queries import query_size
from stoker._io.formats.coco_json import read_box, read_integer, read_outlines
from stoker._io.formats.coco_runs import read_runs
from stoker._lazy.arrays.pipelines import ArrayPipeline, Objects, find_pipeline, to_pixels

_DEFAULT_KEYS = ("image_id", "boxes", "labels")
_KEYS = (*_DEFAULT_KEYS, "masks", "segmentation", "area", "iscrowd", "bbox", "category_id")
_MAX_COORDINATE = 2**20


def _decode_mask(segmentation: Any, size: tuple[int, int]) -> Any:
    """Validates first: pycocotools mistakes four numbers for a box, and walks to a distant vertex pixel by pixel."""
    from pycocotools import mask

    if isinstance(segmentation, dict):
        runs = read_runs(segmentation, *size)
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")
    if any(max(map(abs, outline), default=0) > _MAX_COORDINATE for outline in read_outlines(segmentation)):
        raise ValueError("its segmentation has a vertex that is far outside the image")
    outlines = [outline for outline in segmentation if len(outline) >= 6]  # the others enclose nothing
    return mask.decode(mask.merge(mask.frPyObjects(outlines, *size))) if outlines else np.zeros(size, "u1")


def _make_target_field(key: str, annotations: list[dict[str, Any]], size: tuple[int, int]) -> Any:
    if key == "boxes":
        for item in annotations:
            read_box(item)
        boxes = torch.tensor([item["bbox"] for item in annotations]).reshape(-1, 4)
        corners = torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], dim=1)
        return tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=size)
    if key == "masks":
        return tv_tensors.Mask(
            np.array([_decode_mask(item["segmentation"], size) for item in annotations], "u1").reshape(-1, *size)
        )
    if key == "labels":
        return torch.tensor([read_integer(item, "category_id") for item in annotations], dtype=torch.int64)
    return [item[key] for item in annotations]


def _make_fields(keys: Collection[str], id: Any, annotations: list[Any], size: tuple[int, int]) -> dict[str, Any]:
    return {key: id if key == "image_id" else _make_target_field(key, annotations, size) for key in keys}


def make_empty_target(keys: Collection[str]) -> dict[str, Any]:
    return _make_fields(keys, 0, [], (1, 1))


def _call_pipeline(pipeline: ArrayPipeline, image: Any, target: dict[str, Any], size: Any) -> tuple[Any, Any]:
    """An object whose box is dropped goes from every field."""
    boxes, masks = (target[key].numpy() if key in target else None for key in ("boxes", "masks"))
    image, objects = pipeline.call_with_objects(to_pixels(image), Objects(boxes, masks, size))
    if masks is not None:
        target["masks"] = torch.as_tensor(objects.masks)
    if (kept := objects.kept) is not None:
        for key, values in target.items():
            if key not in ("image_id", "boxes"):
                target[key] = [values[at] for at in kept] if isinstance(values, list) else values[kept]
        corners = torch.tensor(objects.boxes, dtype=torch.float32)
        target["boxes"] = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=objects.size)
    if masks is not None:
        target["masks"] = tv_tensors.Mask(target["masks"])
    return image, target


@stored_as("datasets/wrapped-coco")
class _TypedCoco(CocoDetection):
    def __init__(self, dataset: CocoDetection, keys: Collection[str]) -> None:
        self.__dict__.update(vars(dataset))
        self._keys, self._plain = keys, copy.copy(dataset)
        self._plain.transforms = self._plain.transform = self._plain.target_transform = None

    def _get_plain(self) -> CocoDetection:
        self._plain.__dict__["ids"] = self.ids
        return self._plain

    def _separate_transforms(self) -> JointTransform | str:
        if isinstance(reason := self._plain._separate_transforms(), str):
            return reason
        methods = "__getitem__", "__getitems__", "_path", "_target"
        if override := describe_override(self, _TypedCoco, *methods) or describe_computed(self, "transforms"):
            return override
        if self.transforms is None or type(self.transforms) is StandardTransform:
            return "no transform takes the data set's annotations"
        if find_pipeline(self.transforms) is not None:
            return "an Albumentations pipeline filters each sample's annotations in Python"
        return JointTransform(self.transforms, tuple(self._keys))

    def _path(self, index: int) -> str:
        return find_image_file(self._plain, self.ids[index])

    def _target(self, index: int) -> Any:
        return self._get_plain()._target(index)

    def _make_target(self, index: int, annotations: list[Any], size: tuple[int, int]) -> dict[str, Any]:
        try:
            return _make_fields(self._keys, self.ids[index], annotations, size)
        except (ValueError, KeyError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            path = find_image_file(self._plain, self.ids[index])
            raise UnfitSampleError(path, f"one of its annotations is unusable: {cause}") from None

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image, annotations = self._get_plain()[index]
        target = self._make_target(index, annotations, size := query_size([image]))
        if (pipeline := find_pipeline(self.transforms)) is not None:
            return _call_pipeline(pipeline, image, target, size)
        return transform_with_target(self.transforms, image, target)


@functools.cache
def _derive_typed_class(cls: type) -> Any:
    """For a user's subclass, whose other methods the wrapped data set keeps."""

    def reduce(self: Any, protocol: object) -> tuple[Any, ...]:
        return _restore_typed, (cls,), self.__getstate__()

    return type(cls)(f"Wrapped{cls.__name__}", (_TypedCoco, cls), {"__reduce_ex__": reduce, "__module__": __name__})


@stored_as("datasets/wrapped-coco-subclass")
def _restore_typed(cls: type) -> Any:
    return object.__new__(_derive_typed_class(cls))


def _wrap_torchvisions(dataset: Any, target_keys: Collection[str] | None) -> Any:
    if not isinstance(dataset, find_base("datasets.vision", "VisionDataset")):
        taken = "stoker's and torchvision's data sets"
        raise TypeError(f"wrap_dataset_for_transforms_v2 takes {taken}, not {type(dataset).__name__}")
    # Class numbers need no type, and the loader compiles such a data set only as it is.
    if target_keys is None and has_class_numbers(dataset):
        return dataset
    return import_torchvision("datasets", "its data sets").wrap_dataset_for_transforms_v2(dataset, target_keys)


def wrap_dataset_for_transforms_v2(dataset: Any, target_keys: Collection[str] | None = None) -> Any:
    """A data set whose targets v2 transforms can move along with the images.

    The targets of `CocoDetection` become a dict. An image without annotations has all keys too, with empty values.
    torchvision wraps its own data sets.

    Args:
        target_keys: "all", or some of image_id, boxes, labels, masks, segmentation, area, iscrowd, bbox and
            category_id. The first three are the default.
    """
    if not isinstance(dataset, CocoDetection | DatasetFolder | ImageList | RecordDataset):
        return _wrap_torchvisions(dataset, target_keys)
    if isinstance(dataset, DatasetFolder | ImageList | RecordDataset | CocoCaptions):
        if target_keys is not None:
            raise ValueError(f"target_keys has no meaning for {type(dataset).__name__}")
        return dataset
    keys = _DEFAULT_KEYS if target_keys is None else _KEYS if target_keys == "all" else target_keys
    if isinstance(keys, str) or not set(keys) <= set(_KEYS):
        raise ValueError(f'target_keys must be "all" or some of {_KEYS}, not {target_keys!r}')
    cls: Any = type(dataset)
    typed = _TypedCoco if cls is CocoDetection or issubclass(cls, _TypedCoco) else _derive_typed_class(cls)
    return typed(dataset, [key for key in _KEYS if key in keys])
