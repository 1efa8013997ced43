"""The store of a process group must never stop a job."""

import sys
import threading
from types import SimpleNamespace

import pytest

from stoker._runtime import process_group
from stoker._runtime.process_group import call_store


@pytest.fixture
def distributed(monkeypatch):
    group = SimpleNamespace(get_group_store=lambda: "store")
    module = SimpleNamespace(group=SimpleNamespace(WORLD=group), get_backend=lambda: "gloo")
    monkeypatch.setitem(sys.modules, "torch.distributed", module)
    monkeypatch.setenv("TORCHELASTIC_RESTART_COUNT", "2")
    return module


def echo(*arguments):
    return arguments


def test_a_store_that_fails_or_is_missing_gives_nothing(distributed):
    assert call_store("a", lambda store, key: 1 / 0) is None
    assert call_store("a", echo) == ("store", "stoker/2/a")
    distributed.get_backend = lambda: "mpi"
    assert call_store("a", echo) is None


def test_a_silent_store_is_given_up(distributed, monkeypatch):
    monkeypatch.setattr(process_group, "_PATIENCE_SECONDS", 0.01)
    answer = threading.Event()
    try:
        assert call_store("a", lambda store, key: answer.wait(30)) is None
        assert not process_group.has_store()
    finally:
        answer.set()
