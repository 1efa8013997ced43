"""The reader of COCO data sets."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._io.formats.coco_index import Masks
from stoker._io.formats.coco_json import Selection, index_annotations
from stoker._io.formats.coco_saved import load_index, save_index
from stoker._io.readers.coco import CocoSource
from stoker._io.readers.source import Reader
from stoker._ir.columns import cast, entry
from stoker._ir.primitives import CocoMask, Tensor, make
from stoker._ir.tensors import values_of
from stoker._ops.arguments import FINITE, Path, Paths
from stoker._ops.declaration import operator

_RENAMED = {
    "dump_meta_files": "save_preprocessed_annotations",
    "dump_meta_files_path": "save_preprocessed_annotations_dir",
    "meta_files_path": "preprocessed_annotations",
    "save_img_ids": "image_ids",
}


def _count_source_outputs(arguments: Mapping[str, Any]) -> int:
    outlines = arguments.get("polygon_masks") or arguments.get("masks")
    return (8 if arguments.get("pixelwise_masks") else 5 if outlines else 3) + bool(arguments.get("image_ids"))


@operator("readers.coco", outputs=lambda arguments: 4 + arguments.get("image_ids", False))
def _paint_masks(
    files: Tensor, boxes: Tensor, labels: Tensor, /, *rest: Tensor, image_ids: bool = False
) -> tuple[Tensor, ...]:
    """Turns the source's outlines, run lengths and sizes into masks."""
    polygons, vertices, encodings, runs, size, *ids = rest
    extents = cast(values_of(size))
    shape = entry(extents, 0), entry(extents, 1), 1
    masks = make(CocoMask(labels, polygons, vertices, encodings, runs), np.int32, shape, "HWC")
    return files, boxes, labels, masks, *ids


@operator(
    "readers.coco",
    outputs=_count_source_outputs,
    hosted=True,
    is_source=True,
    random=True,
    hints=READER_HINTS,
    renamed=_RENAMED,
    devices=("cpu",),
    sequel=lambda arguments: _paint_masks if arguments.get("pixelwise_masks") else None,
)
def coco(
    *,
    file_root: Path | None = None,
    annotations_file: Path = "",
    images: Paths | None = None,
    skip_empty: bool = False,
    size_threshold: Annotated[float, FINITE] = 0.1,
    include_iscrowd: bool = True,
    avoid_class_remapping: bool = False,
    ltrb: bool = False,
    ratio: bool = False,
    polygon_masks: bool = False,
    masks: bool = False,
    pixelwise_masks: bool = False,
    image_ids: bool = False,
    preprocessed_annotations: Path = "",
    save_preprocessed_annotations: bool = False,
    save_preprocessed_annotations_dir: Path = "",
    order: Order,
    given: frozenset[str],
) -> Reader:
    """Reads a data set in the COCO format, in the order of the images' ids.

    It gives each file's bytes, its boxes (float32, of shape (N, 4)) and their labels (int32, of shape (N,)). Masks
    follow if they are asked for, and then ids. An image with a faulty annotation is a bad sample. One that is
    decoded at another size than the annotations state gets a `DataWarning`, unless it is only scaled and
    `ratio=True` covers all its annotations.

    Args:
        file_root: The folder that the images' names start from.
        annotations_file: The JSON file.
        images: The names of the images to read, in this order, as the annotations spell them. By default, all.
        skip_empty: Leaves out images that have no object left.
        size_threshold: Leaves out objects whose box is narrower or lower than this many pixels.
        include_iscrowd: Whether to keep objects that are marked as crowds.
        avoid_class_remapping: Gives the categories' ids as labels. By default, a label is its category's position in
            the file, from 1.
        ltrb: Gives boxes as left, top, right and bottom, instead of left, top, width and height.
        ratio: Gives boxes and vertices as shares of the image's width and height, instead of pixels.
        polygon_masks: Adds two outputs, polygons (int32, (P, 3)) and vertices (float32, (V, 2), x first). A polygon is
            the number of its box, its first vertex and the one after its last. Run-length masks have no polygons.
        masks: An old form of `polygon_masks`, whose polygons count coordinates, two to a vertex.
        pixelwise_masks: Adds an int32 image of shape (H, W, 1), painted from polygons and run-length masks. A pixel
            has the highest label among the objects that cover it, or 0.
        image_ids: Adds each image's id (int32, of shape (1,)).
        preprocessed_annotations: A folder of saved annotations, which load much faster than `annotations_file`. The
            arguments that choose images and objects, and shape boxes and labels, took effect when it was saved.
        save_preprocessed_annotations: Saves such a folder.
        save_preprocessed_annotations_dir: Where to save it.
    """
    if file_root is None:
        raise TypeError("file_root is required")
    if bool(annotations_file) == bool(preprocessed_annotations):
        raise TypeError("exactly one of annotations_file and preprocessed_annotations is required")
    if pixelwise_masks and (polygon_masks or masks):
        raise ValueError("pixelwise_masks=True cannot be combined with polygon_masks=True or masks=True")
    if save_preprocessed_annotations and not save_preprocessed_annotations_dir:
        raise TypeError("save_preprocessed_annotations=True needs save_preprocessed_annotations_dir")
    form: Masks = "pixels" if pixelwise_masks else "polygons" if polygon_masks or masks else "none"

    if annotations_file:
        chosen = Selection(
            images or (), skip_empty, size_threshold, include_iscrowd, avoid_class_remapping, ltrb, ratio
        )
        index = index_annotations(annotations_file, file_root, chosen, form, image_ids)
    elif late := [field.name for field in dataclasses.fields(Selection) if field.name in given]:
        raise ValueError(f"{late[0]} cannot be given with preprocessed_annotations: give it when they are saved")
    else:
        index = load_index(preprocessed_annotations, file_root, form, image_ids)
    if save_preprocessed_annotations:
        save_index(index, save_preprocessed_annotations_dir)
    return order.make_reader(CocoSource(index.to_coordinate_ranges() if masks else index))
