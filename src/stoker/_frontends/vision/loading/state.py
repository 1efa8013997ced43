"""A loader's position in its data, as plain values."""

import base64
import dataclasses
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch.utils.data import DistributedSampler, IterableDataset

from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.loading.indices import find_path, list_members
from stoker._runtime.checkpoints import Envelope, compute_digest

_ENVELOPE = Envelope(
    "stoker loader state",
    version=1,
    subject="DataLoader: the state",
    owner="a loader",
    expected="what a stoker DataLoader's state_dict() returned",
)
_FINGERPRINTED_SAMPLES = 16


def get_index_sampler(loader: Any) -> Any:
    """What torch would iterate over, which a subclass may choose."""
    sampler = loader._index_sampler
    return vars(loader)["sampler"] if sampler is loader._listener else sampler


def list_samplers(loader: Any) -> Iterator[Any]:
    """The sampler that gives the indices, and those that it wraps."""
    sampler = get_index_sampler(loader)
    seen: list[int] = []
    while sampler is not None and id(sampler) not in seen:
        yield sampler
        seen.append(id(sampler))
        # accelerate's wrappers shard or skip the batches of another batch sampler.
        is_accelerates = type(sampler).__module__.startswith("accelerate.") and hasattr(sampler, "batch_sampler")
        sampler = getattr(sampler, "batch_sampler" if is_accelerates else "sampler", None)


def list_generators(loader: Any) -> list[torch.Generator]:
    """The generators that the loader's keys and torch's samplers draw from."""
    found = [getattr(owner, "generator", False) for owner in (loader, *list_samplers(loader))]
    known = [torch.default_generator if item is None else item for item in found]
    return list({id(item): item for item in known if isinstance(item, torch.Generator)}.values())


def get_states(generators: list[torch.Generator]) -> list[str]:
    return [base64.b64encode(generator.get_state().numpy().tobytes()).decode() for generator in generators]


def set_states(generators: list[torch.Generator], states: list[str]) -> None:
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(torch.frombuffer(bytearray(base64.b64decode(state)), dtype=torch.uint8))


@contextmanager
def preserve_default_generator() -> Iterator[None]:
    state = torch.default_generator.get_state()
    try:
        yield
    finally:
        torch.default_generator.set_state(state)


def get_sampler_epoch(loader: Any) -> int | None:
    epochs = (getattr(sampler, "epoch", None) for sampler in list_samplers(loader) if hasattr(sampler, "set_epoch"))
    return next((epoch for epoch in epochs if isinstance(epoch, int)), None)


def has_plain_samplers(loader: Any) -> bool:
    """Whether they are all torch's, so that nobody can tell when they are asked for indices."""
    return all(type(sampler).__module__.startswith("torch.utils.data.") for sampler in list_samplers(loader))


def is_distributed(loader: Any) -> bool:
    return any(isinstance(sampler, DistributedSampler) for sampler in list_samplers(loader))


def _digest(value: object) -> str:
    return compute_digest(repr(value))


def _describe_dataset(dataset: Any) -> list[Any]:
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
        return []
    size = len(dataset)
    paths = (find_path(dataset, index) for index in range(0, size, max(1, size // _FINGERPRINTED_SAMPLES)))
    cuts = [member._clip_settings() for member in list_members(dataset) if isinstance(member, VideoFolder)]
    return [size, *cuts, *(path and path.rpartition("/")[2] for path in paths)]  # the folder may move


def _describe_transforms(dataset: Any) -> list[str]:
    """Class names and numbers: the rest of a `repr` can change with a library's version, or hold an address."""
    shown = (
        repr(getattr(member, "transform", None) or getattr(member, "transforms", None))
        for member in list_members(dataset)
    )
    return re.findall(r"\b[A-Z]\w*(?=\()|(?<![\w.])\d+(?:\.\d+)?(?![\w.])", " ".join(shown))


def compute_fingerprint(loader: Any) -> dict[str, str]:
    """It is the same on all ranks, since a trainer may keep only the first one's state."""
    shards = [(s.num_replicas, s.seed, s.shuffle) for s in list_samplers(loader) if isinstance(s, DistributedSampler)]
    return {
        "data set": _digest(_describe_dataset(loader.dataset)),
        "transform": _digest(_describe_transforms(loader.dataset)),
        "batch size or sampler": _digest([loader.batch_size, loader.drop_last, shards, len(list_generators(loader))]),
    }


@stored_as("DataLoader/state")
@dataclass(frozen=True)
class State:
    """Stored as a dict with these fields, "format" and "version".

    Attributes:
        identity: Digests of what must be the same when it is loaded.
        generators: The states of `list_generators`, in base 64.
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
        return _ENVELOPE.wrap(dataclasses.asdict(self))

    @classmethod
    def parse(cls, stored: Any, loader: Any) -> Self:
        """Raises `ValueError` if it is damaged, or was taken from another loader."""
        fields, names = _ENVELOPE.unwrap(stored), [field.name for field in dataclasses.fields(cls)]
        for name in names:
            _ENVELOPE.check_field(name, name in fields)
        state, own = cls(**{name: fields[name] for name in names}), compute_fingerprint(loader)
        _ENVELOPE.check_field("identity", isinstance(state.identity, Mapping) and own.keys() <= state.identity.keys())
        _ENVELOPE.check_fingerprint((state.identity[name], digest, f"another {name}") for name, digest in own.items())
        _ENVELOPE.check_field("batches", isinstance(state.batches, int) and 0 <= state.batches < 2**62)
        _ENVELOPE.check_field("sampler_epoch", isinstance(state.sampler_epoch, int | None))
        _ENVELOPE.check_field("generators", _can_set_states(loader, state.generators))
        if state.epoch_generators is not None:
            _ENVELOPE.check_field("epoch_generators", _can_set_states(loader, state.epoch_generators))
        return state


def _can_set_states(loader: Any, states: list[str]) -> bool:
    try:
        set_states([torch.Generator(own.device) for own in list_generators(loader)], states)
    except (TypeError, ValueError, RuntimeError):
        return False
    return True
