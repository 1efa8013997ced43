"""The methods that users call and override, built on a transform's `_draw` and `_change`.

A transform that overrides one of them is the user's code. It runs as in Albumentations: `_call_hooks` draws with the
`get_params` methods, and gives each target to the function that `targets` has for it.
"""

import copy
import functools
import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.construction import draw_as_legacy
from stoker._frontends.albumentations.opencv import INTER_NEAREST
from stoker._frontends.albumentations.parts import Part, is_built_in, is_overridden
from stoker._frontends.albumentations.sample import NOTHING, PIXELS, ROWS, MissingTargetError, Sample
from stoker._lazy.arrays.array import LazyArray

# With Albumentations' keys, "shape" among them. A large array may be a `LazyArray`, until the user looks.
Params = dict[str, Any]
Data = Mapping[str, Any]

_SETTINGS = ("interpolation", "fill", "fill_mask")
_OLD_HOOKS = ("get_params_dependent_on_targets", "update_params", "apply_to_bbox", "apply_to_keypoint")
_METHODS = {name: "apply" if name == "image" else f"apply_to_{name}" for name in (*PIXELS, *ROWS)}
# 1.x's method for one row, and the columns that it takes.
_SINGLE_ROWS = {"bboxes": ("apply_to_bbox", [0, 1, 2, 3]), "keypoints": ("apply_to_keypoint", [0, 1, 3, 4])}
# Their draws need no data, and come from `get_params`. Those of the others come from `get_params_dependent_on_data`.
_DRAWN_WITHOUT_DATA = {
    *("Blur", "CLAHE", "ColorJitter", "D4", "Downscale", "HueSaturationValue", "ImageCompression", "MedianBlur"),
    *("MotionBlur", "Posterize", "RandomRotate90", "RandomScale", "Sharpen", "Solarize", "SquareSymmetry"),
}


def to_real(value: Any) -> Any:
    return value.compute() if type(value) is LazyArray else value


def mentions_1x(function: Any) -> bool:
    code = getattr(getattr(function, "func", function), "__code__", None)
    words = (*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_consts) if code else ()
    return any(word in ("rows", "cols", "always_apply") for word in words if isinstance(word, str))


@functools.lru_cache(256)
def is_written_for_1x(subject: type) -> bool:
    """Whether a class expects what only 1.x gives: `rows` and `cols`, and `INTER_NEAREST` for masks."""
    members = (member for base in subject.__mro__ if not is_built_in(base) for member in vars(base).values())
    return any(is_overridden(subject, name) for name in _OLD_HOOKS) or any(map(mentions_1x, members))


def add_sides(params: Params) -> Params:
    return {"rows": params["shape"][0], "cols": params["shape"][1], **params} if "shape" in params else params


def _make_contiguous(value: Any) -> Any:
    return np.ascontiguousarray(value) if isinstance(value, np.ndarray) and not value.flags.c_contiguous else value


class Hooks(Part):
    _HOOKS = frozenset(
        {*_METHODS.values(), *_OLD_HOOKS, "get_params", "get_params_dependent_on_data", "update_transform_params"}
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

    @classmethod
    def _find_built_in(cls) -> Any:
        return next(filter(is_built_in, cls.__mro__))

    def _is_user_code(self) -> bool:
        return self._has_hooks or not self._HOOKS.isdisjoint(self.__dict__)

    def _overrides(self, name: str) -> bool:
        return name in vars(self) or (self._has_hooks and is_overridden(type(self), name))

    def _complete(self, params: Mapping[str, Any]) -> Params:
        """Drawn parameters as the user sees them."""
        settings = {name: getattr(self, name) for name in _SETTINGS if hasattr(self, name)}
        return settings | {name: to_real(value) for name, value in params.items()}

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
        return {name: getattr(self, _METHODS[name]) for name in self._target_names}

    @property
    def targets_as_params(self) -> Sequence[str]:
        """The keys that a call must have for the draws."""
        return []

    def should_apply(self, force_apply: bool = False) -> bool:
        return self.p > 0 and bool(force_apply or self.p >= 1 or self.py_random.random() < self.p)

    def _draw_for_user(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        # The user's class may have a `_draw` for a purpose of its own.
        draw = self._find_built_in()._draw if self._legacy is None else draw_as_legacy
        return {name: to_real(value) for name, value in draw(self, rng, shape, data).items()}

    def get_params(self) -> Params:
        """The draws that need no data."""
        if self._find_built_in().__name__ not in _DRAWN_WITHOUT_DATA:
            return {}
        return self._draw_for_user(self.py_random, (1, 1, 3), {})

    def get_params_dependent_on_data(self, params: Params, data: Data) -> Params:
        """The draws that depend on the call's values. `params` has the image's "shape"."""
        cls = self._find_built_in()
        if cls._draw is Hooks._draw or cls.__name__ in _DRAWN_WITHOUT_DATA:
            return params
        sample = Sample(dict(data), self._additional_targets, self.py_random, None)
        drawn = self._draw_for_user(sample.rng, params.get("shape") or sample.shape, sample.data)
        # A subclass that is written for 1.x makes some of these draws in `get_params`.
        return (
            {name: params.get(name, value) for name, value in drawn.items()} if self._overrides("get_params") else drawn
        )

    def update_transform_params(self, params: Params, data: Data) -> Params:
        """Adds the image's shape, and the transform's interpolation and fills."""
        name = next((name for name in ("volume", "volumes", "image", "images") if data.get(name) is not None), None)
        if name is None:
            raise MissingTargetError(f"the call must have image, images or a volume, but has only {[*data]}")
        image, axes = data[name], PIXELS[name][1]
        image, axes = (image[0], axes[1:]) if axes and isinstance(image, list | tuple) and image else (image, axes)
        if not hasattr(image, "shape"):
            raise TypeError(f"{name} must be a NumPy array, not {type(image).__name__}")
        params["shape"] = image.shape[len(axes) :]
        params.update(self._complete(NOTHING))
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
        self.params = {}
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
            self.params = params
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
            params = self.update_params(dict(params), **kwargs) | (
                NOTHING if self._overrides("update_params") else params
            )
        targets, results = self.targets, dict(kwargs)
        for key, value in kwargs.items():
            name = self._additional_targets.get(key, key)
            is_absent = value is None or (name in PIXELS and isinstance(value, list | tuple) and not value)
            if name in targets and not is_absent:
                others = {other: kwargs[other] for other in self.target_dependence.get(key, ())}
                results[key] = _make_contiguous(targets[name](_make_contiguous(value), **params | others))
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
        cls, sample = self._find_built_in(), Sample({name: value}, NOTHING, self.py_random, None)
        if name in PIXELS and name in sample.targets:
            sample.main = name
            params = {"shape": sample.shape} | params
        cls._change(self, sample, self._name_arguments(arguments, params) if arguments else params)
        return sample.finish()[name]

    def _change_each(self, method: Callable[..., Any], stack: Any, arguments: tuple[Any, ...], params: Params) -> Any:
        results = [method(one, *arguments, **params) for one in stack]
        if results and type(results[0]).__name__ == "Tensor":
            return inspect.getmodule(type(results[0])).stack(results)  # type: ignore[union-attr]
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


class DualHooks(Hooks):
    _target_names = tuple(_METHODS)

    def apply_to_mask3d(self, mask3d: Array, *args: Any, **params: Any) -> Any:
        return self._change_each(self.apply_to_mask, mask3d, args, params)

    def apply_to_masks3d(self, masks3d: Array, *args: Any, **params: Any) -> Any:
        return self._change_each(self.apply_to_mask3d, masks3d, args, params)

    def _change_rows(self, name: str, rows: Array, arguments: tuple[Any, ...], params: Params) -> Any:
        single, columns = _SINGLE_ROWS[name]
        if not self._overrides(single):
            return self._change_one(name, rows, arguments, params)
        changed, params = np.array(rows, np.float32), add_sides(params)
        for row in changed:
            row[columns] = getattr(self, single)(tuple(row[columns].tolist()), *arguments, **params)[:4]
        return changed

    def apply_to_bboxes(self, bboxes: Array, *args: Any, **params: Any) -> Any:
        """Rows of x_min, y_min, x_max and y_max as shares of the sides. Further columns must be kept."""
        return self._change_rows("bboxes", bboxes, args, params)

    def apply_to_keypoints(self, keypoints: Array, *args: Any, **params: Any) -> Any:
        """Rows of x, y, z, the angle in radians and the scale. Further columns must be kept."""
        return self._change_rows("keypoints", keypoints, args, params)

    def _change_row(self, name: str, row: Sequence[float], params: Params) -> list[float]:
        shape = {"shape": (params["rows"], params["cols"])} if "rows" in params and "cols" in params else {}
        changed: list[float] = self._change_one(name, [row], (), shape | params)[0]
        return changed

    def apply_to_bbox(self, bbox: Sequence[float], **params: Any) -> tuple[float, ...]:
        """1.x's method for one box."""
        return tuple(self._change_row("bboxes", bbox[:4], params))

    def apply_to_keypoint(self, keypoint: Sequence[float], **params: Any) -> tuple[float, ...]:
        """1.x's method for one key point, which is x, y, the angle and the scale."""
        x, y, _, angle, scale = self._change_row("keypoints", [*keypoint[:2], 0, *keypoint[2:4]], params)
        return x, y, angle, scale
