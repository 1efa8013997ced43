"""A data set over Parquet files. pyarrow is imported when one is made."""

from collections.abc import Iterator, Sequence
from multiprocessing.context import get_spawning_popen
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.callers import annotate_call, warn_user
from stoker._core.context import BatchContext
from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.base import Function
from stoker._frontends.vision.datasets.records.base import Image, RecordDataset, Target
from stoker._frontends.vision.datasets.records.fields import Column, find_first
from stoker._frontends.vision.datasets.records.sharing import OrderWatch, Records, SharedBlocks
from stoker._frontends.vision.datasets.records.values import Kind
from stoker._io.readers.parquet import DEFAULT_WINDOW_BYTES
from stoker._runtime.workers.threads import Threads

if TYPE_CHECKING:
    from stoker._io.readers.parquet.files import ParquetFiles

# The ranks of a large cluster read a row group several times between them, in the best of orders.
_PLANNED_WASTE = 8
_RANDOM_ORDER = (
    "Parquet: the samples are asked for in an order that decompresses their row groups again and again, which is very "
    "slow. Shuffle with stoker.DataLoader or stoker.samplers.ElasticSampler, or raise window_bytes to hold all the data"
)


def _list_kinds(files: "ParquetFiles") -> dict[str, str]:
    """Of the columns, and of the fields inside them."""
    import pyarrow as pa

    from stoker._io.formats.parquet.columns import list_columns

    kinds = {}
    for name, column in list_columns(files.schema).items():
        kind = {"binary": Kind.BYTES, "text": Kind.STR}.get(column.form.kind, Kind.ANY)
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            kind = Kind.INT if pa.types.is_integer(column.type) else Kind.FLOAT
        is_marked = (
            name in files.columns and getattr(files.schema.field(name).type, "extension_name", "") == "arrow.json"
        )
        if column.form.is_bytes and (is_marked or name.lower().endswith("json")):
            kind = Kind.JSON
        elif kind == Kind.BYTES and name in ("txt", "text", "caption"):
            kind = Kind.STR
        kinds[name] = str(kind)
    return kinds


@stored_as("datasets/parquet-table")
class _ParquetTable:
    def __init__(self, paths: Any, window_bytes: int) -> None:
        self._examine(paths, window_bytes)

    def _examine(self, paths: Any, window_bytes: int) -> None:
        from stoker._io.readers.parquet.files import ParquetFiles

        self.files = files = ParquetFiles("files", paths)
        self._window_bytes = window_bytes
        self._nested_kinds = _list_kinds(files)
        self.kinds = {name: self._nested_kinds[name] for name in files.columns}
        self.images = [name for name in files.image_columns if self.kinds[name] == Kind.BYTES]

    @property
    def file_sizes(self) -> Sequence[int]:
        return self.files.sizes.tolist()  # type: ignore[no-any-return]

    def find(self, alternatives: Sequence[str]) -> Column | None:
        return find_first(self._nested_kinds, alternatives)

    def assume(self, alternatives: Sequence[str], kind: str) -> None:
        return None

    def _open_source(self, images: Sequence[str], columns: Sequence[str]) -> None:
        from stoker._io.readers.parquet.source import ParquetSource

        self._columns = list(columns)
        self.source = ParquetSource(self.files, images, columns, self._window_bytes, Threads)

    def open(self, image: str, columns: Sequence[str]) -> None:
        self._open_source([image], columns)
        if image not in columns:
            self.source.lend([0])
        self._image, held = image, self.source.find_held_blocks(image)
        self._shared = held and SharedBlocks(held)
        self._watch = self.source.blocks and OrderWatch(self.source.blocks)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker gets the source as it is. Any other copy reads the footers again."""
        if get_spawning_popen() is not None:
            return vars(self)
        settings = {"window_bytes": self._window_bytes, "image": self._image, "columns": self._columns}
        return settings | {"paths": list(self.files.paths), "sizes": self.file_sizes, "samples": len(self.source)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "source" in state:
            return vars(self).update(state)
        self._examine(state["paths"], state["window_bytes"])
        self.open(state["image"], state["columns"])
        if (self.file_sizes, len(self.source)) != (state["sizes"], state["samples"]):
            raise ValueError("Parquet: the files have changed since this data set was pickled. Make it again")

    def with_columns(self, columns: Sequence[str]) -> "_ParquetTable":
        if set(columns) <= set(self._columns):
            return self
        vars(other := object.__new__(_ParquetTable)).update(vars(self))
        other._open_source([], columns)
        return other

    def locate(self, sample: int) -> tuple[int, int]:
        return self.source.locate(sample)

    def get_key(self, sample: int) -> None:
        return None

    def _fetch(self, context: BatchContext, samples: Array) -> Records:
        (images,), failures = self.source.fetch(context, samples)
        columns, causes = self.source.fetch_values(context, samples) if self._columns else ([], {})
        return images, columns, causes | failures

    def read(
        self, context: BatchContext, samples: Array, with_images: bool, columns: Sequence[Column]
    ) -> tuple[Batch | None, list[list[Any]], dict[int, str]]:
        names = [name for name, _ in columns]
        if not with_images:
            return None, *(self.source.fetch_values(context, samples, names) if names else ([], {}))
        if names != self._columns:
            assert not names, "images come with the targets, or alone"
            (images,), failures = self.source.fetch(context, samples)
            return images, [], failures
        if (watch := self._watch) and watch.is_wasteful(samples):
            self._watch = None
            warn_user(_RANDOM_ORDER)
        if self._shared and self._shared.is_used:
            return self._shared.fetch(context, samples, self._fetch, self.source.release)
        return self._fetch(context, samples)

    def read_starts(self, context: BatchContext, samples: Array, length: int) -> tuple[Batch, dict[int, str]]:
        return self.source.fetch_starts(context, samples, self._image, length)

    def read_ahead(self, samples: Array) -> None:
        if watch := self._watch:
            watch.tolerance = _PLANNED_WASTE
        if self._shared and self._shared.is_used:
            self._shared.read_ahead(samples, self._fetch, self.source.release)
        else:
            self.source.read_ahead(samples)


class Parquet(RecordDataset):
    """Images and their targets from Parquet files, with indices. The loader compiles it like an `ImageFolder`.

    The columns are its fields, and their cells are read as Python's values. It needs pyarrow.

    Args:
        files: A path or a URL, a pattern such as "data/train-*.parquet", a folder, or a list of them.
        transform: Changes the image, which it gets as an RGB PIL image.
        target_transform: Changes the target.
        image: The column that holds the image's file, as bytes or as Hugging Face's `Image`. By default, the one that
            does.
        target: A field, or a list or a dict of fields, which gives a tuple or a dict. "meta.width" is a value inside
            a struct or JSON, and "meta:json" says how to read one. There are also "__key__", "__url__" and "__index__".
            The default is the label, or else the caption, or else the JSON.
        window_bytes: Compressed row groups are shuffled, and then the samples within a window of so many bytes of them.
            About twice as much is held in memory.

    Attributes:
        classes: The names of the labels, if the target has a `ClassLabel` of Hugging Face's. Otherwise None.
    """

    _record_table: _ParquetTable

    def __init__(
        self,
        files: Any,
        transform: Function | None = None,
        target_transform: Function | None = None,
        *,
        image: Image = None,
        target: Target = None,
        window_bytes: int = DEFAULT_WINDOW_BYTES,
    ) -> None:
        with annotate_call("Parquet"):
            if isinstance(window_bytes, bool) or not isinstance(window_bytes, int | np.integer) or window_bytes < 1:
                raise ValueError(f"window_bytes must be a positive integer, but window_bytes={window_bytes!r}")
            table = _ParquetTable(files, int(window_bytes))
            super().__init__(table.files.paths, table, image, target, transform, target_transform)
        names = (table.files.class_names(field.column[0]) for field in self._target_fields)
        self.classes = next(filter(None, names), None)

    def _read_ahead(self, indices: Sequence[Any]) -> None:
        self._record_table.read_ahead(np.array(self._select_valid(indices), np.int64))

    def _explain(self) -> Iterator[str]:
        lines = map(str.strip, self._record_table.source.explain())
        return (f"Parquet {line}." for line in lines if line.startswith("column"))  # the loader tells of the order
