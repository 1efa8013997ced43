"""How a graph is compiled and run changes no byte."""

import re

import numpy as np
import pytest

from stoker import fn, pipeline_def, types
from tests.support.parity import assert_same_bytes, random_images, run
from tests.support.random_graphs import FILTERS, random_graph


def contents(pipe, batches=2):
    return [
        (output.layout(), [(sample.shape, sample.dtype, sample.tobytes()) for sample in map(output.at, range(5))])
        for _ in range(batches)
        for output in pipe.run()
    ]


@pytest.mark.parametrize("number", range(150))
def test_random_graphs(number, photo_folder):
    plain = contents(random_graph(number, photo_folder, optimize=False, num_threads=1, exec_pipelined=False))
    for options in (
        {"num_threads": 1, "prefetch_queue_depth": 1},
        {"num_threads": 2 + number % 6, "prefetch_queue_depth": 2 + number % 3},
        *[{"debug": True}] * (number % 3 == 0),
    ):
        assert contents(random_graph(number, photo_folder, **options)) == plain, options


@pytest.mark.parametrize("number", range(150, 170))
def test_random_graphs_on_each_instruction_set(number, photo_folder, instruction_set):
    assert contents(random_graph(number, photo_folder)) == contents(random_graph(number, photo_folder, optimize=False))


def explained(graph, folder, **options):
    define = pipeline_def(lambda: graph(fn.readers.file(file_root=folder)[0]))
    return define(batch_size=2, **options).explain()


def test_crops_move_into_the_decoder(photo_folder):
    def validate(files):
        return fn.crop_mirror_normalize(fn.resize(fn.decoders.image(files), resize_shorter=32), crop=[20, 20])

    text = explained(validate, photo_folder)
    assert "a window" in text
    assert text.count("copy(") == 1
    assert "the whole image" in explained(validate, photo_folder, optimize=False)


def test_several_views_decode_their_union_once(photo_folder):
    def views(files):
        return tuple(fn.resize(fn.decoders.image_random_crop(files), size=8) for _ in range(3))

    text = explained(views, photo_folder)
    assert text.count("decode(") == text.count("a window") == 1
    assert explained(views, photo_folder, optimize=False).count("decode(") == 3


def test_a_shape_is_known_without_decoding(photo_folder):
    assert "decode(" not in explained(lambda files: fn.decoders.image(files).shape(), photo_folder)


def padded_slice(policy, fill=0):
    return lambda x: fn.slice(
        x, start=[-3, -5], shape=[40, 61], axis_names="HW", out_of_bounds_policy=policy, fill_values=fill
    )


PADDINGS = {
    "pad": lambda x: fn.pad(x, axis_names="HW", shape=[50, 70], fill_value=7),
    "pad with each sample's fill": lambda x: fn.pad(
        x, axis_names="HW", shape=[50, 70], fill_value=fn.random.uniform(range=[0, 99])
    ),
    "paste": lambda x: fn.paste(x, ratio=1.7, paste_x=fn.random.uniform(range=[0, 1]), fill_value=200),
    "paste on a colour": lambda x: fn.paste(x, ratio=1.7, fill_value=[1, 128, 255]),
    "crop": lambda x: fn.crop(x, crop=[45, 30], out_of_bounds_policy="pad", fill_values=9),
    "crop on a colour": lambda x: fn.crop(x, crop=[45, 30], out_of_bounds_policy="pad", fill_values=[1, 128, 255]),
    "slice on a colour": padded_slice("pad", [3, 2, 1]),
    **{policy: padded_slice(policy) for policy in ("edge", "reflect", "reflect_101", "wrap")},
}


def letterboxed(x, padding, **options):
    x = fn.flip(x, horizontal=fn.random.coin_flip(), vertical=fn.random.coin_flip())
    x = fn.slice(x, rel_start=[0.1, 0.2], rel_end=[1.0, 1.0], axis_names="HW")
    return fn.resize(PADDINGS[padding](x), **{"size": [23, 90]} | options)


def laid_out(images, layout):
    return [np.ascontiguousarray(image.transpose(["HWC".index(axis) for axis in layout])) for image in images]


def passes(graph, dtype, layout="HWC", **options):
    """The steps that read and write pixels."""
    images = laid_out(random_images(dtype)[4:6], layout)
    source = {"layout": layout, "dtype": types.to_dali_type(dtype)}
    pipe = pipeline_def(lambda: graph(fn.external_source(lambda: images, **source)))(batch_size=2, **options)
    pipe.run()
    steps = re.findall(r"= (\w+)\(.*\] [HWC]{3}\b", pipe.explain())
    return [name for name in steps if name not in ("load", "slice")]


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("padding", PADDINGS)
def test_flip_crop_pad_and_resize_are_one_pass(padding, dtype, layout):
    def graph(_, x):
        filters = [{"interp_type": kind, "antialias": antialias} for kind in FILTERS for antialias in (False, True)]
        return [letterboxed(x, padding, size=size, **each) for each in filters for size in ([23, 90], [77, 9])]

    images = laid_out(random_images(dtype)[3:], layout)
    assert_same_bytes(run(graph, images, layouts=[layout]), run(graph, images, layouts=[layout], optimize=False))
    # The resampler has one fill for all planes.
    expected = ["copy"] * (layout == "CHW" and padding.endswith("on a colour")) + ["resample"]
    for kind in FILTERS:
        assert passes(lambda x, kind=kind: letterboxed(x, padding, interp_type=kind), dtype, layout) == expected


def multiplied(x, factor):
    for _ in range(60):
        x = x * factor
    return x


@pytest.mark.parametrize(("dtype", "factor"), [(np.uint8, np.uint8(3)), (np.uint8, 1.01), (np.float32, 1.01)])
def test_sixty_multiplications_are_one_pass(dtype, factor):
    def graph(x):
        return multiplied(x, types.Constant(3, dtype=types.UINT8) if factor == 3 else factor)

    assert len(passes(graph, dtype)) == 1
    assert len(passes(graph, dtype, optimize=False)) == 60
    images = random_images(dtype)
    for image, got in zip(images, run(lambda _, x: graph(x), images)[0].samples, strict=True):
        expected = multiplied(image, factor if factor == 3 else np.float32(factor))
        assert (got.dtype, got.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize("size", [(9, 14), (1, 500)])
def test_a_flip_moves_into_the_resize_before_it(size, photo_folder):
    def mirror(image):
        return fn.flip(fn.resize(image, size=size), horizontal=1, vertical=0)

    text = explained(lambda files: mirror(fn.decoders.image(files)), photo_folder)
    assert "mirrored" in text and "slice(" not in text
    # The second is so long that it is resized in parts.
    images = random_images(np.uint8, 1, [(20, 31), (1, 600_000)])
    define = pipeline_def(lambda: mirror(fn.external_source([images], layout="HWC")))
    (got,), (expected,) = (define(batch_size=2, optimize=optimize).run() for optimize in (True, False))
    for row in range(2):
        np.testing.assert_array_equal(got.at(row), expected.at(row))
