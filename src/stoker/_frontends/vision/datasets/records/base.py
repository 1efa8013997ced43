"""What the data sets over record files share."""

import contextlib
import operator
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, UnreadableImageError
from stoker._frontends.vision.datasets.base import (
    Function,
    StandardTransform,
    VisionDataset,
    describe_computed,
    describe_override,
)
from stoker._frontends.vision.datasets.files import open_image_bytes
from stoker._frontends.vision.datasets.records import fields
from stoker._frontends.vision.datasets.records.fields import Column, Field, Table
from stoker._frontends.vision.datasets.records.lookahead import current_lookahead, look_ahead
from stoker._frontends.vision.datasets.records.values import convert, follow, mark_for_collation
from stoker._io.readers.blocks import Blocks
from stoker._io.readers.patterns import get_file_name
from stoker._lazy.contexts import make_sample_context

Image = str | Sequence[str] | None
Target = str | Sequence[str] | Mapping[Any, str] | None

# When a field is read for all samples. In TFRecord, each comes with its image.
_SAMPLES_AT_ONCE = 256


class RecordDataset(VisionDataset):
    """Pairs of an image and a target, from files that hold many samples each."""

    def __init__(
        self,
        files: Sequence[str],
        table: Table,
        image: Image,
        target: Target,
        transform: Function | None,
        target_transform: Function | None,
    ) -> None:
        for name, function in ("transform", transform), ("target_transform", target_transform):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be callable, not {function!r}. Fields are named with image= and target=")
        super().__init__(transform=transform, target_transform=target_transform)
        self._record_files, self._record_table = tuple(files), table
        self._image_field = fields.choose_image(table, image)
        self._target_fields, self._target_keys = fields.choose_targets(table, target, self._image_field)
        table.open(self._image_field, [name for name, _ in self._list_stored(self._target_fields)])

    @property
    def files(self) -> tuple[str, ...]:
        """The paths or URLs of the files, in the order of their samples."""
        return self._record_files

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the fields that the samples have. Where there is no schema, a few samples stand for all."""
        return tuple(self._record_table.kinds)

    @property
    def _blocks(self) -> Blocks | None:
        """For samplers, if the samples are cheap to read only a block at a time."""
        return getattr(self._record_table.source, "blocks", None)

    @property
    def _lookahead(self) -> int:
        """Without blocks, how many positions before their turn `_read_ahead` wants to be told of all samples."""
        return int(getattr(self._record_table.source, "lookahead", 0))

    @property
    def _is_remote(self) -> bool:
        return bool(self._record_table.source.remote)

    def _read_ahead(self, indices: Sequence[Any]) -> None:
        """Starts to load the blocks of samples that will be asked for soon."""

    def _explain(self) -> Iterable[str]:
        """How the files are read, if there is a choice."""
        return ()

    def __len__(self) -> int:
        return len(self._record_table.source)

    def extra_repr(self) -> str:
        targets = ", ".join(field.name for field in self._target_fields)
        seen = [name for name in self._image_field.split(";") if name in self._record_table.kinds]
        return f"Files: {len(self._record_files)}\nImage: {';'.join(seen) or self._image_field}\nTarget: {targets}"

    def _describe_files(self) -> str:
        """For a loader's state. The files' folder may move."""
        names = map(get_file_name, self._record_files)
        return f"{zlib.crc32(ascii([*names, *map(int, self._record_table.file_sizes)]).encode()):08x}"

    def _separate_transforms(self) -> StandardTransform | str:
        reason = describe_override(self, RecordDataset, "__getitem__", "__getitems__")
        reason = reason or describe_computed(self, "transform", "target_transform")
        return reason or StandardTransform(self.transform, self.target_transform)

    def _check_index(self, index: Any) -> int:
        size, index = len(self._record_table.source), operator.index(index)
        if not -size <= index < size:
            raise IndexError(f"{type(self).__name__}: there is no sample {index} among {size}")
        return int(index % size)

    def _select_valid(self, indices: Iterable[Any]) -> list[int]:
        valid = []
        for index in indices:
            with contextlib.suppress(TypeError, IndexError):
                valid.append(self._check_index(index))
        return valid

    def _path(self, index: int) -> str:
        return str(self._record_table.source.path(self._check_index(index)))

    def _is_stored(self, column: str) -> bool:
        return column not in fields.PSEUDO_FIELDS or column in self._record_table.kinds

    def _list_stored(self, wanted: Iterable[Field]) -> list[Column]:
        return list(dict.fromkeys(field.column for field in wanted if self._is_stored(field.column[0])))

    def _make_pseudo_field(self, name: str, sample: int) -> Any:
        if name == fields.INDEX:
            return sample
        file, number = self._record_table.locate(sample)
        if name == fields.URL:
            return self._record_files[file]
        return self._record_table.get_key(sample) or f"{get_file_name(self._record_files[file])}/{number}"

    def _read_fields(
        self, table: Table, context: BatchContext, samples: Array, with_images: bool, wanted: Sequence[Field]
    ) -> tuple[Batch | None, list[list[Any]], dict[int, str]]:
        """The images, the values of each field with None for the bad ones, and the first fault of each row."""
        stored = self._list_stored(wanted)
        images, cells, failures = table.read(context, samples, with_images, stored)
        found, unread = dict(zip(stored, cells, strict=True)), set(failures)
        values: list[list[Any]] = []
        for field in wanted:
            name, kind = field.column
            column = found.get(field.column) or [self._make_pseudo_field(name, sample) for sample in samples.tolist()]
            values.append([None] * len(samples))
            for row, cell in enumerate(column):
                subject = name
                try:
                    if row not in unread:
                        value, subject = convert(cell, kind), field.name
                        values[-1][row] = convert(follow(value, field.path), field.kind) if field.path else value
                except BadSampleError as error:
                    failures.setdefault(row, f"its {subject!r} {error}")
        return images, values, failures

    def _read_records(self, context: BatchContext, indices: Sequence[Any]) -> tuple[Batch, list[Any], dict[int, str]]:
        """The images' bytes, the targets, and why the rows that have failed are bad."""
        samples = np.array([*map(self._check_index, indices)], np.int64)
        images, values, failures = self._read_fields(self._record_table, context, samples, True, self._target_fields)
        assert images is not None
        columns, keys = [[*map(mark_for_collation, column)] for column in values], self._target_keys
        if keys is None:
            return images, columns[0], failures
        rows = zip(*columns, strict=True)
        return images, [dict(zip(keys, row, strict=True)) for row in rows] if keys else list(rows), failures

    def _read_apart(self, indices: list[int]) -> list[tuple[Array | str, Any]]:
        """Each image's bytes or its fault, and its target. A copy does not keep the whole read alive."""
        images, targets, failures = self._read_records(make_sample_context(), indices)
        return [(failures.get(row) or images.sample(row).copy(), target) for row, target in enumerate(targets)]

    def _open_record(self, index: Any) -> tuple[PIL.Image.Image, Any]:
        index, lookahead = self._check_index(index), current_lookahead.get()
        content, target = lookahead.get(self, index, self._read_apart) if lookahead else self._read_apart([index])[0]
        if isinstance(content, str):
            raise UnreadableImageError(self._path(index), content)
        return open_image_bytes(content, self._path(index)), target

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return StandardTransform(self.transform, self.target_transform)(*self._open_record(index))

    def __getitems__(self, indices: Iterable[int]) -> list[Any]:
        """`self[index]` for each, with all the records fetched at once."""
        indices = list(indices)
        with look_ahead(lambda dataset: indices if dataset is self else ()):
            return [self[index] for index in indices]

    def _read_whole_fields(self, wanted: Sequence[Field]) -> list[list[Any]]:
        table = self._record_table.with_columns([name for name, _ in self._list_stored(wanted)])
        columns: list[list[Any]] = [[] for _ in wanted]
        for start in range(0, size := len(table.source), _SAMPLES_AT_ONCE):
            samples = np.arange(start, min(start + _SAMPLES_AT_ONCE, size))
            _, values, _ = self._read_fields(table, make_sample_context(), samples, False, wanted)
            for column, part in zip(columns, values, strict=True):
                column += part
        return columns

    def read_field(self, name: str) -> list[Any]:
        """One field of all samples, such as the labels for a weighted sampler. It is None where it is missing or bad.

        Args:
            name: As in `target`. The images are not decoded, and only in TFRecord are they read.
        """
        return self._read_whole_fields([fields.require_field(self._record_table, "read_field", name)])[0]

    def _read_numbers(self, names: Sequence[str]) -> Array:
        """A row for each sample, with NaN for what is missing or bad. A name may also be a key of the samples' JSON."""
        table = self._record_table
        wanted = [
            fields.find_field(table, f"{name}:float")
            or fields.find_field(table, f"json.{name}:float")
            or fields.require_field(table, "it", name)
            for name in names
        ]
        numbers = np.array(self._read_whole_fields(wanted), np.float64).T
        for name, field, column in zip(names, wanted, numbers.T, strict=True):
            if np.isnan(column).all():
                table = table.with_columns([field.column[0]])
                *_, faults = self._read_fields(table, make_sample_context(), np.zeros(1, np.int64), False, [field])
                raise ValueError(f"no sample has a number for {name!r}. {self._path(0)}: {faults.get(0, 'it is NaN')}")
        return numbers

    def _read_images(self, context: BatchContext, indices: Array) -> tuple[Batch, dict[int, str]]:
        images, _, failures = self._record_table.read(context, indices, True, [])
        assert images is not None
        return images, failures

    def _read_image_starts(self, context: BatchContext, indices: Array, length: int) -> tuple[Batch, dict[int, str]]:
        return self._record_table.read_starts(context, indices, length)
