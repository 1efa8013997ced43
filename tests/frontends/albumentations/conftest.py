import pytest

from stoker._lazy.arrays import programs


@pytest.fixture(autouse=True)
def _compile_at_once(monkeypatch):
    """So many short-lived pipelines would else run a step at a time, and leave their fused programs untested."""
    monkeypatch.setattr(programs, "_TRIAL_CALLS", 0)
