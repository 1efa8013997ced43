"""COCO's annotation file. A fault in an object's entry makes its image a bad sample; any other refuses the file."""

import contextlib
import json
import reprlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.formats.coco_index import CocoIndex, Masks, Ragged
from stoker._io.formats.coco_runs import read_runs
from stoker._io.listing.file_index import explain_os_error, index_files
from stoker._io.opening import open_binary

_Entry = dict[str, Any]
# The types and widths of the index's ragged arrays.
_COLUMNS = {
    "boxes": ("f", (4,)),
    "labels": ("i", ()),
    "polygons": ("i", (3,)),
    "vertices": ("f", (2,)),
    "encodings": ("i", (3,)),
    "runs": ("I", ()),
}
_COLUMNS_NEEDED = {"none": 2, "polygons": 4, "pixels": 6}


@dataclass(frozen=True)
class Selection:
    """Which images and objects to take from the file, and in which form. The names are the operator's."""

    images: Sequence[str]
    skip_empty: bool
    size_threshold: float
    include_iscrowd: bool
    avoid_class_remapping: bool
    ltrb: bool
    ratio: bool


def read_integer(entry: _Entry, key: str, low: int = -(2**63), high: int = 2**63) -> int:
    value: Any = entry.get(key)
    if type(value) not in (int, float) or not low <= value < high or value != int(value):
        found = f"is {reprlib.repr(value)}" if key in entry else "is missing"
        limits = f" from {low} to {high - 1}" if high < 2**63 else ""
        raise ValueError(f'"{key}" must be an integer{limits}, but {found}')
    return int(value)


def read_stated_size(image: _Entry) -> tuple[int, int]:
    """The height and the width, or zeros if the entry lacks a usable one."""
    try:
        height, width = round(float(image["height"])), round(float(image["width"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return 0, 0
    return (height, width) if 0 < height < 2**31 and 0 < width < 2**31 else (0, 0)


def _parse_floats(values: Any) -> "array[float] | None":
    """Converts a list of finite numbers. Returns None for anything else."""
    with contextlib.suppress(TypeError, OverflowError):
        floats = array("f", values) if isinstance(values, list) else values
        if isinstance(floats, array) and abs(sum(floats)) < float("inf"):
            return floats
    return None


def read_box(entry: _Entry) -> "array[float]":
    box = _parse_floats(entry.get("bbox"))
    if box is None or len(box) != 4:
        raise ValueError(f'"bbox" must be four finite numbers, but is {reprlib.repr(entry.get("bbox"))}')
    return box


def read_outlines(segmentation: Any) -> Iterator["array[float]"]:
    for outline in map(_parse_floats, segmentation if isinstance(segmentation, list) else [None]):
        if outline is None or len(outline) % 2:
            raise ValueError('"segmentation" must be run lengths, or a list of lists of finite x, y pairs')
        yield outline


def read_json(argument: str, path: str, convert: Callable[[_Entry], _Entry]) -> Any:
    """Parses a JSON file, passing each object through `convert`. That Python call also lets Ctrl-C interrupt."""
    try:
        with open_binary(path) as file:
            return json.load(file, object_hook=convert)
    except IsADirectoryError:
        raise ValueError("it is a folder, not a JSON file") from None
    except OSError as error:
        raise_if_machine_trouble(error, path)
        raise explain_os_error(error, f"{argument} {path!r}", path) from None
    except UnicodeError as error:
        raise ValueError(f"it is damaged or is not UTF-8 text ({error})") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def _load(path: str, masks: Masks) -> _Entry:
    def compact(entry: _Entry) -> _Entry:
        # Outlines are most of the file, and as Python's numbers would take many times its size.
        if masks == "none":
            entry.pop("segmentation", None)
        elif isinstance(outlines := entry.get("segmentation"), list):
            entry["segmentation"] = [_parse_floats(outline) or outline for outline in outlines]
        return entry

    document = read_json("annotations_file", path, compact)
    if not isinstance(document, dict) or not document.get("images"):
        raise ValueError('it lists no "images". It must be a JSON object with "images", "annotations" and "categories"')
    return document


def _group(document: _Entry, section: str, key: str) -> dict[int, list[int]]:
    """The positions of a section's entries, by one of their numbers."""
    entries = document.get(section, [])
    if not isinstance(entries, list):
        raise ValueError(f'"{section}" must be a list, but is {reprlib.repr(entries)}')
    groups = defaultdict(list)
    for position, entry in enumerate(entries):
        try:
            if not isinstance(entry, dict):
                raise ValueError(f"it must be an object, but is {reprlib.repr(entry)}")
            groups[read_integer(entry, key)].append(position)
        except ValueError as error:
            raise ValueError(f"{section}[{position}]: {error}") from None
    return groups


def _choose_images(document: _Entry, names: Sequence[str]) -> list[_Entry]:
    images = []
    for number, positions in sorted(_group(document, "images", "id").items()):
        images.append(image := document["images"][positions[0]])
        if any(document["images"][other] != image for other in positions[1:]):
            raise ValueError(f"images{positions} differ, but all have the id {number}")
        name = image.get("file_name")
        if not isinstance(name, str) or not name or "\0" in name:
            raise ValueError(f'images[{positions[0]}]: "file_name" must be a path, but is {reprlib.repr(name)}')
    if not names:
        return images
    by_name = defaultdict(list)
    for image in images:
        by_name[image["file_name"]].append(image)
    if missing := [name for name in names if name not in by_name]:
        example = images[0]["file_name"]
        raise ValueError(
            f"it does not list {reprlib.repr(missing)} of the argument images. It has names like {example!r}"
        )
    return [image for name in names for image in by_name[name]]


class _Builder:
    def __init__(self, document: _Entry, selection: Selection, masks: Masks) -> None:
        self._selection, self._masks = selection, masks
        self._labels = {number: label for label, number in enumerate(_group(document, "categories", "id"), 1)}
        self._least_size = float(np.float32(selection.size_threshold))
        names = list(_COLUMNS)[: _COLUMNS_NEEDED[masks]]
        self._values: dict[str, array[Any]] = {name: array(_COLUMNS[name][0]) for name in names}
        self._ends = {name: array("q", [0]) for name in names}

    def count_pending(self, name: str) -> int:
        """How many numbers the current image has so far."""
        return len(self._values[name]) - self._ends[name][-1]

    def end_image(self) -> None:
        for name, ends in self._ends.items():
            ends.append(len(self._values[name]))

    def add_object(self, entry: _Entry, height: int, width: int) -> None:
        if (crowd := entry.get("iscrowd")) not in (None, 0, 1):
            raise ValueError(f'"iscrowd" must be 0 or 1, but is {reprlib.repr(crowd)}')
        if crowd and not self._selection.include_iscrowd:
            return
        box = read_box(entry)
        if min(box[2], box[3]) < self._least_size:
            return
        if self._selection.avoid_class_remapping:
            label = read_integer(entry, "category_id", -(2**31), 2**31)
        elif not (label := self._labels.get(read_integer(entry, "category_id"), 0)):
            raise ValueError(f'its "category_id", {entry["category_id"]}, is not among the "categories"')
        if segmentation := entry.get("segmentation"):
            self._add_mask(segmentation, height, width)
        self._values["boxes"].extend(box)
        self._values["labels"].append(label)

    def _add_mask(self, segmentation: Any, height: int, width: int) -> None:
        number, values = self.count_pending("labels"), self._values
        if not isinstance(segmentation, dict):
            for outline in read_outlines(segmentation):
                start = self.count_pending("vertices") // 2
                values["polygons"].extend((number, start, start + len(outline) // 2))
                values["vertices"].extend(outline)
        elif self._masks == "pixels":
            runs, start = read_runs(segmentation, height, width), self.count_pending("runs")
            values["encodings"].extend((number, start, start + len(runs)))
            values["runs"].frombytes(runs.tobytes())

    def finish(self, sizes: Array) -> dict[str, Any]:
        columns = {}
        for name, values in self._values.items():
            code, shape = _COLUMNS[name]
            offsets = np.array(self._ends[name]) // (shape[0] if shape else 1)
            columns[name] = Ragged(np.frombuffer(values, code).reshape(-1, *shape), offsets)
        if self._selection.ltrb:
            columns["boxes"].values[:, 2:] += columns["boxes"].values[:, :2]
        if self._selection.ratio:
            extents = sizes[:, None, ::-1].astype(np.float32)
            # Vertices that are only there to be painted stay in pixels.
            for name in ("boxes", "vertices") if self._masks == "polygons" else ("boxes",):
                points = columns[name].values.reshape(-1, _COLUMNS[name][1][0] // 2, 2)
                points /= np.repeat(extents, columns[name].counts, axis=0)
        return columns


def _build_index(path: str, root: str, selection: Selection, masks: Masks, with_ids: bool) -> CocoIndex:
    document = _load(path, masks)
    images = _choose_images(document, selection.images)
    objects = _group(document, "annotations", "image_id")
    if objects and objects.keys().isdisjoint(image["id"] for image in document["images"]):
        raise ValueError('no "image_id" of its annotations is the "id" of one of its images')
    builder = _Builder(document, selection, masks)
    names: list[str] = []
    ids, sizes, problems = [], [], {}
    for image in images:
        size, location, problem = (1, 1), f"the image {image['file_name']!r}", None
        try:
            number = read_integer(image, "id", -(2**31), 2**31) if with_ids else 0
        except ValueError as error:
            raise ValueError(f"{location}: for image_ids=True, {error}") from None
        try:
            if selection.ratio or masks == "pixels":
                size = read_integer(image, "height", 1, 2**31), read_integer(image, "width", 1, 2**31)
            for position in objects.get(image["id"], ()):
                location = f"annotations[{position}]"
                builder.add_object(document["annotations"][position], *size)
        except ValueError as error:
            problem = problems[len(names)] = f"{location} in {path!r}: {error}"
        if problem or builder.count_pending("labels") or not selection.skip_empty:
            builder.end_image()
            names.append(image["file_name"])
            ids.append(number)
            sizes.append(size if selection.ratio or masks == "pixels" else read_stated_size(image))
    if not names:
        raise ValueError("none of the images has an object, so skip_empty=True leaves nothing to read")
    if len(problems) == len(names):
        raise ValueError(f"no image has usable annotations. The first fault is at {problems[0]}")
    all_sizes = np.array(sizes, np.int32)
    return CocoIndex(
        index_files(names, None, root or None),
        ids=np.array(ids, np.int32) if with_ids else None,
        sizes=all_sizes,
        problems=problems,
        **builder.finish(all_sizes),
    )


def index_annotations(path: str, root: str, selection: Selection, masks: Masks, with_ids: bool) -> CocoIndex:
    try:
        return _build_index(path, root, selection, masks, with_ids)
    except ValueError as error:
        raise ValueError(f"annotations_file {path!r}: {error}") from None
