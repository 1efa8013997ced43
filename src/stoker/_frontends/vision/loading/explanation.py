"""What `explain()` says: where batches are made, what is fused, and what forced pixels."""

import multiprocessing
from collections.abc import Iterable
from typing import Any

from torch import Generator
from torch.utils.data import (
    BatchSampler,
    DistributedSampler,
    IterableDataset,
    RandomSampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

from stoker._core.display import make_showable
from stoker._frontends.vision.datasets.records.base import RecordDataset
from stoker._frontends.vision.loading.indices import list_members
from stoker._frontends.vision.loading.requests import Request
from stoker._frontends.vision.loading.samplers import list_samplers
from stoker._frontends.vision.loading.workers import TorchWorkers
from stoker._frontends.vision.samplers.elastic import ElasticSampler, GlobalBatchSampler
from stoker._frontends.vision.samplers.windows import WindowedSampler
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak

_PROBED_SAMPLES = 8
_PROBE_TIMEOUT = 60
# These give positions in the data set. Asking a sampler for its indices could change it.
_PLAIN_SAMPLERS = (
    *(BatchSampler, DistributedSampler, RandomSampler, SequentialSampler, WeightedRandomSampler),
    *(ElasticSampler, GlobalBatchSampler, WindowedSampler),
)
_TITLES = {
    "fused": "Fused into one program each:",
    "forced": "Forced pixels to be computed:",
    "fallback": "Left to another library:",
}
_LATER = "What is fused will be known after the first batch"
_WAITING = "Each batch waits for its remote records before it is decoded. Use about twice as many workers as cores."


def _choose_probes(loader: Any) -> list[Any]:
    *outer, innermost = list_samplers(loader)
    if any(type(sampler) not in _PLAIN_SAMPLERS for sampler in outer) or (outer and not loader._auto_collation):
        return []
    if type(innermost) is SubsetRandomSampler:
        return list(innermost.indices[:_PROBED_SAMPLES])
    return (
        list(range(min(_PROBED_SAMPLES, len(innermost), len(loader.dataset))))
        if type(innermost) in _PLAIN_SAMPLERS
        else []
    )


def _can_probe(loader: Any) -> bool:
    """Reading a stream may use it up. And the user's data set may have no workers because it cannot bear a fork."""
    if isinstance(loader.dataset, IterableDataset) or multiprocessing.current_process().daemon:
        return False
    is_ours = (type(member).__module__.startswith("stoker.") for member in list_members(loader.dataset))
    return loader.num_workers > 0 or (all(is_ours) and "fork" in multiprocessing.get_all_start_methods())


def _probe(loader: Any, indices: list[Any]) -> list[Event]:
    """Makes one small batch in a worker of its own, so that nothing in this process changes."""
    context = loader.multiprocessing_context if loader.num_workers else "fork"
    options = {"timeout": loader.timeout or _PROBE_TIMEOUT, "persistent_workers": False, "pin_memory": False}
    workers = TorchWorkers(loader, num_workers=1, multiprocessing_context=context, **options)
    batched = loader._auto_collation
    try:
        requests = iter([Request(indices[: loader.batch_size if batched else 1], 0, 0)])
        workers.start(requests, Generator().manual_seed(0))
        response = workers.next()
    finally:
        workers.stop()
    if response.error is not None:
        raise response.error
    return response.events


def _format_events(events: Iterable[Event]) -> list[str]:
    lines = []
    for kind, title in _TITLES.items():
        listed = [event for event in events if event.kind == kind]
        lines += [title] if listed else []
        for event in listed:
            lines.append(f"  {event.location}: {event.what or 'a copy'}")
            lines += [f"    {event.advice.rstrip('.')}."] if event.advice else []
    return lines or ["Nothing was fused. Open images with PIL.Image.open or stoker.io, and use stoker's transforms."]


def _explain_calls(loader: Any, events: Iterable[Event] | None) -> list[str]:
    """`events` are those of the batches so far, or None if there has been none."""
    lines = [] if loader.lazy_images else ["lazy_images=False leaves PIL.Image.open as it is."]
    if events is not None:
        return [*lines, *_format_events(events)]
    if loader._cluster is not None:  # the data may not be on this machine
        return [*lines, f"{_LATER}."]
    try:
        if not (_can_probe(loader) and (indices := _choose_probes(loader))):
            return [*lines, f"{_LATER}, since a trial could disturb this data set or its sampler."]
        return [*lines, "This is from a trial with a few samples.", *_format_events(_probe(loader, indices))]
    except Exception as error:
        cause = str(error).strip().rpartition("\n")[2]
        return [*lines, f"{_LATER}, since a trial failed with {type(error).__name__}: {cause}"]


def _explain_records(dataset: Any, *, prefetches: bool) -> list[str]:
    members = [member for member in list_members(dataset) if isinstance(member, RecordDataset)]
    lines = [*dict.fromkeys(make_showable(line) for member in members for line in member._explain())]
    waits = not prefetches and any(member._is_remote and member._blocks is None for member in members)
    return lines + [_WAITING] * waits


def explain_loader(loader: Any) -> str:
    if bypass := loader._bypass:
        return f"{bypass}, so nothing is fused across its steps."
    where = f"in {loader.num_workers} worker process(es)" if loader.num_workers else "on the caller's thread"
    if (cluster := loader._cluster) is not None:
        where = cluster.describe()
    try:
        engine = loader._get_engine()
    except GraphBreak as reason:
        first = f"The data set is called for each sample, {where}, because {reason}."
        records = _explain_records(loader.dataset, prefetches=False)
        return "\n".join(map(make_showable, [first, *records, *_explain_calls(loader, loader._events)]))
    first = f"Everything is compiled, and runs on {engine.executor.settings.threads} thread(s)."
    if is_apart := cluster is not None or loader._needs_processes(engine):
        first = f"Everything is compiled, and runs {where}, as does your own code."
    elif engine.has_users_code:
        first += " Your collate_fn or target_transform runs on the caller's thread."
    if any(rest is not None for rest in engine.fused_dataset.rests):
        first = first.replace("Everything", "Everything before SanitizeBoundingBoxes", 1)
        first += " So does the rest of the transform, for each sample."
    return "\n".join([first, *_explain_records(loader.dataset, prefetches=not is_apart), engine.executor.explain()])
