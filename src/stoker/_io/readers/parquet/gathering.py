"""Collects the cells of a batch from the window, the files' ranges and the files that cells point to."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, as_int64, view_bytes
from stoker._core.context import BatchContext
from stoker._core.display import hide_credentials
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet.arrays import convert_to_values
from stoker._io.formats.parquet.cells import NULL, UNKNOWN, Cells, RangedCells
from stoker._io.formats.parquet.pages import PREFIX
from stoker._io.listing.file_index import index_files
from stoker._io.readers.files import read_rows
from stoker._io.readers.parquet.files import CHANGED, ParquetFiles
from stoker._io.readers.parquet.layout import Layout
from stoker._io.readers.parquet.window import Piece, Window


class Gathered:
    """One column of a batch.

    Attributes:
        table: As in `Cells`. A row that is null or has failed has a negative size.
        values: In its place, for a column of Python's values.
        is_lent: Whether its cells may stay in the window's memory.
    """

    def __init__(self, name: str, rows: int, axes: int, *, as_values: bool = False) -> None:
        self.name, self.table = name, Cells(rows, axes).table
        self.values: list[Any] | None = [None] * rows if as_values else None
        self.is_lent = False
        self.owners: list[object] = []
        self.failures: dict[int, str] = {}

    def fail(self, row: int, cause: str) -> None:
        self.table[row, 1] = UNKNOWN
        self.failures.setdefault(int(row), cause)

    def get_bytes(self, row: int) -> bytes | None:
        address, size = self.table[row, :2].tolist()
        return None if size < 0 else view_bytes(address, size, self).tobytes()


class Gathering:
    """The work for some samples. `limit` is the most bytes that are needed of a cell."""

    def __init__(
        self, files: ParquetFiles, layout: Layout, window: Window, samples: Array, limit: int | None = None
    ) -> None:
        self._files, self._layout, self._window = files, layout, window
        self._limit = sys.maxsize if limit is None else limit
        self._blocks = layout.starts.searchsorted(samples, "right") - 1
        self._places = samples - layout.starts[self._blocks]
        self._file_of = layout.files[self._blocks]
        self._revisions = files.revisions[self._file_of]

    @property
    def is_stale(self) -> bool:
        """Whether a file was touched meanwhile, so that its columns may be of two versions."""
        return bool((self._files.revisions[self._file_of] != self._revisions).any())

    def list_pieces(self, name: str, as_array: bool = False, rows: Array | slice = slice(None)) -> list[Piece]:
        pairs = zip(self._blocks[rows].tolist(), self._revisions[rows].tolist(), strict=True)
        return [Piece(block, name, revision, as_array) for block, revision in pairs]

    def split(self) -> Iterator[Array]:
        """The rows, in groups whose blocks fit the window together. There is one, if they follow its order."""
        blocks, block_of = np.unique(self._blocks, return_inverse=True)
        costs = self._layout.costs[blocks]
        turns = (costs.cumsum() - costs) // self._window.capacity
        return (np.flatnonzero(turns[block_of] == turn) for turn in np.unique(turns))

    def load(self, context: BatchContext, rows: Array, columns: Sequence[tuple[str, bool]]) -> list[list[Any]]:
        """For each column, given with its `as_array`, each row's piece. Rows that are fetched by range are located."""
        keys = [self.list_pieces(name, as_array, rows) for name, as_array in columns]
        needed = list(dict.fromkeys(piece for pieces in zip(*keys, strict=True) for piece in pieces))
        self._window.load_ahead(needed, spared=1)
        loaded = self._window.get(context, needed)
        found = [[loaded[key] for key in pieces] for pieces in keys]
        files, places = self._file_of[rows].tolist(), self._places[rows].tolist()
        unknown = [
            (file, cells, place)
            for pieces in found
            for file, cells, place in zip(files, pieces, places, strict=True)
            if type(cells) is RangedCells and cells.table[place, 1] == UNKNOWN
        ]
        if unknown and (causes := self._window.find_ranges(context, unknown)):
            return [
                [BadSampleError(causes[file]) if file in causes else cells for file, cells in zip(files, pieces)]  # noqa: B905
                for pieces in found
            ]
        return found

    def gather(self, context: BatchContext, rows: Array, columns: Sequence[Gathered]) -> None:
        found = self.load(context, rows, [(column.name, column.values is not None) for column in columns])
        for column, pieces in zip(columns, found, strict=True):
            if column.values is not None:
                self._take_values(rows, pieces, column, column.values)
                continue
            self._take_cells(context, rows, pieces, column)
            if column.name in self._layout.links and len(nulls := rows[column.table[rows, 1] == NULL]):
                self._follow_links(context, nulls, column)

    def _take_values(self, rows: Array, pieces: list[Any], column: Gathered, values: list[Any]) -> None:
        for row, place, array in zip(rows.tolist(), self._places[rows].tolist(), pieces, strict=True):
            if isinstance(array, BadSampleError):
                column.fail(row, str(array))
                continue
            try:
                (values[row],) = convert_to_values(array[place : place + 1])
            except BadSampleError as error:
                column.fail(row, str(error))

    def _take_cells(self, context: BatchContext, rows: Array, pieces: list[Any], column: Gathered) -> None:
        table = column.table
        held: list[int] = []
        ranged: dict[int, bool] = {}  # whether a length comes before the cell
        for row, place, cells in zip(rows.tolist(), self._places[rows].tolist(), pieces, strict=True):
            if isinstance(cells, BadSampleError):
                column.fail(row, str(cells))
            elif (size := (entry := cells.table[place])[1]) >= 0:
                table[row] = entry
                if type(cells) is RangedCells:
                    ranged[row] = not cells.coding.width
                else:
                    held.append(row)
            elif size != NULL:
                column.fail(row, cells.get_cause(size))
        if column.is_lent:
            column.owners += {cells for cells in pieces if isinstance(cells, Cells)}
        elif held:  # whoever holds the batch may write to it, and would keep its blocks alive
            sizes = table[held, 1] = table[held, 1].clip(max=self._limit)
            column.owners.append(memory := context.workers.concatenate(table[held, 0], sizes))
            table[held, 0] = _native.address_of(memory) + sizes.cumsum() - sizes
        if ranged:
            self._read_ranges(context, np.array(list(ranged)), np.array(list(ranged.values())), column)

    def _read_ranges(self, context: BatchContext, rows: Array, has_length: Array, column: Gathered) -> None:
        offsets, sizes = column.table[rows, :2].T
        lengths = sizes.clip(max=self._limit)
        read = self._files.read_ranges(context, self._file_of[rows], offsets - PREFIX, lengths + PREFIX)
        owner, addresses, failures, _ = read
        column.owners.append(owner)
        column.table[rows, 0], column.table[rows, 1] = addresses + PREFIX, lengths
        # The lengths tell of a change where a store gives no version.
        has_length[list(failures)] = False
        checked = np.flatnonzero(has_length)
        found = context.workers.concatenate(addresses[checked], np.full(len(checked), PREFIX))
        failures |= dict.fromkeys(checked[np.frombuffer(found, "<u4") != sizes[checked]].tolist(), CHANGED)
        for number, cause in failures.items():
            column.fail(rows[number], cause)

    def _follow_links(self, context: BatchContext, rows: Array, column: Gathered) -> None:
        """Reads the images of cells that have only a path."""
        links = Gathered(self._layout.links[column.name], len(column.table), 0)
        self.gather(context, rows, [links])
        for row, cause in links.failures.items():
            column.fail(row, cause)
        paths = {}
        for row in rows.tolist():
            if link := os.fsdecode(links.get_bytes(row) or b""):
                try:
                    paths[row] = self._files.resolve_link(int(self._file_of[row]), link)
                except BadSampleError as error:
                    column.fail(row, _describe_link(link, error))
        if paths:
            rows, index = np.array(list(paths)), index_files(list(paths.values()), None, None)
            read = read_rows(context.workers.read_files, context, index, np.arange(len(rows)))
            owner, addresses, sizes, failures = read
            column.owners.append(owner)
            column.table[rows, 0], column.table[rows, 1] = as_int64(addresses), as_int64(sizes)
            for number, cause in failures.items():
                column.fail(rows[number], _describe_link(index.path(number), cause))


def _describe_link(path: str, cause: object) -> str:
    return f"it has only the path {hide_credentials(path)!r}: {cause}"
