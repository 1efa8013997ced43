"""Opens one file as a lazy and as a plain image, compares the two, and draws random calls of Pillow's."""

import io
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.patching import use_lazy_images
from stoker.transforms.v2 import functional as F
from tests.support.images import encode, picture

KINDS = {"JPEG RGB", "JPEG L", "PNG RGB", "PNG L", "PNG P", "WEBP RGB", "BMP P", "PPM RGB"}


def make_file(kind="JPEG RGB", height=75, width=101, seed=0, **options):
    name, mode = kind.split()
    if name == "JPEG":
        options["quality"] = 98  # a file of under 4 kB is decoded at once
    return encode(picture(height, width, seed=seed), name, mode=mode, **options)


def open_lazily(file):
    with use_lazy_images():
        return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file)


def open_both(content):
    lazy = open_lazily(content)
    assert isinstance(lazy, LazyImage)
    return lazy, Image.open(io.BytesIO(content))


def is_pending(image):
    return isinstance(image, LazyImage) and not image._recipe.is_computed


def assert_same(lazy, plain, levels=0):
    """It leaves a lazy image lazy."""
    assert (lazy.mode, lazy.size) == (plain.mode, plain.size)
    if all(plain.size):
        difference = np.abs(np.asarray(lazy).astype(float) - np.asarray(plain))
        assert difference.max() <= levels, difference.max()
        assert np.mean(difference <= 1) >= 0.999
    assert lazy.info == plain.info, (lazy.info, plain.info)
    assert lazy.getpalette() == plain.getpalette()


def find_bound(name):
    return 0 if name in EXACT else 1


def _draw_box(rng, size, margin=0):
    sides = [sorted(rng.uniform(-margin, length + margin) for _ in range(2)) for length in size]
    box = sides[0][0], sides[1][0], sides[0][1], sides[1][1]
    return box if rng.random() < 0.4 else (*map(int, box[:2]), *(int(edge + 1) for edge in box[2:]))


def _draw_size(rng):
    return rng.randint(1, 130), rng.randint(1, 130)


def _draw_color(rng, image):
    return rng.choice([0, 77, "red", (9, 200, 31)] if image.mode == "RGB" else [0, 77, 255])


def _draw_matrix(rng):
    amount = rng.choice([rng.uniform(-0.4, 0.4), rng.choice([0.1, 0.25, -0.3, 0.5])])
    return rng.choice(
        [
            (1, amount, 0, 0, 1, 0),
            (1, 0, 0, amount, 1, 0),
            (1, 0, 45 * amount, 0, 1, 0),
            (1, 0, 0, 0, 1, 45 * amount),
            (1 + amount, 0, 3, 0, 1 - amount, -2.5),
            (1 + amount, 0.2, -7, amount, 0.9, 4),
            (0.3, 900 + amount, -450, 0.1, 0.7, 3),  # too far for fixed point
        ]
    )


def _draw_kernel(rng):
    side = rng.choice([3, 5])
    entries = [rng.uniform(-1, 2) for _ in range(side * side)]
    return ImageFilter.Kernel((side, side), entries, rng.choice([None, 7]), rng.choice([0, 12.5]))


def _draw_blur(rng):
    radius = rng.choice([rng.uniform(0.05, 2.5), rng.randint(0, 5), rng.uniform(3, 32)])
    pair = radius, rng.choice([0, rng.uniform(0, 3)])
    blurs = [kind(value) for kind in (ImageFilter.GaussianBlur, ImageFilter.BoxBlur) for value in (radius, pair)]
    return rng.choice([*blurs, ImageFilter.UnsharpMask(radius, rng.randint(0, 300), rng.randint(0, 9))])


def _method(name, *arguments, **options):
    return lambda image: getattr(image, name)(*arguments, **options)


def _function(name, *arguments):
    return lambda image: getattr(ImageOps, name)(image, *arguments)


def _enhance(name, factor):
    return lambda image: getattr(ImageEnhance, name)(image).enhance(factor)


def _blend_with(make, alpha):
    return lambda image: Image.blend(image, make(image), alpha)


def _warp(rng, image, name, *arguments):
    return _method(
        name, *arguments, resample=rng.choice([0, 2, 3]), fillcolor=rng.choice([None, _draw_color(rng, image)])
    )


_WHOLE_KERNELS = ["BLUR", "CONTOUR", "EDGE_ENHANCE", "EMBOSS", "FIND_EDGES", "SHARPEN", "SMOOTH"]
_RANKS = [ImageFilter.MinFilter, ImageFilter.MedianFilter, ImageFilter.MaxFilter]

# Each takes a `random.Random` and an image, and draws a call that is noted. These give Pillow's very bytes.
EXACT = {
    "convert": lambda rng, image: _method("convert", rng.choice(["RGB", "L"])),
    "copy": lambda rng, image: _method("copy"),
    "crop": lambda rng, image: _method("crop", _draw_box(rng, image.size, rng.choice([0, 9]))),
    "transpose": lambda rng, image: _method("transpose", rng.randrange(7)),
    "nearest": lambda rng, image: _method("resize", _draw_size(rng), 0, rng.choice([None, _draw_box(rng, image.size)])),
    "rotate": lambda rng, image: _warp(rng, image, "rotate", rng.choice([rng.uniform(-180, 180), 30, 45, 90])),
    "affine": lambda rng, image: _warp(rng, image, "transform", _draw_size(rng), 0, _draw_matrix(rng)),
    "extent": lambda rng, image: _warp(rng, image, "transform", _draw_size(rng), 1, _draw_box(rng, image.size, 9)),
    "perspective": lambda rng, image: _warp(
        rng, image, "transform", image.size, 2, (*_draw_matrix(rng), rng.uniform(-0.02, 0.02), 0.001)
    ),
    "blur": lambda rng, image: _method("filter", _draw_blur(rng)),
    "built-in kernel": lambda rng, image: _method("filter", getattr(ImageFilter, rng.choice(_WHOLE_KERNELS))),
    "rank": lambda rng, image: _method("filter", rng.choice(_RANKS)(rng.choice([3, 5, 7]))),
    "table": lambda rng, image: _method("point", [rng.randrange(256) for _ in range(256 * len(image.getbands()))]),
    "function": lambda rng, image: _method("point", rng.uniform(0.5, 2).__mul__),
    "levels": lambda rng, image: _function(
        *rng.choice([("autocontrast", 2), ("equalize",), ("invert",), ("posterize", 3), ("solarize", 99)])
    ),
    "expand": lambda rng, image: _function("expand", rng.choice([3, (1, 4), (5, -1, 0, 2)]), _draw_color(rng, image)),
    "pad": lambda rng, image: _function("pad", _draw_size(rng), 0, _draw_color(rng, image), (rng.random(), 0.5)),
    "enhance": lambda rng, image: _enhance(
        rng.choice(["Color", "Contrast", "Brightness", "Sharpness"]), rng.choice([0, 1, *[rng.uniform(-0.2, 2)] * 5])
    ),
    "blend": lambda rng, image: _blend_with(
        rng.choice([ImageOps.mirror, lambda image: Image.linear_gradient("L").resize(image.size).convert(image.mode)]),
        rng.uniform(-0.5, 1.5),
    ),
    "functional": lambda rng, image: rng.choice(
        [
            F.horizontal_flip,
            partial(F.center_crop, output_size=_draw_size(rng)),
            partial(F.resize, size=_draw_size(rng)),
            partial(F.rotate, angle=rng.uniform(-30, 30)),
        ]
    ),
    "resize": lambda rng, image: _method("resize", _draw_size(rng), rng.choice([None, 1, 2, 3, 4, 5])),
    "box": lambda rng, image: _method("resize", _draw_size(rng), rng.randint(1, 5), _draw_box(rng, image.size)),
    "fit": lambda rng, image: _function("fit", _draw_size(rng), rng.randint(1, 5)),
}
# These are within a level.
CLOSE = {
    "kernel": lambda rng, image: _method(
        "filter", rng.choice([ImageFilter.DETAIL, ImageFilter.SMOOTH_MORE, _draw_kernel(rng)])
    ),
}
# These need pixels, and some change the image in place.
FORCING = [
    lambda image: image.paste(5, (2, 3, 20, 11)),
    lambda image: image.putpixel((0, 0), 9),
    lambda image: image.load().__setitem__((0, 0), 200),
    lambda image: ImageDraw.Draw(image).line((0, 0, 50, 30), fill=3),
    lambda image: image.putpalette(range(255, 0, -1)),
    lambda image: image.getchannel(0),
    lambda image: image.convert("RGBA").convert("RGB"),
    lambda image: image.reduce(2),
    lambda image: image.filter(ImageFilter.ModeFilter(3)),
]
