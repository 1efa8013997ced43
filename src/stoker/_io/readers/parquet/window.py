"""Loads the columns of blocks, ahead of their turn if it is told to, and holds them within a budget."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from stoker import _native
from stoker._core.callers import warn_user
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, UnreadableFileError
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.arrays import convert_to_cells, read_array
from stoker._io.formats.parquet.cells import UNKNOWN, Cells, HeldCells, RangedCells, describe_damage
from stoker._io.formats.parquet.chunks import read_pages
from stoker._io.formats.parquet.footers import Footer
from stoker._io.readers.parquet.cache import Cache
from stoker._io.readers.parquet.files import ParquetFiles, make_context
from stoker._io.readers.parquet.layout import Layout, is_ranged

_FOOTER_BYTES = 1 << 26
_THREADS = 4
# What a thread loads at once: enough for several requests, or little enough to be decompressed from the cache.
_REMOTE_SHARE, _LOCAL_SHARE = 1 << 25, 1 << 22
# Beyond so many round trips, downloading the page is quicker.
_MAX_REMOTE_PROBES = 128
_MAX_QUIET_DOWNLOAD = 1 << 25
_LONG_PAGES = (
    "it has pages of {} MiB, and each is downloaded whole to find its cells before they are fetched by range. Smaller "
    "pages start sooner: write the files with `datasets`, or with pyarrow's write_batch_size=8, write_page_index=True"
)


class TaskRunner(Protocol):
    def submit(self, task: Callable[[], Any]) -> object: ...


MakeThreads = Callable[[int, str], TaskRunner]


class Piece(NamedTuple):
    """One column of one block. It is loaded as `Cells`, or with `as_array` as pyarrow's array."""

    block: int
    column: str
    revision: int
    as_array: bool = False


class Window:
    """It belongs to one process. It holds the window that is being read and the next."""

    def __init__(
        self, files: ParquetFiles, layout: Layout, window_bytes: int, make_threads: MakeThreads | None
    ) -> None:
        self._files, self._layout = files, layout
        self._budget = 2 * window_bytes + 2 * int(layout.costs.max())
        self._pieces: Cache[Piece] = Cache(self._budget, _REMOTE_SHARE if files.remote else _LOCAL_SHARE)
        self._footers: Cache[tuple[int, int]] = Cache(_FOOTER_BYTES)
        self._walks: Cache[tuple[int, RangedCells, int]] = Cache(0)  # only so that threads do not repeat each other
        self._has_warned = False
        self._threads = make_threads and make_threads(_THREADS, "parquet")
        self._workers = _native.Workers(0)

    def get(self, context: BatchContext, pieces: Iterable[Piece], *, waits: bool = True) -> dict[Piece, Any]:
        """Gives a `BadSampleError` for a piece that cannot be loaded."""
        layout = self._layout
        costs = {piece: int(layout.costs[piece.block]) // len(layout.forms) for piece in pieces}
        return self._pieces.get(costs, partial(self._load, context), context.poll, waits=waits)

    def release(self, pieces: Iterable[Piece]) -> None:
        self._pieces.discard(pieces)

    def widen(self, count: int) -> None:
        """From now on, it may hold as much as that many readers."""
        self._pieces.budget = max(self._pieces.budget, count * self._budget)

    @property
    def capacity(self) -> int:
        return self._pieces.budget

    def load_ahead(self, pieces: Sequence[Piece], spared: int = 0) -> None:
        """`spared` is the number of blocks that the caller is about to load itself."""
        missing = [piece for piece in pieces if self._pieces.lacks(piece)]
        for _ in range(min(_THREADS, len({piece.block for piece in missing}) - spared)):
            self.run_ahead(lambda context: self.get(context, missing, waits=False))

    def run_ahead(self, task: Callable[[BatchContext], object]) -> None:
        """Runs it in the background. Its errors are dropped: they come again when a batch needs the same."""

        def run() -> None:
            self._check_open()
            task(self._make_context(self._check_open))

        if self._threads is not None:
            self._threads.submit(run)

    def close(self) -> None:
        """Ends what runs in the background."""
        self._threads = None

    def _check_open(self) -> None:
        if self._threads is None or not threading.main_thread().is_alive():
            raise CancelledError

    def _make_context(self, poll: Callable[[], None]) -> BatchContext:
        """With a pool of its own, since the buffers of whole chunks are of no use to a batch."""
        self._workers.tick()
        return replace(make_context(self._workers), poll=poll)

    def find_ranges(self, context: BatchContext, wanted: Iterable[tuple[int, RangedCells, int]]) -> dict[int, str]:
        """Makes the ranges of rows known, each given with its file. Returns the cause for files that cannot be read."""
        pages = {(file, cells, cells.find_page(row)): row for file, cells, row in wanted}

        def load(keys: list[tuple[int, RangedCells, int]]) -> list[Any]:
            unknown = [key for key in keys if key[1].table[pages[key], 1] == UNKNOWN]
            readings = [(file, cells.fill(page)) for file, cells, page in unknown]
            results = dict(zip(unknown, self._files.run(self._make_context(context.poll), readings), strict=True))
            return [results.get(key) for key in keys]

        results = self._walks.get(dict.fromkeys(pages, 0), load, context.poll)
        for file, cells, _ in pages:
            if cells.largest_unprobed > _MAX_QUIET_DOWNLOAD and not self._has_warned:
                self._has_warned = True
                warn_user(f"{self._files.show(file)}: {_LONG_PAGES.format(cells.largest_unprobed >> 20)}")
        return {file: str(error) for (file, _, _), error in results.items() if error is not None}

    def _get_footers(self, context: BatchContext, files: Iterable[int]) -> dict[int, Footer | BadSampleError]:
        def load(keys: list[tuple[int, int]]) -> Sequence[Any]:
            return self._files.run(context, [(file, self._files.read_footer(file)) for file, _ in keys])

        keys = {(file, int(self._files.revisions[file])): 0 for file in files}
        return {file: footer for (file, _), footer in self._footers.get(keys, load, context.poll).items()}

    def _load(self, context: BatchContext, pieces: list[Piece]) -> list[Any]:
        context = self._make_context(context.poll)
        files = self._layout.files[[piece.block for piece in pieces]].tolist()
        footers = self._get_footers(context, files)
        readings = [
            (file, self._read(context, footers[file], piece)) for file, piece in zip(files, pieces, strict=True)
        ]
        return [
            BadSampleError(describe_damage(result)) if type(result) is BadSampleError else result
            for result in self._files.run(context, readings)
        ]

    def _read(self, context: BatchContext, footer: Footer | BadSampleError, piece: Piece) -> Reading[Any]:
        if isinstance(footer, BadSampleError):
            raise UnreadableFileError(str(footer))
        layout, block, name = self._layout, piece.block, piece.column
        file, group, first = (int(numbers[block]) for numbers in (layout.files, layout.groups, layout.firsts))
        end = first + int(layout.starts[block + 1] - layout.starts[block])
        if (column := footer.columns.get(name)) is None:  # the paths of images
            return Cells(end - first)
        chunk = footer.list_chunks(group, column)[0]
        if piece.as_array or chunk.coding is None:
            read_range = partial(self._files.read_range, context, file)
            array = yield from read_array(footer, group, column, first, end, read_range)
            return array if piece.as_array else convert_to_cells(array, layout.forms.get(name, column.form))
        is_whole = end - first == chunk.rows
        if is_whole and not is_ranged(column, chunk):
            return (yield from HeldCells.read(chunk, None, first, end))
        if piece.revision or (pages := layout.pages.get((file, group, name))) is None:
            pages = yield from read_pages(chunk)
            if not is_whole:
                layout.pages[file, group, name] = pages
        if is_ranged(column, chunk):
            max_probes = _MAX_REMOTE_PROBES if self._files.is_remote[file] else float("inf")
            return RangedCells(chunk, pages, first, end, max_probes)
        return (yield from HeldCells.read(chunk, pages, first, end))
