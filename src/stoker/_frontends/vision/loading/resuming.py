"""Takes a loader's state and loads one, and words the reasons for which one is refused."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stoker._core.callers import warn_user
from stoker._frontends.vision.loading.generators import watch_generator
from stoker._frontends.vision.loading.samplers import (
    draws_only_at_start,
    get_rank,
    has_unknown_samplers,
    list_generators,
    list_samplers,
)
from stoker._frontends.vision.loading.sampling import SamplerPass
from stoker._frontends.vision.loading.state import PlannedState, State, compute_fingerprint, describe_planned
from stoker._frontends.vision.loading.variables import ABSENT, History, Variables, is_generator_text, is_whole_number
from stoker._frontends.vision.samplers.base import PlannedBatches
from stoker._runtime.checkpoints import compute_digest

_GLOBAL_NAMES = {"torch": "torch's global generator", "random": "the module random", "numpy": "numpy.random"}
_OWN_GENERATOR = "Give the sampler a generator of its own, as an attribute"
ANOTHER_READ_AHEAD = (
    "DataLoader: the sampler draws as it goes from a generator that other code draws from too, so its order depends on "
    "num_workers, prefetch_factor and on_error. Resume with those that the state was taken with. "
    f"{_OWN_GENERATOR}, and they no longer matter"
)


def describe_read_ahead(loader: Any) -> str:
    actors = [] if loader._cluster is None else [loader._cluster.count]
    return compute_digest(repr([loader.num_workers, loader.prefetch_factor, loader.on_error, *actors]))


def _describe_sharing(state: State) -> str:
    names = " and ".join(_GLOBAL_NAMES.get(name, name) for name in state.shared)
    return f"draws from {names} as it goes, and other code has drawn from that in between. {_OWN_GENERATOR}"


def describe_other_order(state: State, loader: Any) -> str:
    problem = "DataLoader: the sampler gives another order than when the state was taken"
    if state.shared:
        return f"{problem}: it {_describe_sharing(state)}, or take states only after a loop has ended"
    if is_from_other_rank(state, loader):
        return f"{problem}, which was on rank {state.rank}. Save and load a state for each rank"
    if state.carried:
        return f"{problem}: {_describe_carried(state.carried[0])}"
    return (
        f"{problem}. It may depend on set_epoch, on small attributes of its own, and on generators that are global or "
        "its attributes. Seed any other generator, and restore anything else before the loop begins"
    )


def _describe_carried(name: str) -> str:
    return (
        f"each epoch goes on with the {name} that the last one has left, which a state cannot hold. Make it anew or "
        "copy it in __iter__, or restore it before the loop begins"
    )


def check_carried(state: State, present: Mapping[str, str], loader: Any) -> None:
    """For a new epoch, whose order nothing else would check."""
    for name, text in () if is_from_other_rank(state, loader) else state.variables.items():
        if not (is_generator_text(text) or text.startswith("value:")) and present.get(name) != text:
            # A list in another order gives the same samples, but an iterator that starts again repeats some.
            if name in state.carried and text.startswith("iterator:"):
                raise ValueError(f"DataLoader: the sampler cannot go on from this state: {_describe_carried(name)}")
            warn_user(
                f"DataLoader: a state cannot hold {name}, which had changed during a loop. If the order depends on it, "
                "restore it before the loop begins"
            )


def is_from_other_rank(state: State, loader: Any) -> bool:
    return state.rank not in (None, get_rank(loader))


def select_for_rank(state: State, texts: Mapping[str, str], loader: Any) -> dict[str, str]:
    """All ranks share the generators of torch's samplers, and their counters. The rest may be one rank's own."""
    if not is_from_other_rank(state, loader):
        return dict(texts)
    generators, common = Variables(loader, History()).generators, list_generators(loader)
    return {
        name: text
        for name, text in texts.items()
        if generators.get(name) in common or (is_whole_number(text) and "seed" not in name)
    }


def check_other_rank(state: State, start: Mapping[str, str], loader: Any) -> None:
    """Another rank's indices prove nothing. So the sampler must at least start twice alike from what ranks share."""
    if not has_unknown_samplers(loader):
        return
    variables, digests = Variables(loader, History()), set()
    before = variables.read()
    for _ in range(2):
        Variables(loader, loader._history).write(start)
        (trial := SamplerPass(loader, History())).advance(lambda sampled: None)
        digests.add(trial.last.digest)
    Variables(loader, loader._history).write(before)
    if len(digests) > 1 or state.shared:
        raise ValueError(describe_other_order(state, loader))


def _check_order(loader: Any) -> None:
    if loader._restored is None and loader._cursor is not None and not loader.in_order and loader.num_workers:
        raise RuntimeError("DataLoader: with in_order=False, there is no state in the middle of an epoch")


def take_planned_state(loader: Any, planner: PlannedBatches) -> PlannedState:
    _check_order(loader)
    sampler, cursor = planner._elastic_sampler, loader._cursor
    # After `set_epoch`, the next loop does not go on from one that was left.
    if cursor is None or (cursor.epoch, cursor.start) != (sampler.epoch, sampler._place):
        epoch, place = sampler._find_start()
        return PlannedState(describe_planned(loader, planner), epoch, list(place))
    cursor.identity = cursor.identity or describe_planned(loader, planner)  # accelerate asks after each batch
    return PlannedState(cursor.identity, cursor.epoch, list(cursor.place))


def apply_planned_state(stored: Any, loader: Any, planner: PlannedBatches) -> None:
    state = PlannedState.parse(stored, loader, planner)
    planner._elastic_sampler._move_to(state.epoch, tuple(state.place), is_loaded=True)
    loader._cursor = None


def take_state(loader: Any) -> State:
    history, cursor, state = loader._history, loader._cursor, State()
    _check_order(loader)
    restored: State | None = loader._restored or (cursor and cursor.get_unread_state())
    if restored is not None:
        return replace(restored, identity=compute_fingerprint(loader))
    if cursor is not None:
        state = cursor.state
    if state.shared and not history.has_warned:
        history.has_warned = True
        warn_user(f"DataLoader: this state is likely to be refused, since the sampler {_describe_sharing(state)}")
    variables = Variables(loader, history)
    now = variables.read()
    unused = {name: now[name] for name in sorted(variables.foreign - history.drawn)}
    unsettled = set() if cursor is None else cursor.list_unsettled()
    for name, (text, peeked) in history.deferred.items():
        if name in unused and watch_generator(variables.generators[name])() == peeked:
            unused[name] = text
    return replace(
        state,
        identity=compute_fingerprint(loader),
        variables={name: text for name, text in variables.select(now).items() if name not in unsettled} | unused,
        unused=list(unused) if history.epochs or history.deferred else [],
        in_place=sorted(history.in_place),
        carried=sorted(history.carried),
        rank=None if draws_only_at_start(loader) else get_rank(loader),
    )


def apply_state(state: State, loader: Any) -> None:
    """Sets the sampler's epoch and the variables."""
    history, texts = loader._history, select_for_rank(state, state.variables, loader)
    if state.sampler_epoch is not None:
        for sampler in list_samplers(loader):
            getattr(sampler, "set_epoch", lambda epoch: None)(state.sampler_epoch)
    variables = Variables(loader, history)
    present, unused = variables.read_attributes(), texts.keys() & state.unused & variables.generators.keys()
    # What this loader's sampler has changed, and that of the state had not changed yet, goes back to its first value.
    earlier = history.changed if state.rank == get_rank(loader) else {}
    written = earlier | {name: text for name, text in texts.items() if name not in unused}
    if state.sampler_epoch is not None:
        written = {name: text for name, text in written.items() if not name.endswith(".epoch")}
    history.in_place |= set(state.in_place)
    variables.write(written)
    history.drawn -= unused
    history.deferred = {name: (texts[name], watch_generator(variables.generators[name])()) for name in unused}
    history.carried |= set(state.carried)
    for name in (name for name, text in texts.items() if not is_generator_text(text)):
        history.changed.setdefault(name, present.get(name, ABSENT))
    lost = [name for name, text in state.variables.items() if is_generator_text(text) and name not in texts]
    if state.epoch_variables is None and (own := [name for name in lost if name.startswith("sampler.")]):
        warn_user(f"DataLoader: {own[0]} is not restored from rank {state.rank}'s state. Save one for each rank")
