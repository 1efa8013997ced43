"""The rows of Parquet files, as a source."""

import os
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.callers import warn_user
from stoker._core.context import BatchContext
from stoker._core.errors import DataWarning
from stoker._io.formats.parquet.cells import NULL, describe_damage
from stoker._io.formats.parquet.columns import UINT8
from stoker._io.readers.blocks import Blocks
from stoker._io.readers.parquet import DEFAULT_WINDOW_BYTES
from stoker._io.readers.parquet.files import ParquetFiles, make_context
from stoker._io.readers.parquet.gathering import Gathered, Gathering
from stoker._io.readers.parquet.layout import BY_PATH, BY_RANGE, Layout
from stoker._io.readers.parquet.window import MakeThreads, Piece, Window
from stoker._ir.tensors import TensorType

_TRIES = 3
# Finding a cell in a remote page takes a dozen round trips, one after the other.
_LOOKAHEAD = 2048
_SCATTERED = (
    "the samples of a batch lie in more row groups than window_bytes holds, so groups may be decompressed again and "
    "again. Raise window_bytes, or leave the shuffling to stoker"
)


def _format_size(size: int) -> str:
    return f"{size / 2**20:.0f} MiB" if size >= 10 << 20 else f"{size / 2**10:.0f} KiB"


class ParquetSource:
    """Threads may share it, and a forked or unpickled copy starts with an empty window.

    Args:
        columns: Those that become batches. A dotted name is a nested field.
        values: Those that `fetch_values` gives by default.
        make_threads: Makes the threads on which it reads ahead, given their number and name.

    Attributes:
        blocks: None if all that must be held fits the window, so that any order is cheap.
        lookahead: Without `blocks`, how many positions ahead `read_ahead` should be told of samples. 0 if never.
        contents: A digest of the files' ends.
    """

    def __init__(
        self,
        files: ParquetFiles,
        columns: Sequence[str],
        values: Sequence[str] = (),
        window_bytes: int = DEFAULT_WINDOW_BYTES,
        make_threads: MakeThreads | None = None,
    ) -> None:
        self._files, self._columns, self._values = files, tuple(columns), tuple(values)
        self._window_bytes, self._make_threads = window_bytes, make_threads
        self.remote, self.sizes = files.remote, files.sizes
        self._layout = layout = Layout(make_context(), files, [*dict.fromkeys([*columns, *values])], window_bytes)
        self.types = tuple(map(self._get_type, columns))
        self._all_blocks = Blocks(np.diff(layout.starts), layout.costs, window_bytes)
        self.blocks = self._all_blocks if layout.costs.sum() > window_bytes else None
        self.lookahead = _LOOKAHEAD * self.remote
        self._lent: set[str] = set()
        self._announced: deque[Array] = deque(maxlen=_LOOKAHEAD)
        self._file_starts = layout.starts[layout.files.searchsorted(np.arange(len(files.paths)))]
        self.contents = f"parquet:{zlib.crc32(files.digests.data):08x}"
        self._windows: dict[int, Window] = {}  # by process
        self._has_warned = self._has_fetched = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_windows": {}, "_announced": deque(maxlen=_LOOKAHEAD), "_has_fetched": False}

    def __len__(self) -> int:
        return int(self._layout.starts[-1])

    def locate(self, sample: int) -> tuple[int, int]:
        """The number of its file, and its row in that."""
        file = int(self._file_starts.searchsorted(sample, "right")) - 1
        return file, int(sample - self._file_starts[file])

    def name(self, sample: int) -> str:
        file, row = self.locate(sample)
        return f"{self._files.show(file)} at row {row}"

    path = name

    def compare_contents(self, saved: str) -> None:
        """Warns if the files differ from what a checkpoint has kept of `contents`."""
        if saved.startswith("parquet:") and saved != self.contents:
            which = "the file" if len(self.sizes) == 1 else f"this file or one of the next {len(self.sizes) - 1}"
            cause = f"{which} has changed since the checkpoint was taken, so this epoch may repeat or miss samples"
            warn_user(DataWarning(self._files.show(0), cause))

    def explain(self) -> Iterator[str]:
        for name, ways in self._layout.ways.items():
            yield f"  column {name!r}: {', or '.join(ways)}"
        window, held = _format_size(self._window_bytes), _format_size(int(self._layout.costs.sum()))
        if (blocks := self.blocks) is None:
            yield f"  a shuffle mixes all rows, since what is held ({held}) fits the window of {window}"
        else:
            count = len(blocks.sizes)
            yield (
                f"  a shuffle mixes {count} row groups or parts of them, and then rows within a window of {window}: "
                f"about {blocks.window_samples} rows, of {count * blocks.window_samples / len(self):.0f} groups"
            )

    def fetch(
        self, context: BatchContext, samples: Array, columns: Sequence[str] | None = None
    ) -> tuple[list[Batch], dict[int, str]]:
        gathered = self._gather(context, samples, self._columns if columns is None else columns)
        return [self._make_batch(context, column) for column in gathered], _merge_failures(gathered)

    def fetch_starts(
        self, context: BatchContext, samples: Array, column: str, length: int
    ) -> tuple[Batch, dict[int, str]]:
        """At least the first bytes of the cells of a column of bytes."""
        gathered = self._gather(context, samples, [column], limit=length)
        return self._make_batch(context, gathered[0]), _merge_failures(gathered)

    def fetch_values(
        self, context: BatchContext, samples: Array, columns: Sequence[str] | None = None
    ) -> tuple[list[list[Any]], dict[int, str]]:
        """A list of Python's values for each column. A null is None, and an image is its bytes."""
        gathered = self._gather(context, samples, self._values if columns is None else columns, as_values=True)
        return [column.values or self._make_strings(column) for column in gathered], _merge_failures(gathered)

    def read_ahead(self, samples: Array) -> None:
        window, columns = self._get_window(), self._list_loads()
        start = partial(Gathering, self._files, self._layout, window)
        if self.remote and any(BY_RANGE in ways for ways in self._layout.ways.values()):
            self._announced.append(samples)
            if self._has_fetched:  # the first batch would wait behind thousands of requests
                window.run_ahead(partial(_find_announced, self._announced, start, columns))
        else:
            gathering = start(samples)
            pieces = zip(*(gathering.list_pieces(*column) for column in columns), strict=True)
            window.load_ahead(list(dict.fromkeys(piece for row in pieces for piece in row)))

    def lend(self, outputs: Sequence[int]) -> None:
        """From now on, these outputs may be views of the window. It is for those that only a decoder looks at."""
        kept = {name for output, name in enumerate(self._columns) if output not in outputs}
        self._lent = set(self._columns) - kept

    def find_held_blocks(self, column: str) -> Blocks | None:
        """The blocks, even if all fit the window. None if any of the column's cells are fetched one by one."""
        return None if self._layout.ways[column].keys() & {BY_RANGE, BY_PATH} else self._all_blocks

    def release(self, block: int) -> None:
        """Drops a block from this process's window."""
        revision = int(self._files.revisions[self._layout.files[block]])
        self._get_window().release(Piece(block, name, revision, as_array) for name, as_array in self._list_loads())

    def hold_windows(self, count: int) -> None:
        """For a reader that goes through several shards side by side."""
        self._get_window().widen(count)

    def _get_type(self, name: str) -> TensorType:
        if (form := self._layout.forms[name]).kind == "objects":
            raise ValueError(
                f"in {self._files.show(0)!r}, the column {name!r} holds bytes inside a list, a map or a struct, which "
                f"make no array. Choose fields of it, as in {name + '.field'!r}"
            )
        return TensorType(form.dtype or UINT8, form.shape, "")

    def _is_array(self, name: str) -> bool:
        """Whether its Python values come from pyarrow."""
        return not self._layout.forms[name].is_bytes

    def _list_loads(self) -> list[tuple[str, bool]]:
        """Each column, with whether it is held as pyarrow's array."""
        return [(name, False) for name in self._columns] + [(name, self._is_array(name)) for name in self._values]

    def _get_window(self) -> Window:
        if (window := self._windows.get(process := os.getpid())) is None:
            made = Window(self._files, self._layout, self._window_bytes, self._make_threads)
            weakref.finalize(self, (window := self._windows.setdefault(process, made)).close)
            for parent in self._windows.keys() - {process}:
                self._windows.pop(parent, None)
        return window

    def _gather(
        self,
        context: BatchContext,
        samples: Array,
        names: Sequence[str],
        *,
        as_values: bool = False,
        limit: int | None = None,
    ) -> list[Gathered]:
        forms = self._layout.forms
        for _ in range(_TRIES):
            gathering = Gathering(self._files, self._layout, self._get_window(), samples, limit)
            columns = [
                Gathered(name, len(samples), forms[name].axes, as_values=as_values and self._is_array(name))
                for name in names
            ]
            turns = [*gathering.split()] if self.blocks else [np.arange(len(samples))]
            if len(turns) > 1 and not self._has_warned:
                self._has_warned = True
                warn_user(f"{self._files.show(0)}: {_SCATTERED}")
            for column in columns:
                column.is_lent = len(turns) == 1 and limit is None and column.name in self._lent
            for rows in turns:
                gathering.gather(context, rows, columns)
            if not gathering.is_stale:
                break
        self._has_fetched = True
        return columns

    def _make_batch(self, context: BatchContext, column: Gathered) -> Batch:
        kind, table = self._get_type(column.name), column.table
        if len(bad := np.flatnonzero(table[:, 1] < 0)):
            for row in bad[table[bad, 1] == NULL]:
                column.fail(row, "it is null")
            # Rows that fail must have their declared shape too.
            column.owners.append(filler := np.zeros([extent or 0 for extent in kind.shape], kind.dtype))
            table[bad] = [_native.address_of(filler), filler.nbytes, *filler.shape][: table.shape[1]]
        addresses, sizes = table.T[:2].copy()
        if self._layout.forms[column.name].kind != "numbers":
            return Batch.from_addresses(UINT8, "", sizes[:, None], addresses, tuple(column.owners))
        return Batch.from_memory(kind.dtype, "", table[:, 2:].copy(), context.workers.concatenate(addresses, sizes))

    def _make_strings(self, column: Gathered) -> list[Any]:
        strings: list[Any] = [*map(column.get_bytes, range(len(column.table)))]
        for row, data in enumerate(strings if self._layout.forms[column.name].kind == "text" else ()):
            try:
                strings[row] = None if data is None else data.decode()
            except UnicodeDecodeError:
                strings[row] = None
                column.fail(row, describe_damage("its text is not UTF-8"))
        return strings


def _find_announced(
    announced: deque[Array],
    start: Callable[[Array], Gathering],
    columns: list[tuple[str, bool]],
    context: BatchContext,
) -> None:
    """Takes all that has been announced by now, so that it shares the round trips."""
    batches = []
    with suppress(IndexError):
        while True:
            batches.append(announced.popleft())
    if batches:
        gathering = start(np.concatenate(batches))
        gathering.load(context, next(gathering.split()), columns)


def _merge_failures(columns: Sequence[Gathered]) -> dict[int, str]:
    """The first column's cause for each row."""
    return {row: f"column {c.name!r}: {cause}" for c in reversed(columns) for row, cause in c.failures.items()}
