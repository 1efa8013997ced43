"""Finds a loop's bottleneck in a profile, and suggests a fix."""

from typing import NamedTuple

from stoker._core.callers import describe_call
from stoker._core.profile import VIDEO_DECODING, Activity, Totals
from stoker._core.stored import stored_as

_NEGLIGIBLE_WAIT = 0.1  # of the elapsed time
_MIN_EXPLAINED_SHARE = 0.4  # of the wait
# A threaded function whose CPU time is below this share of its wall-clock time is being blocked.
_COMPUTING_SHARE = 0.65
_ONE_CORE = 0.3, 1.3

_MIN_WAIT = 0.2  # seconds in all: less is not worth a warning
_MIN_CALL_COST = 1e-4  # seconds a sample: less gains nothing from more threads
_BUSY_SHARE = 0.7
_WAITING_SHARE = 0.3

_GO_PARALLEL = 'If it keeps no state, pass parallel="threads", or parallel="processes" if it holds the GIL'


@stored_as("pipeline/capacity")
class Capacity(NamedTuple):
    """The resources that make the batches.

    Attributes:
        option: The argument that sets `threads`, which may also be processes.
        reads: How many batches can be read at once. It is above 1 for remote data.
        calls_dataset: Whether each thread does all the work for a sample, user code included.
    """

    threads: int = 1
    option: str = "num_threads"
    reads: int = 1
    calls_dataset: bool = False
    uses_gpu: bool = False


def _compute_loads(totals: Totals, capacity: Capacity) -> dict[str | Activity, dict[Activity, float]]:
    """For each resource that can be a bottleneck, how long each activity kept it fully busy."""
    loads: dict[str | Activity, dict[Activity, float]] = {}
    for activity, (seconds, _) in totals.items():
        resource: str | Activity = "threads"
        concurrency = capacity.threads
        if capacity.calls_dataset:
            pass
        elif activity.mode in ("threads", "processes"):
            resource, concurrency = activity, activity.parallelism
        elif activity.mode or activity.kind == "planning":
            resource, concurrency = "serial" if activity.mode else "interpreter", 1
        elif activity.kind == "reading" and capacity.reads > 1:
            resource, concurrency = "network", capacity.reads
        loads.setdefault(resource, {})[activity] = seconds / concurrency
    return loads


def _advise_on_function(activity: Activity, seconds: float, cpu: float, more: str) -> str:
    name, parallelism = activity.name, activity.parallelism
    cores = parallelism * cpu / seconds
    match activity.mode:
        case "serial":
            return f"{name} runs on one thread. {_GO_PARALLEL}."
        case "source":
            return f"{name} runs on one thread. Make it a function of its argument, and pass parallel=True."
        case "threads" if cores < _ONE_CORE[0]:
            return f"{name} mostly waits, for input or for a lock. More calls at once may help: raise num_threads."
        case "threads" if cpu < _COMPUTING_SHARE * seconds and cores < _ONE_CORE[1]:
            return (
                f"{name} keeps {cores:.1f} cores busy on {parallelism} threads, so it holds the GIL, unless other "
                'programs take the cores. Pass parallel="processes".'
            )
        case "processes":
            return f"{name} keeps {parallelism} process(es) busy. Make it cheaper, or raise py_num_workers."
        case "caller":
            return f"The time goes to {name}, on the caller's thread. Raise num_workers to move that elsewhere."
    return f"The time goes to {name}. Make that cheaper, or replace it with stoker's operations. {more}"


def diagnose(totals: Totals, capacity: Capacity, elapsed: float, waiting: float) -> tuple[str, str]:
    """Returns the bottleneck's name, and advice."""
    if not elapsed:
        return "unknown", "Take at least two batches first."
    on_gpu = " Work on the GPU is asynchronous and is not in these figures." * capacity.uses_gpu
    if waiting < _NEGLIGIBLE_WAIT * elapsed:
        return "model", f"Batches are ready when the loop asks for them, so faster loading would gain little.{on_gpu}"
    load = max(_compute_loads(totals, capacity).values(), key=lambda load: sum(load.values()), default={})
    if sum(load.values()) < _MIN_EXPLAINED_SHARE * waiting:
        return "unknown", (
            "The measured work does not explain the wait. Other programs may take the cores, or the time goes to "
            f"starting workers, passing batches between processes, a sampler or iter_setup.{on_gpu}"
        )
    kind = max(
        (activity.kind for activity in load),
        key=lambda kind: sum(load[activity] for activity in load if activity.kind == kind),
    )
    activity = max((activity for activity in load if activity.kind == kind), key=load.__getitem__)
    more = f"If cores are idle, raise {capacity.option}."
    if kind == "user code":
        return kind, _advise_on_function(activity, *totals[activity], more) + on_gpu
    if activity == VIDEO_DECODING:
        return kind, f"{more} Keep the videos on a fast disk, no larger than needed, with many key frames.{on_gpu}"
    advice = {
        "reading": "The disk or the network is too slow. Copy the data to a local SSD, pack small files into record "
        f"files, or raise {capacity.option} to have more reads under way.",
        "decoding": f"{more} Store the images as baseline JPEG, no larger than needed. image_cache_bytes keeps "
        "decoded images, and scaled_decoding helps with large photos.",
        "operators": f"The costliest is {activity.name}. Crop or shrink the images before it if you can. {more}",
        "planning": more if capacity.calls_dataset else "Its cost is mostly for each batch, so raise batch_size.",
    }
    return kind, advice[kind] + on_gpu


def find_serial_bottleneck(totals: Totals, samples: int, elapsed: float, waiting: float) -> str | None:
    if waiting < max(_MIN_WAIT, _WAITING_SHARE * elapsed):
        return None
    serial = {activity: seconds for activity, (seconds, _) in totals.items() if activity.mode == "serial"}
    if sum(serial.values()) < _BUSY_SHARE * elapsed:
        return None
    slowest = max(serial, key=serial.__getitem__)
    if (cost := serial[slowest] / samples) < _MIN_CALL_COST:
        return None
    problem = f"{slowest.name} takes {1000 * cost:.2g} ms a sample on one thread, and the pipeline waits for it"
    return describe_call(slowest.operator, slowest.location, f"{problem}. {_GO_PARALLEL}")
