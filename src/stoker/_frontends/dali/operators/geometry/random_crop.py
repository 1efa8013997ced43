"""The arguments of a random crop, which the decoder and the resize share."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from stoker._ir.columns import Planned, entry
from stoker._ir.primitives import RandomWindow, make
from stoker._ir.tensors import get_random_stream, values_of
from stoker._ops.arguments import FINITE, POSITIVE, Floats, at_least, within
from stoker._ops.geometry import windows

# DALI's signatures print 4/3 like this. Taken literally, it would rule out the whole of every 4:3 photograph.
_DEFAULT_RATIOS = (0.75, 1.333333)


def _check_range(name: str, values: tuple[float, ...]) -> tuple[float, float]:
    if len(values) not in (1, 2) or values[0] > values[-1]:
        raise ValueError(f"{name} must be a low and a high end, but {name}={list(values)}")
    return values[0], values[-1]


@dataclass(frozen=True)
class RandomCrop:
    """A window of random area, aspect ratio and position.

    Args:
        random_area: The range of the window's share of the image's area.
        random_aspect_ratio: The range of its width over its height, drawn evenly on a log scale.
        num_attempts: How often to draw. If no window fits, the largest allowed one is taken.
    """

    random_area: Annotated[Floats, within(0, 1)] = (0.08, 1.0)
    random_aspect_ratio: Annotated[Floats, POSITIVE, FINITE] = _DEFAULT_RATIOS
    num_attempts: Annotated[int, at_least(1)] = 10

    def compute_spans(self, height: Planned, width: Planned) -> tuple[windows.Span, windows.Span]:
        """The window's rows and columns."""
        area = _check_range("random_area", self.random_area)
        ratio = _check_range("random_aspect_ratio", self.random_aspect_ratio)
        if ratio == _DEFAULT_RATIOS:
            ratio = (3 / 4, 4 / 3)
        # The native draw follows DALI's distribution, which is not that of `random_windows.pick_window_by_area`.
        draw = RandomWindow(get_random_stream(), (height, width), area, ratio, self.num_attempts)
        window = values_of(make(draw, np.int64, (4,)))
        return (entry(window, 0), entry(window, 2)), (entry(window, 1), entry(window, 3))
