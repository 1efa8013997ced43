"""Cuts the files' rows into blocks, which are loaded as a whole, and works out what holding each costs.

A block is a row group, or some pages of one that is too large for the window. Nothing is kept for each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from stoker._core.batch import Array, accumulate
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.cells import ROW_BYTES
from stoker._io.formats.parquet.chunks import Chunk, Pages, read_pages
from stoker._io.formats.parquet.columns import Column, Form, find_feature
from stoker._io.formats.parquet.footers import Footer
from stoker._io.readers.parquet.files import ParquetFiles

_PIECE_BYTES = 1 << 10  # Python's objects for one column of one block
# As parts of the window: the largest row group that stays whole, and the blocks into which others are cut.
_WHOLE_SHARE, _CUT_SHARE = 4, 16
# pyarrow reaches a block by decoding all before it, so a group that it decodes is cut into about this many.
_PASSES = 8
_WALKS_AT_ONCE = 128
BY_RANGE, BY_PATH = "fetched by range", "read from the files that its cells name"


def is_ranged(column: Column, chunk: Chunk) -> bool:
    """Whether cells are fetched one by one. Text is short, so it is held."""
    return column.form.kind == "binary" and chunk.coding is not None and chunk.coding.codec is None


@dataclass
class _Group:
    """`held` has the chunks that take memory, with the names of their columns."""

    file: int
    number: int
    rows: int
    cost: int = 0
    held: list[tuple[str, Chunk]] = field(default_factory=list)


class Layout:
    """Reads all footers.

    Attributes:
        forms: Of each column, for all files.
        ways: How each column is read, in words.
        links: For each column of images, that of their paths.
        pages: For a file, a row group that is cut and a column, the pages that have been found so far.
        starts: Each block's first sample, and then their number.
        files, groups, firsts, costs: Each block's file, row group, first row in that and bytes.
    """

    def __init__(self, context: BatchContext, files: ParquetFiles, names: Sequence[str], window_bytes: int) -> None:
        self._files, self._window_bytes = files, window_bytes
        self.forms = dict.fromkeys(names, Form("null"))
        self.ways: dict[str, dict[str, None]] = {name: {} for name in names}
        self.links: dict[str, str] = {}
        self.pages: dict[tuple[int, int, str], Pages] = {}
        parts: list[Array] = []
        uncut: list[tuple[_Group, Reading[Array]]] = []
        for file, footer in chain.from_iterable(files.list_footers(context, np.flatnonzero(files.sizes).tolist())):
            try:
                groups = self._list_groups(file, footer)
            except BadSampleError as error:
                raise files.refuse(file, error) from None
            is_whole = [group.cost <= window_bytes // _WHOLE_SHARE for group in groups]
            whole = [(file, g.number, 0, g.rows, g.cost) for g, fits in zip(groups, is_whole, strict=True) if fits]
            parts.append(np.array(whole, np.int64).reshape(-1, 5))
            uncut += [(g, self._cut(g)) for g, fits in zip(groups, is_whole, strict=True) if not fits]
            if len(uncut) >= _WALKS_AT_ONCE:
                parts += self._run_cuts(context, uncut)
        table = np.concatenate([*parts, *self._run_cuts(context, uncut)])
        if not len(table):
            raise ValueError(f"there are no samples in {files.argument}={files.show(0)!r}")
        self.files, self.groups, self.firsts, sizes, self.costs = table[np.lexsort(table.T[2::-1])].T.copy()
        self.starts = accumulate(sizes)

    def _list_groups(self, file: int, footer: Footer) -> list[_Group]:
        groups = [_Group(file, number, rows) for number, rows in enumerate(footer.rows) if rows]
        for name in self.forms if groups else ():
            column = self._add_column(file, footer, name)
            for group in groups:
                chunks = footer.list_chunks(group.number, column)
                group.cost += _PIECE_BYTES + group.rows * (ROW_BYTES + 8 * column.form.axes)
                if column.link and (paths := _find_paths(footer, group.number, chunks[0], column.link)):
                    group.cost += paths.size
                    self.ways[name][BY_PATH] = None
                if is_ranged(column, chunks[0]):
                    self.ways[name][BY_RANGE] = None
                else:
                    self.ways[name][_describe_holding(chunks[0])] = None
                    group.held += [(name, chunk) for chunk in chunks]
                    group.cost += sum(chunk.size for chunk in chunks)
        return groups

    def _add_column(self, file: int, footer: Footer, name: str) -> Column:
        files = self._files
        column = files.find_column(file, footer, name)
        if (form := self.forms[name].join(column.form)) is None:
            raise ValueError(
                f"{files.argument} {files.show(file)!r} has {column.type} in its column {name!r}, "
                "which does not go with what the files before it have there"
            )
        self.forms[name] = form
        if column.link:
            self.links[name] = column.link
        if form.kind == "numbers" and footer.schema.metadata != files.schema.metadata:
            own, first = (find_feature(schema, name).get("names") for schema in (footer.schema, files.schema))
            if own and first and own != first:
                cause = f"its column {name!r} has other class names than the first file's, so their numbers disagree"
                files.warn(file, cause)
        return column

    def _cut(self, group: _Group) -> Reading[Array]:
        """The rows of a large group's blocks. They end with the pages of its largest column, if those can be found."""
        name, chunk = max(group.held, key=lambda item: item[1].size, default=("", None))
        if chunk is None or chunk.coding is None:
            return self._cut_evenly(group)
        pages = self.pages[group.file, group.number, name] = yield from read_pages(chunk)
        stored = np.append(0, pages.offsets[1:] - chunk.start)  # the dictionary goes with the first page
        costs = stored / stored[-1] * chunk.size + pages.rows / group.rows * (group.cost - chunk.size)
        cuts = np.flatnonzero(np.diff(costs // self._choose_block_bytes(group), prepend=-1))
        cuts = np.append(cuts[pages.rows[cuts] < group.rows], len(costs) - 1)
        return _tabulate(group, pages.rows[cuts], costs[cuts])

    def _choose_block_bytes(self, group: _Group) -> int:
        decoded = [(name, chunk.size) for name, chunk in group.held if chunk.coding is None]
        size = max(self._window_bytes // _CUT_SHARE, 1)
        for name, _ in filter(lambda item: item[1] > size, decoded):
            self.ways[name]["decoded from its row group's start for each part of a large one, which is slow"] = None
        return max(size, min(sum(size for _, size in decoded) // _PASSES, self._window_bytes // 2))

    def _cut_evenly(self, group: _Group) -> Array:
        count = min(-(-group.cost // self._choose_block_bytes(group)), group.rows)
        rows = np.arange(count + 1) * group.rows // count
        return _tabulate(group, rows, rows / group.rows * group.cost)

    def _run_cuts(self, context: BatchContext, uncut: list[tuple[_Group, Reading[Array]]]) -> list[Array]:
        """Empties the list. A damaged group's rows fail when they are read."""
        results = self._files.run(context, [(group.file, reading) for group, reading in uncut])
        tables = [
            self._cut_evenly(group) if isinstance(result, BadSampleError) else result
            for (group, _), result in zip(uncut, results, strict=True)
        ]
        uncut.clear()
        return tables


def _find_paths(footer: Footer, group: int, images: Chunk, link: str) -> Chunk | None:
    """The chunk of the images' paths, if it seems that some cells have nothing else."""
    if images.nulls == 0 or (images.nulls is None and images.size >= images.rows * ROW_BYTES):
        return None
    paths = footer.list_chunks(group, footer.columns[link])[0]
    return paths if (paths.nulls or 0) < (images.nulls or images.rows) else None


def _describe_holding(chunk: Chunk) -> str:
    codec = chunk.coding and chunk.coding.codec
    return f"decompressed ({codec}) and held" if codec else "decoded and held"


def _tabulate(group: _Group, rows: Array, costs: Array) -> Array:
    """`rows` and `costs` are the sums before each block, and after the last."""
    table = np.empty((len(rows) - 1, 5), np.int64)
    table[:, :2] = group.file, group.number
    table[:, 2], table[:, 3], table[:, 4] = rows[:-1], np.diff(rows), np.ceil(np.diff(costs))
    return table[table[:, 3] > 0]
