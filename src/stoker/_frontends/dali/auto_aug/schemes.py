"""What AutoAugment, RandAugment and TrivialAugment share."""

import math
import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.auto_aug import standard
from stoker._frontends.dali.auto_aug.augmentation import Augmentation
from stoker._frontends.dali.graph.data_node import DataNode

Shape: TypeAlias = DataNode | tuple[int, int]
# One for both axes, or one for the height and one for the width.
Limit: TypeAlias = float | tuple[float, float]


def make_translations(
    use_shape: bool, absolute: Limit | None, relative: Limit | None, default_absolute: float, default_relative: float
) -> list[Augmentation]:
    """Makes the translations along x and along y, with the given or the default limits."""
    if use_shape and absolute is not None:
        raise ValueError("max_translate_abs cannot be given together with a shape: use max_translate_rel")
    if not use_shape and relative is not None:
        raise ValueError("max_translate_rel needs the images' shape: give that too, or use max_translate_abs")
    if use_shape:
        name, limit = "max_translate_rel", default_relative if relative is None else relative
        along_x, along_y = standard.translate_x, standard.translate_y
    else:
        name, limit = "max_translate_abs", default_absolute if absolute is None else absolute
        along_x, along_y = standard.translate_x_no_shape, standard.translate_y_no_shape
    limits: Sequence[Any] = limit if isinstance(limit, tuple | list) else (limit, limit)
    if len(limits) != 2 or not all(isinstance(one, numbers.Real) and math.isfinite(one) for one in limits):
        raise ValueError(f"{name} must be a number, or one for the height and one for the width, but {name}={limit!r}")
    return [along_x.augmentation((0, limits[1])), along_y.augmentation((0, limits[0]))]


def make_factor_enhancements() -> list[Augmentation]:
    """Makes AutoAugment's brightness, contrast, color and sharpness, whose middle bin changes nothing."""
    factors = (0.1, 1.9)
    plain = [one.augmentation(factors, False, None) for one in (standard.brightness, standard.contrast, standard.color)]
    return [*plain, standard.sharpness.augmentation(factors, False, standard.sharpness_kernel_shifted)]


def exclude(suite: list[Augmentation], excluded: Collection[str] | None) -> list[Augmentation]:
    if isinstance(excluded, str):
        raise TypeError(f"excluded must be a list of names, but excluded={excluded!r}")
    names = [augmentation.name for augmentation in suite]
    if unknown := [name for name in excluded or () if name not in names]:
        raise ValueError(f"excluded has {unknown[0]!r}, but the augmentations are {', '.join(names)}")
    return [augmentation for augmentation in suite if augmentation.name not in (excluded or ())]


def _collect_argument_names(augmentations: Iterable[Augmentation]) -> set[str]:
    return {name for augmentation in augmentations for name in augmentation._arguments}


def select_warp_arguments(
    augmentations: Iterable[Augmentation],
    shape: Shape | None,
    fill_value: int | None,
    interp_type: DALIInterpType | None,
) -> dict[str, Any]:
    """Keeps the arguments that some augmentation takes. All those that move pixels may have been excluded."""
    if not (shape is None or isinstance(shape, DataNode) or (hasattr(shape, "__len__") and len(shape) >= 2)):
        raise TypeError(f"shape must be a node, or a height and a width, but shape={shape!r}")
    taken = _collect_argument_names(augmentations)
    given = {"shape": shape, "fill_value": fill_value, "interp_type": interp_type}
    return {name: value for name, value in given.items() if name in taken}


def check_suite(augmentations: Collection[Augmentation], arguments: Mapping[str, Any]) -> None:
    if not augmentations:
        raise ValueError("there must be at least one augmentation to choose from")
    for augmentation in augmentations:
        if not isinstance(augmentation, Augmentation):
            raise TypeError(f"{augmentation!r} is not an augmentation: decorate it with @augmentation")
    taken = _collect_argument_names(augmentations)
    if unused := [name for name in arguments if name not in taken]:
        raise TypeError(
            f"no augmentation has the argument {unused[0]!r}. They take: {', '.join(sorted(taken)) or 'none'}"
        )
