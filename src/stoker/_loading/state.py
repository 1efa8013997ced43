"""A loader's place in its data, as plain values."""

import base64
import dataclasses
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch.utils.data import DistributedSampler, IterableDataset

from stoker._core.stored import stored_as
from stoker._loading.indices import members, path_of
from stoker.datasets._video import VideoFolder

_FORMAT = "stoker loader state"
_VERSION = 1
_SAMPLES_NAMED = 16


def samplers_of(loader: Any) -> Iterator[Any]:
    """The one that gives the indices, and those that it wraps."""
    sampler = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    seen: list[int] = []
    while sampler is not None and id(sampler) not in seen:
        yield sampler
        seen.append(id(sampler))
        sampler = getattr(sampler, "sampler", None)


def generators_of(loader: Any) -> list[torch.Generator]:
    """All that the loader's keys and torch's samplers draw from."""
    found = [getattr(owner, "generator", False) for owner in (loader, *samplers_of(loader))]
    known = [torch.default_generator if item is None else item for item in found]
    return list({id(item): item for item in known if isinstance(item, torch.Generator)}.values())


def states_of(generators: list[torch.Generator]) -> list[str]:
    return [base64.b64encode(generator.get_state().numpy().tobytes()).decode() for generator in generators]


def set_states(generators: list[torch.Generator], states: list[str]) -> None:
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(torch.frombuffer(bytearray(base64.b64decode(state)), dtype=torch.uint8))


@contextmanager
def default_generator_kept() -> Iterator[None]:
    state = torch.default_generator.get_state()
    try:
        yield
    finally:
        torch.default_generator.set_state(state)


def sampler_epoch(loader: Any) -> int | None:
    epochs = (getattr(sampler, "epoch", None) for sampler in samplers_of(loader) if hasattr(sampler, "set_epoch"))
    return next((epoch for epoch in epochs if isinstance(epoch, int)), None)


def is_distributed(loader: Any) -> bool:
    return any(isinstance(sampler, DistributedSampler) for sampler in samplers_of(loader))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _names(dataset: Any) -> list[Any]:
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
        return []
    size = len(dataset)
    paths = (path_of(dataset, index) for index in range(0, size, max(1, size // _SAMPLES_NAMED)))
    cuts = [member._cut() for member in members(dataset) if isinstance(member, VideoFolder)]
    return [size, *cuts, *(path and path.rpartition("/")[2] for path in paths)]  # the folder may move


def _transforms(dataset: Any) -> list[str]:
    """Class names and numbers: the rest of a `repr` can change with a library's version, or hold an address."""
    shown = (
        repr(getattr(member, "transform", None) or getattr(member, "transforms", None)) for member in members(dataset)
    )
    return re.findall(r"\b[A-Z]\w*(?=\()|(?<![\w.])\d+(?:\.\d+)?(?![\w.])", " ".join(shown))


def identity_of(loader: Any) -> dict[str, str]:
    """It is the same on all ranks, since a trainer may keep only the first one's state."""
    shards = [(s.num_replicas, s.seed, s.shuffle) for s in samplers_of(loader) if isinstance(s, DistributedSampler)]
    return {
        "data set": _digest(_names(loader.dataset)),
        "transform": _digest(_transforms(loader.dataset)),
        "batch size or sampler": _digest([loader.batch_size, loader.drop_last, shards, len(generators_of(loader))]),
    }


@stored_as("DataLoader/state")
@dataclass(frozen=True)
class State:
    """Stored as a dict with these fields, "format" and "version".

    Attributes:
        identity: Digests of what must be the same when it is loaded.
        generators: The states of `generators_of`, in base 64.
        epoch_generators: The same when the current epoch began, or None between epochs.
        sampler_epoch: What the sampler's `set_epoch` had been given by then.
        batches: How many that epoch has delivered.
        digest: Of their indices.
    """

    identity: dict[str, str]
    generators: list[str]
    epoch_generators: list[str] | None = None
    sampler_epoch: int | None = None
    batches: int = 0
    digest: int = 0

    def as_dict(self) -> dict[str, Any]:
        return {"format": _FORMAT, "version": _VERSION, **dataclasses.asdict(self)}

    @classmethod
    def checked(cls, stored: Any, loader: Any) -> Self:
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise ValueError("DataLoader: state_dict must be what a stoker DataLoader's state_dict() returned")
        if stored.get("version") != _VERSION:
            raise ValueError(
                f"DataLoader: the state has version {stored.get('version')!r}, and this stoker reads {_VERSION}"
            )
        try:
            state = cls(**{field.name: stored[field.name] for field in dataclasses.fields(cls)})
            different = [name for name, digest in identity_of(loader).items() if state.identity[name] != digest]
            begun = state.generators if state.epoch_generators is None else state.epoch_generators
            for states in () if different else (state.generators, begun):
                set_states([torch.Generator(own.device) for own in generators_of(loader)], states)
            if not isinstance(state.batches, int) or not 0 <= state.batches < 2**62:
                raise ValueError("batches")
            if not isinstance(state.sampler_epoch, int | None):
                raise ValueError("sampler_epoch")
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"DataLoader: the state is damaged: {error!r}") from None
        if different:
            raise ValueError(f"DataLoader: the state was taken from a loader with another {different[0]}")
        return state
