"""The container at the top of a pipeline, which checks a call's targets and prepares its boxes and key points."""

import functools
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker._core.callers import warn_user
from stoker._frontends.albumentations.base_compose import BaseCompose
from stoker._frontends.albumentations.conversions import PIXELS, ROWS, Unusable
from stoker._frontends.albumentations.parts import Part, refuse_positional
from stoker._frontends.albumentations.peer import PeerProcessor, list_peer_classes
from stoker._frontends.albumentations.randomness import draw_seed
from stoker._frontends.albumentations.running import run_part, walk
from stoker._frontends.albumentations.sample import NOTHING, Sample, calling_sample
from stoker._frontends.albumentations.targets import BboxParams, BboxProcessor, KeypointParams, KeypointsProcessor

_ARGUMENTS = {"bboxes": "bbox_params", "keypoints": "keypoint_params"}
# Where `preprocess` leaves what `postprocess` needs.
_STATES = "_processor_states"


def _read_params(name: str, given: Any, cls: type) -> Any:
    if isinstance(given, cls):
        return given
    if cls.__name__ in list_peer_classes(given):
        given = vars(given)
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be a {cls.__name__} or a dictionary of its arguments, not {given!r}")
    return cls(**given)


def _has_user_code(parts: Sequence[Any]) -> bool:
    return not all(getattr(type(part), "_is_fused", False) for part in walk(parts))


def _check_sizes(sample: Sample, parts: Sequence[Any]) -> None:
    data, first, depth = sample.data, None, None
    for key, kind in sample.targets.items():
        if kind in ROWS:
            continue
        if type(value := data[key]) is Unusable and isinstance(value.value, np.ndarray) and _has_user_code(parts):
            continue  # that may take other shapes and types
        size = value.shape[:2]
        if first is None:
            first = key, size
        elif size != first[1]:
            raise ValueError(
                f"{key} must have the height and width of {first[0]}, {first[1]}, but has {size}. "
                "If that is meant, give the Compose is_check_shapes=False"
            )
        if key in sample.conversions and "D" in (axes := PIXELS[sample.aliases.get(key, key)][1]):
            slices = np.shape(sample.conversions[key].given)[len(axes) - 1]
            if slices != (depth := depth or (key, slices))[1]:
                raise ValueError(f"{key} must have the depth of {depth[0]}, {depth[1]}, but has {slices}")


def _refuse_pixel_boxes(sample: Sample) -> None:
    """Without a format, transforms take boxes for shares of the sides, and would garble any others."""
    for key in sample.list_keys("bboxes"):
        if type(rows := sample.data[key]) is np.ndarray and rows.size and np.abs(rows[:, :4]).max() > 2:
            sample.refuse(key, ValueError(f"{key} are not shares of the sides, so the Compose needs bbox_params"))


def _open_rows(sample: Sample, processors: Mapping[str, Any]) -> dict[str, Any]:
    """Converts boxes and key points to the form that transforms work on."""
    size = sample.shape[:2]
    sample.filters += tuple([one for one in processors.values() if one.params.check_each_transform])
    return {kind: one.preprocess(sample.data, sample.list_keys(kind), size) for kind, one in processors.items()}


def _close_rows(sample: Sample, processors: Mapping[str, Any], states: dict[str, Any]) -> None:
    size = sample.shape[:2]
    for kind, state in states.items():
        processors[kind].postprocess(sample.data, [key for key in state if key in sample.targets], size, state)


def _split_stacks(results: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    for key in keys:
        if results.get(key) is not None:
            results[key] = list(results[key])
    return results


class Compose(BaseCompose):
    """Applies its transforms in order. Built-in ones in a row run as one program.

    A call takes `image` or `images`, and any of `mask`, `masks`, `bboxes` and `keypoints`, by name. It returns a
    dictionary with the same keys, and passes others on as they are.

    Args:
        bbox_params: The format of `bboxes`, their labels and filters: a `BboxParams`, or its arguments.
        keypoint_params: Likewise, a `KeypointParams`.
        additional_targets: More keys, each with the target that it is changed like, as in `{"depth": "mask"}`.
        is_check_shapes: Whether images and masks must have one height and width.
        strict: Whether a key that no transform knows is an error.
        mask_interpolation: Replaces that of every transform inside.
        seed: Makes the draws repeatable. They still differ by a loader's sample, epoch and rank, unless the
            `Compose` is made inside `__getitem__`.
        save_applied_params: Adds "applied_transforms" to the results: pairs of a transform's name and its draws.
    """

    _is_strict = False
    _is_inside = False

    def __init__(
        self,
        transforms: Sequence[Any],
        bbox_params: dict[str, Any] | BboxParams | None = None,
        keypoint_params: dict[str, Any] | KeypointParams | None = None,
        additional_targets: dict[str, str] | None = None,
        p: float = 1.0,
        is_check_shapes: bool = True,
        strict: bool = False,
        mask_interpolation: int | None = None,
        seed: int | None = None,
        save_applied_params: bool = False,
    ) -> None:
        super().__init__(transforms, p, mask_interpolation, seed, save_applied_params)
        self.is_check_shapes = is_check_shapes
        if additional_targets:
            self.add_targets(additional_targets)
        if bbox_params or keypoint_params:
            self._make_processors(bbox_params, keypoint_params)
        if strict:
            self.strict = strict

    def _make_processors(self, bbox_params: Any, keypoint_params: Any) -> None:
        processors: dict[str, Any] = {}
        if bbox_params:
            processors["bboxes"] = BboxProcessor(_read_params("bbox_params", bbox_params, BboxParams))
        if keypoint_params:
            processors["keypoints"] = KeypointsProcessor(
                _read_params("keypoint_params", keypoint_params, KeypointParams)
            )
        self.processors = processors
        for part in walk(self.transforms):
            if not isinstance(part, Part) and list_peer_classes(part):
                self._prepare_borrowed(part, processors)
        for part in walk(self.transforms):
            if isinstance(part, Compose):
                part._is_inside = True
            elif isinstance(part, Part):
                part.processors = self.processors

    def _prepare_borrowed(self, part: Any, processors: Mapping[str, Any]) -> None:
        """Gives an object of Albumentations' what its own `Compose` would."""
        classes = list_peer_classes(part)
        if self.processors is processors:
            theirs = {kind: PeerProcessor.imitate(one, self._additional_targets) for kind, one in processors.items()}
        else:
            theirs = dict(self.processors)
        if "Mosaic" in classes or "ConstrainedCoarseDropout" in classes:
            self.processors = theirs  # these read and extend the processor's codes for labels
        part.processors = {kind: one.real for kind, one in theirs.items()}
        if "BaseCompose" in classes:
            part.check_each_transform = tuple(one.real for one in theirs.values() if one.params.check_each_transform)
        if "Compose" in classes:
            part.disable_check_args_private()

    def add_targets(self, additional_targets: Mapping[str, str] | None) -> None:
        if additional_targets and not isinstance(additional_targets, Mapping):
            raise TypeError(
                f"additional_targets must be a dictionary like {{'depth': 'mask'}}, not {additional_targets!r}"
            )
        super().add_targets(additional_targets)
        vars(self).pop("_known_keys", None)
        for key, name in (additional_targets or NOTHING).items():
            if name not in PIXELS and name not in ROWS and (name == key or name not in self.available_keys):
                warn_user(f"The additional target {key!r} will stay as it is, since no transform knows a {name!r}")

    @property
    def strict(self) -> bool:
        return self._is_strict

    @strict.setter
    def strict(self, value: bool) -> None:
        for part in walk(self.transforms) if value else ():
            if unknown := getattr(part, "invalid_args", None):
                raise ValueError(f"{type(part).__name__} has no argument {', '.join(unknown)}")
        self._is_strict = value

    def disable_check_args_private(self) -> None:
        """Albumentations' own `Compose` tells one inside it so."""
        self.main_compose = self.strict = False

    def _list_keys(self) -> set[str]:
        return super()._list_keys() | (set() if self.transforms else {*PIXELS, *ROWS} - {"images"})

    @functools.cached_property
    def _known_keys(self) -> set[str]:
        return self.available_keys | {"image", "images", "mask", "masks", "mask3d", "masks3d", "applied_transforms"}

    def _check_keys(self, data: Mapping[str, Any]) -> None:
        for key, value in data.items():
            name = self._additional_targets.get(key, key)
            if key not in self._known_keys:
                raise ValueError(f"with strict=True, the key {key!r} must be one of {sorted(self._known_keys)}")
            if name in ROWS and name not in self.processors and value is not None:
                raise ValueError(f"{key} needs a Compose with {_ARGUMENTS[name]}")
            if name in ("image", "mask") and value is None:
                raise TypeError(f"with strict=True, {key} must be a NumPy array, not None")

    def _start(self, data: dict[str, Any], rng: Any) -> Sample:
        if self._is_strict:
            self._check_keys(data)
        sample = Sample(data, self._additional_targets, rng, self._family, self.processors)
        if self.is_check_shapes and (sample.conversions or len(sample.targets) > 1):
            _check_sizes(sample, self.transforms)
        if "bboxes" in data and "bboxes" not in self.processors and calling_sample.get() is None:
            _refuse_pixel_boxes(sample)
        sample.applied = data.get("applied_transforms")
        return sample

    def _run_forced_only(self, sample: Sample) -> None:
        """In 1.x, `always_apply` also holds against the `p` of a `Compose`."""
        for part in walk(self.transforms):
            if getattr(part, "always_apply", False):
                run_part(part, sample)

    def _run_parts(self, sample: Sample, applies: bool) -> None:
        if not applies:
            return self._run_forced_only(sample)
        if (self._has_own_seed or self.seed is not None) and self.transforms:
            return self._run_in_step(sample)
        for part in self.transforms:
            run_part(part, sample)

    def _run_in_step(self, sample: Sample) -> None:
        """Two pipelines with one seed must keep an image and its mask together, even if one has more parts at its end.

        So only the first part draws from the seed's stream. The others get a generator that serves for this call.
        """
        (first, *others), stream = self.transforms, sample.rng
        run_part(first, sample)
        seed = draw_seed(stream)
        if others:
            sample.rng = random.Random(seed)
            for part in others:
                run_part(part, sample)
            sample.rng = stream

    def _run(self, sample: Sample, force: bool = False) -> None:
        """Inside another container. Its own parameters count for the rows that nobody has prepared."""
        applies = force or self.p >= 1 or self.replay_mode or sample.rng.random() < self.p
        outer, filters = sample.processors, sample.filters
        if not self.main_compose or self.processors.keys() <= outer.keys():
            return self._run_parts(sample, applies)
        own = {kind: processor for kind, processor in self.processors.items() if kind not in outer}
        sample.hand_rows_to({**outer, **own})
        states = _open_rows(sample, own)
        self._run_parts(sample, applies)
        _close_rows(sample, own, states)
        sample.filters = filters
        sample.hand_rows_to(outer)

    def _note(self, data: dict[str, Any], force: bool = False) -> Sample:
        """All of a call but for computing the pixels."""
        rng = self._begin_call()
        if self.save_applied_params:
            data["applied_transforms"] = []
        applies = force or self.p >= 1 or rng.random() < self.p
        if not applies and not any(getattr(part, "always_apply", False) for part in walk(self.transforms)):
            sample = Sample(data, self._additional_targets, rng, self._family)
            sample.lists = ()
            return sample
        sample = self._start(data, rng)
        states = _open_rows(sample, self.processors) if sample.processors else None
        self._run_parts(sample, applies)
        if states:
            _close_rows(sample, self.processors, states)
        return sample

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        if args:
            raise refuse_positional(self)
        if force_apply is not False and not isinstance(force_apply, int):
            raise TypeError(f"force_apply must be a bool, not {force_apply!r}")
        if not self.main_compose or (self._is_inside and calling_sample.get() is not None):
            return super().__call__(force_apply=force_apply, **data)
        if self._has_hooks or not self._HOOKS.isdisjoint(self.__dict__):
            return self._call_hooks(data, force_apply)
        if len(self.transforms) == 1 and self._hand_over(self.transforms[0], data):
            if self._has_own_seed or self.seed is not None:
                draw_seed(self._begin_call())  # as `_run_in_step` does
            return data
        sample = self._note(data, force_apply)
        return _split_stacks(sample.finish(), sample.lists) if sample.lists else sample.finish()

    def _hand_over(self, part: Any, data: dict[str, Any]) -> bool:
        """Whether its only part has done the whole call, which it may if the `Compose` has nothing to add."""
        if self.processors or self._additional_targets is not NOTHING or self.save_applied_params or self.p < 1:
            return False
        is_ours = not getattr(type(part), "_has_own_call", True)
        return is_ours and not part._has_own_seed and part._call_quickly(data, self, False)

    def _call_hooks(self, data: dict[str, Any], force: bool) -> dict[str, Any]:
        if self.save_applied_params:
            data["applied_transforms"] = []
        if not (force or self.py_random.random() < self.p):
            return data
        self.preprocess(data)
        for part in self.transforms:
            sample = Sample(dict(data), self._additional_targets, self._begin_call(), None, self.processors)
            sample.applied = data.get("applied_transforms")
            run_part(part, sample)
            data = self.check_data_post_transform(sample.compute())
        return self.postprocess(data)

    def _start_inside(self, data: dict[str, Any]) -> Sample:
        sample = super()._start_inside(data)
        outer = calling_sample.get()
        if _STATES in data:
            sample.filters = tuple(one for one in self.processors.values() if one.params.check_each_transform)
        elif outer is not None and self._is_inside:
            sample.processors, sample.filters = outer.processors, outer.filters
        return sample

    def preprocess(self, data: dict[str, Any]) -> None:
        """For a subclass: checks the targets, and gives them the form that transforms work on, in place."""
        sample = self._start(dict(data), self._begin_call())
        states = _open_rows(sample, self.processors) if self.processors else {}
        data.clear()
        data.update(sample.compute(), **{_STATES: (states, sample.lists)})

    def postprocess(self, data: dict[str, Any]) -> dict[str, Any]:
        """For a subclass: gives the targets the form that they had before `preprocess`."""
        states, lists = data.pop(_STATES, ({}, []))
        sample = Sample(data, self._additional_targets, self._begin_call(), None, self.processors)
        if states:
            _close_rows(sample, self.processors, states)
        return _split_stacks(sample.finish(), lists)

    def _describe_arguments(self) -> dict[str, Any]:
        processors = {name: self.processors.get(kind) for kind, name in _ARGUMENTS.items()}
        return {name: processor and processor.params.to_dict_private() for name, processor in processors.items()} | {
            "additional_targets": self.additional_targets,
            "is_check_shapes": self.is_check_shapes,
        }

    def get_dict_with_id(self) -> dict[str, Any]:
        return super().get_dict_with_id() | Compose._describe_arguments(self)
