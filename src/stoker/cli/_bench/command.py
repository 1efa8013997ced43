"""Chooses the files, gives the libraries their turns, and writes the reports."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from stoker._runtime.workers.threads import count_usable_cores
from stoker.cli._bench.chart import draw_chart
from stoker.cli._bench.plan import RUNNERS, NotInstalledError, NotMeasuredError, Timings, Trial
from stoker.cli._bench.report import Results, format_table, make_report
from stoker.cli._check import inspect_files
from stoker.cli._findings import Kind
from stoker.cli._run import check_output, choose_files, report_write_errors
from stoker.cli._terminal import format_count, say

# How long a trial may take beyond its own seconds, in all and for each image, before it counts as hung.
_TIMEOUT, _TIMEOUT_PER_IMAGE = 120.0, 0.5


def bench(
    folder: Path | None,
    workloads: Sequence[str],
    libraries: Sequence[str],
    batch_size: int,
    threads: int | None,
    seconds: float,
    rounds: int,
    most_files: int,
    chart_file: Path,
    json_file: Path,
) -> int:
    check_output(chart_file, "--chart", ".png")
    check_output(json_file, "--json", ".json")
    threads = threads or count_usable_cores()
    with tempfile.TemporaryDirectory(prefix="stoker-") as name:
        scratch = Path(name)
        files, origin = choose_files(folder, scratch, chart_file, "--chart")
        if len(files) > most_files:
            files, origin = sorted(random.Random(0).sample(files, most_files)), f"{most_files:,} of {origin}"
        say(f"Measuring on {origin}", sys.stderr)
        files = _drop_bad_files(files, threads)
        root = str(_link_files(files, scratch / "files"))
        trials = [
            Trial(runner, workload, root, batch_size, threads, seconds)
            for workload in dict.fromkeys(workloads)
            for runner in dict.fromkeys(libraries)
            if workload in RUNNERS[runner].workloads
        ]
        if not trials:
            raise ValueError(f"there is no {' or '.join(workloads)} for {' or '.join(libraries)}")
        timeout = _TIMEOUT + seconds + _TIMEOUT_PER_IMAGE * (len(files) + 8 * batch_size)
        results, problems = _run_rounds(trials, rounds, scratch / "answer.json", timeout)
        size = sum(map(os.path.getsize, files))

    settings = {"files": len(files), "bytes": size, "batch_size": batch_size, "threads": threads}
    document = make_report(settings | {"seconds": seconds, "rounds": rounds}, results, problems)
    for line in format_table(document):
        say(line)
    if not document["results"]:
        raise ValueError("nothing could be measured")
    with report_write_errors(json_file):
        json_file.write_text(json.dumps(document, indent=2) + "\n")
    with report_write_errors(chart_file):
        draw_chart(document).save(chart_file, "PNG")
    say(f"Wrote {json_file} and {chart_file}", sys.stderr)
    if "albumentations" in libraries and "stoker-albumentations" not in libraries:
        say("To measure stoker.albumentations too: --libraries stoker-albumentations,albumentations", sys.stderr)
    failed = [trial for trial, problem in problems.items() if not isinstance(problem, NotInstalledError)]
    return int(any(not RUNNERS[trial.runner].is_peer for trial in failed))


def _drop_bad_files(files: list[str], threads: int) -> list[str]:
    """Drops the files that would stop a peer. Reading them all also warms the page cache for every library."""
    findings = inspect_files(files, threads)
    bad = {finding.path: finding.detail for finding in findings if finding.kind in (Kind.BAD, Kind.SUSPECT)}
    if len(bad) == len(files):
        raise ValueError(f"no file can be decoded. For example, {files[0]}: {bad[files[0]]}")
    for path, cause in bad.items():
        say(f"Skipped {path}: {cause}", sys.stderr)
    if bad:
        say(f"Skipped {format_count(len(bad), 'bad file')}; no library gets them", sys.stderr)
    return [file for file in files if file not in bad]


def _link_files(files: list[str], root: Path) -> Path:
    """Links the files into one class folder under plain names, which every library can read."""
    (root / "images").mkdir(parents=True)
    for number, file in enumerate(files):
        (root / "images" / f"{number:09}{Path(file).suffix.lower()}").symlink_to(os.path.abspath(file))
    return root


def _run_rounds(
    trials: list[Trial], rounds: int, answer: Path, timeout: float
) -> tuple[Results, dict[Trial, NotMeasuredError]]:
    results: Results = defaultdict(list)
    problems: dict[Trial, NotMeasuredError] = {}
    missing = set()
    for number in range(1, rounds + 1):
        for trial in trials:
            if trial in problems or trial.runner in missing:
                continue
            try:
                results[trial].append(timings := _run_in_subprocess(trial, answer, timeout))
                outcome = f"{len(timings.batches) * trial.batch_size / sum(timings.batches):,.0f} images a second"
            except NotMeasuredError as problem:
                problems[trial], outcome = problem, str(problem)
                results.pop(trial, None)
                if isinstance(problem, NotInstalledError):
                    missing.add(trial.runner)
            say(f"Round {number} of {rounds}, {trial.workload}, {RUNNERS[trial.runner].title}: {outcome}", sys.stderr)
    return results, problems


def _run_in_subprocess(trial: Trial, answer: Path, timeout: float) -> Timings:
    answer.unlink(missing_ok=True)
    # A seek index that was kept on disk, or another process's, would make the first epoch a later one.
    environment = {name: value for name, value in os.environ.items() if name != "STOKER_SEEK_INDEX_DIR"}
    environment["STOKER_SEEK_INDEX_GROUP"] = os.urandom(8).hex()
    environment |= {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "NO_ALBUMENTATIONS_UPDATE": "1"}
    command = [sys.executable, "-P", "-m", f"{__package__}.trial", json.dumps(asdict(trial)), str(answer)]
    with tempfile.TemporaryFile() as log:
        # In a group of its own, so that its workers end with it.
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, process_group=0
        )
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise NotMeasuredError(f"it did not finish in {timeout:.0f} seconds") from None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        if not answer.exists():
            log.seek(0)
            ending = signal.strsignal(-status) if status < 0 else f"status {status}"
            last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
            raise NotMeasuredError(": ".join([f"its process ended ({ending})", *last_words]))
    given = json.loads(answer.read_text())
    if "problem" in given:
        raise (NotInstalledError if given["missing"] else NotMeasuredError)(given["problem"])
    return Timings(**given["timings"])
