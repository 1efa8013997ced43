"""COCO's images with their annotations, as pycocotools reads them."""

import operator
import os
from typing import Any

from stoker._frontends.vision.datasets.base import (
    Function,
    JointTransform,
    StandardTransform,
    VisionDataset,
    describe_computed,
    describe_override,
)
from stoker._frontends.vision.datasets.folder import pil_loader
from stoker._frontends.vision.peer import find_base
from stoker._io.formats.coco_index import describe_wrong_size, judge_wrong_size
from stoker._io.formats.coco_json import read_json, read_stated_size
from stoker._lazy.arrays.pipelines import find_pipeline
from stoker._lazy.contexts import report_suspect, warn_of_suspect


def transform_with_target(transforms: Function | None, image: Any, target: Any) -> tuple[Any, Any]:
    if find_pipeline(transforms) is not None:
        raise TypeError(
            "an Albumentations pipeline cannot move COCO's raw annotations. Pass the data set to "
            "wrap_dataset_for_transforms_v2 for its boxes and masks, or give the pipeline as transform for images alone"
        )
    if transforms is not None:
        image, target = transforms(image, target)
    return image, target


def _build_index(coco: Any) -> list[Any]:
    """Builds pycocotools' index and returns the image ids. Raises if an image or all annotations would be lost."""
    if not isinstance(coco.dataset, dict) or "images" not in coco.dataset:
        raise ValueError('it must be a JSON object with "images" and "annotations"')
    try:
        coco.createIndex()
        ids = sorted(coco.imgs)
    except KeyError as error:
        raise ValueError(f"an image, an annotation or a category has no {error}") from None
    except TypeError as error:
        raise ValueError(f"its sections must be lists of objects, with ids of one type ({error})") from None
    for position, image in enumerate(coco.dataset["images"]):
        if coco.imgs[image["id"]] != image:
            raise ValueError(f"images[{position}] and a later one differ, but both have the id {image['id']!r}")
    if coco.imgToAnns and coco.imgToAnns.keys().isdisjoint(ids):
        raise ValueError('no "image_id" of its annotations is the "id" of one of its images')
    return ids


def find_image_file(dataset: "CocoDetection", id: int) -> str:
    name = dataset.coco.imgs[id].get("file_name")
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError(f'the "file_name" of the image with the id {id!r} must be a path, but is {name!r}')
    return os.path.join(dataset.root, name)


class CocoDetection(VisionDataset, find_base("datasets.coco", "CocoDetection")):  # type: ignore[misc]
    """Images, each with the list of its annotations. It needs pycocotools.

    An image whose size is not the one that the file states gets a `DataWarning`.

    Args:
        root: The folder of the images.
        annFile: The JSON file.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        annFile: str | os.PathLike[str],
        transform: Function | None = None,
        target_transform: Function | None = None,
        transforms: Function | None = None,
    ) -> None:
        super().__init__(root, transforms, transform, target_transform)
        try:
            from pycocotools.coco import COCO
        except ImportError as error:
            raise ImportError(f"{type(self).__name__} needs pycocotools: pip install pycocotools") from error
        # pycocotools' own reader depends on the locale, and rejects a byte-order mark.
        self.coco = COCO()
        try:
            self.coco.dataset = read_json("annFile", os.fspath(annFile), lambda entry: entry)
            self.ids = _build_index(self.coco)
        except ValueError as error:
            raise ValueError(f"annFile {os.fspath(annFile)!r}: {error}") from None

    def _load_image(self, id: int) -> Any:
        image = pil_loader(path := find_image_file(self, id))
        annotated, decoded = self._find_annotated_size(id), (image.height, image.width)
        # An override may go on to turn or resize the image.
        if annotated not in (decoded, (0, 0)) and type(self)._load_image is CocoDetection._load_image:
            report = report_suspect if judge_wrong_size(annotated, decoded) == "damage" else warn_of_suspect
            report(path, describe_wrong_size(annotated, decoded, is_upright=False))
        return image

    def _find_annotated_size(self, id: int) -> tuple[int, int]:
        """Zeros if the size is not stated, or does not matter."""
        return (0, 0) if isinstance(self, CocoCaptions) else read_stated_size(self.coco.imgs[id])

    def _annotated_size(self, index: int) -> tuple[int, int]:
        return self._find_annotated_size(self.ids[index])

    def _load_target(self, id: int) -> list[Any]:
        # Merged files repeat annotation ids, so a lookup by those could return another image's annotations.
        return list(self.coco.imgToAnns.get(id, ()))

    def _separate_transforms(self) -> StandardTransform | JointTransform | str:
        own = CocoCaptions if isinstance(self, CocoCaptions) else CocoDetection
        methods = "__getitem__", "__getitems__", "_load_image", "_load_target", "_path", "_target"
        if reason := describe_override(self, own, *methods) or describe_computed(self, "transforms"):
            return reason
        if self.transforms is None or type(self.transforms) is StandardTransform:
            return self.transforms or StandardTransform()
        return "the data set's transforms take each sample's annotations"

    def _path(self, index: int) -> str:
        return find_image_file(self, self.ids[index])

    def _target(self, index: int) -> Any:
        return self._load_target(self.ids[index])

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if not hasattr(index, "__index__"):
            raise ValueError(f"{type(self).__name__}: an index must be an integer, not {type(index).__name__}")
        id = self.ids[operator.index(index)]
        return transform_with_target(self.transforms, self._load_image(id), self._load_target(id))

    def __len__(self) -> int:
        return len(self.ids)


class CocoCaptions(CocoDetection, find_base("datasets.coco", "CocoCaptions")):  # type: ignore[misc]
    """Images, each with the list of its captions."""

    def _load_target(self, id: int) -> list[str]:
        return [annotation["caption"] for annotation in super()._load_target(id)]
