"""Transforms that do nothing or call the user's functions, and small tools for the user's subclasses."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._core.profile import this_thread
from stoker._frontends.albumentations.base import UNUSUAL, DualTransform, Params
from stoker._frontends.albumentations.conversions import is_plain_call
from stoker._frontends.albumentations.hooks import add_sides, copy_if_strided, mentions_1x
from stoker._frontends.albumentations.parts import Part, format_arguments
from stoker._frontends.albumentations.sample import Sample
from stoker._lazy.arrays.array import LazyArray

Function = Callable[..., Any]


class NoOp(DualTransform):
    """Changes nothing. In a `OneOf`, it is the choice to leave the sample alone."""

    _has_usual_change = True

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return image

    def _find_odd_shape(self, sample: Sample) -> Shape:
        return sample.shape

    def _change(self, sample: Sample, params: Params) -> None:
        pass


class Lambda(NoOp):
    """Calls a function for each kind of target, as `function(value, **params)`. It runs between programs.

    Args:
        image: Gets an image, and returns the new one.
        mask: Likewise.
        keypoints: Gets all rows, as `DualTransform.apply_to_keypoints` does.
        bboxes: Likewise.
        name: Stands for it in a saved file. `load` then needs `nonserializable={name: transform}`.
    """

    _HOOKS = NoOp._HOOKS | {"_call_function"}
    _UNFUSED = ("_call_function",)

    def __init__(
        self,
        image: Function | None = None,
        mask: Function | None = None,
        keypoints: Function | None = None,
        bboxes: Function | None = None,
        name: str | None = None,
        p: float = 1.0,
    ) -> None:
        super().__init__(p)
        self.name = name
        self.custom_apply_fns = {"image": image, "mask": mask, "keypoints": keypoints, "bboxes": bboxes}
        for target, function in self.custom_apply_fns.items():
            if function is not None and not callable(function):
                raise TypeError(f"{target} must be a function, not {function!r}")

    def _call_function(self, target: str, value: Array, params: Params) -> Any:
        if (function := self.custom_apply_fns[target]) is None:
            return value
        return function(value, **(add_sides(params) if mentions_1x(function) else params))

    def _call_quickly(self, data: dict[str, Any], owner: Part, force: bool) -> bool:
        """Only without a seed, which transforms that the functions call would have to get from a `Sample`."""
        if len(self._overridden) > 1 or owner._has_own_seed or this_thread.profile is not None or self.p < 1:
            return False
        if not (UNUSUAL.isdisjoint(self.__dict__) and is_plain_call(data, owner is not self)):
            return False
        params = self._given_params = {"shape": data["image"].shape}
        for key, value in data.items():
            data[key] = copy_if_strided(self._call_function(key, value, params))
        return True

    def apply(self, img: Array, *args: Any, **params: Any) -> Any:
        return self._call_function("image", img, params)

    def apply_to_mask(self, mask: Array, *args: Any, **params: Any) -> Any:
        return self._call_function("mask", mask, params)

    def apply_to_bboxes(self, bboxes: Array, *args: Any, **params: Any) -> Any:
        if self._overrides("apply_to_bbox"):  # 1.x's argument `bbox`
            return super().apply_to_bboxes(bboxes, *args, **params)
        return self._call_function("bboxes", bboxes, params)

    def apply_to_keypoints(self, keypoints: Array, *args: Any, **params: Any) -> Any:
        if self._overrides("apply_to_keypoint"):
            return super().apply_to_keypoints(keypoints, *args, **params)
        return self._call_function("keypoints", keypoints, params)

    @classmethod
    def is_serializable(cls) -> bool:
        return False

    def to_dict_private(self) -> dict[str, Any]:
        if self.name is None:
            raise ValueError("a Lambda needs a name to be saved, as in Lambda(name='blur', image=blur)")
        return {"__class_fullname__": self.get_class_fullname(), "__name__": self.name}

    def get_dict_with_id(self) -> dict[str, Any]:
        return {"__class_fullname__": self.get_class_fullname(), "__name__": self.name, "id": id(self)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({format_arguments({'name': self.name, **self.custom_apply_fns, 'p': self.p})})"


class Targets(enum.Enum):
    """The kinds of targets, which subclasses list in `_targets` for their readers."""

    IMAGE = "Image"
    MASK = "Mask"
    BBOXES = "BBoxes"
    KEYPOINTS = "Keypoints"
    VOLUME = "Volume"
    MASK3D = "Mask3D"


def to_tuple(param: Any, low: float | None = None, bias: float | None = None) -> tuple[Any, Any]:
    """A range in rising order: from a pair, from a number and `low`, or from minus to plus a number.

    Args:
        bias: Is added to both ends. It cannot be combined with `low`.
    """
    if low is not None and bias is not None:
        raise ValueError("to_tuple takes low or bias, but not both")
    ends: list[Any]
    if isinstance(param, int | float | np.number):
        ends = [-param, param] if low is None else sorted([low, param])
    elif not isinstance(param, list | tuple):
        raise TypeError(f"param must be a number or a pair of numbers, not {param!r}")
    elif len(ends := sorted(param)) != 2:
        raise ValueError(f"param must be a number or a pair of numbers, not {param!r}")
    first, second = (end + (bias or 0) for end in ends)
    kind = int if isinstance(param if isinstance(param, int | float) else first, int) else float
    return kind(first), kind(second)
