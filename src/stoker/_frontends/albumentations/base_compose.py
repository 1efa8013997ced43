"""The base class of transforms that hold others."""

import functools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from stoker._core.callers import warn_user
from stoker._frontends.albumentations.arguments import to_float, to_int
from stoker._frontends.albumentations.parts import Part, format_arguments, refuse_positional
from stoker._frontends.albumentations.peer import PeerProcessor
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.running import run_part, walk
from stoker._frontends.albumentations.sample import Sample, calling_sample


def _check_parts(transforms: Any) -> Sequence[Any]:
    if type(transforms) is not list:
        if callable(transforms):
            warn_user("transforms should be a list, so this transform is put in one")
            transforms = [transforms]
        elif isinstance(transforms, str | Mapping) or not isinstance(transforms, Iterable):
            raise TypeError(f"transforms must be a list of transforms, not {type(transforms).__name__}")
        elif not isinstance(transforms, tuple):
            transforms = list(transforms)
    for part in transforms:
        if not callable(part) or isinstance(part, type):
            advice = f": write {part.__name__}()" if isinstance(part, type) else ""
            raise TypeError(f"each of transforms must be a transform, not {part!r}{advice}")
    checked: Sequence[Any] = transforms
    return checked


def _describe(part: Any, method: str) -> dict[str, Any]:
    if not hasattr(part, method):
        raise NotImplementedError(f"{part!r} cannot be saved or replayed: derive it from a transform's base class")
    description: dict[str, Any] = getattr(part, method)()
    return description


class BaseCompose(Part):
    """The base of containers. A subclass defines `__call__`, and calls the `transforms` of its choice.

    Args:
        transforms: Transforms, containers, or functions that take the targets by name and return them as a dictionary.
        p: The probability that a call applies it.
    """

    _HOOKS = frozenset({"check_data_post_transform", "preprocess", "postprocess"})
    # Whether the parts that it chooses run whatever their own `p`.
    _forces_parts: ClassVar[bool] = False

    main_compose = True
    mask_interpolation: int | None = None
    save_applied_params = False
    check_each_transform: tuple[Any, ...] = ()

    def __init__(
        self,
        transforms: Sequence[Any],
        p: float,
        mask_interpolation: int | None = None,
        seed: int | None = None,
        save_applied_params: bool = False,
    ) -> None:
        self.transforms = _check_parts(transforms)
        self.p = p if type(p) in (float, int) and p >= 0 else to_float("p", p, 0)
        if mask_interpolation is not None:
            self.set_mask_interpolation(mask_interpolation)
        if seed is not None:
            self._own_source(RandomSource().restart(seed), True)
        if save_applied_params:
            self.save_applied_params = True

    @functools.cached_property
    def _family(self) -> int:
        """Equal for pipelines of equal shape. Those share programs, and it does no harm if others do too."""
        return (
            hash(tuple([part._family if hasattr(type(part), "_family") else type(part) for part in self.transforms]))
            or 1
        )

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def _run(self, sample: Sample, force: bool = False) -> None:
        for part in self.transforms if self.replay_mode else self._choose(sample.rng, force):
            run_part(part, sample, self._forces_parts)

    def _start_inside(self, data: dict[str, Any]) -> Sample:
        """For a container that is called directly. It goes on with the rows that an outer `Compose` has prepared."""
        sample = Sample(data, self._additional_targets, self._begin_call(), self._family)
        outer = calling_sample.get()
        if outer is not None and self.processors is outer.processors:
            sample.processors, sample.filters = outer.processors, outer.filters
        elif self.check_each_transform:  # one of Albumentations' has set this
            sample.filters = tuple(map(PeerProcessor, self.check_each_transform))
        sample.applied = data.get("applied_transforms")
        return sample

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        if args:
            raise refuse_positional(self)
        sample = self._start_inside(data)
        self._run(sample, force_apply)
        return sample.finish()

    def check_data_post_transform(self, data: dict[str, Any]) -> dict[str, Any]:
        """For a subclass's `__call__`: drops the boxes and key points that break the rules of the `Compose`."""
        if (sample := self._start_inside(dict(data))).filters:
            sample.filter()
            data.update(
                {key: sample.data[key] for key, kind in sample.targets.items() if kind in ("bboxes", "keypoints")}
            )
        return data

    def _track_transform_params(self, transform: Any, data: dict[str, Any]) -> None:
        """Subclasses that follow Albumentations' containers call this."""
        if "applied_transforms" in data and (params := getattr(transform, "params", None)):
            data["applied_transforms"].append((type(transform).__name__, dict(params)))

    def __len__(self) -> int:
        return len(self.transforms)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.transforms)

    def __getitem__(self, item: Any) -> Any:
        return self.transforms[item]

    def _call_on_parts(self, method: str, *arguments: Any, **keywords: Any) -> None:
        for part in self.transforms:
            if hasattr(part, method):
                getattr(part, method)(*arguments, **keywords)

    def _share_source(self, source: RandomSource) -> None:
        super()._share_source(source)
        for part in self.transforms:
            if isinstance(part, Part):
                part._share_source(source)
            elif hasattr(part, "set_random_seed"):
                part.set_random_seed(source.seed)

    def add_targets(self, additional_targets: Mapping[str, str] | None) -> None:
        super().add_targets(additional_targets)
        if additional_targets:
            self._call_on_parts("add_targets", additional_targets)

    def set_deterministic(self, flag: bool, save_key: str = "replay") -> None:
        self._call_on_parts("set_deterministic", flag, save_key)

    def set_mask_interpolation(self, mask_interpolation: int | None) -> None:
        """Replaces that of every transform inside. None leaves them as they are."""
        self.mask_interpolation = mask_interpolation
        if mask_interpolation is not None:
            number = to_int("mask_interpolation", mask_interpolation, 0, 6)
            for part in walk(self.transforms):
                if hasattr(part, "mask_interpolation"):
                    part.mask_interpolation = number

    @property
    def additional_targets(self) -> dict[str, str]:
        return dict(self._additional_targets)

    def _list_keys(self) -> set[str]:
        keys = {*self._additional_targets}
        for part in self.transforms:
            keys.update(getattr(part, "available_keys", ()), getattr(part, "targets_as_params", ()))
        for kind, processor in self.processors.items():
            keys.update([kind, "labels"], processor.params.label_fields or ())
        return keys

    def _describe_arguments(self) -> dict[str, Any]:
        """Those besides `transforms` and `p`."""
        return {}

    def to_dict_private(self) -> dict[str, Any]:
        parts = [_describe(part, "to_dict_private") for part in self.transforms]
        return {
            "__class_fullname__": self.get_class_fullname(),
            "p": self.p,
            "transforms": parts,
            **self._describe_arguments(),
        }

    def get_dict_with_id(self) -> dict[str, Any]:
        parts = [_describe(part, "get_dict_with_id") for part in self.transforms]
        return {"__class_fullname__": self.get_class_fullname(), "id": id(self), "params": None, "transforms": parts}

    def indented_repr(self, indent: int = 2) -> str:
        texts = [part.indented_repr(indent + 2) if hasattr(part, "indented_repr") else repr(part) for part in self]
        lines = "".join(f"{' ' * indent}{text},\n" for text in texts)
        arguments = format_arguments({"p": self.p, **self._describe_arguments()})
        return f"{type(self).__name__}([\n{lines}{' ' * (indent - 2)}], {arguments})"

    def __repr__(self) -> str:
        return self.indented_repr()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in ("_family", "_known_keys")}
