import errno
import pickle
import urllib.error

import pytest

from stoker import DataError, DataWarning
from stoker._core import trouble
from stoker._core.trouble import (
    RepeatPolicy,
    is_machine_trouble,
    make_machine_error,
    mark_as_user_error,
    raise_if_machine_trouble,
    retry_briefly,
)


def caused(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (MemoryError(), True),
        (OSError(errno.EMFILE, ""), True),
        (OSError(errno.EIO, ""), True),
        (ConnectionError(), True),
        (RuntimeError("can't start new thread"), True),
        (caused(ValueError(), OSError(errno.ENOSPC, "")), True),
        (urllib.error.URLError(TimeoutError()), True),
        (FileNotFoundError(errno.ENOENT, ""), False),
        (OSError("image file is truncated"), False),
        (caused(DataError("a", "it claims too much"), MemoryError()), False),
    ],
    ids=repr,
)
def test_trouble_is_told_from_faults_of_files(error, expected):
    assert is_machine_trouble(error) == expected


def test_wrapped_trouble_is_raised_with_its_number_and_the_file():
    raise_if_machine_trouble(FileNotFoundError(errno.ENOENT, ""), "a.jpg")
    with pytest.raises(OSError, match=r"a\.jpg") as caught:
        raise_if_machine_trouble(caused(ValueError(), OSError(errno.ESTALE, "")), "a.jpg")
    assert (caught.value.errno, caught.value.filename) == (errno.ESTALE, "a.jpg")


def test_only_what_may_pass_is_retried(monkeypatch):
    monkeypatch.setattr(trouble, "_PAUSES", (0, 0))
    numbers = []

    def read():
        if numbers:
            raise OSError(numbers.pop(), "")
        return "read"

    numbers[:] = errno.EIO, errno.EMFILE
    assert retry_briefly(read) == "read"
    for numbers[:] in [errno.EIO] * 3, [errno.ENOENT]:
        with pytest.raises(OSError, match="Errno"):
            retry_briefly(read)


def test_a_shortage_never_loses_a_batch_and_a_bad_sector_never_holds_one_for_ever():
    policy = RepeatPolicy()
    assert all(policy.repeats(make_machine_error(errno.EMFILE, "a"), 0) for _ in range(10))
    errors = [make_machine_error(errno.EIO, "a") for _ in range(5)]
    assert list(map(policy.repeats, errors, [0, 1, 1, 1, 2])) == [True, True, True, False, True]
    assert "goes on without it" in errors[3].__notes__[0]
    assert not policy.repeats(ConnectionError(errno.EIO, ""), 3)


def count_calls(policy, make_error, number, **options):
    return next(calls for calls in range(1, 100) if not policy.repeats(make_error(), number, **options))


def test_an_outage_does_not_drain_an_epoch():
    policy = RepeatPolicy()
    calls = [count_calls(policy, lambda: make_machine_error(errno.EIO, "a"), number) for number in (0, 1, 2, 3, 5)]
    assert calls == [3, 6, 12, 24, 3]


def test_the_third_death_gives_a_batch_up():
    policy = RepeatPolicy()
    assert [count_calls(policy, RuntimeError, number, is_death=True) for number in range(3)] == [3, 3, 3]


def test_the_users_own_errors_move_on_also_from_another_process():
    theirs, ours = OSError(errno.EMFILE, ""), make_machine_error(errno.EMFILE, "a")
    for error in theirs, ours:
        mark_as_user_error(error)
    assert [RepeatPolicy().repeats(pickle.loads(pickle.dumps(e)), 0) for e in (theirs, ours)] == [False, True]


def test_a_batch_that_is_too_large_is_given_up_unless_all_memory_is_short(monkeypatch):
    policy = RepeatPolicy()
    assert [policy.repeats(MemoryError(), 0) for _ in range(3)] == [True, True, False]
    monkeypatch.setattr(trouble, "_SPARE_BYTES", 2**60)
    assert all(policy.repeats(MemoryError(), 1) for _ in range(10))


def test_names_in_errors_cannot_move_the_cursor():
    name = "a\x1b[2J\n.jpg"
    errors = DataError(name, "empty"), DataWarning(name, "odd"), make_machine_error(trouble.NO_MEMORY, name)
    assert all(str(error).isprintable() and "[2J" in str(error) for error in errors)
    assert errors[0].source == name
