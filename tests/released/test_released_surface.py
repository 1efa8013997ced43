"""Every build keeps the public interface of every release."""

import inspect
import pkgutil
import typing
from pathlib import Path

import pytest

import stoker
from stoker import datasets, fn, types
from stoker.transforms import v2
from tests.released import public_surface
from tests.released.public_surface import (
    accepts_every_call,
    as_text,
    describe_header,
    other_breaks,
    parse,
    python_breaks,
)
from tests.released.releases import RELEASES, surface

FRAMEWORKS = ("stoker.plugin.jax", "stoker.plugin.ray", "stoker.plugin.tf")
PARTS = ["the rest", *(pytest.param(module, marks=pytest.mark.slow) for module in FRAMEWORKS)]


def is_python(path):
    return not path.startswith(("$", "stoker.h "))


def python_facts(version, part="the rest"):
    def part_of(path):
        return next((module for module in FRAMEWORKS if path.startswith(module)), "the rest")

    return {path: fact for path, fact in surface(version).items() if is_python(path) and part_of(path) == part}


def definitions(version, part):
    paths = (path for path, (kind, _) in python_facts(version, part).items() if kind in ("class", "function"))
    return {path: pkgutil.resolve_name(path) for path in paths}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("version", RELEASES)
def test_names_and_signatures_are_kept(version, part):
    assert (facts := python_facts(version, part))
    assert python_breaks(facts) == []


@pytest.mark.parametrize("version", RELEASES)
def test_the_command_the_variables_and_the_header_are_kept(version):
    facts = {path: fact for path, fact in surface(version).items() if not is_python(path)}
    assert {kind for kind, _ in facts.values()} == {"command", "argument", "variable", "C"}
    assert other_breaks(facts, public_surface.describe_the_rest()) == []


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("version", RELEASES)
def test_released_pickles_find_every_class_and_function(version, part):
    facts = python_facts(version, part)
    for path, value in definitions(version, part).items():
        assert pkgutil.resolve_name(facts[path][1]["pickled"]) is value, path


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("version", RELEASES)
def test_classes_and_functions_have_public_homes(version, part):
    for path, value in definitions(version, part).items():
        assert (home := f"{value.__module__}:{value.__qualname__}") in surface(version), f"{path}: call publish()"
        assert pkgutil.resolve_name(home) is value


def test_tools_still_find_annotations_and_source():
    for value in definitions(max(RELEASES), "the rest").values():
        if isinstance(value, type) and value is not stoker.DataLoader:  # torch's base has hints that do not resolve
            typing.get_type_hints(value)
    assert "def resize(" in inspect.getsource(v2.functional.resize)
    assert "def get_params(" in inspect.getsource(v2.RandomCrop.get_params)


def test_a_module_without_a_list_has_only_its_own_names(tmp_path):
    (tmp_path / "m.py").write_text("import os\nfrom a import b\nC = 1\nD: int = 2\n_e = 3\ndef f(): ...\nclass G: ...")
    module = type("Module", (), {"__file__": tmp_path / "m.py"})
    assert public_surface.public_names(module) == ["C", "D", "f", "G"]


@pytest.mark.parametrize("version", RELEASES)
def test_the_text_loses_nothing(version):
    assert as_text(surface(version)) == (RELEASES[version] / "surface.txt").read_text()
    assert "stoker.ops:Flip.device" in parse(as_text(surface(version)))


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *, d=3, **more)", True),
        ("(a, b)", "(a, b=1)", True),
        ("(a, /)", "(other)", True),
        ("(*, a, b=1)", "(b=1, *, a)", True),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, c=1)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a, c=0, b=1)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(a, *, b)", False),
        ("(*, a=1)", "(*, b=1)", False),
        ("(*more)", "(a=1, *more)", False),
        ("(*more)", "()", False),
        ("(**more)", "()", False),
    ],
)
def test_which_signatures_are_compatible(old, new, compatible):
    assert accepts_every_call(new, old) == compatible


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda patch: patch.delattr(fn, "flip"), "stoker.fn:flip is gone"),
        (lambda patch: patch.delattr(stoker.Pipeline, "run"), "stoker:Pipeline.run is gone"),
        (lambda patch: patch.setattr(stoker.Pipeline, "seed", lambda self: 0), "was a property, and is a method"),
        (lambda patch: patch.setattr(stoker.Pipeline, "build", lambda self, now: 0), "build had the signature ()"),
        (lambda patch: patch.setattr(types, "NHWC", "NHWC"), "stoker.types:NHWC had the value 'HWC'"),
        (lambda patch: patch.setattr(types.RGB, "_value_", 99), "DALIImageType.RGB had the value"),
        (lambda patch: patch.setattr(stoker, "DataError", type("DataError", (Exception,), {})), "had the bases"),
        (lambda patch: patch.setattr(v2.functional, "hflip", v2.functional.vflip), "is no longer"),
        (lambda patch: patch.setattr(datasets.ImageFolder, "__module__", "stoker.other"), "had the pickled"),
        (lambda patch: patch.setattr(fn.flip, "__name__", "turn"), "now calls itself turn"),
        (lambda patch: patch.setattr(fn.noise, "__all__", []), "has left __all__"),
    ],
)
def test_a_break_is_found(change, complaint, monkeypatch):
    prefixes = ("stoker:", "stoker.types", "stoker.fn:f", "stoker.fn.noise", "stoker.datasets", "stoker.transforms.v2")
    facts = {path: fact for path, fact in python_facts(min(RELEASES)).items() if path.startswith(prefixes)}
    change(monkeypatch)
    assert complaint in "\n".join(python_breaks(facts))


def test_additions_are_no_break(monkeypatch):
    monkeypatch.setattr(stoker.Pipeline, "build", lambda self, now=True: None)
    monkeypatch.setattr(stoker.Pipeline, "pause", lambda self: None, raising=False)
    monkeypatch.setattr(stoker, "__all__", [*stoker.__all__, "more"])
    assert python_breaks({p: fact for p, fact in surface(min(RELEASES)).items() if p.startswith("stoker:")}) == []


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("} stoker_call;", "int64_t more; } stoker_call;", False),
        ("STOKER_BOOL", "STOKER_BOOL, STOKER_MORE", False),
        ("} stoker_tensor;", "int64_t more; } stoker_tensor;", True),
        ("STOKER_UINT8,", "STOKER_MORE, STOKER_UINT8,", True),
        ("uint64_t seed", "uint32_t seed", True),
        ("STOKER_MAX_AXES 8", "STOKER_MAX_AXES 9", True),
        ("typedef int (*", "typedef long (*", True),
    ],
)
def test_which_headers_are_compatible(old, new, breaks):
    text = Path(stoker.get_include(), "stoker.h").read_text()
    assert old in text
    assert bool(other_breaks(describe_header(), describe_header(text.replace(old, new)))) == breaks


@pytest.mark.parametrize(
    ("current", "breaks"),
    [
        ("$ s --a: argument | default=1 | choices=x y z\n$ s --b: argument | optional=yes", False),
        ("$ s --a: argument | default=1 | choices=x y\n$ s --b: argument", True),
        ("$ s --a: argument | default=2 | choices=x y", True),
        ("$ s --a: argument | default=1 | choices=x", True),
        ("$ s --b: argument | optional=yes", True),
    ],
)
def test_which_commands_are_compatible(current, breaks):
    released = parse("$ s: command\n$ s --a: argument | default=1 | choices=x y")
    assert bool(other_breaks(released, parse(f"$ s: command\n{current}"))) == breaks


def test_the_names_that_torchvisions_modules_import_are_there_too():
    assert stoker.datasets.folder.VisionDataset is stoker.datasets.VisionDataset
    assert stoker.transforms.autoaugment.InterpolationMode is stoker.transforms.InterpolationMode
