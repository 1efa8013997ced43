"""Finds the height and the width of each image of a data set, in its columns or else in its files' headers."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, Subset

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._frontends.vision.datasets.arrays import ArrayReader
from stoker._frontends.vision.datasets.base import VisionDataset
from stoker._frontends.vision.datasets.image_list import ImageList
from stoker._frontends.vision.datasets.installed import adapt_dataset
from stoker._frontends.vision.samplers.headers import HeaderReader

_MAX_SIDE = 2**31 - 1
_MAX_NAMED = 3


def is_pair_of_names(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(isinstance(name, str) for name in value)


def _to_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def check_sizes(sizes: Any, count: int) -> Array:
    """The user's sizes as numbers. A mapped file stays mapped."""
    expected = f"sizes must be two column names, or a height and a width for each of the {count} samples"
    try:
        array = np.asarray(sizes)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{expected}: {error}") from None
    if array.dtype.kind not in "iufO":
        raise TypeError(f"{expected}, but holds {array.dtype}")
    if array.shape != (count, 2):
        raise ValueError(f"{expected}, but has the shape {array.shape}")
    return np.vectorize(_to_number, [np.float64])(array) if array.dtype == object else array


def clean_sizes(numbers: Array) -> Array:
    """As int32, with zeros in each row that has a null or any other number that no side can be."""
    is_usable = ((numbers >= 1) & (numbers <= _MAX_SIDE)).all(axis=1, keepdims=True)
    return np.where(is_usable, numbers, 0).astype(np.int32)


def _list_parts(dataset: Any, indices: Array, rows: Array) -> Iterator[tuple[Any, Array, Array]]:
    """Each data set under any `Subset` and `ConcatDataset`, with the indices in it, and the rows that they are for."""
    if isinstance(dataset, Subset):
        yield from _list_parts(dataset.dataset, np.asarray(dataset.indices, np.int64)[indices], rows)
    elif isinstance(dataset, ConcatDataset):
        indices = np.where(indices < 0, indices + len(dataset), indices)
        order, starts = indices.argsort(kind="stable"), [0, *dataset.cumulative_sizes[:-1]]
        groups = np.split(order, indices[order].searchsorted(starts[1:]))
        for part, start, inside in zip(dataset.datasets, starts, groups, strict=True):
            yield from _list_parts(part, indices[inside] - start, rows[inside])
    elif len(indices):
        yield dataset, np.where(indices < 0, indices + len(dataset), indices), rows


def _read_fields(entries: Iterator[Any], names: Sequence[str], what: str) -> Array:
    found: dict[Any, None] = {}

    def read(entry: Any) -> list[float]:
        entry = entry if isinstance(entry, Mapping) else {}
        found.update(dict.fromkeys(entry))
        return [_to_number(entry.get(name)) for name in names]

    numbers = np.fromiter(map(read, entries), (np.float64, 2))
    if missing := [name for name in names if name not in found]:
        raise ValueError(f"none of {what} has a field {missing[0]!r}. Their fields are {list(found)[:50]}")
    return numbers


def _read_columns(dataset: Any, indices: Array, names: Sequence[str]) -> Array:
    if hasattr(dataset, "_read_numbers"):
        numbers: Array = dataset._read_numbers(names)[indices]
        return numbers
    if hasattr(dataset, "column_names") and hasattr(dataset, "with_format"):  # Hugging Face's
        table = dataset.select_columns(list(names)).with_format("arrow")
        return np.stack([np.asarray(table[name], np.float64)[indices] for name in names], axis=1)
    if hasattr(dataset, "coco") and hasattr(dataset, "ids"):
        return _read_fields((dataset.coco.imgs[dataset.ids[index]] for index in indices), names, "COCO's images")
    if isinstance(dataset, VisionDataset) and type(dataset)._target is not VisionDataset._target:
        return _read_fields(map(dataset._target, map(int, indices)), names, f"the targets of {type(dataset).__name__}")
    raise TypeError(f"{type(dataset).__name__} has no columns that stoker can read. Give the sizes as an array")


def _has_files(dataset: Any) -> bool:
    is_ours = isinstance(dataset, VisionDataset) and type(dataset)._path is not VisionDataset._path
    return is_ours and HeaderReader.can_read(dataset)


def _read_part(
    dataset: Any, indices: Array, columns: Sequence[str] | None, upright: bool, failures: list[str]
) -> Array:
    """`failures` gets the first few."""

    def report(name: str, cause: str) -> None:
        failures.extend([f"{name}: {cause}"] if len(failures) < _MAX_NAMED else [])

    member = adapt_dataset(dataset)
    if columns is None:
        sizes = np.zeros((len(indices), 2), np.int32)
    else:
        sizes = clean_sizes(_read_columns(dataset, indices, columns))
    if not len(unknown := np.flatnonzero(sizes[:, 0] == 0)):
        return sizes
    if isinstance(getattr(member, "_sample_reader", None), ArrayReader):
        sizes[unknown] = member._view_pixels().shape[1:3]
    elif _has_files(member):
        distinct, places = np.unique(indices[unknown], return_inverse=True)
        sizes[unknown] = HeaderReader(member, upright, report).read(distinct)[places]
    elif columns is None:
        raise TypeError(
            f"stoker cannot tell which image files {type(dataset).__name__} reads. Give BucketSampler the sizes, which "
            "read_image_sizes(paths) finds for a list of files"
        )
    else:
        report(f"sample {indices[unknown[0]]}", "its columns hold no size")
    return sizes


def read_image_sizes(dataset: Any, *, columns: Sequence[str] | None = None, upright: bool = False) -> Array:
    """The height and the width of each image, as an int32 array with a row for each. Keep it to skip this next time.

    It reads only the start of each file, many at once. An image whose size cannot be read gets zeros and a warning.

    Args:
        dataset: One of stoker's image data sets, torchvision's `ImageFolder` or COCO, any `Subset` or `ConcatDataset`
            of those, or a list of paths or URLs.
        columns: The names of the height and of the width, to take them from the data set's columns or JSON fields
            instead. That also serves Hugging Face's data sets. The header stands in for a null.
        upright: Whether to swap the sides of an image that its EXIF tag turns. That is for your own code, if it turns
            them too. stoker's data sets do not.
    """
    if columns is not None and not is_pair_of_names(columns):
        raise TypeError(f"columns must be two names, the height's and then the width's, not {columns!r}")
    if isinstance(dataset, str | bytes | os.PathLike):
        raise TypeError(f"read_image_sizes takes a data set or a list of files, not the one path {dataset!r}")
    if isinstance(dataset, list | tuple) or hasattr(dataset, "__array__"):
        dataset = ImageList(dataset)
    sizes, failures, everything = np.zeros((len(dataset), 2), np.int32), list[str](), np.arange(len(dataset))
    for part, indices, rows in _list_parts(dataset, everything, everything):
        sizes[rows] = _read_part(part, indices, columns, upright, failures)
    if failures:
        count = np.count_nonzero(sizes[:, 0] == 0)
        warn_user(f"The size of {count} of {len(sizes)} images could not be read, such as " + "; ".join(failures))
    return sizes
