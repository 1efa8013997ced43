"""Bad samples, epochs and resuming, which must be as on the CPU."""

import numpy as np
import pytest
import torch

from stoker import DataError, fn
from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy
from tests.support.images import jpeg
from tests.support.on_gpu import DEVICE, pipeline, samples_of

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

GOOD = [0, 2, 3, 4, 6]


@pytest.fixture
def files(tmp_path):
    """Each image's level is ten times its label. File 1 is cut short, and file 5 is black."""
    paths = [tmp_path / f"{number}.jpg" for number in range(7)]
    for number, path in enumerate(paths):
        content = jpeg(np.full((8, 8 + number, 3), 10 * number + 1 if number != 5 else 0, np.uint8))
        path.write_bytes(content[:200] if number == 1 else content)
    return [str(path) for path in paths]


def dividing(files, device, reader=None, **options):
    """File 1 fails on the host, and file 5 in a kernel."""

    def graph():
        contents, labels = fn.readers.file(files=files, name="files", **(reader or {}))
        images = fn.crop(fn.decoders.image(contents, device="mixed" if device == "gpu" else "cpu"), crop=[6, 6])
        if fn.random.coin_flip():
            images = fn.flip(images)
        return images * (images // images), labels.gpu() if device == "gpu" else labels

    return pipeline(graph, device=device, **options)


def labels_of(images, labels):
    numbers = labels.flatten().tolist()
    assert (images[:, 0, 0, 0] // 10).tolist() == numbers
    return numbers


def test_an_error_names_the_file_and_the_next_batch_follows(files):
    pipe = dividing(files, "gpu", batch_size=2, prefetch_queue_depth=2)
    with pytest.raises(DataError, match=r"1\.jpg"):
        pipe.run()
    assert labels_of(*map(torch.from_dlpack, pipe.run())) == [2, 3]
    with pytest.raises(DataError, match=r"5\.jpg.*divided by zero"):
        pipe.run()
    assert [sample.item() for sample in samples_of(pipe.run()[1])] == [6, 0]


@pytest.mark.parametrize("policy", LastBatchPolicy)
def test_epochs_with_skipping_and_resuming_are_the_cpus(files, policy):
    def iterator(device):
        pipe = dividing(files, device, {"random_shuffle": True}, on_error="skip")
        return DALIGenericIterator(pipe, ["x", "y"], reader_name="files", last_batch_policy=policy, auto_reset=True)

    def labels(steps):
        return [labels_of(step["x"], step["y"]) for (step,) in steps]

    on_cpu, on_gpu, resumed = map(iterator, ("cpu", "gpu", "gpu"))
    expected = labels(on_cpu), labels(on_cpu)
    first = next(on_gpu)
    assert first[0]["x"].device.type == first[0]["y"].device.type == DEVICE
    resumed.load_state_dict(on_gpu.state_dict())
    assert (labels([first, *resumed]), labels(resumed)) == expected
    assert {label for epoch in expected for batch in epoch for label in batch} == set(GOOD)
