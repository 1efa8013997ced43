"""Pillow's methods on recipes. Each has the method's signature, and returns None for what it leaves to Pillow."""

from typing import Any

from stoker._lazy.image.recipes import Recipe


def convert(
    image: Recipe, mode: Any = None, matrix: Any = None, dither: Any = None, palette: Any = 0, colors: Any = 256
) -> Recipe | None:
    return image if mode == image.mode and matrix is None else None
