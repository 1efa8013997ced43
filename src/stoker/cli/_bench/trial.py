"""Runs one trial, as a process of its own: `python -m ... TRIAL ANSWER_FILE`."""

import json
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from stoker.cli._bench import runners, usage
from stoker.cli._bench.plan import RUNNERS, NotInstalledError, NotMeasuredError, Timings, Trial
from stoker.cli._recipes import SIZE

_MIN_BATCHES = 4


def _import_modules(names: tuple[str, ...]) -> str:
    """Imports the modules, and returns the version of the first."""
    for name in names:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            if f"{name}.".startswith(f"{error.name}."):
                raise NotInstalledError(f"{name} is not installed") from None
            raise
    return str(sys.modules[names[0]].__version__)


def _check_shapes(views: list[Any], trial: Trial) -> None:
    """A library that did less than the others must not look fast."""
    expected = [(trial.batch_size, 3, SIZE, SIZE)] * (2 if trial.workload == "two-views" else 1)
    shapes = [(len(view), *view.shape()[0]) if callable(view.shape) else tuple(view.shape) for view in views]
    if shapes != expected:
        raise NotMeasuredError(f"it gave batches of the shapes {shapes}, not {expected}")


def measure(trial: Trial) -> Timings:
    version = _import_modules(RUNNERS[trial.runner].modules)
    files = sorted(map(str, Path(trial.root).glob("*/*")))
    first_batches = -(-len(files) // trial.batch_size)
    batches, start = runners.iterate_batches(trial, files), time.perf_counter()
    _check_shapes(next(batches), trial)
    first_batch = time.perf_counter() - start
    for _ in range(1, first_batches):
        next(batches)
    first_epoch = time.perf_counter() - start

    # Batches that were prefetched while the CPU time was read would look free, so the clock starts first.
    times = [time.perf_counter()]
    cpu_before = usage.read_cpu_seconds()
    # Worker processes deliver in bursts of one batch each.
    while (count := len(times) - 1) < _MIN_BATCHES or count % trial.threads or times[-1] - times[0] < trial.seconds:
        next(batches)
        times.append(time.perf_counter())
    cpu_after = usage.read_cpu_seconds()
    cpu = None if cpu_before is None or cpu_after is None else cpu_after - cpu_before
    waits = [times[at + 1] - times[at] for at in range(count)]
    images = first_batches * trial.batch_size
    return Timings(version, first_batch, first_epoch, images, waits, cpu, usage.read_memory_bytes())


def _make_answer(trial: Trial) -> dict[str, Any]:
    try:
        return {"timings": asdict(measure(trial))}
    except NotMeasuredError as error:
        return {"problem": str(error), "missing": isinstance(error, NotInstalledError)}
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        return {"problem": f"{type(error).__name__}: {' '.join(lines)}"[:400], "missing": False}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(_make_answer(Trial(**json.loads(sys.argv[1])))))
