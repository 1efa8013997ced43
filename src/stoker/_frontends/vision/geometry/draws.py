"""Draws windows from torch's generator, and marks those that lie inside their canvas."""

from collections.abc import Sequence

from stoker._frontends.vision.tracing.draws import plan_draw
from stoker._ir.columns import Column, Computed, Planned, as_rows, entry
from stoker._ops.geometry.random_windows import pick_window_by_area

_ATTEMPTS = 10
WINDOW_DRAWS = 2 + 2 * _ATTEMPTS


class InnerStart(Column):
    """The top of a window that was drawn inside its canvas. A crop there needs no border, and so is only a view."""


def unpack_vector(vector: Computed, count: int) -> list[Planned]:
    """The entries of a planned vector: columns, or Python's numbers if it is a constant."""
    return [entry(vector, at) for at in range(count)] if isinstance(vector, Column) else as_rows(vector)[0].tolist()


def mark_inside(top: Planned) -> Planned:
    return InnerStart(top.function, *top.arguments) if isinstance(top, Column) else top


def draw_window_by_area(
    height: Planned, width: Planned, scale: Sequence[float], ratio: Sequence[float]
) -> list[Planned]:
    """Draws the top, left, height and width: the first of ten attempts that fits the canvas."""
    if min(scale) < 0 or min(ratio) <= 0:
        raise ValueError(f"scale and ratio must be positive, not {scale} and {ratio}")
    window = plan_draw(pick_window_by_area, WINDOW_DRAWS, height, width, scale=tuple(scale), ratio=tuple(ratio))
    top, *rest = unpack_vector(window, 4)
    return [mark_inside(top), *rest]
