"""What the tests of stoker.accel share."""

import contextlib
import io
import re
from typing import NamedTuple

from stoker import accel

_ROW = re.compile(r" *(\d+\.\d\d) +([\d,]+)  (.*)")


class Row(NamedTuple):
    section: str
    seconds: float
    calls: int
    text: str


class Report:
    """The printed report, as a user would read it."""

    def __init__(self, text=""):
        self.text = text

    def list_rows(self):
        rows, section = [], ""
        for line in self.text.splitlines():
            if found := _ROW.fullmatch(line):
                rows.append(Row(section, float(found[1]), int(found[2].replace(",", "")), found[3]))
            elif not line.startswith(" "):
                section = line.partition(":")[0]
            elif rows and section == rows[-1].section:
                rows[-1] = rows[-1]._replace(text=f"{rows[-1].text}: {line.strip()}")
        return rows

    def count(self, section, pattern=""):
        return sum(row.calls for row in self.list_rows() if row.section == section and re.search(pattern, row.text))


@contextlib.contextmanager
def reporting(verify=False):
    """The report has its text after the block."""
    report = Report()
    accel.install(report=True, verify=verify)
    try:
        yield report
    finally:
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            accel.uninstall()
        report.text = printed.getvalue()
        print(report.text)
