"""The base classes of transforms.

A transform of stoker's draws in `_draw`, with plain Python, and changes each target in an `_apply` method. For pixels,
that only notes steps on a `LazyArray`. The public methods of the same names are built on these, in `hooks`.
"""

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_float
from stoker._frontends.albumentations.construction import draw_as_legacy, respell
from stoker._frontends.albumentations.conversions import is_plain_call
from stoker._frontends.albumentations.dual_hooks import DualHooks
from stoker._frontends.albumentations.hooks import Data, Hooks, Params
from stoker._frontends.albumentations.parts import Part, format_arguments, is_built_in, refuse_positional
from stoker._frontends.albumentations.running import call_as_user_code
from stoker._frontends.albumentations.sample import NOTHING, Sample
from stoker._lazy.arrays.array import LazyArray

__all__ = ["BasicTransform", "Data", "DualTransform", "ImageOnlyTransform", "Params"]

# An instance has these attributes only if something has changed it.
UNUSUAL = Hooks._HOOKS | {"replay_mode", "deterministic", "_legacy", "_additional_targets"}
_DRAW_NOTHING = Hooks._draw


@functools.lru_cache(256)
def _list_arguments(cls: type) -> tuple[str, ...]:
    """Those of its constructor, and of the one that this passes further keywords on to."""
    names: set[str] = set()
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            names |= {one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)}
            if is_built_in(base) or all(one.kind is not one.VAR_KEYWORD for one in parameters):
                break
    return tuple(sorted(names - {"strict"}))


class BasicTransform(Hooks):
    """The base of all transforms. A subclass defines `targets`, with a method for each key that it changes.

    Args:
        p: The probability that a call applies it.
    """

    always_apply = False
    # An unknown argument is always an error here.
    strict = False
    invalid_args: Sequence[str] = ()
    _weight: float | None = None

    _has_usual_change: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_has_usual_change" not in vars(cls) and not vars(cls).keys().isdisjoint(["_change", "_run"]):
            cls._has_usual_change = False

    def __init__(self, p: float = 0.5) -> None:
        self.p = p if type(p) is float and 0 <= p <= 1 else to_float("p", p, 0, 1)

    def _run(self, sample: Sample, force: bool = False) -> None:
        if self.replay_mode:
            if not self.applied_in_replay:
                return
            params = {"shape": sample.shape, **self._given_params}
        elif self.p > 0 and (force or self.p >= 1 or sample.rng.random() < self.p):
            image = sample.data.get(sample.main)
            shape = image.shape if type(image) is LazyArray and image.deliver is None else self._find_odd_shape(sample)
            if self._legacy is None:
                params = self._draw(sample.rng, shape, sample.data)
            else:
                params = draw_as_legacy(self, sample.rng, shape, sample.data)
            params["shape"], self._params = shape, params
        else:
            self._params = NOTHING
            return
        if self.deterministic:
            self._record(sample.data, self._complete(params))
        if sample.applied is not None:
            sample.applied.append((type(self).__name__, self._complete(params)))
        sample.is_touched = True
        self._change(sample, params)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return self._apply(mask, params)

    def _find_odd_shape(self, sample: Sample) -> Shape:
        """For an image that is missing, wrong or a tensor. Only a transform that does not mind a tensor returns."""
        _ = sample.shape
        raise TypeError(f"{type(self).__name__}: {sample.main} must be a NumPy array, and ToTensorV2 must come last")

    def _call_quickly(self, data: dict[str, Any], owner: Part, force: bool) -> bool:
        """What `_run` does, without a `Sample`, which would be a fifth of the time of a crop or a flip."""
        if self._has_hooks or not (self._has_usual_change and UNUSUAL.isdisjoint(self.__dict__)):
            return False
        if not is_plain_call(data, owner is not self):
            return False
        if (p := self.p) >= 1 and type(self)._draw is _DRAW_NOTHING:
            image = LazyArray(data["image"])
            params = self._params = {"shape": image.shape}
        else:
            rng = owner._begin_call()
            if not (p >= 1 or (p > 0 and (force or rng.random() < p))):
                self._params = NOTHING
                return True
            image = data["image"] = LazyArray(data["image"])
            params = self._params = self._draw(rng, image.shape, data)
            params["shape"] = image.shape
        data["image"] = self._apply(image, params).finish()
        if len(data) > 1 and "mask" in self._target_names:
            data["mask"] = self._apply_to_mask(LazyArray(data["mask"]), params).finish()
        return True

    def __call__(self, *args: Any, force_apply: bool = False, **kwargs: Any) -> dict[str, Any]:
        if args:
            raise refuse_positional(self)
        if self._call_quickly(kwargs, self, force_apply):
            return kwargs
        if self._is_user_code():
            return call_as_user_code(self, self._call_hooks, kwargs) if self._decide(force_apply) else kwargs
        rng, p = self._begin_call(), self.p
        if not (p >= 1 or (p > 0 and (force_apply or rng.random() < p)) or self.replay_mode):
            self._params = NOTHING
            return kwargs
        sample = Sample(kwargs, self._additional_targets, rng, None)
        self._run(sample, True)
        return sample.finish()

    def _list_keys(self) -> set[str]:
        keys = {*self.targets}
        return keys | {key for key, name in self._additional_targets.items() if name in keys}

    def set_processors(self, processors: Mapping[str, Any]) -> None:
        self.processors = processors

    def get_processor(self, key: str) -> Any:
        """The `Compose`'s processor for "bboxes" or "keypoints", or None."""
        return self.processors.get(key)

    def set_deterministic(self, flag: bool, save_key: str = "replay") -> Self:
        """Makes calls record their draws in the dictionary that they have under `save_key`."""
        if save_key == "params":
            raise KeyError("save_key must not be 'params', which records use themselves")
        self.deterministic, self.save_key = flag, save_key
        return self

    def get_transform_init_args_names(self) -> tuple[str, ...]:
        return _list_arguments(type(self))

    def get_base_init_args(self) -> dict[str, Any]:
        return {"p": self.p}

    def get_transform_init_args(self) -> dict[str, Any]:
        """The constructor's arguments, as the attributes of their names are now."""
        names = [name for name in self.get_transform_init_args_names() if name != "seed" and hasattr(self, name)]
        arguments = {name: getattr(self, name) for name in names}
        return {
            name: value for name, value in arguments.items() if not (type(value) in (list, tuple, dict) and not value)
        }

    def _describe_arguments(self) -> dict[str, Any]:
        arguments = self.get_base_init_args() | self.get_transform_init_args()
        if type(self).__init__ is self._built_in.__init__:
            return respell(self, arguments)
        # The user's constructor takes only its own names.
        if self._weight is not None and "always_apply" in _list_arguments(type(self)):
            arguments |= {"always_apply": True, "p": self._weight}
        return arguments

    def to_dict_private(self) -> dict[str, Any]:
        return {"__class_fullname__": self.get_class_fullname(), **self._describe_arguments()}

    def get_dict_with_id(self) -> dict[str, Any]:
        return self.to_dict_private() | {"id": id(self)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({format_arguments(self._describe_arguments())})"

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if not self._is_user_code():
            state.pop("_params", None)  # it may hold lazy arrays
        return state


class ImageOnlyTransform(BasicTransform):
    """The base of transforms that leave masks, boxes and key points alone.

    A subclass defines `apply(img, **params)`, and draws in `get_params` or `get_params_dependent_on_data`, with
    `self.py_random` or `self.random_generator`.
    """

    _target_names = ("image", "images", "volume", "volumes")
    _has_usual_change = True

    def _change(self, sample: Sample, params: Params) -> None:
        data = sample.data
        for key, kind in sample.targets.items():
            if kind == "image":
                data[key] = self._apply(data[key], params)


class DualTransform(BasicTransform, DualHooks):
    """The base of transforms that change all targets alike.

    A subclass is like one of `ImageOnlyTransform`, and adds `apply_to_bboxes` and `apply_to_keypoints`. Masks go
    through `apply`, unless it has `apply_to_mask`.
    """

    _has_usual_change = True

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        """Rows of x_min, y_min, x_max and y_max as shares of the sides, and other columns. There is at least one."""
        raise NotImplementedError(f"{type(self).__name__} cannot change bboxes, since it has no apply_to_bboxes")

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        """Rows of x, y, z, the angle in radians and the scale, and then other columns. There is at least one."""
        raise NotImplementedError(f"{type(self).__name__} cannot change keypoints, since it has no apply_to_keypoints")

    def _treats_masks_apart(self) -> bool:
        cls = self._built_in
        return (cls._apply_to_mask, cls._change) != (DualTransform._apply_to_mask, DualTransform._change)

    def _change(self, sample: Sample, params: Params) -> None:
        data = sample.data
        for key, kind in sample.targets.items():
            if kind == "image":
                data[key] = self._apply(data[key], params)
            elif kind == "mask":
                data[key] = self._apply_to_mask(data[key], params)
            elif len(rows := data[key]):
                data[key] = (self._apply_to_bboxes if kind == "bboxes" else self._apply_to_keypoints)(rows, params)
