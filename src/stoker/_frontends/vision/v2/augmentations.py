"""The steps of automatic augmentation. A sample's step is a drawn index into a table of them.

A program has one branch for each kind of step in the table, and looks up the amount. All warps share one branch.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.functional import color, levels
from stoker._frontends.vision.functional.warping import apply_perspective_by_peer
from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.draws import as_public
from stoker._frontends.vision.tracing.functionals import functional
from stoker._ir.columns import Column, Planned, PlannedInt, as_rows, calculate, entry, stack
from stoker._lazy.branches import apply_if
from stoker._lazy.kinds import PICTURES
from stoker._ops.geometry import matrices


class AugmentationOp(NamedTuple):
    """An augmentation. Its `amount` is a slope, degrees, pixels, a factor less 1, bits, or a share of white."""

    name: str
    amount: float = 0.0
    relative: bool = False  # whether a translation is a share of the image's size


class Limits(NamedTuple):
    """The amounts of the strongest steps."""

    shear: float = 0.3
    translation: float = 150 / 331
    angle: float = 30.0
    factor: float = 0.9
    bits: tuple[int, int] = (8, 4)  # of the weakest and the strongest
    relative: bool = True


IDENTITY = AugmentationOp("identity")
WARPS = ("shear_x", "shear_y", "translate_x", "translate_y", "rotate")
_ENHANCERS: dict[str, Callable[..., Any]] = {
    "brightness": color.adjust_brightness,
    "color": color.adjust_saturation,
    "contrast": color.adjust_contrast,
    "sharpness": color.adjust_sharpness,
}
ENHANCEMENTS = tuple(_ENHANCERS)
LEVEL_CHANGES = ("posterize", "solarize", "auto_contrast", "equalize")
_WITHOUT_AMOUNT: dict[str, Callable[..., Any]] = {
    "auto_contrast": levels.autocontrast,
    "equalize": levels.equalize,
    "invert": levels.invert,
}


@functools.lru_cache(maxsize=256)
def grade_steps(name: str, bins: int, limits: Limits) -> tuple[tuple[AugmentationOp, AugmentationOp], ...]:
    """Returns, for each magnitude, the step in both of its directions, or twice if it has only one."""
    if name == "identity" or name in _WITHOUT_AMOUNT:
        return ((AugmentationOp(name),) * 2,) * bins
    if name in LEVEL_CHANGES:
        # Thresholds are float32, as in torchvision, which puts some of them just above or below a level.
        amounts = np.rint(np.linspace(*limits.bits, bins)) if name == "posterize" else _linspace(1, 0, bins)
        return tuple((AugmentationOp(name, amount),) * 2 for amount in amounts.tolist())
    by_kind = {"shear": limits.shear, "translate": limits.translation, "rotate": limits.angle}
    amounts = np.linspace(0, by_kind.get(name.partition("_")[0], limits.factor), bins)
    return tuple(
        (AugmentationOp(name, size, limits.relative), AugmentationOp(name, -size, limits.relative))
        for size in amounts.tolist()
    )


def _linspace(first: float, last: float, count: int) -> Array:
    return torch.linspace(first, last, count, dtype=torch.float32, device="cpu").numpy()


def _make_warp_table(steps: Sequence[AugmentationOp]) -> Array:
    """Gives each step's flattened matrix as a linear function: coefficients for height and width, and a constant."""

    def amounts(name: str) -> Array:
        return np.array([step.amount if step.name == name else 0.0 for step in steps])

    shears = [np.degrees(np.arctan(amounts(name))) for name in WARPS[:2]]
    relative, angle = np.array([step.relative for step in steps]), -amounts("rotate")

    def for_size(height: int, width: int) -> Array:
        center = (angle != 0) * width / 2, (angle != 0) * height / 2
        shift = [
            amounts(name) * np.where(relative, size, 1) for name, size in zip(WARPS[2:4], (width, height), strict=True)
        ]
        return matrices.make_inverse_affine(angle, np.ones(1), *shears, *center, *shift).reshape(-1, 9)

    rest = for_size(0, 0)
    return np.stack([for_size(1, 0) - rest, for_size(0, 1) - rest, rest], axis=1)


def _compute_warp_matrices(index: Array, size: Array, table: Array, translates: Array) -> Array:
    entries = (table[0, index] * size[:, :, None]).sum(axis=1)
    # A translation is by whole pixels. The factor corrects values that rounded to just below an integer.
    matrices: Array = np.where(translates[0, index], np.trunc(entries * (1 + 1e-12)), entries)
    return matrices.reshape(-1, 3, 3)


def _warp_by_peer(F: Any, inpt: Any, matrix: Any, method: str, fill: Fill) -> Any:
    return apply_perspective_by_peer(F, inpt, [*matrix[:6], 0.0, 0.0], method, fill)


@functional(PICTURES, varying=("matrix",), by_peer=_warp_by_peer)
def _warp(inpt: Any, matrix: Any, method: str, fill: Fill) -> Any:
    planned = matrix if isinstance(matrix, Column) else calculate(matrices.from_entries, *matrix[:6])
    return moves.warp(inpt, planned, inpt.size, method, fill)


def _plan_matrix(image: Any, steps: Sequence[AugmentationOp], index: PlannedInt) -> Any:
    translates = np.array([[[step.name.startswith("translate")] for step in steps]])
    size = stack(*dimensions_of(image)[1:], 1)
    table = _make_warp_table(steps)[None]
    if isinstance(size, Column):
        return calculate(_compute_warp_matrices, index, size, table, translates)
    finished = _compute_warp_matrices(np.arange(len(steps)), as_rows(size), table, translates)
    return calculate(_look_up, index, finished[None]) if isinstance(index, Column) else finished[index].ravel().tolist()


def _look_up(index: Array, table: Array) -> Array:
    rows: Array = table[0].take(index, axis=0)
    return rows


def _change_colors(image: Any, name: str, amount: Callable[[Callable[[float], float]], Planned]) -> Any:
    """Applies a step that is no warp. `amount(convert)` returns the step's amount after `convert`."""
    if name in _WITHOUT_AMOUNT:
        return _WITHOUT_AMOUNT[name](image)
    if name == "posterize":
        return levels.posterize(image, as_public(amount(math.trunc)))
    if name == "solarize":
        return levels.solarize(image, as_public(amount(lambda share: share * levels.white_of(image))))
    return _ENHANCERS[name](image, amount(lambda change: 1 + change))


def apply_step(image: Any, steps: Sequence[AugmentationOp], index: PlannedInt, method: str, fill: Fill) -> Any:
    """Applies `steps[index]` to the image."""
    if not isinstance(index, Column):
        step = steps[int(index)]
        if step.name in WARPS:
            return _warp(image, _plan_matrix(image, [step], 0), method, fill)
        return (
            image
            if step.name == IDENTITY.name
            else _change_colors(image, step.name, lambda convert: convert(step.amount))
        )

    def amount(convert: Callable[[float], float]) -> Planned:
        return calculate(_look_up, index, np.array([[convert(step.amount) for step in steps]]))

    def change(kind: str, given: Any) -> Any:
        if kind == "warp":
            return _warp(given, _plan_matrix(given, steps, index), method, fill)
        return _change_colors(given, kind, amount)

    of_step = ["warp" if step.name in WARPS else step.name for step in steps]
    kinds = sorted(set(of_step) - {IDENTITY.name})
    chosen = calculate(_look_up, index, np.array([[[own == kind for kind in kinds] for own in of_step]]))
    for number, kind in enumerate(kinds):
        image = apply_if(entry(chosen, number), functools.partial(change, kind), image)
    return image
