"""The header of a `file_list`, which may give its columns another order or add some."""

import re
from dataclasses import dataclass

from stoker._io.listing.cells import LABEL_CELL, NUMBER_CELL, split_cells

# The titles of the name, the label, the start and the end, in small letters and without spaces or signs. For each, the
# first pattern that fits a column wins.
_NAME_WORDS = r"(file|image|img|video)?(paths?|files?|filenames?|url)|fname", r"(image|img|video|clip)(s|name|id)?|name"
_LABEL_WORDS = r"labels?", r"(label|class|category|target)(id|idx|index|number)?|.*label"
_START_WORDS = (r".*(start|begin).*|from|first(frame)?|t0",)
_END_WORDS = (r"(clip|video|segment|time|frame|t)?(end|stop).*|to|until|last(frame)?|t1",)
# No path and no number. A separator at the end of "sep=," is taken for padding.
_TITLE = re.compile(r"[^./0-9]*[ \t,;][^./0-9]*|sep=.?")


@dataclass(frozen=True)
class Header:
    """`columns` has the places of the name and the label, and for videos of the start and the end."""

    delimiter: str
    titles: list[str]
    columns: list[int | None]

    @property
    def spacers(self) -> list[int]:
        """The columns without a title between tabs, which may only align the header."""
        return [column for column, title in enumerate(self.titles) if column and not title and self.delimiter == "\t"]

    @property
    def is_in_order(self) -> bool:
        """Whether a line means what it would without a header, unless it has empty cells."""
        places = [column for column in range(len(self.titles)) if column not in self.spacers]
        return all(column == place for column, place in zip(self.columns, places, strict=False))

    def pick_cells(self, line: str) -> list[str] | None:
        """The cells in `columns`, or None for a line that does not fit them, but can be read without a header."""
        cells = split_cells(line, self.delimiter)
        fits = 1 < len(cells) <= len(self.titles)
        cells += [""] * (len(self.titles) - len(cells))
        fits = fits and not any(cells[column] for column in self.spacers)
        picked = ["" if column is None else cells[column] for column in self.columns]
        is_misread = not fits or (picked[1] and not LABEL_CELL.fullmatch(picked[1]))
        if is_misread and (len(picked) == 2 or self.is_in_order):
            return None
        if not fits:
            raise ValueError(f"it does not have the header's columns, {self.titles!r}")
        if None in self.columns[2:]:
            for column in range((self.columns[1] or 0) + 1, len(cells)):
                if column not in self.columns and NUMBER_CELL.fullmatch(cells[column]):
                    raise ValueError(
                        f"the column {self.titles[column]!r} could be a start, an end or something else. "
                        "Call it 'start' or 'end', or remove it"
                    )
        return picked


def is_title(line: str) -> bool:
    """Whether a line above the first sample cannot be one that lacks its label."""
    if _TITLE.fullmatch(line):
        return True
    titles = _split_titles(line)[1]
    is_sample = any(NUMBER_CELL.fullmatch(title) or re.search(r"\.\w", title) for title in titles)
    return not is_sample and all(_find_columns(titles, words) for words in (_NAME_WORDS, _LABEL_WORDS))


def is_name_title(line: str) -> bool:
    """Whether it could head a list of bare names."""
    return not re.search("[./]", line) and bool(_find_columns([line], _NAME_WORDS))


def parse_header(line: str, has_ranges: bool) -> Header | None:
    """None for a title that says nothing new about the columns."""
    delimiter, titles = _split_titles(line)
    roles = (_NAME_WORDS, _LABEL_WORDS, _START_WORDS, _END_WORDS)
    name, label, *limits = (_find_columns(titles, words) for words in roles[: 4 if has_ranges else 2])
    is_sentence = delimiter == " " and not (has_ranges and name and (label or any(limits)))
    is_moved = any(columns not in ([], [place]) for place, columns in enumerate(limits, 2))
    if is_sentence or len(titles) < 2 or not (label or (has_ranges and (name or is_moved))):
        return None
    found = [name or [0], label or [1], *limits]
    taken = [column for columns in found for column in columns]
    if len(set(taken)) < len(taken) or any(len(columns) > 1 for columns in found):
        if has_ranges and len(titles) > 2:
            raise ValueError(f"the columns {titles!r} are unclear. Call one each 'path', 'label', 'start' and 'end'")
        return None
    if len(titles) == 2 and taken == [0, 1]:
        return None
    return Header(delimiter, titles, [columns[0] if columns else None for columns in found])


def _split_titles(line: str) -> tuple[str, list[str]]:
    delimiter = next((delimiter for delimiter in "\t;," if delimiter in line), " ")
    return delimiter, split_cells(line, delimiter)


def _find_columns(titles: list[str], patterns: tuple[str, ...]) -> list[int]:
    words = [re.sub(r"[\W_]", "", title.lower()) for title in titles]
    fitting = ([column for column, word in enumerate(words) if re.fullmatch(pattern, word)] for pattern in patterns)
    return next(filter(None, fitting), [])
