import inspect
import itertools
import math
import runpy

import numpy as np
import pytest

from stoker import fn
from tests.support.numbered import label_pipeline, pipeline_of, write_files
from tests.support.parity import require
from tests.support.paths import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tf():
    return require("tensorflow")


@pytest.fixture
def dataset(tf):
    return require("stoker.plugin.tf").DALIDataset


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, 10)


def first(dataset, count):
    return [np.ravel(batch).tolist() for batch in itertools.islice(dataset, count)]


def test_the_example_trains(tf, photo_folder):
    require("keras").utils.set_random_seed(1)
    losses = runpy.run_path(str(EXAMPLES / "train_keras.py"))["train"](photo_folder)
    assert losses[-1] < 0.7 * math.log(10) < losses[0]


def test_the_signature_is_dalis(dataset):
    """DALI's plugin cannot be imported without a library that is built on installation."""
    assert " ".join(f"{p.name}={p.default}" for p in list(inspect.signature(dataset).parameters.values())[1:]) == (
        "output_dtypes=None output_shapes=None fail_on_device_mismatch=True batch_size=1 num_threads=4 device_id=0 "
        "exec_separated=False exec_dynamic=False prefetch_queue_depth=2 cpu_prefetch_queue_depth=2 "
        "gpu_prefetch_queue_depth=2 dtypes=None shapes=None"
    )


def test_every_iteration_is_the_pipelines_stream(tf, dataset, files):
    pipe = label_pipeline(files, 4, random_shuffle=True)
    batches = dataset(label_pipeline(files, 7, random_shuffle=True), tf.int32, (4,), batch_size=4)
    expected = [pipe.run()[0].as_array().ravel().tolist() for _ in range(6)]
    assert batches.element_spec == tf.TensorSpec((4,), tf.int32)
    assert first(batches, 6) == first(batches, 6) == expected
    assert first(tf.data.Dataset.zip(batches, batches.map(lambda x: x + 1).prefetch(2)), 3) == [
        [*batch, *np.add(batch, 1)] for batch in expected[:3]
    ]
    restored = label_pipeline(files, 4, options={"checkpoint": pipe.checkpoint()}, random_shuffle=True)
    later = dataset(restored, batch_size=4)
    assert first(later, 1) == first(later, 1) == [pipe.run()[0].as_array().ravel().tolist()]


def test_keras_goes_on_from_epoch_to_epoch(tf, dataset, files):
    keras, seen = require("keras"), []

    class Recorder(keras.Model):
        def call(self, inputs):
            return inputs

        def train_step(self, data):
            seen.extend(np.ravel(data).tolist())
            return {}

    (model := Recorder()).compile(run_eagerly=True)
    batches = dataset(label_pipeline(files, 2), tf.int32, batch_size=2)
    model.fit(batches, epochs=3, steps_per_epoch=2, shuffle=False, verbose=0)
    assert seen == [*range(10), 0, 1]


def test_a_source_that_ends_ends_the_data_set(tf, dataset):
    reused = np.zeros((2, 1), np.float32)

    def source(iteration):
        if iteration == 3:
            raise StopIteration
        reused[:] = iteration
        return reused

    pipe = pipeline_of(lambda: [fn.external_source(source)], 2)
    with pytest.warns(DeprecationWarning, match="use output_dtypes"):
        batches = dataset(pipe, dtypes=[tf.float32], batch_size=2)
    assert first(list(batches), 9) == first(list(batches), 9) == [[0, 0], [1, 1], [2, 2]]


def test_mistakes_are_named(tf, dataset, files):
    pipe = label_pipeline(files, 2)
    for error, message, arguments in [
        (TypeError, "output 0 is int32, but output_dtypes says int64", (pipe, tf.int64)),
        (ValueError, "each of the pipeline's 1 outputs", (pipe, (tf.int32, tf.int32))),
        (ValueError, "output_shapes", (pipe, (tf.int32,), ((2,), (2,)))),
        (TypeError, "TensorFlow's types", (pipe, ("int32",))),
        (TypeError, "stoker Pipeline", (label_pipeline,)),
    ]:
        with pytest.raises(error, match=message):
            dataset(*arguments)
    assert next(iter(dataset(pipe, tf.int32, ()))).shape == ()
    with pytest.raises(tf.errors.OpError, match=r"shape \(2, 1\), which does not fit \(3,\)"):
        first(dataset(pipe, tf.int32, (3,), batch_size=2), 1)
    with pytest.raises(tf.errors.OpError, match=r"missing\.jpg: the file cannot be read"):
        first(dataset(label_pipeline(["missing.jpg"], 1)), 1)
