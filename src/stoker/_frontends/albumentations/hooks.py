"""The methods that users call and override, built on a transform's `_draw` and `_change`.

A transform that overrides one of them is the user's code. It runs as in Albumentations: `_call_hooks` draws with the
`get_params` methods, and gives each target to the function that `targets` has for it.
"""

import copy
import functools
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any, ClassVar

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.construction import draw_as_legacy
from stoker._frontends.albumentations.conversions import PIXELS, ROWS, MissingTargetError
from stoker._frontends.albumentations.opencv import INTER_NEAREST
from stoker._frontends.albumentations.parts import Part, is_built_in, is_overridden
from stoker._frontends.albumentations.sample import NOTHING, Sample
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.copying import copy_view

# With Albumentations' keys, "shape" among them. A large array may be a `LazyArray`, until the user looks.
Params = dict[str, Any]
Data = Mapping[str, Any]

_SETTINGS = ("interpolation", "fill", "fill_mask")
_OLD_HOOKS = ("get_params_dependent_on_targets", "update_params", "apply_to_bbox", "apply_to_keypoint")
_OLD_WORDS = frozenset({"rows", "cols", "always_apply"})
METHODS = {name: "apply" if name == "image" else f"apply_to_{name}" for name in (*PIXELS, *ROWS)}
# Their draws need no data, and come from `get_params`. Those of the others come from `get_params_dependent_on_data`.
_DRAWN_WITHOUT_DATA = {
    *("Blur", "CLAHE", "ColorJitter", "D4", "Downscale", "HueSaturationValue", "ImageCompression", "MedianBlur"),
    *("MotionBlur", "Posterize", "RandomRotate90", "RandomScale", "Sharpen", "Solarize", "SquareSymmetry"),
}


def to_real(value: Any) -> Any:
    if type(value) is not LazyArray:
        return value
    return value.compute() if value.shape else value.compute().item()


@functools.lru_cache(256)
def _has_old_words(code: CodeType) -> bool:
    return not _OLD_WORDS.isdisjoint(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] + code.co_consts)


def mentions_1x(function: Any) -> bool:
    """Whether it has an argument, or reads a parameter, that only 1.x gives."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    return type(code) is CodeType and _has_old_words(code)


@functools.lru_cache(256)
def is_written_for_1x(subject: type) -> bool:
    """Whether a class expects what only 1.x gives: `rows` and `cols`, and `INTER_NEAREST` for masks."""
    members = (member for base in subject.__mro__ if not is_built_in(base) for member in vars(base).values())
    return any(is_overridden(subject, name) for name in _OLD_HOOKS) or any(map(mentions_1x, members))


def add_sides(params: Params) -> Params:
    return {"rows": params["shape"][0], "cols": params["shape"][1], **params} if "shape" in params else params


def copy_if_strided(value: Any) -> Any:
    return copy_view(value) if isinstance(value, np.ndarray) and not value.flags.c_contiguous else value


class Hooks(Part):
    _HOOKS = frozenset(
        {*METHODS.values(), *_OLD_HOOKS, "get_params", "get_params_dependent_on_data", "update_transform_params"}
        | {"apply_with_params", "should_apply", "targets", "targets_as_params"}
    )
    _target_names: ClassVar[tuple[str, ...]] = ("image", "images", "mask", "masks")

    # As in 1.x: for a key, the other targets that its method gets among the parameters.
    target_dependence: Mapping[str, Sequence[str]] = NOTHING
    deterministic = False
    save_key = "replay"
    _legacy: dict[str, Any] | None = None
    _params: Mapping[str, Any] = NOTHING
    _given_params: Mapping[str, Any] = NOTHING

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        """`shape` is the image's. In `data`, pixels are real or lazy, and looking at them ends a program."""
        return {}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        raise NotImplementedError(f"{type(self).__name__} must define apply")

    def _change(self, sample: Sample, params: Params) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define targets")

    def _is_user_code(self) -> bool:
        return self._has_hooks or not self._HOOKS.isdisjoint(self.__dict__)

    def _overrides(self, name: str) -> bool:
        return name in self._overridden or name in self.__dict__

    def _list_settings(self) -> Params:
        return {name: getattr(self, name) for name in _SETTINGS if hasattr(self, name)}

    def _complete(self, params: Mapping[str, Any]) -> Params:
        """Drawn parameters as the user sees them."""
        return self._list_settings() | {name: to_real(value) for name, value in params.items()}

    @property
    def params(self) -> Params:
        """What the latest call drew. It is empty if the transform was not applied."""
        if self.replay_mode or self._is_user_code():
            return {} if self._given_params is NOTHING else self._given_params  # type: ignore[return-value]
        return self._complete(self._params) if self._params else {}

    @params.setter
    def params(self, params: Params) -> None:
        self._given_params = params

    def get_applied_params(self) -> Params:
        return self.params

    @property
    def targets(self) -> dict[str, Callable[..., Any]]:
        """The method for each target that it changes."""
        return {name: getattr(self, METHODS[name]) for name in self._target_names}

    @property
    def targets_as_params(self) -> Sequence[str]:
        """The keys that a call must have for the draws."""
        return []

    def should_apply(self, force_apply: bool = False) -> bool:
        return self.p > 0 and bool(force_apply or self.p >= 1 or self.py_random.random() < self.p)

    def _draw_for_user(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        draw = self._built_in._draw if self._legacy is None else draw_as_legacy
        return {name: to_real(value) for name, value in draw(self, rng, shape, data).items()}

    def get_params(self) -> Params:
        """The draws that need no data."""
        if self._built_in.__name__ not in _DRAWN_WITHOUT_DATA:
            return {}
        return self._draw_for_user(self.py_random, (1, 1, 3), {})

    def get_params_dependent_on_data(self, params: Params, data: Data) -> Params:
        """The draws that depend on the call's values. `params` has the image's "shape"."""
        cls = self._built_in
        if cls._draw is Hooks._draw or cls.__name__ in _DRAWN_WITHOUT_DATA:
            return params
        sample = Sample(dict(data), self._additional_targets, self.py_random, None)
        drawn = self._draw_for_user(sample.rng, params.get("shape") or sample.shape, sample.data)
        # A subclass that is written for 1.x makes some of these draws in `get_params`.
        given = params if self._overrides("get_params") else NOTHING
        return {name: given.get(name, value) for name, value in drawn.items()}

    def update_transform_params(self, params: Params, data: Data) -> Params:
        """Adds the image's shape, and the transform's interpolation and fills."""
        for name in "volume", "volumes", "image", "images":
            if data.get(name) is not None:
                break
        else:
            raise MissingTargetError(f"the call must have image, images or a volume, but has only {[*data]}")
        image, axes = data[name], PIXELS[name][1]
        image, axes = (image[0], axes[1:]) if axes and isinstance(image, list | tuple) and image else (image, axes)
        if not hasattr(image, "shape"):
            raise TypeError(f"{name} must be a NumPy array, not {type(image).__name__}")
        params["shape"] = image.shape[len(axes) :]
        for name in _SETTINGS:
            if hasattr(self, name):
                params[name] = getattr(self, name)
        return params

    def get_params_dependent_on_targets(self, params: Data) -> Params:
        """1.x's `get_params_dependent_on_data`, which gets only the `targets_as_params`."""
        return {}

    def update_params(self, params: Params, **kwargs: Any) -> Params:
        """1.x's `update_transform_params`."""
        fills = {name: getattr(self, name) for name in ("fill_value", "mask_fill_value") if hasattr(self, name)}
        params.update(add_sides(Hooks.update_transform_params(self, params, kwargs)), **fills)
        return params

    def _require_targets(self, data: Data) -> None:
        for name in self.targets_as_params:
            if name not in data and not (name == "image" and "images" in data):
                raise MissingTargetError(f"{type(self).__name__} needs {name}, but the call has only {[*data]}")

    def _record(self, data: Data, params: Params) -> None:
        if (record := data.get(self.save_key)) is not None:
            record[id(self)] = copy.deepcopy(params)

    def _decide(self, force: bool) -> bool:
        if self.replay_mode:
            return self.applied_in_replay
        self._given_params = {}
        return self.should_apply(force_apply=force)

    def _call_hooks(self, data: dict[str, Any]) -> dict[str, Any]:
        if self.replay_mode:
            params = self.params
        else:
            params = self.update_transform_params(params=self.get_params(), data=data)
            self._require_targets(data)
            params.update(self.get_params_dependent_on_data(params=params, data=data))
            if self._overrides("get_params_dependent_on_targets"):
                params.update(self.get_params_dependent_on_targets({key: data[key] for key in self.targets_as_params}))
            self._given_params = params
        if self.deterministic:
            self._record(data, params)
        return self.apply_with_params(params, **data)

    def apply_with_params(self, params: Params, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Changes the targets with these draws, such as an earlier call's `params`."""
        if not self._is_user_code():
            sample = Sample(kwargs, self._additional_targets, self.py_random, None)
            self._change(sample, params if "shape" in params else {**params, "shape": sample.shape})
            return sample.finish()
        if is_written_for_1x(type(self)):
            updated = self.update_params(dict(params), **kwargs)
            params = updated if self._overrides("update_params") else updated | params
        # Listing all methods takes longer than a quick transform does.
        targets, results = self.targets if self._overrides("targets") else None, dict(kwargs)
        for key, value in kwargs.items():
            name = self._additional_targets.get(key, key)
            if name not in (self._target_names if targets is None else targets) or value is None:
                continue
            if type(value) in (list, tuple) and name in PIXELS and not value:
                continue
            method, given = getattr(self, METHODS[name]) if targets is None else targets[name], params
            if key in self.target_dependence:
                given = params | {other: kwargs[other] for other in self.target_dependence[key]}
            results[key] = copy_if_strided(method(copy_if_strided(value), **given))
        return results

    def _name_arguments(self, arguments: tuple[Any, ...], params: Params) -> Params:
        """Positional arguments are the draws that are not given by name, in their order but with a matrix first."""
        shape = params.get("shape") or (1, 1)
        names = self._given_params or self._draw_for_user(random.Random(0), shape, {"image": np.zeros(shape, np.uint8)})
        missing = [name for name in names if name not in params and name != "shape" and name not in _SETTINGS]
        missing.sort(key=lambda name: "matrix" not in name)
        if len(missing) < len(arguments):
            raise TypeError(
                f"{type(self).__name__} takes the draws {missing} here, but got {len(arguments)}: name them"
            )
        return dict(zip(missing, arguments, strict=False)) | params

    def _change_one(self, name: str, value: Any, arguments: tuple[Any, ...], params: Params) -> Any:
        cls, sample = self._built_in, Sample({name: value}, NOTHING, self.py_random, None)
        if name in PIXELS and name in sample.targets:
            sample.main = name
            params = {"shape": sample.shape} | params
        cls._change(self, sample, self._name_arguments(arguments, params) if arguments else params)
        return sample.finish()[name]

    def _change_each(self, method: Callable[..., Any], stack: Any, arguments: tuple[Any, ...], params: Params) -> Any:
        results = [method(one, *arguments, **params) for one in stack]
        if results and type(results[0]).__name__ == "Tensor":
            return sys.modules["torch"].stack(results)
        return np.stack(results) if results else stack

    def apply(self, img: Array, *args: Any, **params: Any) -> Any:
        """Changes an image with the draws in `params`."""
        return self._change_one("image", img, args, params)

    def apply_to_images(self, images: Array, *args: Any, **params: Any) -> Any:
        return self._change_each(self.apply, images, args, params)

    def apply_to_volume(self, volume: Array, *args: Any, **params: Any) -> Any:
        return self.apply_to_images(volume, *args, **params)

    def apply_to_volumes(self, volumes: Array, *args: Any, **params: Any) -> Any:
        return self._change_each(self.apply_to_volume, volumes, args, params)

    def _treats_masks_apart(self) -> bool:
        return True

    def apply_to_mask(self, mask: Array, *args: Any, **params: Any) -> Any:
        if self._treats_masks_apart():
            return self._change_one("mask", mask, args, params)
        if "interpolation" in params and is_written_for_1x(type(self)):
            params["interpolation"] = INTER_NEAREST
        return self.apply(mask, *args, **params)

    def apply_to_masks(self, masks: Array, *args: Any, **params: Any) -> Any:
        return self._change_each(self.apply_to_mask, masks, args, params)
