"""The text that `--report` and `--verify` print."""

from collections.abc import Iterator

from stoker._accel.record import Record
from stoker._core.display import make_showable

_MAX_ROWS = 20
_TITLES = {"fused": "Fused", "fallback": "Fell back", "forced": "Forced pixels to be computed"}


def _format_events(record: Record) -> Iterator[str]:
    workers = f", here and in {record.workers} other process(es)" if record.workers else ""
    yield f"Seconds and calls{workers}. A row's time leaves out the rows that run inside it."
    for kind, title in _TITLES.items():
        rows = sorted(((*sums, event) for event, sums in record.totals.items() if event.kind == kind), reverse=True)
        if rows or kind != "forced":
            yield f"{title}: {sum(row[0] for row in rows):.2f} s" if rows else f"{title}: nothing"
        for seconds, calls, event in rows[:_MAX_ROWS]:
            location = f" ({event.location})" if event.location else ""
            yield f"{seconds:10.2f} {calls:11,.0f}  {event.what or 'a copy'}{location}"
            if event.advice:
                yield f"{'':26}{event.advice}"
        if rest := rows[_MAX_ROWS:]:
            yield f"{sum(row[0] for row in rest):10.2f} {sum(row[1] for row in rest):11,.0f}  {len(rest)} others"


def _format_checks(record: Record) -> Iterator[str]:
    if not record.checks:
        yield "Verified: nothing, since no call was made that stoker can compare with its original"
        return
    differing = record.findings.total() or "none"
    yield f"Verified: {record.checks.total():,} calls, of which {differing} differed beyond the documented bounds"
    for what in sorted(record.checks, key=lambda what: (-record.findings[what], what)):
        yield f"{record.findings[what]:10,} of {record.checks[what]:8,}  {what}"
        if what in record.examples:
            yield f"{'':26}{record.examples[what]}"


def format_report(record: Record, rank: str | None) -> str:
    lines = ["stoker.accel" if rank is None else f"stoker.accel, rank {rank}"]
    lines += _format_events(record) if record.reports else ()
    lines += _format_checks(record) if record.verifies else ()
    return "\n".join(map(make_showable, lines))
