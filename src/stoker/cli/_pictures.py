"""Paints landscapes, for running the command without any data."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from stoker._core.batch import Array

_COUNT = 24
# Width and height, typical of ImageNet.
_SIZES = ((500, 375), (500, 333), (375, 500), (480, 400))
# The top of the sky, the horizon, the sun and the nearest hills.
_PALETTES = (
    ("#3d7cc9", "#d8ecf7", "#fffbe0", "#1d5238"),
    ("#41337a", "#ff9e6b", "#fff0b8", "#2a1838"),
    ("#2f8f9d", "#fbe3b0", "#ffffff", "#8a3b1e"),
    ("#7b8fd4", "#fdd5dc", "#fff6e8", "#2b3a67"),
    ("#101c45", "#5583b5", "#f2f4ff", "#0a1426"),
    ("#d9584a", "#ffd98a", "#fffbe8", "#4a2430"),
)
_BALLOON_COLOURS = ("#e63946", "#ffb703", "#2a9d8f", "#f77f00", "#7b2cbf", "#0077b6")
_RANGES = 4
# Shapes are drawn this many times larger, to smooth their edges.
_SCALE = 2


def write_pictures(folder: Path) -> list[str]:
    """Writes the same JPEG files each time, and returns their paths."""
    rng = np.random.default_rng(0)
    paths = [str(folder / f"landscape-{index}.jpg") for index in range(_COUNT)]
    for index, path in enumerate(paths):
        palette = np.array([ImageColor.getrgb(colour) for colour in _PALETTES[index % len(_PALETTES)]], np.float32)
        _paint_landscape(rng, *_SIZES[index // len(_PALETTES) % len(_SIZES)], palette).save(path, quality=90)
    return paths


def _paint_landscape(rng: np.random.Generator, width: int, height: int, palette: Array) -> Image.Image:
    _, haze, _, land = palette
    picture = _paint_sky(rng, width, height, palette).resize(
        (width * _SCALE, height * _SCALE), Image.Resampling.NEAREST
    )
    draw = ImageDraw.Draw(picture)
    for index in range(_RANGES):
        nearness = (index + 1) / _RANGES
        colour = tuple(int(value) for value in haze + (land - haze) * nearness)
        ridge = _make_ridge(rng, picture.width) * (0.2 - 0.1 * nearness) + 0.4 + 0.45 * nearness
        points = list(enumerate((ridge * picture.height).tolist()))
        draw.polygon([*points[::3], points[-1], picture.size, (0, picture.height)], colour)
        for x in rng.integers(picture.width, size=14 if nearness > 0.5 else 0):
            _draw_pine(draw, *points[int(x)], picture.height * rng.uniform(0.06, 0.2) * nearness**3, colour)
    for radius in np.sort(rng.uniform(0.03, 0.11, 3)) * picture.height:
        x, y = rng.uniform((0.15, 0.18), (0.85, 0.55)) * picture.size
        _draw_balloon(draw, x, y, radius, _BALLOON_COLOURS[rng.integers(len(_BALLOON_COLOURS))])
    # Without grain the files would be much smaller than photographs, and unrealistically quick to decode.
    grain = rng.integers(-9, 10, (height, width, 1), np.int16)
    return Image.fromarray((np.asarray(picture.reduce(_SCALE)) + grain).clip(0, 255).astype(np.uint8))


def _paint_sky(rng: np.random.Generator, width: int, height: int, palette: Array) -> Image.Image:
    top, horizon, sun, _ = palette
    y, x = (np.arange(size, dtype=np.float32) / height for size in (height, width))
    y, x = y[:, None, None], x[None, :, None]
    sky = top + (horizon - top) * np.minimum(y / 0.6, 1)
    distance = np.hypot(x - rng.uniform(0.2, 0.8) * width / height, y - rng.uniform(0.2, 0.42))
    light = np.maximum(((0.07 - distance) * height).clip(0, 1), 0.8 * np.exp(-6 * distance))
    return Image.fromarray((sky + (sun - sky) * light).astype(np.uint8))


def _make_ridge(rng: np.random.Generator, width: int) -> Array:
    """Heights of about -1 to 1, rough at every scale."""
    x = np.linspace(0, 1, width)
    heights = np.zeros(width)
    for octave in range(6):
        knots = np.linspace(0, 1, 4 * 2**octave)
        heights += np.interp(x, knots, rng.uniform(-1, 1, len(knots))) * 0.8 * 0.5**octave
    return heights


def _draw_pine(draw: ImageDraw.ImageDraw, x: float, y: float, height: float, colour: tuple[int, ...]) -> None:
    for tier in range(4):
        tip, half_width = y - height * (1 - 0.2 * tier), height * (0.12 + 0.05 * tier)
        draw.polygon([(x, tip), (x - half_width, tip + 0.45 * height), (x + half_width, tip + 0.45 * height)], colour)


def _draw_balloon(draw: ImageDraw.ImageDraw, x: float, y: float, radius: float, colour: str) -> None:
    def at(*points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x + across * radius, y + down * radius) for across, down in points]

    draw.line(at((-0.2, 1.3), (-0.12, 1.6), (0.12, 1.6), (0.2, 1.3)), "#3b2a20", _SCALE)
    draw.rectangle(at((-0.14, 1.55), (0.14, 1.78)), "#6b4226")
    for spread, stripe in ((1.0, colour), (0.68, "#fff4e0"), (0.28, colour)):
        draw.ellipse(at((-spread, -1), (spread, 1)), stripe)
        cone = (-0.8, 0.6), (0.8, 0.6), (0.22, 1.32), (-0.22, 1.32)
        draw.polygon(at(*((across * spread, down) for across, down in cone)), stripe)
