"""Draws a batch as a contact sheet."""

import numpy as np
from PIL import Image

from stoker._core.batch import Array
from stoker.cli._recipes import MEAN, SIZE, STD

_TILES_ACROSS, _TILES_DOWN = 6, 4
_GAP_BETWEEN_VIEWS, _GAP_BETWEEN_SAMPLES = 2, 16
_BACKGROUND = (28, 28, 32)


def draw_contact_sheet(views: list[Array]) -> Image.Image:
    """The first samples of normalized NCHW batches, with the views of each sample side by side."""
    samples = min(len(views[0]), _TILES_ACROSS // len(views) * _TILES_DOWN)
    columns = min(samples, _TILES_ACROSS // len(views))
    rows = -(-samples // columns)
    view_pitch, margin = SIZE + _GAP_BETWEEN_VIEWS, _GAP_BETWEEN_SAMPLES
    column_pitch, row_pitch = len(views) * view_pitch - _GAP_BETWEEN_VIEWS + margin, SIZE + margin
    sheet = Image.new("RGB", (margin + columns * column_pitch, margin + rows * row_pitch), _BACKGROUND)
    for sample in range(samples):
        row, column = divmod(sample, columns)
        for index, view in enumerate(views):
            pixels = np.rint(view[sample].transpose(1, 2, 0) * STD + MEAN).clip(0, 255).astype(np.uint8)
            corner = (margin + column * column_pitch + index * view_pitch, margin + row * row_pitch)
            sheet.paste(Image.fromarray(pixels), corner)
    return sheet
