"""An iterator that threads share, or that a subclass steers."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoker.plugin.pytorch import DALIGenericIterator
from tests.support.numbered import epoch, flat, label_pipeline, numbers, write_files


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, 24)


def test_threads_get_each_step_once(files):
    class Slow(DALIGenericIterator):
        def _to_framework(self, pipe, batches):
            time.sleep(0.001)  # lets the other threads run
            return super()._to_framework(pipe, batches)

    iterator = Slow(label_pipeline(files, 1), ["label"], reader_name="reader")
    with ThreadPoolExecutor(4) as threads:
        steps = list(threads.map(lambda _: next(iterator, None), range(30)))
    assert sorted(flat(numbers(step[0]["label"]) for step in steps if step)) == list(range(24))


def test_an_automatic_reset_of_a_subclass_sees_the_next_epoch(files):
    class Saving(DALIGenericIterator):
        def reset(self):
            super().reset()
            self.saved, self.first = self.state_dict(), next(self)

    iterator = Saving(label_pipeline(files[:2], 1), ["label"], reader_name="reader", auto_reset=True)
    assert epoch(iterator) == [[0], [1]]
    assert numbers(iterator.first[0]["label"]) == [0]
    iterator.load_state_dict(iterator.saved)
    assert epoch(iterator) == [[0], [1]]
