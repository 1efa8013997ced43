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


def test_a_pause_that_ends_just_as_the_wait_begins_does_not_hang():
    class Failing:
        def start(self, report):
            report(self, False)

    def retry():
        for attempt in range(3000):
            yield Failing()
            yield 1e-7 * (attempt % 200)
        return "done"

    assert run_all([retry()]) == ["done"]
