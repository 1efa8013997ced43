"""The text format of `file_list`: on each line a file name, mostly a label, and for a video perhaps a start and an end.

Whitespace, a comma or a semicolon separates them, each may be quoted, and a header may name the columns. A line that
can be read in more than one way is settled by looking for the file, and refused if that settles nothing.
"""

import os
import re
from array import array
from collections.abc import Iterator
from enum import Enum

from stoker._io.listing import cells
from stoker._io.listing.gaps import Gaps
from stoker._io.listing.header import Header, is_name_title, is_title, parse_header
from stoker._io.listing.lines import MAX_LINE_LENGTH, read_numbered_lines
from stoker._io.locations import is_url, join_location
from stoker._io.opening import exists

_EXTENSION = r"\.[A-Za-z]\w{0,4}"
_FILE_NAME = re.compile(rf"[^#][^\x00-\x1f\\\ud800-\udfff]*{_EXTENSION}")
_HAS_EXTENSION = re.compile(r""".*\.[0-9]?[A-Za-z]\w{0,4}["']?""")
_MAX_DOUBTS_CHECKED = 100


class Columns(Enum):
    """What a line holds. The value says it in an error."""

    NAME = "a file name"
    LABEL = "a file name and then an integer label, such as 'cat/1.jpg 0'"
    RANGE = "a file name, an integer label and perhaps a start and an end, such as 'run/1.mp4 0 2.5 7'"


# The common cases: lines that can be read in only one way.
_NAME = rf"""(?P<name>[\w./][^\x00-\x1f,;"\\\ud800-\udfff\ufeff]*{_EXTENSION})"""
_LABEL = r"(?P<label>[0-9]{1,9})(?:\.0)?"
_LIMITS = rf"(?:(?P=gap)(?P<start>{cells.NUMBER})(?:(?P=gap)(?P<end>{cells.NUMBER}))?)?"
_PLAIN = {
    Columns.NAME: re.compile(rf"{_NAME}\n?"),
    Columns.LABEL: re.compile(rf'(")?{_NAME}(?(1)"[,;]|[ \t,;])(")?{_LABEL}(?(3)")[,;]*\n?'),
    Columns.RANGE: re.compile(rf'(")?{_NAME}(?(1)")(?P<gap>[,;] ?|[ \t]){_LABEL}{_LIMITS}[,;]*\n?'),
}


class FileList:
    """Iterating over it, once, yields each name and label. `root` is the prefix of the names that are not absolute."""

    def __init__(self, path: str, root: bytes, columns: Columns) -> None:
        self.ranges = array("d")  # with `Columns.RANGE`, the start and the end of each sample so far
        self._path, self._root, self._columns = path, root, columns
        self._header: Header | None = None
        self._requests_left = _MAX_DOUBTS_CHECKED
        self._doubts = self._doubts_found = 0
        self._first_missing: tuple[int, str] | None = None
        self._gaps = Gaps(3 if columns is Columns.RANGE else 1)

    def __iter__(self) -> Iterator[tuple[bytes, int]]:
        has_labels, has_ranges = self._columns is not Columns.NAME, self._columns is Columns.RANGE
        samples, is_in_order, match_plain = 0, True, _PLAIN[self._columns].fullmatch
        for number, line in read_numbered_lines(self._path, "file_list"):
            if is_in_order and (plain := match_plain(line)):
                if has_ranges:
                    self.ranges.extend((float(plain["start"] or 0), float(plain["end"] or 0)))
                    self._gaps.widths[line.count("\t")] += 1
                samples += 1
                yield plain["name"].encode(), int(plain["label"]) if has_labels else 0
                continue
            try:
                sample = self._parse(number, line, is_first=samples == 0)
            except ValueError as error:
                raise self._make_error(number, str(error)) from None
            if sample:
                samples += 1
                yield _encode(sample[0]), sample[1]
            elif self._header:
                is_in_order = self._header.is_in_order
        self._check_doubts(samples)

    def _parse(self, number: int, line: str, is_first: bool) -> tuple[str, int] | None:
        """None for a line that is no sample."""
        if "\0" in line or len(line) >= MAX_LINE_LENGTH - 1:
            raise ValueError(
                "it holds a NUL character or is too long for a path. Is this a text file? Save it as UTF-8"
            )
        line, has_ranges = line.lstrip("\ufeff").rstrip("\n"), self._columns is Columns.RANGE
        if self._columns is Columns.NAME:
            return self._parse_name(line, is_first)
        if not (text := cells.strip_padding(line.rstrip() if has_ranges else line)):
            return None
        readings = [*cells.find_readings(text.lstrip() if has_ranges else text, 3 if has_ranges else 1)]
        if is_first and not readings and is_title(text):
            self._header = parse_header(text, has_ranges) or self._header
            return None
        if self._header and (row := self._header.pick_cells(text)) and not self._is_one_name(readings, row):
            name, *numbers = row
            if not name:
                raise ValueError("the file name's cell is empty")
            if not _HAS_EXTENSION.fullmatch(name):
                self._note_doubt(number, name)
        elif readings:
            name, reading = self._settle(number, readings)
            numbers = cells.place_numbers(reading) if has_ranges else [*reading.numbers]
            self._gaps.add(number, line, reading.gaps)
        else:
            raise ValueError(f"expected {self._columns.value}, got {text[:200]!r}")
        label = cells.parse_label(numbers[0])
        if has_ranges:
            self.ranges.extend(map(cells.parse_position, [*numbers, "", ""][1:3]))
        return name, label

    def _parse_name(self, line: str, is_first: bool) -> tuple[str, int] | None:
        if not (bare := line.strip(cells.PADDING)):
            return None
        name = cells.unquote(bare)
        is_header = is_first and (is_name_title(name) or name == "sep=")
        if name != line or is_header:
            for literal in (line, bare) if bare != name or is_header else (line,):
                if self._has_odd_name(literal):
                    return literal, 0
        return None if is_header else (name, 0)

    def _is_one_name(self, readings: list[cells.Reading], row: list[str]) -> bool:
        """Whether what the header takes for several cells is the name of an image, with commas and no quotes."""
        if self._columns is Columns.RANGE or not readings or not row[1] or row[0] not in readings[0].name:
            return False
        names = {_clean(readings[0].name), _spell_as_dali(readings[0])} - {row[0]}
        return any(map(self._has_odd_name, names))

    def _settle(self, number: int, readings: list[cells.Reading]) -> tuple[str, cells.Reading]:
        """Takes the shortest name, without quotes and padding, unless only a file with another of the names exists."""
        best = readings[-1]
        name = _clean(best.name)
        others = {} if _HAS_EXTENSION.fullmatch(name) else {_clean(other.name): other for other in readings[:-1]}
        if self._columns is Columns.LABEL and (literal := _spell_as_dali(best)) != name:
            others[literal] = best._replace(gaps=(" ", *best.gaps[1:]))
        if existing := [other for other in others if other != name and self._has_odd_name(other)]:
            if len(existing) > 1 or self._exists(name):
                rival = existing[1] if len(existing) > 1 else name
                raise ValueError(f"it could mean {existing[0]!r} or {rival!r}, and both exist. Rename one of them")
            return existing[0], others[existing[0]]
        if cells.may_hold_columns(best.name.lstrip(" \t"), best.gaps[0]) or self._is_unusual(name):
            self._note_doubt(number, name)
        return name, best

    def _note_doubt(self, number: int, name: str) -> None:
        self._doubts += 1
        if self._doubts <= _MAX_DOUBTS_CHECKED:
            if self._exists(name):
                self._doubts_found += 1
            elif self._first_missing is None:
                self._first_missing = number, name

    def _is_unusual(self, name: str) -> bool:
        if self._columns is Columns.LABEL:
            return not _FILE_NAME.fullmatch(name)
        # Any other video that is missing is a bad sample, which can be skipped.
        return not _HAS_EXTENSION.fullmatch(name) and re.search(rf"[ \t,;]|^{cells.NUMBER}$", name) is not None

    def _check_doubts(self, samples: int) -> None:
        # Where odd names are the rule and some exist, the others are merely missing, and fail when they are read.
        if self._first_missing and not (self._doubts_found and 2 * self._doubts > samples):
            number, name = self._first_missing
            problem = f"read the name as {name!r}, but {os.fsdecode(self._root)!r} has no such file"
            raise self._make_error(number, f"{problem}. {self._suggest_fix(name)}")
        if misplaced := self._gaps.find_problem(samples):
            raise self._make_error(*misplaced)

    def _suggest_fix(self, name: str) -> str:
        if re.search(r"[\ud800-\udfff]", name):
            return "The line is not valid UTF-8: save the list as UTF-8"
        if "\\" in name:
            return "Separate folders with '/'"
        return (
            f"A line holds {self._columns.value}. Remove titles, comments and commas within numbers, and remove other "
            "columns or name them in a header"
        )

    def _has_odd_name(self, name: str) -> bool:
        """Looks for a file whose name includes the quotes, padding or numbers around it.

        A request for every line would take hours, so a store that has none of the first hundred is not asked again.
        """
        remote = is_url(self._root) or is_url(_encode(name))
        if remote and self._requests_left == 0:
            return False
        found = self._exists(name)
        self._requests_left = -1 if found else self._requests_left - remote
        return found

    def _exists(self, name: str) -> bool:
        return exists(join_location(self._root, _encode(name)))

    def _make_error(self, number: int, problem: str) -> ValueError:
        return ValueError(f"file_list {self._path!r}, line {number}: {problem}.")


def _clean(name: str) -> str:
    return cells.unquote(name.lstrip(" \t"))


def _spell_as_dali(reading: cells.Reading) -> str:
    """Where whitespace follows a name, DALI takes quotes, commas and leading spaces for part of it."""
    return (reading.name + reading.gaps[0]).rstrip(" \t") if reading.gaps[0][-1] in " \t" else _clean(reading.name)


def _encode(name: str) -> bytes:
    # Not `os.fsencode`: what a list means must not depend on the locale.
    return name.encode("utf-8", "surrogateescape")
