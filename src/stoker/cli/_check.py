"""`stoker check`."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from stoker._runtime.workers.threads import Threads, count_usable_cores
from stoker.cli._findings import Finding, Kind
from stoker.cli._folder import has_image_name, make_no_images_error, walk
from stoker.cli._inspection import Inspector
from stoker.cli._terminal import format_count, progress_bar, say
from stoker.cli._unread import find_misplaced

MAX_SHOWN = 10
_FILES_PER_THREAD = 64
# A data set may have thousands of one such type, which must not hide the single one of another.
_BY_EXTENSION = (Kind.UNLISTED, Kind.OTHER, Kind.AUDIO)


def check(folder: Path, in_full: bool, threads: int | None) -> int:
    files, findings = _survey(folder)
    images = sum(map(has_image_name, files))
    findings += (f for f in inspect_files(files, threads or count_usable_cores()) if not _is_companion(f, folder))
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


def _is_companion(finding: Finding, folder: Path) -> bool:
    """Whether it is a licence, a list of labels or the like, at the top of the folder."""
    return finding.kind in (Kind.OTHER, Kind.AUDIO) and Path(finding.path).parent == folder


def _survey(folder: Path) -> tuple[list[str], list[Finding]]:
    """Returns all visible files, and the findings that need no file to be opened."""
    files: list[str] = []
    findings: list[Finding] = []
    unreadable: list[OSError] = []
    images_under: Counter[Path] = Counter()
    files_by_place: dict[Path, list[str]] = {}
    for parent, names, hidden in walk(folder, unreadable):
        files += (os.path.join(parent, name) for name in names)
        findings += (Finding(Kind.HIDDEN, os.path.join(parent, name)) for name in hidden)
        place = Path(parent).relative_to(folder)
        files_by_place[place] = names
        images_under.update(dict.fromkeys([place, *place.parents], sum(map(has_image_name, names))))
    empty = [place for place, count in images_under.items() if not count and images_under[place.parent]]
    findings += (Finding(Kind.EMPTY, str(folder / place)) for place in empty)
    findings += find_misplaced(folder, files_by_place)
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


def _group(kind: Kind, findings: list[Finding]) -> list[list[Finding]]:
    """Gathers the findings that one line can stand for."""
    groups = defaultdict(list)
    for finding in findings:
        if kind in _BY_EXTENSION:
            groups[os.path.splitext(finding.path)[1].lower()].append(finding)
        else:
            groups[os.path.dirname(finding.path)].append(finding)
    return list(groups.values())


def _print_findings(kind: Kind, findings: list[Finding], in_full: bool) -> None:
    say(f"{kind.value} ({len(findings):,}):")
    if in_full or len(findings) <= MAX_SHOWN or kind not in (*_BY_EXTENSION, Kind.OUTSIDE, Kind.NESTED):
        shown = [[finding] for finding in (findings if in_full else findings[:MAX_SHOWN])]
    else:
        shown = _group(kind, findings)[:MAX_SHOWN]
    alike = "with that extension" if kind in _BY_EXTENSION else "in that folder"
    for (_, path, detail), *others in shown:
        say(f"  {path}" + f": {detail}" * bool(detail) + f" (and {len(others):,} more {alike})" * bool(others))
    if left_out := len(findings) - sum(map(len, shown)):
        say(f"  and {left_out:,} more, which --all lists")
