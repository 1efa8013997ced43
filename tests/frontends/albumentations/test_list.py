import importlib
import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import albumentations as real

import stoker.albumentations as A

table = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "write_support_table.py")))


def test_the_page_is_up_to_date():
    assert table.ALBUMENTATIONS_PAGE.read_text() == table.make_albumentations_page(), (
        "run scripts/write_support_table.py"
    )


def test_all_arguments_and_defaults_are_the_peers():
    def describe(cls):
        parameters = inspect.signature(cls.__init__).parameters.values()
        return [(one.name, one.default) for one in parameters if one.kind is not one.VAR_KEYWORD]

    ours, theirs = table.list_parts(A), table.list_parts(real)
    assert [name for name in ours if name in theirs and describe(ours[name]) != describe(theirs[name])] == []


def test_every_family_is_exported():
    families = [f"transforms.{name}" for name in ("color", "dropout", "filters", "moves", "resizing", "warps")]
    for family in "legacy", *families:
        assert {*importlib.import_module(f"stoker._frontends.albumentations.{family}").__all__} <= {*A.__all__}
