"""Short clips of noise, and graphs that take them."""

import numpy as np

from stoker import fn, types

_RNG = np.random.default_rng(0)
CLIPS = [_RNG.integers(0, 256, shape, np.uint8) for shape in ((3, 16, 20, 3), (5, 18, 12, 3), (1, 12, 12, 3))]


def chain(x):
    x = fn.crop(fn.flip(x), crop=(14, 14), out_of_bounds_policy="pad")
    x = fn.lookup_table(fn.pad(x, axis_names="HW", shape=(16, 16)), keys=range(256), values=range(255, -1, -1))
    return fn.resize(fn.sharpen(fn.gaussian_blur(fn.cast(x, dtype=types.UINT8), sigma=1.0)), size=(12, 10))


def painted(x):
    x = fn.draw.circle(fn.draw.rectangle(x, [[1, 1, 6, 7]], color=[9, 99, 199]), [[5, 5]], radius=3, color=255)
    return fn.draw.text(fn.draw.line(x, [[0, 0, 9, 4]], color=1), [[0, 0]], text="a", color=77)
