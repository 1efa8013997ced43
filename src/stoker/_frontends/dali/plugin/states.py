"""An iterator's state: a checkpoint for each of its pipelines."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.runner import Runner
from stoker._frontends.dali.plugin.position import Position
from stoker._runtime.checkpoints import Envelope

T = TypeVar("T")

_ENVELOPE = Envelope(
    "stoker iterator",
    version=1,
    subject="the state",
    owner="an iterator",
    expected="what an iterator's state_dict() returned",
)


def write_state(checkpoints: Sequence[Checkpoint]) -> dict[str, Any]:
    return _ENVELOPE.wrap({"pipelines": [checkpoint.to_dict() for checkpoint in checkpoints]})


def put_first(checkpoints: Sequence[T], index: int) -> list[T]:
    """Of the checkpoints that fit a pipeline equally well, it takes the first. That should be the one in its place."""
    return [*checkpoints[index:], *checkpoints[:index]]


def read_states(
    name: str, states: Sequence[Any], runners: Sequence[Runner], seeds: Sequence[int] | None
) -> list[Checkpoint]:
    """Makes a checkpoint for each pipeline of an iterator, from the states of one rank or more."""
    envelope = dataclasses.replace(_ENVELOPE, subject=f"{name}: the state")
    ranks = []
    for state in states:
        stored: Any = envelope.unwrap(state).get("pipelines")
        envelope.check_field("list of pipelines", isinstance(stored, list) and bool(stored))
        ranks.append([Checkpoint.parse(content) for content in stored])
    return [
        runner.adapt_checkpoint([saved for rank in ranks for saved in put_first(rank, index)], seeds)
        for index, runner in enumerate(runners)
    ]


def check_checkpoints(name: str, checkpoints: Sequence[Checkpoint | None], position: Position) -> None:
    """Raises unless an iterator can start from these checkpoints of its pipelines."""
    places = {
        saved and (saved.counting, saved.epoch, saved.counter, saved.events, saved.first_shards)
        for saved in checkpoints
    }
    if len(places) > 1:
        raise ValueError(f"{name}: the pipelines must be restored from one call of checkpoints()")
    if checkpoints[0] is not None:
        try:
            position.convert_counter(checkpoints[0])
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
