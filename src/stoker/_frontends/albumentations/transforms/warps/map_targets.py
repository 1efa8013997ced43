"""Boxes and key points under maps, which say where each pixel of the result reads, and so have to be searched."""

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.targets.geometry import Size, denormalize_bboxes, normalize_bboxes

_CROSS = (0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)


class Search:
    """Finds the pixels of the result that read near some place."""

    def __init__(self, map_x: Array, map_y: Array) -> None:
        self.map_x, self.map_y = map_x, map_y
        self._ranges = (map_x.min(0), map_x.max(0)), (map_y.min(1), map_y.max(1))

    def cut(self, left: float, top: float, right: float, bottom: float) -> tuple[int, int, Array, Array]:
        """A window that holds all pixels which read within a pixel of this rectangle: its x and y, and its maps."""
        spans = []
        for (lows, highs), first, last in zip(self._ranges, (left, top), (right, bottom), strict=True):
            found = np.flatnonzero((highs >= first - 1) & (lows <= last + 1))
            spans.append(slice(int(found[0]), int(found[-1]) + 1) if len(found) else slice(0, 0))
        columns, rows = spans
        return columns.start, rows.start, self.map_x[rows, columns], self.map_y[rows, columns]


def follow_bboxes(bboxes: Array, search: Search, size: Size) -> Array:
    """A box runs from the first to the last pixel that shows one of its own. It is dropped if there is none."""
    moved, stays = denormalize_bboxes(bboxes, size), []
    for box in moved:
        left, top, right, bottom = np.clip(np.rint(box[:4]), 0, (size[1] - 1, size[0] - 1) * 2).tolist()
        x, y, xs, ys = search.cut(left, top, right, bottom)
        xs, ys = np.rint(xs), np.rint(ys)
        shows = (xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)
        columns, rows = np.flatnonzero(shows.any(0)), np.flatnonzero(shows.any(1))
        stays.append(len(rows) > 0)
        if len(rows):
            box[:4] = x + columns[0], y + rows[0], x + columns[-1], y + rows[-1]
    return normalize_bboxes(moved[stays], size)


def _gather(keypoints: Array, places: list[tuple[int, int] | None]) -> Array:
    moved = keypoints[[place is not None for place in places]]
    moved[:, :2] = np.reshape([place for place in places if place is not None], (-1, 2))
    return moved


def follow_marks(keypoints: Array, search: Search, size: Size) -> Array:
    """Marks each point with a cross of five pixels, and moves it to the first pixel that shows its mark.

    Later marks cover earlier ones, but a point whose mark is hidden is found all the same. One that leaves is dropped.
    """
    centers = np.rint(keypoints[:, :2]).tolist()
    crosses = [
        {(x + dx, y + dy) for dx, dy in _CROSS if 0 <= x + dx < size[1] and 0 <= y + dy < size[0]}
        if 0 <= x < size[1] and 0 <= y < size[0]
        else set()
        for x, y in centers
    ]
    owners = {pixel: index for index, cross in enumerate(crosses) for pixel in cross}
    places: list[tuple[int, int] | None] = []
    for index, ((x, y), cross) in enumerate(zip(centers, crosses, strict=True)):
        left, top, xs, ys = search.cut(x - 1, y - 1, x + 1, y + 1)
        xs, ys = np.rint(xs), np.rint(ys)
        shown = [
            (owners[pixel] != index, top + row, left + column)
            for row, column in np.argwhere(abs(xs - x) + abs(ys - y) <= 1).tolist()
            if (pixel := (xs.item(row, column), ys.item(row, column))) in cross
        ]
        first = min(shown, default=None)
        places.append(None if first is None else (first[2], first[1]))
    return _gather(keypoints, places).astype(np.float64)  # Albumentations' type, for this method alone


def _find_reader(search: Search, x: int, y: int, size: Size) -> tuple[int, int] | None:
    left, top, xs, ys = search.cut(x, y, x, y)
    mixes = (xs >= max(x - 1, 0)) & (xs < x + 1) & (ys >= max(y - 1, 0)) & (ys < y + 1)
    place = None
    for row, column in np.argwhere(mixes).tolist():
        # As in Albumentations, a later pixel wins if it misses by less than the earlier one has moved.
        miss = abs(xs[row, column] - x) + abs(ys[row, column] - y)
        if place is None or place[0] == 0 or miss < abs(place[0] - x) + abs(place[1] - y):
            place = left + column, top + row
    if place is not None:
        return place
    # The pixel was skipped where the image shrinks, or has left the frame.
    misses = abs(search.map_x - x) + abs(search.map_y - y)
    row, column = divmod(int(misses.argmin()), misses.shape[1])
    return (column, row) if (0 < row < size[0] - 1 and 0 < column < size[1] - 1) or misses[row, column] <= 2 else None


def follow_pixels(keypoints: Array, search: Search, size: Size) -> Array:
    """Moves each point to a pixel that mixes in the one under it. One that leaves is dropped."""
    pixels = np.clip(keypoints[:, :2], 0, (size[1] - 1, size[0] - 1)).astype(np.int64).tolist()
    return _gather(keypoints, [_find_reader(search, x, y, size) for x, y in pixels])
