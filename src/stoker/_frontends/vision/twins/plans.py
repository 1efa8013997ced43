"""Runs a list of a peer's transforms: each run of those with twins as one program, and the others as they are.

Nothing is stored on the user's objects, and nothing here refers to the user's own code, which may hold a data set.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, cast

import torch

from stoker._core.trouble import is_machine_trouble
from stoker._frontends.vision.tracing.chains import Fusable, name_of
from stoker._frontends.vision.tracing.inputs import signature_of
from stoker._frontends.vision.twins.likeness import Likeness, is_alike, make_likeness
from stoker._frontends.vision.twins.names import FIXED_CROPS, get_home
from stoker._frontends.vision.twins.originals import call_with_twins_draws, find_obstacle
from stoker._frontends.vision.twins.translation import (
    Description,
    Untranslatable,
    check_classes,
    describe,
    join,
    make_guard,
    make_twin,
)
from stoker._frontends.vision.v2.containers import Compose
from stoker._lazy.guards import Guard
from stoker._lazy.report import Event, call_reported, report_fallback
from stoker._lazy.trees import flatten

# Code that makes transforms for each sample shares their programs. If it also varies their settings, compiling would
# cost more than it saves. So beyond these limits a run is compiled only once it has been called often.
_MAX_TWINS, _MAX_VARIANTS, _MIN_CALLS = 256, 16, 256
_MAX_PLANS, _MIN_SIGHTINGS = 1024, 64
_generator = torch.default_generator


class Twin:
    """One transform of ours for a run of theirs.

    Attributes:
        refusals: By the types of a sample that only the originals can take, why.
    """

    def __init__(self, steps: Sequence[Any]) -> None:
        parts = [make_twin(step) for step in steps]
        self.transform: Fusable = parts[0] if len(parts) == 1 else Compose(parts)
        self.refusals: dict[Hashable, str] = {}


_twins: dict[Hashable, Twin] = {}
_variants: Counter[tuple[type, ...]] = Counter()


def find_twin(steps: Sequence[Any], description: Description) -> Twin | None:
    """The twin that all runs with these settings share. None if there have been too many."""
    twin = _twins.get(description.key)
    if twin is None and len(_twins) < _MAX_TWINS and _variants[description.classes] < _MAX_VARIANTS:
        twin = _twins[description.key] = Twin(steps)
        _variants[description.classes] += 1
    return twin


class Run:
    """Consecutive transforms that have twins."""

    def __init__(self, steps: Sequence[Any], description: Description) -> None:
        self.steps, self.classes, self.twin = steps, description.classes, find_twin(steps, description)
        self.draws, self._calls = description.draws, 0
        self.gives_views = FIXED_CROPS.issuperset(cls.__name__ for cls in self.classes)

    def get_twin(self) -> Twin | None:
        self._calls += 1
        if self._calls >= _MIN_CALLS:
            self.twin = Twin(self.steps)
        return self.twin


class _Other(NamedTuple):
    """A step that is called as it is. `event` is None if that call reports itself."""

    at: int
    event: Event | None


class _Plan(NamedTuple):
    parts: list[Run | _Other]
    guards: list[Guard]
    likenesses: list[Any]

    def holds(self) -> bool:
        return all(map(Guard.holds, self.guards))


def _describe_types(sample: Any) -> Hashable:
    return tuple(map(signature_of, flatten(sample, packing=True)[0]))


def _call(step: Any, sample: Any, several: bool) -> Any:
    return step(*sample) if several else step(sample)


def _call_reported(event: Event, function: Callable[..., Any], *arguments: Any) -> Any:
    return call_reported(lambda: event, function, *arguments)


def call_twin(twin: Twin, run: Run, sample: Any, several: bool) -> Any:
    return twin.transform._compiled_call(sample, several)


class Translator:
    """Calls transforms through their twins.

    Args:
        draws: Whether random transforms are translated too. That changes their numbers, so it is right only if all
            random transforms in the process come here: the user may seed twice to move an image and its mask alike.
        call_twin: Makes the call of a twin.
    """

    def __init__(self, *, draws: bool, call_twin: Callable[[Twin, Run, Any, bool], Any] = call_twin) -> None:
        self._draws, self._call_twin = draws, call_twin
        self._plans: dict[Hashable, _Plan] = {}  # by the steps' ids
        self._recent: dict[Hashable, tuple[_Plan, ...]] = {}  # by their classes
        self._sightings: Counter[Hashable] = Counter()

    def _describe(self, at: int, step: Any) -> Description | _Other:
        try:
            description = describe(step)
        except Untranslatable as reason:
            is_reported = isinstance(step, Fusable) or "stoker" in (get_home(step), get_home(type(step).__call__))
            return _Other(at, None if is_reported else Event("fallback", name_of(step), "", str(reason)))
        return description if self._draws or not description.draws else _Other(at, None)

    def _make_plan(self, steps: Sequence[Any], describe_step: Callable[[int, Any], Description | _Other]) -> _Plan:
        found = [*map(describe_step, itertools.count(), steps)]
        parts: list[Run | _Other] = []
        group: list[tuple[Any, Description]] = []
        for at, (step, item) in enumerate(zip(steps, found, strict=True)):
            if isinstance(item, _Other):
                parts.append(item)
                continue
            group.append((step, item))
            # A run that fails is repeated by the originals, so it must not have written into its input by then.
            if at + 1 == len(found) or isinstance(found[at + 1], _Other) or vars(step).get("inplace"):
                parts.append(Run([member for member, _ in group], join([described for _, described in group])))
                group = []
        whole = join([item for item in found if isinstance(item, Description)])
        likenesses = [
            make_likeness(step) if isinstance(item, Description) else Likeness(step, name_of)
            for step, item in zip(steps, found, strict=True)
        ]
        return _Plan(parts, [make_guard(whole.members), *dict.fromkeys(whole.guards)], likenesses)

    def _share_plan(self, key: Hashable, steps: Sequence[Any], is_lone: bool) -> _Plan | None:
        """For steps without a plan of their own. None if the settings of their classes keep changing."""
        if len(self._plans) + len(self._sightings) >= _MAX_PLANS:
            for table in (self._plans, self._recent, self._sightings):
                table.clear()
        recent = self._recent.get(classes := (is_lone, *map(type, steps)), ())
        listed = list(steps)
        plan = next((plan for plan in recent if is_alike(plan.likenesses, listed) and plan.holds()), None)
        if plan is not None or len(recent) == _MAX_VARIANTS:
            # Objects that stay get a plan of their own, which is faster to find.
            self._sightings[key] += 1
            if self._sightings[key] % _MIN_SIGHTINGS:
                return plan
        made = self._plans[key] = self._make_plan(
            steps, (lambda _, step: describe(step)) if is_lone else self._describe
        )
        if plan is None:
            self._recent[classes] = made, *recent[: _MAX_VARIANTS - 1]
        return made

    def find_run(self, step: Any) -> Run:
        """Of one transform. Raises `Untranslatable`."""
        if (plan := self._plans.get(id(step))) is None or not plan.holds():
            check_classes(step)
            plan = self._share_plan(id(step), [step], True)
        return Run([step], describe(step)) if plan is None else cast(Run, plan.parts[0])

    def call_in_order(self, steps: Sequence[Any], sample: Any, several: bool) -> Any:
        # A plan keeps the steps with twins alive. Another step's id may come to be that of a new object.
        key = (*map(id, steps), *map(type, steps))
        if (plan := self._plans.get(key)) is None or not plan.holds():
            plan = self._share_plan(key, steps, False)
        if plan is None:
            for step in steps:
                sample = _call(step, sample, several)
            return sample
        for part in plan.parts:
            if isinstance(part, Run):
                sample = self.call_run(part, tuple(sample) if several else sample, several)
            elif part.event is None:
                sample = _call(steps[part.at], sample, several)
            else:
                sample = _call_reported(part.event, _call, steps[part.at], sample, several)
        return sample

    def call_run(self, run: Run, sample: Any, several: bool) -> Any:
        if run.gives_views and isinstance(sample, torch.Tensor):
            return self._fall_back(run, "torch's crop is a view, which costs nothing", sample, several)
        if (twin := run.twin or run.get_twin()) is None:
            return self._fall_back(run, "its settings keep changing, so a program would not pay", sample, several)
        if reason := find_obstacle(sample) or (twin.refusals and twin.refusals.get(_describe_types(sample))):
            return self._fall_back(run, reason, sample, several)
        state = _generator.get_state() if run.draws else None
        try:
            return self._call_twin(twin, run, sample, several)
        except Exception as error:  # the original then raises its own error, or shows that there is none
            reason, may_pass = f"stoker's own refuses it: {error}", is_machine_trouble(error)
        if state is not None:
            _generator.set_state(state)
        result = self._fall_back(run, reason, sample, several)
        if not may_pass:
            twin.refusals[_describe_types(sample)] = reason
        return result

    def _fall_back(self, run: Run, reason: str, sample: Any, several: bool) -> Any:
        first = run.steps[0]
        if len(run.steps) > 1:
            for step in run.steps:
                sample = self.call_run(self.find_run(step), sample, several)
            return sample
        report_fallback(name_of(first), "torchvision", reason)
        return _call_reported(
            Event("fallback", name_of(first), "", reason), call_with_twins_draws, first, sample, several
        )
