"""Tells from a whole list whether its runs of separators align the columns or enclose empty cells."""

from collections import Counter

from stoker._io.listing.cells import count_delimiters

_EMPTY_LABEL = "the label's cell is empty: the number stands further right than on other lines"
_UNCLEAR_TABS = (
    "its tabs could enclose an empty cell or align the columns. Fill the cell, with 0 for a start that is not given, "
    "or separate the columns with spaces"
)


class Gaps:
    """Collects what stands before the numbers on each line. `columns` is how many may follow the name."""

    def __init__(self, columns: int) -> None:
        self.widths: Counter[int] = Counter()  # how many lines have each number of tabs
        self._columns = columns
        # Of the lines with commas or semicolons in a row before the label: how many have it in each column.
        self._late_labels: Counter[int] = Counter()
        self._first_late_label: dict[int, int] = {}
        # The lines that lack a label or a start if every tab ends a cell.
        self._unlabelled = self._first_unlabelled = self._first_without_start = 0
        self._is_aligned = False

    def add(self, number: int, line: str, gaps: tuple[str, ...]) -> None:
        self.widths[line.count("\t")] += 1
        if (column := count_delimiters(gaps[0])) > 1:
            self._late_labels[column] += 1
            self._first_late_label.setdefault(column, number)
        tabs = [1 if count_delimiters(gap) else max(gap.count("\t"), 1) for gap in gaps]
        if sum(tabs) > self._columns:
            self._is_aligned = True
        elif tabs[0] > 1:
            self._unlabelled += 1
            self._first_unlabelled = self._first_unlabelled or number
        elif max(tabs) > 1:
            self._first_without_start = self._first_without_start or number

    def find_problem(self, samples: int) -> tuple[int, str] | None:
        """The line of a number that may be in the wrong column, and why."""
        # A column that is empty on every line only keeps the name and the label apart.
        if self._late_labels and self._late_labels[column := max(self._late_labels)] < samples:
            return self._first_late_label[column], _EMPTY_LABEL
        if self._is_aligned:
            return None
        # A spreadsheet writes as many tabs on each line.
        if 0 < self._unlabelled < samples and samples in self.widths.values():
            return self._first_unlabelled, _UNCLEAR_TABS
        return (self._first_without_start, _UNCLEAR_TABS) if self._first_without_start else None
