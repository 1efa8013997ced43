"""Splits one line of a `file_list` into a name and numbers: a label, and for a video perhaps a start and an end.

A name may hold spaces and commas without being quoted, as in DALI, so the numbers are taken from the line's end.
"""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

PADDING = " \t,;\r\n\f\v\x1a"  # spreadsheets write empty cells, and DOS an end mark
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
# pandas writes 3.0 or 3.000000, but 3.000 may be 3000.
LABEL_CELL = re.compile(r"""(["']?)(?![+-]?[1-9][0-9]{0,2}\.000(?!0))([+-]?[0-9]{1,30})(?:\.0+)?\1""")
NUMBER_CELL = re.compile(rf"""(["']?)({NUMBER})\1""")

_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9][0-9]{0,2},[0-9]{3}$)[0-9]+,[0-9]+")  # but 1,500 may be 1500
# These two match a reversed line, since a search from the left would try every place.
_EMPTY_CELLS = re.compile(r'(?:[ \t,;]|""(?=[\t,;]))*+')
_CELL = re.compile(rf"([^ \t,;]+)({_EMPTY_CELLS.pattern})")


class Reading(NamedTuple):
    """One way to split a line. `gaps[i]` is what stands before `numbers[i]`."""

    name: str
    gaps: tuple[str, ...]
    numbers: tuple[str, ...]


def strip_padding(line: str) -> str:
    """Removes separators and empty cells from the end."""
    line = line.rstrip(PADDING)
    if line.endswith('""') and (empty := _EMPTY_CELLS.match(line[::-1])):
        return line[: len(line) - empty.end()]
    return line


def find_readings(line: str, most_numbers: int) -> Iterator[Reading]:
    """Yields the ways to split a line without padding, from the longest name to the shortest."""
    gaps: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    for found in itertools.islice(_CELL.finditer(line[::-1]), most_numbers):
        cell, name = found[1][::-1], line[: len(line) - found.end()]
        if not name or not NUMBER_CELL.fullmatch(cell):
            return
        gaps, numbers = (found[2][::-1], *gaps), (cell, *numbers)
        if LABEL_CELL.fullmatch(cell):
            yield Reading(name, gaps, numbers)


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells as a spreadsheet reads them, or none if the quotes do not pair up."""
    line = line if delimiter == "\t" else line.lstrip(" \t")
    quote = "'" if line.startswith("'") else '"'
    try:
        cells = next(csv.reader([line], delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True))
    except csv.Error:
        return []
    # Spaces within quotes belong to the name.
    return [cell if f"{quote}{cell}{quote}" in line else cell.strip(" \t") for cell in cells]


def unquote(name: str) -> str:
    is_quoted = len(name) > 2 and name[0] == name[-1] and name[0] in "\"'"
    return name[1:-1].replace(name[0] * 2, name[0]) if is_quoted else name


def may_hold_columns(name: str, gap: str) -> bool:
    """Whether what was taken for a name, with its quotes, may be several cells."""
    if unquote(name) != name:
        return re.search(r"""["'][ \t]*[ \t,;]["']""", name[1:-1]) is not None
    return name[0] == '"' or any(delimiter in name for delimiter in gap.strip(" "))


def count_delimiters(gap: str) -> int:
    return gap.count(",") + gap.count(";")


def place_numbers(reading: Reading) -> list[str]:
    """The cells of a video's label, start and end. An empty cell keeps its column."""
    _, gaps, numbers = reading
    if gaps[1:].count(",") == 1 and "," not in gaps[0]:
        raise ValueError("its comma could be part of a number or separate two. Write numbers as in 1234.5")
    cells = []
    for gap, number in zip(gaps, numbers, strict=True):
        cells += [*[""] * (count_delimiters(gap) - 1), number]
    if cells[0] and len(cells) > 3:
        raise ValueError("it has a number after the columns of the label, the start and the end")
    return cells


def parse_label(cell: str) -> int:
    if not (found := LABEL_CELL.fullmatch(cell)):
        raise ValueError(f"expected an integer label, got {cell[:200]!r}" if cell else "the label's cell is empty")
    if not -(2**31) <= (label := int(found[2])) < 2**31:
        raise ValueError(f"the label {label} does not fit in int32. Number the classes from 0")
    return label


def parse_position(cell: str) -> float:
    """A start or an end. 0 is that of the video."""
    if found := NUMBER_CELL.fullmatch(cell):
        return float(found[2])
    if _DECIMAL_COMMA.fullmatch(cell):
        return float(cell.replace(",", "."))
    if cell:
        raise ValueError(f"expected a start or an end such as 2.5, got {cell[:200]!r}")
    return 0.0
