"""How a graph is compiled and run changes no byte."""

import pytest
from random_graphs import random_graph

from stoker import fn, pipeline_def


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
