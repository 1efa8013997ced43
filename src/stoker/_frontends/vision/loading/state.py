"""A loader's position in its data, as plain values."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from torch.utils.data import DistributedSampler, IterableDataset

from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.loading.indices import find_path, list_members
from stoker._frontends.vision.loading.samplers import has_unknown_samplers, list_generators, list_samplers
from stoker._frontends.vision.loading.variables import History, Variables
from stoker._frontends.vision.samplers.base import PlannedBatches
from stoker._runtime.checkpoints import Envelope, compute_digest

_ENVELOPE = Envelope(
    "stoker loader state",
    version=2,
    subject="DataLoader: the state",
    owner="a loader",
    expected="what a stoker DataLoader's state_dict() returned",
)
_PLANNED_ENVELOPE = replace(_ENVELOPE, format="stoker elastic loader state", version=1)
_FINGERPRINTED_SAMPLES = 16


def _digest(value: object) -> str:
    return compute_digest(repr(value))


def _describe_dataset(dataset: Any) -> list[Any]:
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
        return []
    size = len(dataset)
    paths = (find_path(dataset, index) for index in range(0, size, max(1, size // _FINGERPRINTED_SAMPLES)))
    cuts = [member._clip_settings() for member in list_members(dataset) if isinstance(member, VideoFolder)]
    cuts += [member._describe_files() for member in list_members(dataset) if hasattr(type(member), "_describe_files")]
    return [size, *cuts, *(path and path.rpartition("/")[2] for path in paths)]  # the folder may move


def _describe_transforms(dataset: Any) -> list[str]:
    """Class names and numbers: the rest of a `repr` can change with a library's version, or hold an address."""
    shown = (
        repr(getattr(member, "transform", None) or getattr(member, "transforms", None))
        for member in list_members(dataset)
    )
    return re.findall(r"\b[A-Z]\w*(?=\()|(?<![\w.])\d+(?:\.\d+)?(?![\w.])", " ".join(shown))


def _describe_data(dataset: Any) -> dict[str, str]:
    return {"data set": _digest(_describe_dataset(dataset)), "transform": _digest(_describe_transforms(dataset))}


def describe_planned(loader: Any, planner: PlannedBatches) -> dict[str, Any]:
    """A fingerprint without the number of ranks and the batch size. The sampler's settings can be read in it."""
    return _describe_data(loader.dataset) | planner._elastic_sampler._describe()


def compute_fingerprint(loader: Any, version: int = _ENVELOPE.version) -> dict[str, str]:
    """It is the same on all ranks, since a trainer may keep only the first one's state."""
    distributed = (sampler for sampler in list_samplers(loader) if isinstance(sampler, DistributedSampler))
    shards = [tuple(getattr(s, name, None) for name in ("num_replicas", "seed", "shuffle")) for s in distributed]
    # Other samplers than torch's may make their generators only when they are first asked.
    generators = None if version > 1 and has_unknown_samplers(loader) else len(list_generators(loader))
    sampling = _digest([loader.batch_size, loader.drop_last, shards, generators])
    return _describe_data(loader.dataset) | {"batch size or sampler": sampling}


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and 0 <= value < 2**62


def _is_texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _refuse_format(stored: Any, envelope: Envelope, sampler: str) -> None:
    if isinstance(stored, Mapping) and stored.get("format") == envelope.format:
        raise ValueError(f"{envelope.subject} was taken from a loader with {sampler}")


def _read_fields(cls: Any, stored: Any, loader: Any, version: int) -> Any:
    fields = replace(_ENVELOPE, version=version).unwrap(stored)
    names, own = [item.name for item in dataclasses.fields(cls)], compute_fingerprint(loader, version)
    for name in names:
        _ENVELOPE.check_field(name, name in fields)
    identity = fields["identity"]
    _ENVELOPE.check_field("identity", isinstance(identity, Mapping) and own.keys() <= identity.keys())
    _ENVELOPE.check_fingerprint((identity[name], digest, f"another {name}") for name, digest in own.items())
    return cls(**{name: fields[name] for name in names})


@stored_as("DataLoader/state 2")
@dataclass(frozen=True)
class State:
    """Stored as a dict with these fields, "format" and "version".

    The sampler is asked ahead of the loop. So an epoch is resumed by setting `epoch_variables`, asking it for `sampled`
    batches again, and delivering those after the first `batches`.

    Attributes:
        identity: Digests of what must be the same when it is loaded.
        variables: The generators' states and the attributes that the sampler changes, as `Variables` reads them.
        unused: The names of other code's generators that the sampler has not drawn from so far.
        in_place: The names of attributes that are changed without an assignment, and are restored in the same way.
        carried: The names of attributes that the next epoch depends on, and that cannot be stored.
        rank: That of the sampler or the process. It is None where that makes no difference.
        epoch_variables: As `variables`, when the current epoch began. It is None between epochs.
        sampler_epoch: What the sampler's `set_epoch` had been given by then.
        batches: How many that epoch has delivered.
        sampled: How many the sampler has given. It is None where that makes no difference, and from version 1.
        has_ended: Whether the sampler has said that those were all.
        digest: Of their indices, or with None of the delivered ones.
        shared: The names of the generators that other code has drawn from between two of the sampler's draws.
        read_ahead: A digest of the options that decide how far ahead the sampler is asked.
        reach: How many samples further ahead substitutes come from, since a run of bad samples has needed that.
    """

    identity: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    in_place: list[str] = field(default_factory=list)
    carried: list[str] = field(default_factory=list)
    rank: int | None = None
    epoch_variables: dict[str, str] | None = None
    sampler_epoch: int | None = None
    batches: int = 0
    sampled: int | None = 0
    has_ended: bool = False
    digest: int = 0
    shared: list[str] = field(default_factory=list)
    read_ahead: str = ""
    reach: int = 0

    def as_dict(self) -> dict[str, Any]:
        return _ENVELOPE.wrap(dataclasses.asdict(self))

    @classmethod
    def parse(cls, stored: Any, loader: Any) -> "State":
        """Raises `ValueError` if it is damaged, or was taken from another loader."""
        _refuse_format(stored, _PLANNED_ENVELOPE, "a sampler from stoker.samplers, which this one does not follow")
        if isinstance(stored, Mapping) and stored.get("version") == 1:
            state: State = _read_fields(StateV1, stored, loader, 1).upgrade(loader)
        else:
            state = _read_fields(cls, stored, loader, _ENVELOPE.version)
        variables = Variables(loader, History())
        _ENVELOPE.check_field("variables", variables.can_write(state.variables))
        is_between_epochs = state.epoch_variables is None
        _ENVELOPE.check_field("epoch_variables", is_between_epochs or variables.can_write(state.epoch_variables))
        for name in "batches", "digest", "reach":
            _ENVELOPE.check_field(name, _is_count(getattr(state, name)))
        sampled = state.batches if state.sampled is None else state.sampled
        _ENVELOPE.check_field("sampled", _is_count(sampled) and sampled >= state.batches)
        for name in "rank", "sampler_epoch":
            _ENVELOPE.check_field(name, isinstance(getattr(state, name), int | None))
        for name in "unused", "in_place", "carried", "shared":
            _ENVELOPE.check_field(name, _is_texts(getattr(state, name)))
        return state


@dataclass(frozen=True)
class PlannedState:
    """The state of a loader with one of stoker's samplers. It is stored like a `State`, and is the same on all ranks.

    Attributes:
        identity: What must be the same when it is loaded.
        place: How far all ranks have come in `epoch`, in the sampler's terms.
    """

    identity: dict[str, Any]
    epoch: int
    place: list[int]

    def as_dict(self) -> dict[str, Any]:
        return _PLANNED_ENVELOPE.wrap(dataclasses.asdict(self))

    @classmethod
    def parse(cls, stored: Any, loader: Any, planner: PlannedBatches) -> "PlannedState":
        """Raises `ValueError` if it is damaged, or was taken from another loader."""
        _refuse_format(stored, _ENVELOPE, "another kind of sampler, whose order this one cannot go on with")
        envelope, own = _PLANNED_ENVELOPE, describe_planned(loader, planner)
        identity, epoch, place = map(envelope.unwrap(stored).get, ("identity", "epoch", "place"))
        envelope.check_field("identity", isinstance(identity, Mapping))
        envelope.check_fingerprint(_compare(identity or {}, own))
        envelope.check_field("epoch", _is_count(epoch))
        envelope.check_field("place", isinstance(place, list | tuple) and all(map(_is_count, place)))
        state = cls(own, int(epoch or 0), list(place or ()))
        try:
            planner._plan(state.epoch, tuple(state.place))
        except ValueError as error:
            raise ValueError(f"{envelope.subject} is damaged: {error}") from None
        return state


def _compare(stored: Mapping[str, Any], own: Mapping[str, Any]) -> Iterator[tuple[object, object, str]]:
    yield stored.keys(), own.keys(), "another kind of sampler"
    for name, value in own.items():
        is_digest = isinstance(value, str)
        yield stored[name], value, f"another {name}" if is_digest else f"{name} {stored[name]}, and this has {value}"


@stored_as("DataLoader/state")
@dataclass(frozen=True)
class StateV1:
    """Version 1, which has the states of `list_generators` in base 64, in place of variables."""

    identity: dict[str, str]
    generators: list[str]
    epoch_generators: list[str] | None = None
    sampler_epoch: int | None = None
    batches: int = 0
    digest: int = 0

    def upgrade(self, loader: Any) -> State:
        known = {id(generator): name for name, generator in Variables(loader, History()).generators.items()}
        names = [known[id(generator)] for generator in list_generators(loader)]

        def convert(field_name: str) -> dict[str, str]:
            states = getattr(self, field_name)
            _ENVELOPE.check_field(field_name, _is_texts(states) and len(states) == len(names))
            return {name: f"torch:{state}" for name, state in zip(names, states, strict=True)}

        return State(
            identity=self.identity,
            variables=convert("generators"),
            epoch_variables=None if self.epoch_generators is None else convert("epoch_generators"),
            sampler_epoch=self.sampler_epoch,
            batches=self.batches,
            sampled=None,
            digest=self.digest,
        )
