"""A data set over WebDataset shards."""

import copy
import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.callers import annotate_call
from stoker._core.context import BatchContext
from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.base import Function
from stoker._frontends.vision.datasets.records.base import Image, RecordDataset, Target
from stoker._frontends.vision.datasets.records.fields import Column, find_first
from stoker._frontends.vision.datasets.records.indexing import open_files
from stoker._frontends.vision.datasets.records.values import Kind
from stoker._io.formats.record_files import RecordFiles
from stoker._io.formats.tar_members import split_name
from stoker._io.formats.webdataset_index import read_index
from stoker._io.readers.index_files import TAR_NAMES
from stoker._io.readers.patterns import expand_files
from stoker._io.readers.webdataset import WebdatasetSource

_IMAGES = "jpg jpeg png webp avif tif tiff bmp gif jp2 ppm pgm pbm pnm image img".split()  # noqa: SIM905
# By the last part of an extension. Any other member is bytes.
_KINDS = {
    **dict.fromkeys(_IMAGES, Kind.IMAGE),
    **dict.fromkeys(["cls", "cls2", "class", "label", "count", "index", "inx", "id"], Kind.INT),
    **dict.fromkeys(["txt", "text", "caption", "transcript"], Kind.STR),
    **dict.fromkeys(["json", "jsn"], Kind.JSON),
    "npy": Kind.NPY,
}
_MEMBERS_SURVEYED = 512
_UINT8 = np.dtype(np.uint8)


def _survey(files: RecordFiles, indexes: Sequence[str | None] | None) -> list[list[str]]:
    """The extensions of some samples of the first and the last shard that have any."""

    @functools.cache
    def list_samples(file: int) -> list[list[str]]:
        if indexes and (index := indexes[file]):
            entries = read_index(index)
            members: Any = zip(entries.runs.tolist(), entries.extensions, strict=True)
        else:
            members = map(split_name, files.list(file, 0, _MEMBERS_SURVEYED).names.split(b"\0"))
        samples: dict[Any, list[str]] = {}
        for key, extension in members:
            if extension:
                samples.setdefault(key, []).append(os.fsdecode(extension.lower()))
        return list(samples.values())

    filled = [file for file, size in enumerate(files.sizes) if size] or [0]
    if first := next(filter(None, map(list_samples, filled)), None):
        return first + next(filter(None, map(list_samples, reversed(filled))))
    files.walk(filled[0])  # it says if that is no tar file
    raise ValueError(f"there are no samples in {files.paths[filled[0]]!r}: no member has an extension")


def _find_images(samples: list[list[str]]) -> list[str]:
    """Extensions that no sample has together are one field, which may then be in any format."""
    held = [[name for name in dict.fromkeys(sample) if name.rpartition(".")[2] in _IMAGES] for sample in samples]
    # With "jpg" and "mask.png", the plain one is the image.
    held = plain if any(plain := [[name for name in names if "." not in name] for names in held]) else held
    if len(most := max(held, key=len, default=[])) > 1:
        return most
    stems = dict.fromkeys(name[: name.rfind(".") + 1] for names in held for name in names)
    return [";".join(stem + extension for extension in _IMAGES) for stem in stems]


def _to_extensions(names: Sequence[str]) -> list[str]:
    return [name.lower().removeprefix(".") for name in names]


@stored_as("datasets/tar-table")
class _TarTable:
    source: WebdatasetSource

    def __init__(self, paths: Sequence[str], index: Any) -> None:
        self._files, self._indexes = open_files("shards", paths, "tar", index)
        samples = _survey(self._files, self._indexes)
        names = dict.fromkeys(name for sample in samples for name in sample)
        self.kinds = {name: str(_KINDS.get(name.rpartition(".")[2], Kind.BYTES)) for name in names}
        self.images = _find_images(samples)

    @property
    def file_sizes(self) -> Sequence[int]:
        return self._files.sizes

    def find(self, alternatives: Sequence[str]) -> Column | None:
        found = find_first(self.kinds, _to_extensions(alternatives))
        return found and self.assume(alternatives, found[1])

    def assume(self, alternatives: Sequence[str], kind: str) -> Column:
        return ";".join(_to_extensions(alternatives)), kind

    def open(self, image: str, columns: Sequence[str]) -> None:
        self._columns = list(dict.fromkeys([image, *columns]))
        dtypes = [_UINT8] * len(self._columns)
        self.source = WebdatasetSource(
            self._files, self._indexes, self._columns, dtypes, case_sensitive=False, when_missing="lead"
        )

    def with_columns(self, columns: Sequence[str]) -> "_TarTable":
        if set(columns) <= set(self._columns):
            return self
        (other := copy.copy(self)).open(self._columns[0], columns)
        if len(other.source) != len(self.source):
            raise ValueError("the shards have changed since the data set was made. Make it again")
        return other

    def locate(self, sample: int) -> tuple[int, int]:
        return self.source.locate(sample)

    def get_key(self, sample: int) -> str:
        return self.source.get_key(sample)

    def read(
        self, context: BatchContext, samples: Array, with_images: bool, columns: Sequence[Column]
    ) -> tuple[Batch | None, list[list[Any]], dict[int, str]]:
        outputs = [self._columns.index(name) for name, _ in columns]
        wanted = np.zeros(len(self._columns), bool)
        wanted[outputs + [0] * with_images] = True
        members, failures = self.source.read_members(context, samples, wanted)
        return members.view(0, _UINT8) if with_images else None, [*map(members.copy_out, outputs)], failures

    def read_starts(self, context: BatchContext, samples: Array, length: int) -> tuple[Batch, dict[int, str]]:
        return self.source.read_starts(context, samples, length)


class WebDataset(RecordDataset):
    """Images and their targets from tar files, with indices. The loader compiles it like an `ImageFolder`.

    Members whose paths agree up to the first dot of the file name make a sample, and their extensions are its fields.
    A `cls` is read as an int, a `txt` as a str, a `json` as Python's values, an `npy` as an array, and others as bytes.

    Args:
        shards: A path or a URL, a pattern such as "train-{000..127}.tar" or "train-*.tar", a folder, or a list of them.
        transform: Changes the image, which it gets as an RGB PIL image.
        target_transform: Changes the target.
        image: The image's extension, or alternatives such as "jpg;png". By default, any of an image format.
        target: A field, or a list or a dict of fields, which gives a tuple or a dict. "json.width" is a value inside
            one, and "meta:json" says how to read one. There are also "__key__", "__url__" and "__index__". The default
            is the label, or else the caption, or else the JSON.
        index: The index files that `stoker index` writes, named in the same ways as the shards. By default, those that
            lie beside the shards are used, and with False none. A shard without one is scanned.
    """

    def __init__(
        self,
        shards: Any,
        transform: Function | None = None,
        target_transform: Function | None = None,
        *,
        image: Image = None,
        target: Target = None,
        index: Any = None,
    ) -> None:
        with annotate_call("WebDataset"):
            paths = expand_files("shards", shards, TAR_NAMES)
            super().__init__(paths, _TarTable(paths, index), image, target, transform, target_transform)
