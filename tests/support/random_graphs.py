"""Seeded random graphs over decoded images. Every step takes and gives uint8 HWC with three channels."""

import random

import numpy as np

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


def around_the_middle(x):
    return fn.cast(x.shape()[1::-1], dtype=types.FLOAT) / 2


def warp_options(rng):
    return {"interp_type": rng.choice(FILTERS[:2])} | rng.choice([{}, {"fill_value": rng.randint(0, 255)}])


def rotate(rng, x):
    angle = rng.choice([between(-180, 180), 90.0, 0.0])
    return fn.rotate(x, angle=angle, keep_size=rng.random() < 0.5, **warp_options(rng))


def warp_affine(rng, x):
    matrix = fn.transforms.rotation(angle=between(-30, 30), center=around_the_middle(x))
    matrix = fn.transforms.scale(matrix, scale=between(0.5, 2, shape=[2]))
    matrix = rng.choice([matrix, [1, 0, rng.randint(-9, 9), 0, 1, rng.uniform(-9, 9)]])
    return fn.warp_affine(x, matrix=matrix, **rng.choice([{}, {"size": size(rng)}]), **warp_options(rng))


def warp_perspective(rng, x):
    matrix = np.float32([[1, 0.1, -3], [0, 0.9, 2], [rng.uniform(0, 0.01), 0, 1]])
    border = rng.choice(["constant", "replicate", "reflect", "reflect_101", "wrap"])
    return fn.experimental.warp_perspective(x, matrix=matrix, border_mode=border)


def remap(rng, x):
    return fn.experimental.remap(x, x[:, :, 0] * 0.3, x[:, :, 1] * 0.2)


def distort(rng, x):
    return rng.choice([fn.water, fn.sphere, fn.jitter])(x)


def pad(rng, x):
    arguments = rng.choice([{}, {"shape": size(rng)}, {"shape": [1, 1], "align": size(rng)}])
    return fn.pad(x, axes=[0, 1], fill_value=rng.choice([7, between(0, 255)]), **arguments)


def paste(rng, x):
    return fn.paste(x, ratio=between(1, 1.6), paste_x=between(0, 1), fill_value=rng.choice([9, [1, 128, 255]]))


def pad_and_resize(rng, x):
    for steps in ([flip, subscript], [pad, paste, crop, slice_past_the_edge], [resize, resize_region]):
        x = rng.choice(steps)(rng, x)
    return x


def resize_crop_mirror(rng, x):
    window, mirror = size(rng), fn.random.uniform(values=[0, 1, 2, 3], dtype=types.INT32)
    arguments = {"crop_pos_x": between(0, 1), "interp_type": rng.choice(FILTERS), "mirror": mirror}
    return fn.resize_crop_mirror(x, size=[side + rng.randint(0, 30) for side in window], crop=window, **arguments)


def window_filter(rng, x):
    window = rng.choice([3, 5])
    if rng.random() < 0.3:
        kernel = types.Constant(np.float32([[0, -0.5, 0], [0.25, 1, 0], [0, 0, 0.25]]))
        return fn.filter(x, kernel, border=rng.choice(["reflect_101", "clamp", "wrap", "constant"]))
    operator = rng.choice([fn.box_blur, fn.experimental.median_blur, fn.laplacian])
    return fn.cast(operator(x, window_size=window), dtype=types.UINT8)


def morphology(rng, x):
    return rng.choice([fn.experimental.erode, fn.experimental.dilate])(x, mask_size=[rng.randint(1, 5), 3])


def adjust(rng, x):
    operator, name = rng.choice(
        [(fn.brightness, "brightness"), (fn.contrast, "contrast"), (fn.hue, "hue"), (fn.saturation, "saturation")]
    )
    return fn.sharpen(x, factor=between(0, 2)) if rng.random() < 0.3 else operator(x, **{name: between(0.5, 2)})


def table(rng, x):
    keys = rng.sample(range(256), 99)
    return rng.choice(
        [
            fn.invert(x),
            fn.solarize(x, threshold=between(0, 255)),
            fn.posterize(x, bits=fn.random.uniform(values=[1, 4, 8], dtype=types.INT32)),
            fn.lookup_table(x, keys=keys, values=keys[::-1], default_value=77, dtype=types.UINT8),
            fn.apply_table(x, between(0, 255, shape=[256], dtype=types.UINT8)),
            fn.permute_channels(x, order=rng.sample(range(3), 3)),
        ]
    )


def whole_image(rng, x):
    return rng.choice(
        [
            fn.equalize(x),
            fn.clahe(x, tiles_x=2, tiles_y=3, clip_limit=2.0),
            fn.jpeg_compression_distortion(x, quality=rng.randint(5, 95)),
            fn.normalize(x, axes=[0, 1], scale=40, shift=128, epsilon=1, dtype=types.UINT8),
        ]
    )


def subtract_a_statistic(rng, x):
    reduce = rng.choice([fn.reductions.mean, fn.reductions.min, fn.reductions.max, fn.reductions.rms])
    if rng.random() < 0.3:
        return fn.contrast(x, contrast=1.5, contrast_center=fn.cast(reduce(x), dtype=types.FLOAT))
    return fn.cast(x - 0.5 * reduce(x, axes=rng.choice([[0, 1], [2], [0], [1]]), keep_dims=True), dtype=types.UINT8)


def noise(rng, x):
    if rng.random() < 0.2:
        return fn.cast(x + fn.random.normal(x, stddev=9), dtype=types.UINT8)
    if rng.random() < 0.4:
        return rng.choice([fn.noise.shot(x), fn.noise.gaussian(x, stddev=between(1, 30))])
    operator = rng.choice([fn.noise.salt_and_pepper, fn.noise.dropout, fn.noise.invert])
    return operator(x, prob=between(0, 0.5), per_channel=rng.random() < 0.5)


def erase(rng, x):
    if rng.random() < 0.3:
        return fn.grid_mask(x, tile=rng.randint(2, 20), angle=between(0, 3))
    regions = {"anchor": between(-0.2, 1, shape=[4]), "shape": between(0, 0.6, shape=[4])}
    return fn.erase(x, axis_names="HW", normalized=True, fill_value=rng.choice([5, [1, 2, 3]]), **regions)


def draw(rng, x):
    pen, points = {"color": [250, 9, 99], "normalized": True}, between(-0.2, 1.2, shape=[3, 2])
    return rng.choice(
        [
            fn.draw.line(x, between(0, 1, shape=[2, 4]), thickness=2, **pen),
            fn.draw.rectangle(x, types.Constant(np.float32([[0.1, 0.2, 0.7, 0.9]])), **pen),
            fn.draw.circle(x, points, radius=6, filled=fn.random.coin_flip(), **pen),
            fn.draw.polygon(x, points, filled=True, **pen),
            fn.draw.text(x, points, text="Hi", **pen),
        ]
    )


def mix_samples(rng, x):
    others = fn.batch_permutation()
    if rng.random() < 0.5:
        return fn.permute_batch(x, indices=others)
    return fn.multi_paste(fn.resize(x, size=20), in_ids=others, shapes=[9, 11], out_anchors=[3, 4])


def branch(rng, x):
    first, second = random.Random(rng.random()), random.Random(rng.random())
    if rng.choice([fn.random.coin_flip(), x[0, 0, 1] > 120, x.shape()[0] > x.shape()[1]]):
        return chain(first, x, first.randint(1, 2))
    return chain(second, x, second.randint(0, 2))


STEPS = [
    *(crop, slice_past_the_edge, crop_by_shape, crop_by_pixel, subscript, flip, transpose),
    *(resize, resize_region, random_resized_crop),
    *(twist, gray, blur, brighten, solarize, arithmetic, blend_with_mirror, invert_in_python, branch, branch),
    *(rotate, warp_affine, warp_perspective, remap, distort, pad, paste, pad_and_resize, resize_crop_mirror),
    *(window_filter, morphology, adjust, table, table, whole_image, subtract_a_statistic, noise, erase, draw),
    *(mix_samples, branch),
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
