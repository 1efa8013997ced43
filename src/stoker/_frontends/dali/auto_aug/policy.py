"""The table from which AutoAugment draws."""

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

from stoker._core.callers import warn_user
from stoker._frontends.dali.auto_aug.augmentation import Augmentation
from stoker._frontends.dali.auto_aug.bins import check_integer
from stoker._frontends.dali.capture import do_not_convert

_Step: TypeAlias = tuple[Augmentation, float, int | None]


def _check_list(value: Any, what: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{what} must be a list or a tuple, not {value!r}")
    return value


def _check_step(step: Any, bins: int) -> _Step:
    if not isinstance(step, list | tuple) or len(step) != 3:
        raise TypeError(f"a sub-policy must hold triples (augmentation, probability, magnitude bin), not {step!r}")
    augmentation, probability, magnitude_bin = step
    if not isinstance(augmentation, Augmentation):
        raise TypeError(f"{augmentation!r} is not an augmentation: decorate it with @augmentation")
    name = augmentation.name
    if not isinstance(probability, numbers.Real) or not 0 <= float(probability) <= 1:
        raise ValueError(f"the probability of {name} must be a number from 0 to 1, not {probability!r}")
    if augmentation.mag_range is not None or magnitude_bin is not None:
        check_integer(f"{name}'s magnitude bin", magnitude_bin, 0, bins - 1)
        if augmentation.mag_range is None:
            warn_user(f"{name} has no mag_range, so its magnitude bin {magnitude_bin} has no effect: write None")
    return augmentation, step[1], magnitude_bin


def _make_names_unique(augmentations: list[Augmentation]) -> list[Augmentation]:
    if len({augmentation.name for augmentation in augmentations}) == len(augmentations):
        return augmentations
    digits = len(str(len(augmentations) - 1))
    return [old.augmentation(name=f"{number:0{digits}}__{old.name}") for number, old in enumerate(augmentations)]


@do_not_convert
class Policy:
    """Sequences of augmentations. Each sample draws one sequence, and takes each of its steps with some probability.

    Args:
        name: For display.
        num_magnitude_bins: How many evenly spaced magnitudes each augmentation's range stands for.
        sub_policies: The sequences. A step is an augmentation, the probability of applying it, and its magnitude bin,
            which is None if it has no `mag_range`.

    Attributes:
        augmentations: Those in use, by name. If two have the same name, all get a number before theirs.
    """

    def __init__(self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[_Step]]) -> None:
        self.name = name
        self.num_magnitude_bins = check_integer("num_magnitude_bins", num_magnitude_bins, 1)
        rows = [
            [_check_step(step, self.num_magnitude_bins) for step in _check_list(row, "a sub-policy")]
            for row in _check_list(sub_policies, "sub_policies")
        ]
        used = list(dict.fromkeys(step[0] for row in rows for step in row))
        named = dict(zip(used, _make_names_unique(used), strict=True))
        self.sub_policies = tuple(tuple((named[old], chance, level) for old, chance, level in row) for row in rows)
        self.augmentations = dict(sorted((new.name, new) for new in named.values()))

    def __repr__(self) -> str:
        rows = ",".join(f"\n\t{[(step[0].name, *step[1:]) for step in row]}" for row in self.sub_policies)
        used = ",".join(f"\n\t{name!r}: {augmentation!r}" for name, augmentation in self.augmentations.items())
        start = f"Policy(name={self.name!r}, num_magnitude_bins={self.num_magnitude_bins}"
        return f"{start}, sub_policies=[{rows}], augmentations={{{used}}})"
