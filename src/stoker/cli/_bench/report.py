"""The trials' timings as one JSON document, and that as a Markdown table."""

import contextlib
import platform
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stoker._runtime.workers.threads import count_usable_cores
from stoker.cli._bench.plan import RUNNERS, NotInstalledError, NotMeasuredError, Timings, Trial
from stoker.cli._terminal import format_count

FORMAT_VERSION = 1

Results = dict[Trial, list[Timings]]
Document = dict[str, Any]

# Each column's heading, key, factor and format.
_COLUMNS = (
    ("images/s", "images_per_second", 1, ",.0f"),
    ("against best peer", "against_best_peer", 1, ".2f"),
    ("first epoch, images/s", "first_epoch_images_per_second", 1, ",.0f"),
    ("batch, ms", "batch_seconds_mean", 1000, ",.1f"),
    ("std. dev.", "batch_seconds_std", 1000, ",.1f"),
    ("99th percentile", "batch_seconds_p99", 1000, ",.1f"),
    ("first batch, s", "first_batch_seconds", 1, ".2f"),
    ("CPU, ms an image", "cpu_seconds_per_image", 1000, ".2f"),
    ("memory, MiB", "memory_bytes", 2**-20, ",.0f"),
)


def _read_processor_name() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.machine()


def _make_row(trial: Trial, rounds: list[Timings]) -> dict[str, Any]:
    waits = np.concatenate([timings.batches for timings in rounds])
    images = len(waits) * trial.batch_size
    cpu = [timings.cpu for timings in rounds if timings.cpu is not None]
    first_epoch = sum(timings.first_epoch for timings in rounds)
    return {
        "workload": trial.workload,
        "library": trial.runner,
        "library_version": rounds[0].version,
        "images_per_second": images / float(waits.sum()),
        "images_per_second_by_round": [trial.batch_size / float(np.mean(timings.batches)) for timings in rounds],
        "first_epoch_images_per_second": sum(timings.first_epoch_images for timings in rounds) / first_epoch,
        "batches": len(waits),
        "batch_seconds_mean": float(waits.mean()),
        "batch_seconds_std": float(waits.std()),
        "batch_seconds_p99": float(np.percentile(waits, 99)),
        "first_batch_seconds": float(np.median([timings.first_batch for timings in rounds])),
        "cpu_seconds_per_image": sum(cpu) / images if cpu else None,
        "memory_bytes": max(timings.memory or 0 for timings in rounds) or None,
    }


def make_report(settings: Mapping[str, Any], results: Results, problems: Mapping[Trial, NotMeasuredError]) -> Document:
    rows = [_make_row(trial, rounds) for trial, rounds in results.items()]
    peers = [row for row in rows if RUNNERS[row["library"]].is_peer]
    for row in rows:
        best = max((peer["images_per_second"] for peer in peers if peer["workload"] == row["workload"]), default=None)
        row["against_best_peer"] = best and row["images_per_second"] / best
    machine = {"processor": _read_processor_name(), "cores": count_usable_cores(), "python": platform.python_version()}
    not_measured = [
        {
            "workload": None if isinstance(problem, NotInstalledError) else trial.workload,
            "library": trial.runner,
            "reason": str(problem),
        }
        for trial, problem in problems.items()
    ]
    parts = {"machine": machine, "settings": dict(settings), "results": rows, "not_measured": not_measured}
    return {"version": FORMAT_VERSION, **parts}


def describe_conditions(document: Document) -> str:
    settings = document["settings"]
    kilobytes = settings["bytes"] / settings["files"] / 1000
    files = f"{format_count(settings['files'], 'file')} of {kilobytes:,.0f} kB on average"
    threads = f"{format_count(settings['threads'], 'thread')} or workers"
    return f"{files}, batches of {settings['batch_size']}, {threads}, on {document['machine']['processor']}"


def format_table(document: Document) -> Iterator[str]:
    if rows := document["results"]:
        lines = [["workload", "library", *(heading for heading, *_ in _COLUMNS)]]
        for row in rows:
            figures = ["-" if row[key] is None else format(row[key] * scale, form) for _, key, scale, form in _COLUMNS]
            lines.append([row["workload"], RUNNERS[row["library"]].title, *figures])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width if at < 2 else "-" * (width - 1) + ":" for at, width in enumerate(widths)])
        for line in lines:
            cells = (format(cell, f"{'<' if at < 2 else '>'}{widths[at]}") for at, cell in enumerate(line))
            yield f"| {' | '.join(cells)} |"
        versions = {f"{RUNNERS[row['library']].title.split()[0]} {row['library_version']}": None for row in rows}
        yield from ("", f"{describe_conditions(document)}. {', '.join(versions)}.")
    for entry in document["not_measured"]:
        where = f" on {entry['workload']}" if entry["workload"] else ""
        yield from ("", f"{RUNNERS[entry['library']].title} was not measured{where}: {entry['reason']}")
