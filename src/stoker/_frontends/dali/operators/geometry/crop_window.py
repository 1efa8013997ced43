"""The arguments of a crop of given size, which the crop operators and the decoder share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Planned, calculate, cast, is_known, where
from stoker._ops.arguments import Rule, SampleFloat, SampleFloats, within
from stoker._ops.geometry.windows import Span

_SIZE = Rule(lambda values: np.abs(values) < 2**31, "a size below 2**31")


def _compute_start(size: Array, length: Array, position: Array, rounding: str) -> Array:
    # DALI's positions are float32, which decides the cases near a half or a whole pixel.
    exact: Array = position.astype(np.float32) * (size - length)
    return (exact + np.copysign(0.5, exact) if rounding == "round" else exact).astype(np.int64)


@dataclass(frozen=True)
class CropWindow:
    """A window of given size and relative position.

    Args:
        crop: The window's (height, width) or (depth, height, width). Fractions are dropped, and 0 keeps a whole axis.
        crop_d: The depth, in place of `crop`. It counts frames in a sequence of images.
        crop_h: The height, in place of `crop`.
        crop_w: The width, in place of `crop`.
        crop_pos_x: Where the window lies, from 0 (at the left edge) to 1 (at the right edge).
        crop_pos_y: The same from top to bottom.
        crop_pos_z: The same from front to back.
        rounding: How the window's corner becomes a whole pixel. "round" takes halves away from zero.
    """

    crop: Annotated[SampleFloats, _SIZE] | None = None
    crop_d: Annotated[SampleFloat, _SIZE] = 0.0
    crop_h: Annotated[SampleFloat, _SIZE] = 0.0
    crop_w: Annotated[SampleFloat, _SIZE] = 0.0
    crop_pos_x: Annotated[SampleFloat, within(0, 1)] = 0.5
    crop_pos_y: Annotated[SampleFloat, within(0, 1)] = 0.5
    crop_pos_z: Annotated[SampleFloat, within(0, 1)] = 0.5
    rounding: Literal["round", "truncate"] = "round"

    def _read_lengths(self) -> tuple[Planned, ...]:
        separate = self.crop_d, self.crop_h, self.crop_w
        if self.crop is None:
            return separate
        if not all(is_known(length, 0) for length in separate):
            raise ValueError("give either crop, or crop_h, crop_w and crop_d, but not both")
        count = self.crop.fixed_length()
        if count not in (2, 3):
            raise ValueError(f"crop must be (height, width) or (depth, height, width), but has {count} number(s)")
        return (0, *self.crop.entries(count))[-3:]

    def compute_spans(self, sizes: Sequence[Planned], layout: str) -> dict[int, Span]:
        """The axes that are cropped, each with its span, which may reach outside `sizes`."""
        axes = layout.find("D" if "D" in layout else "F"), layout.find("H"), layout.find("W")
        positions = self.crop_pos_z, self.crop_pos_y, self.crop_pos_x
        spans: dict[int, Span] = {}
        for axis, asked, position in zip(axes, self._read_lengths(), positions, strict=True):
            if axis < 0 or is_known(asked >= 1, False):
                continue
            size = sizes[axis]
            length = where(asked >= 1, cast(asked), size)
            start = (
                0
                if is_known(position, 0)
                else calculate(_compute_start, size, length, position, rounding=self.rounding)
            )
            spans[axis] = start, length
        return spans
