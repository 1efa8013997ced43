"""A data set over TFRecord files."""

import codecs
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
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
from stoker._io.codecs.images import format_of
from stoker._io.readers.index_files import TFRECORD_NAMES
from stoker._io.readers.patterns import expand_files
from stoker._io.readers.tfrecord import FLOAT32, INT64, STRING, STRINGS, SUMMARY, TFRecordSource
from stoker._lazy.contexts import make_sample_context

_RECORDS_SURVEYED = 24
_NUMBERS = {INT64: "q", FLOAT32: "f"}
_ASSUMED_TYPES: dict[str, int] = {Kind.INT: INT64, Kind.FLOAT: FLOAT32}


def _split_strings(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = start + 8 + struct.unpack_from("q", data, start)[0]
        yield data[start + 8 : end]
        start = end


def _judge_string(start: bytes) -> Kind:
    """A caption may begin like a bitmap, with "BM", so text goes first."""
    try:
        if "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start):
            return Kind.STR
    except UnicodeDecodeError:
        pass
    return Kind.IMAGE if format_of(start) else Kind.BYTES


@stored_as("datasets/tfrecord-table")
class _TFRecordTable:
    """The files have no schema, so some records from all over them are asked what they hold."""

    def __init__(self, paths: Sequence[str], index: Any) -> None:
        files, indexes = open_files("files", paths, "TFRecord", index)
        self.source, self.file_sizes = TFRecordSource(files, indexes, {}), files.sizes
        self._types: dict[str, int] = {}
        self._texts: list[str] = []  # the string features that hold text
        self.kinds: dict[str, str] = {}
        for name, seen in sorted(self._survey().items()):
            # By the majority, since a record may be bad.
            stored, kind = Counter((stored, kind) for stored, _, kind in seen).most_common(1)[0][0]
            self._types[name] = stored
            self._texts += [name] * (kind == Kind.STR)
            is_list = kind != Kind.IMAGE and any(count > 1 for _, count, _ in seen)
            kind = Kind.JSON if kind == Kind.STR and name.lower().endswith("json") else kind
            self.kinds[name] = str(Kind.LIST if is_list else kind)
        self.images = [name for name, kind in self.kinds.items() if kind == Kind.IMAGE]

    def _survey(self) -> dict[str, list[tuple[int, int, Kind]]]:
        """For each feature and each record that has it: its type, how many values it has, and what they seem to be."""
        samples = np.unique(np.linspace(0, len(self.source) - 1, _RECORDS_SURVEYED).astype(np.int64))
        summaries, failures = self.source.read_features(make_sample_context(), samples, [("", SUMMARY)])
        if len(failures) == len(samples):
            raise ValueError(f"no record that was tried can be read. {self.source.path(0)}: {failures[0]}")
        found: dict[str, list[tuple[int, int, Kind]]] = {}
        for summary in filter(None, summaries.copy_out(0)):
            for name, numbers, start in zip(*[_split_strings(summary)] * 3, strict=True):
                stored, count = map(int, numbers.split())
                kind = _judge_string(start) if stored == STRING else Kind.INT if stored == INT64 else Kind.FLOAT
                found.setdefault(name.decode(errors="replace"), []).append((stored, count, kind))
        return found

    def find(self, alternatives: Sequence[str]) -> Column | None:
        return find_first(self.kinds, alternatives)

    def assume(self, alternatives: Sequence[str], kind: str) -> Column | None:
        return None if kind == Kind.LIST or alternatives[1:] else (alternatives[0], kind)

    def open(self, image: str, columns: Sequence[str]) -> None:
        self._image = image

    def with_columns(self, columns: Sequence[str]) -> "_TFRecordTable":
        return self

    def locate(self, sample: int) -> tuple[int, int]:
        return self.source.locate(sample)

    def get_key(self, sample: int) -> None:
        return None

    def _get_type(self, column: Column) -> int:
        name, kind = column
        return self._types.get(name, _ASSUMED_TYPES.get(kind, STRING))

    def _to_values(self, column: Column, data: bytes | None) -> list[Any]:
        if not data:
            return []
        if (stored := self._get_type(column)) == STRING:
            return [*_split_strings(data)]
        return memoryview(data).cast(_NUMBERS[stored]).tolist()  # type: ignore[call-overload,no-any-return]

    def _to_cells(self, column: Column, contents: list[bytes | None], failures: dict[int, str]) -> list[Any]:
        name, kind = column
        cells: list[Any] = [self._to_values(column, data) for data in contents]
        for row, values in enumerate(cells):
            if kind != Kind.LIST:
                cells[row] = values[0] if values else None
                if len(values) > 1:
                    failures.setdefault(row, f"its {name!r} has {len(values)} values. Ask for '{name}:list'")
            elif name in self._texts:
                try:
                    cells[row] = [value.decode() for value in values]
                except UnicodeDecodeError as error:
                    failures.setdefault(row, f"its {name!r} is not UTF-8 text: {error.reason}")
        return cells

    def read(
        self, context: BatchContext, samples: Array, with_images: bool, columns: Sequence[Column]
    ) -> tuple[Batch | None, list[list[Any]], dict[int, str]]:
        wanted = [
            (column[0], STRINGS if (stored := self._get_type(column)) == STRING else stored) for column in columns
        ]
        if not wanted and not with_images:
            return None, [], {}
        features, failures = self.source.read_features(context, samples, wanted + [(self._image, STRING)] * with_images)
        for row in np.flatnonzero(features.sizes[-1] < 0).tolist() if with_images else ():
            failures.setdefault(row, f"its {self._image!r} is missing")
        cells = [self._to_cells(column, features.copy_out(output), failures) for output, column in enumerate(columns)]
        return features.view(-1, np.dtype(np.uint8)) if with_images else None, cells, failures

    def read_starts(self, context: BatchContext, samples: Array, length: int) -> tuple[Batch, dict[int, str]]:
        """Only a whole record tells where its image lies."""
        images, _, failures = self.read(context, samples, True, [])
        assert images is not None
        return images, failures


class TFRecord(RecordDataset):
    """Images and their targets from TFRecord files, with indices. The loader compiles it like an `ImageFolder`.

    The features of each `tf.train.Example` are its fields. They are read as an int, a float, a str or bytes, and as a
    list if one of the records that are looked at first has several values.

    Args:
        files: A path or a URL, a pattern such as "train-{000..127}.tfrecord" or "train-*", a folder, or a list of them.
        transform: Changes the image, which it gets as an RGB PIL image.
        target_transform: Changes the target.
        image: The feature that holds the image's file. By default, the one that does.
        target: A field, or a list or a dict of fields, which gives a tuple or a dict. "meta.width" is a value inside
            JSON, and "boxes:list" says how to read one. There are also "__key__", "__url__" and "__index__". The
            default is the label, or else the caption, or else the JSON.
        index: The index files that `stoker index` writes, named in the same ways as the files. By default, those that
            lie beside the files are used, and with False none. A file without one is scanned.
    """

    def __init__(
        self,
        files: Any,
        transform: Function | None = None,
        target_transform: Function | None = None,
        *,
        image: Image = None,
        target: Target = None,
        index: Any = None,
    ) -> None:
        with annotate_call("TFRecord"):
            paths = expand_files("files", files, TFRECORD_NAMES)
            super().__init__(paths, _TFRecordTable(paths, index), image, target, transform, target_transform)
