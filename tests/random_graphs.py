"""Seeded random graphs over decoded images. Every step takes and gives uint8 HWC with three channels."""

import random

from stoker import fn, pipeline_def, types

FILTERS = [types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC, types.INTERP_LANCZOS3, types.INTERP_GAUSSIAN]


def between(low, high, **options):
    return fn.random.uniform(range=[low, high], **options)


def size(rng):
    return [rng.randint(1, 70), rng.randint(1, 70)]


def crop(rng, x):
    policy = rng.choice(["pad", "trim_to_shape"])
    return fn.crop(x, crop=size(rng), crop_pos_x=between(0, 1), crop_pos_y=rng.random(), out_of_bounds_policy=policy)


def slice_past_the_edge(rng, x):
    policy = rng.choice(["pad", "edge", "reflect", "reflect_101", "wrap"])
    start = between(-9, 20, shape=[2], dtype=types.INT32)
    return fn.slice(x, start=start, shape=size(rng), out_of_bounds_policy=policy, fill_values=rng.randint(0, 255))


def crop_by_shape(rng, x):
    return x[x.shape()[0] // rng.randint(2, 5) :, : (x.shape()[1] + 1) // 2]


def crop_by_pixel(rng, x):
    return x[:, fn.cast(x[0, 0, 0], dtype=types.INT64) % x.shape()[1] :]


def subscript(rng, x):
    return x[:: rng.choice([1, -1, 2, -3]), :: rng.choice([1, -1, 2]), :: rng.choice([1, -1])]


def flip(rng, x):
    return fn.flip(x, horizontal=fn.random.coin_flip(), vertical=rng.randint(0, 1))


def transpose(rng, x):
    return fn.transpose(x, perm=[1, 0, 2], transpose_layout=False)


def resize(rng, x):
    return fn.resize(x, size=size(rng), interp_type=rng.choice(FILTERS), antialias=rng.random() < 0.7)


def resize_region(rng, x):
    ends = {"roi_start": between(0, 0.45, shape=[2]), "roi_end": between(0.55, 1, shape=[2])}
    if rng.random() < 0.3:
        ends = dict(zip(ends, reversed(ends.values()), strict=True))
    return fn.resize(x, size=size(rng), roi_relative=True, interp_type=rng.choice(FILTERS), **ends)


def random_resized_crop(rng, x):
    return fn.random_resized_crop(x, size=size(rng), interp_type=rng.choice(FILTERS))


def twist(rng, x):
    return fn.color_twist(x, hue=between(-40, 40), contrast=between(0.5, 1.5))


def gray(rng, x):
    one = fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY)
    return fn.cat(one, x[:, :, 1:2], one, axis=2)


def blur(rng, x):
    return fn.gaussian_blur(x, sigma=between(0.2, 2.5))


def brighten(rng, x):
    return fn.brightness_contrast(x, brightness=between(0.5, 1.5), contrast=rng.uniform(0.5, 1.5))


def solarize(rng, x):
    bright = x >= rng.randint(0, 255)
    return bright * (types.Constant(255, dtype=types.UINT8) - x) + (True ^ bright) * x


def arithmetic(rng, x):
    for _ in range(rng.randint(1, 5)):
        operand = rng.choice([rng.randint(1, 9), rng.uniform(0.5, 2), between(0.5, 2), types.Constant([1.0, 0.5, 2.0])])
        x = rng.choice([x.__add__, x.__mul__, x.__rsub__, x.__truediv__])(operand)
        if rng.random() < 0.3:
            x = fn.cast(x, dtype=rng.choice([types.UINT8, types.INT16, types.FLOAT]))
    return fn.cast(x, dtype=types.UINT8)


def blend_with_mirror(rng, x):
    return fn.cast(0.3 * x + 0.7 * fn.flip(x), dtype=types.UINT8)


def invert_in_python(rng, x):
    return fn.python_function(x, function=lambda a: ~a, output_layouts="HWC", parallel=rng.choice([False, "threads"]))


def branch(rng, x):
    first, second = random.Random(rng.random()), random.Random(rng.random())
    if rng.choice([fn.random.coin_flip(), x[0, 0, 1] > 120, x.shape()[0] > x.shape()[1]]):
        return chain(first, x, first.randint(1, 2))
    return chain(second, x, second.randint(0, 2))


STEPS = [
    *(crop, slice_past_the_edge, crop_by_shape, crop_by_pixel, subscript, flip, transpose),
    *(resize, resize_region, random_resized_crop),
    *(twist, gray, blur, brighten, solarize, arithmetic, blend_with_mirror, invert_in_python, branch, branch),
]


def chain(rng, x, length):
    for step in rng.choices(STEPS, k=length):
        x = step(rng, x)
    return x


def finish(rng, x):
    if rng.random() < 0.4:
        return x
    return fn.crop_mirror_normalize(
        x,
        mean=[120, 110, 100],
        std=[60, 50, 40],
        mirror=fn.random.coin_flip(),
        dtype=rng.choice([types.FLOAT, types.FLOAT16, types.INT8]),
        output_layout=rng.choice(["CHW", "HWC"]),
        pad_output=rng.random() < 0.3,
    )


@pipeline_def(batch_size=5, seed=3, enable_conditionals=True)
def random_graph(number, folder):
    rng = random.Random(number)
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    trunk = chain(rng, rng.choice([fn.decoders.image, fn.decoders.image_random_crop])(files), rng.randint(0, 2))
    views = [finish(rng, chain(rng, trunk, rng.randint(1, 4))) for _ in range(rng.randint(1, 3))]
    return (*views, labels)
