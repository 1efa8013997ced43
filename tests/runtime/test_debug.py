import sys
import threading

import numpy as np
import pytest

from stoker import DataError, fn, ops, pipeline_def, types
from stoker.pipeline import experimental
from stoker.tensors import TensorCPU, TensorListCPU
from tests.support.parity import random_images, require


def contents(pipe, batches=4):
    return [[output.at(i).tolist() for i in range(len(output))] for _ in range(batches) for output in pipe.run()]


def test_the_body_runs_for_every_batch_and_nodes_have_their_data(photo_folder, capsys):
    seen = []

    @experimental.pipeline_def(debug=True, batch_size=4)
    def define():
        files, labels = fn.readers.file(file_root=photo_folder)
        images = fn.resize(fn.decoders.image(files), size=[8, 6])
        print(labels.get().as_array().ravel(), images.get().shape()[0], files.get()[0].source_info())
        seen.append((images + 1).get().as_array() - 1)
        return images

    pipe = define()
    pipe.build()
    assert not seen
    for _ in range(2):
        np.testing.assert_array_equal(pipe.run()[0].as_array(), seen[-1])
    assert capsys.readouterr().out == "[0 0 0 0] (8, 6, 3) class0/00.jpg\n[1 1 1 1] (8, 6, 3) class1/04.jpg\n"


def test_a_compiled_node_has_no_data():
    with pytest.raises(RuntimeError, match="debug=True"):
        fn.random.uniform().get()


def test_a_debugger_sees_the_users_frames_on_the_callers_thread():
    lines, threads = [], []

    @pipeline_def(debug=True, batch_size=2, enable_conditionals=True)
    def define():
        numbers = fn.random.uniform()
        if numbers > -2:
            lines.append((sys._getframe().f_code.co_filename, len(sys._getframe().f_locals["numbers"].get())))
        return fn.python_function(numbers, function=lambda x: threads.append(threading.current_thread()) or x)

    define().run()
    assert lines == [(__file__, 2)]
    assert threads == [threading.current_thread()] * 2


def test_inside_a_branch_a_node_has_the_samples_that_take_it():
    seen = []

    @pipeline_def(debug=True, batch_size=6, enable_conditionals=True)
    def define():
        numbers = fn.external_source(lambda: np.arange(6))
        if numbers > 3:
            numbers = numbers * 10
            seen.append(numbers.get().as_array().tolist())
        elif numbers < 0:
            numbers = -numbers
            seen.append(len(numbers.get()))
        return numbers

    assert contents(define(), 1) == [[0, 1, 2, 3, 40, 50]]
    assert seen == [[40, 50], 0]


def test_python_can_decide_from_the_data():
    @pipeline_def(debug=True, batch_size=2)
    def define():
        numbers = fn.external_source(lambda iteration: np.full(2, iteration))
        return -numbers if numbers.get().at(0) % 2 else numbers

    assert contents(define()) == [[0, 0], [-1, -1], [2, 2], [-3, -3]]


@pytest.mark.parametrize("wrap", [list, lambda images: TensorListCPU([TensorCPU(image) for image in images])])
def test_arrays_go_straight_into_operators(wrap):
    images = random_images(shapes=[(3, 4), (5, 2)])

    @pipeline_def(debug=True, batch_size=3)
    def define():
        flipped = fn.flip(wrap(images), horizontal=[np.array(1), np.array(0)])
        return flipped, fn.flip(images[0]), fn.random.coin_flip(probability=1)

    flipped, constant, coins = contents(define(), 1)
    assert flipped == [images[0][:, ::-1].tolist(), images[1].tolist()]
    assert constant == [images[0][:, ::-1].tolist()] * 2
    assert coins == [1, 1]


def test_a_source_hands_its_data_over_directly():
    data = np.zeros((2, 3))

    @pipeline_def(debug=True, batch_size=2)
    def define():
        first, second = fn.external_source(name="pair", num_outputs=2, no_copy=True)
        assert np.shares_memory(first.get().as_array(), data) or runs == 0
        return first + second

    pipe = define()
    for runs in range(3):
        pipe.feed_input("pair", (data, np.full((2, 3), runs)))
        assert contents(pipe, 1) == [[[runs] * 3] * 2]


OUTSIDE = ops.random.Normal()


@pytest.mark.parametrize("shards", [{}, {"num_shards": 3, "shard_id": 1}])
def test_the_bytes_are_those_of_the_compiled_pipeline(photo_folder, shards):
    made_outside = fn.random.uniform() + OUTSIDE()

    @pipeline_def(batch_size=5, seed=7, enable_conditionals=True)
    def define():
        early = fn.random.uniform(range=[0.5, 1.5])
        files, labels = fn.readers.file(file_root=photo_folder, random_shuffle=True, **shards)
        fn.random.uniform()  # unused, so only debug mode runs it
        images = fn.random_resized_crop(fn.decoders.image(files), size=6)
        if fn.random.coin_flip():
            images = fn.brightness_contrast(images, brightness=early)
        else:
            images = fn.color_twist(images, hue=30 * OUTSIDE())
        return images, labels, made_outside, types.Constant(2.5) * fn.random.uniform(seed=5)

    assert contents(define(debug=True)) == contents(define())


def test_an_error_is_raised_at_the_line_that_causes_it():
    reached = []

    @pipeline_def(debug=True, batch_size=1)
    def define():
        numbers = fn.python_function(function=lambda: int("x"))
        reached.append(numbers)
        return numbers

    with pytest.raises(ValueError, match=r"^invalid literal"):
        define().run()
    assert not reached


def test_it_works_under_an_iterator(photo_folder):
    require("torch")
    plugin = require("stoker.plugin.pytorch")

    @pipeline_def(batch_size=5, seed=1)
    def define():
        return fn.readers.file(file_root=photo_folder, random_shuffle=True, name="Reader")[1] + fn.random.uniform()

    def epochs(**options):
        policy = plugin.LastBatchPolicy.PARTIAL
        batches = plugin.DALIGenericIterator(define(**options), ["x"], reader_name="Reader", last_batch_policy=policy)
        return [[step[0]["x"].tolist() for step in batches] for _ in range(2)]

    assert epochs(debug=True) == epochs()


@pytest.mark.parametrize("bad", [0, 1])
def test_an_error_uses_up_the_batch_in_sources_that_were_not_reached(bad):
    @pipeline_def(debug=True, batch_size=1)
    def define():
        numbers = fn.external_source(lambda number: np.full(1, number))
        if numbers.get().at(0) == bad:
            raise OSError
        return numbers, fn.external_source(np.arange(4)[:, None]), fn.external_source(name="fed")

    pipe = define()
    for number in range(4):
        pipe.feed_input("fed", np.full(1, number))
    contents(pipe, bad)
    with pytest.raises(OSError):
        pipe.run()
    assert contents(pipe, 1) == [[bad + 1]] * 3


def test_an_iterator_with_a_reader_loses_no_batch_of_an_external_source(photo_folder):
    require("torch")
    from stoker.plugin.pytorch import DALIGenericIterator

    @pipeline_def(debug=True, batch_size=4)
    def define():
        labels = fn.readers.file(file_root=photo_folder, name="reader")[1]
        return labels, fn.external_source(lambda number: np.full((4, 1), number))

    steps = DALIGenericIterator(define(), ["labels", "numbers"], reader_name="reader")
    assert [(step[0]["labels"][0].item(), step[0]["numbers"][0].item()) for step in steps] == [(0, 0), (1, 1), (2, 2)]


@pytest.mark.parametrize("counting", [{"reader_name": "reader"}, {"size": 6}])
def test_a_bad_first_batch_raises_from_its_own_step(photo_folder, counting):
    require("torch")
    from stoker.plugin.pytorch import DALIGenericIterator

    @pipeline_def(debug=True, batch_size=2)
    def define():
        before = fn.external_source(lambda number: np.full((2, 1), number))
        names = ["missing.jpg", *["class0/00.jpg"] * 5]
        files, labels = fn.readers.file(file_root=photo_folder, files=names, name="reader")
        after = fn.external_source(lambda number: np.full((2, 1), number))
        return before, labels, after, fn.peek_image_shape(files)

    steps = DALIGenericIterator(define(), list("abcd"), **counting)
    with pytest.raises(DataError, match=r"missing\.jpg"):
        next(steps)
    assert [[entry[name][0].item() for name in "abc"] for (entry,) in steps] == [[1, 2, 1], [2, 4, 2]]
    assert steps.skipped == []
