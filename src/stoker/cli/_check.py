"""`stoker check`."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from stoker._runtime.workers.threads import Threads, count_usable_cores
from stoker.cli._folder import has_image_name, make_no_images_error, walk
from stoker.cli._inspection import Finding, Inspector, Kind
from stoker.cli._terminal import format_count, progress_bar, say

MAX_SHOWN = 10
_FILES_PER_THREAD = 64


def check(folder: Path, in_full: bool, threads: int | None) -> int:
    files, findings = _survey(folder)
    images = sum(map(has_image_name, files))
    findings += inspect_files(files, threads or count_usable_cores())
    if not images and not any(finding.kind in (Kind.UNLISTED, Kind.BAD) for finding in findings):
        raise make_no_images_error(folder, [])

    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    # The bad ones come last, where they stay on the screen.
    for kind in filter(by_kind.get, reversed(Kind)):
        _print_findings(kind, by_kind[kind], in_full or kind is Kind.BAD)
    odd = len({finding.path for finding in findings if finding.kind is not Kind.BAD})
    say(f"Checked {format_count(images, 'image')} in {folder}: {len(by_kind[Kind.BAD]):,} bad, {odd:,} odd")
    return 1 if by_kind[Kind.BAD] else 0


def _survey(folder: Path) -> tuple[list[str], list[Finding]]:
    """Returns all visible files, and the findings that need no file to be opened."""
    files: list[str] = []
    findings: list[Finding] = []
    unreadable: list[OSError] = []
    images_under: Counter[Path] = Counter()
    for parent, names, hidden in walk(folder, unreadable):
        files += (os.path.join(parent, name) for name in names)
        findings += (Finding(Kind.HIDDEN, os.path.join(parent, name)) for name in hidden)
        place = Path(parent).relative_to(folder)
        images_under.update(dict.fromkeys([place, *place.parents], sum(map(has_image_name, names))))
    empty = [place for place, count in images_under.items() if not count and images_under[place.parent]]
    findings += (Finding(Kind.EMPTY, str(folder / place)) for place in empty)
    findings += (Finding(Kind.BAD, error.filename, error.strerror or "") for error in unreadable)
    return files, findings


def inspect_files(files: list[str], threads: int) -> Iterator[Finding]:
    inspector, pool, step = Inspector(), Threads(threads, "check"), threads * _FILES_PER_THREAD
    # Pillow's warnings name no file.
    with warnings.catch_warnings(action="ignore"), progress_bar(max(len(files), 1)) as show:
        for start in range(0, len(files), step):
            for findings in pool.map(inspector, files[start : start + step]):
                yield from findings
            show(min(start + step, len(files)))


def _print_findings(kind: Kind, findings: list[Finding], in_full: bool) -> None:
    say(f"{kind.value} ({len(findings):,}):")
    for _, path, detail in findings if in_full else findings[:MAX_SHOWN]:
        say(f"  {path}: {detail}" if detail else f"  {path}")
    if not in_full and len(findings) > MAX_SHOWN:
        say(f"  and {len(findings) - MAX_SHOWN:,} more, which --all lists")
