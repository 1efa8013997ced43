import pytest

from stoker._accel.twins import calls
from stoker._frontends.vision.twins import plans


@pytest.fixture(autouse=True)
def forget_earlier_transforms(monkeypatch):
    """These tests make more kinds of transforms than a program does, and some break them on purpose."""
    monkeypatch.setattr(calls, "_watch", type(calls._watch)())
    monkeypatch.setattr(calls, "_translator", plans.Translator(draws=True, call_twin=calls._call_twin))
    for name in ("_twins", "_variants"):
        monkeypatch.setattr(plans, name, type(getattr(plans, name))())
