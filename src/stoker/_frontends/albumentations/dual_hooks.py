"""The public methods that only a `DualTransform` has: for stacks of masks, boxes and key points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.hooks import METHODS, Hooks, Params, add_sides

# 1.x's method for one row, and the columns that it takes.
_SINGLE_ROWS = {"bboxes": ("apply_to_bbox", [0, 1, 2, 3]), "keypoints": ("apply_to_keypoint", [0, 1, 3, 4])}


class DualHooks(Hooks):
    _target_names = tuple(METHODS)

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
