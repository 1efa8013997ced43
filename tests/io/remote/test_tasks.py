import pytest

from stoker._io.remote.tasks import run_all


def test_a_failure_closes_the_tasks_that_wait():
    closed = []

    def wait():
        try:
            yield 9.0
        finally:
            closed.append(True)

    def fail():
        yield 0.0
        raise ConnectionError

    tasks = [wait(), fail()]
    with pytest.raises(ConnectionError):
        run_all(tasks)
    assert closed
