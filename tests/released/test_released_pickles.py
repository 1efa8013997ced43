"""Every release's pickles load and behave like new objects, and new pickles name only public paths."""

import enum
import io
import os
import pickle
import pickletools
import pkgutil
import re
import types
import zipfile

import numpy as np
import PIL.Image
import pytest
import torch

import stoker
from stoker import fn, tv_tensors
from stoker.tensors import TensorListCPU
from stoker.transforms import v2
from tests.released.public_surface import is_ours, is_private
from tests.released.releases import RELEASES, pickles, sample_files, surface  # noqa: F401
from tests.released.sample_objects import SAMPLES, contents, pipeline_of, seeded
from tests.released.sample_runs import python

pytestmark = pytest.mark.usefixtures("sample_files")

STORED = [
    (version, file.removesuffix(".pickle"))
    for version in RELEASES
    for file in pickles(version)
    if file.endswith(".pickle")
]


class Attributes(dict):
    """An object's, as opposed to a dict's items."""


def outline(value, timed=False):
    """Plain values that can be compared, of what would be pickled."""
    if isinstance(value, torch.Tensor):
        return type(value), value.dtype, value.shape, value.tolist(), outline(Attributes(vars(value)))
    if isinstance(value, np.ndarray | PIL.Image.Image):
        return np.asarray(value).dtype, np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return type(value), *(outline(item, timed) for item in value)
    if isinstance(value, dict):
        items = {key: outline(item, timed) for key, item in value.items()}
        # Tables of times are keyed by what was timed, and by the file and line that it was called from.
        if timed and value and all(isinstance(item, float) or is_ours(type(key)) for key, item in value.items()):
            return {type(key) for key in value}
        return Attributes(items) if isinstance(value, Attributes) else items
    if isinstance(value, bytes):
        return re.sub(rb"^/.*/(?=\w+/$)", b"", value)  # the folder in which a data set was made
    if timed and isinstance(value, float | str):
        return type(value)
    if isinstance(value, type | types.FunctionType | enum.Enum | np.dtype | os.PathLike):
        return value
    if isinstance(value, BaseException):
        return type(value), len(value.args), outline(Attributes(vars(value)))
    if hasattr(value, "__dict__") or is_ours(type(value)):
        _, arguments, state, *_ = *value.__reduce_ex__(2), None
        return type(value), outline([arguments, Attributes(state) if isinstance(state, dict) else state], timed)
    return value.__self__ if isinstance(value, types.BuiltinMethodType) and isinstance(value.__self__, list) else value


def assert_stands_in(loaded, fresh, path="the object"):
    """The loaded object may have private attributes that are no longer used, and no other difference."""
    if isinstance(fresh, Attributes) and isinstance(loaded, Attributes):
        loaded = {name: item for name, item in loaded.items() if name in fresh or not is_private(name)}
    if isinstance(fresh, dict) and isinstance(loaded, dict):
        assert loaded.keys() == fresh.keys(), f"{path} differs in {loaded.keys() ^ fresh.keys()}"
        for key in fresh:
            assert_stands_in(loaded[key], fresh[key], f"{path}.{key}")
    elif isinstance(fresh, tuple) and isinstance(loaded, tuple) and len(fresh) == len(loaded):
        for pair in zip(loaded, fresh, strict=True):
            assert_stands_in(*pair, path)
    elif isinstance(loaded, type) and issubclass(loaded, Exception):
        assert issubclass(fresh, loaded), path  # an error may have become more specific
    else:
        assert loaded == fresh, path


def assert_like_new(name, *loaded):
    sample = SAMPLES[name]
    fresh = seeded(sample.make)
    state, behaviour = outline(fresh, sample.timed), outline(seeded(sample.use, fresh))
    for value in loaded:
        assert_stands_in(outline(value, sample.timed), state)
        assert outline(seeded(sample.use, value)) == behaviour


def torch_saved(value):
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


def torch_loaded(content, weights_only=False):
    return torch.load(io.BytesIO(content), weights_only=weights_only)


def paths_in(saved):
    """Of the classes and functions that a file of torch's names. Its protocol has a single opcode for them."""
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        content = archive.read(next(name for name in archive.namelist() if name.endswith("data.pkl")))
    codes = list(pickletools.genops(content))
    assert "STACK_GLOBAL" not in {code.name for code, _, _ in codes}
    return {argument.replace(" ", ":") for code, argument, _ in codes if code.name == "GLOBAL"}


def private_paths_in(saved):
    ours = (path for path in paths_in(saved) if re.match(r"stoker\b", path))
    return {path for path in ours if is_private(path) and path not in surface(min(RELEASES))}


@pytest.mark.parametrize(("version", "name"), STORED)
def test_a_released_pickle_is_like_a_new_object(version, name):
    files = pickles(version)
    assert_like_new(name, pickle.loads(files[f"{name}.pickle"]), torch_loaded(files[f"{name}.pt"]))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_new_pickle_names_only_public_paths(name):
    saved = torch_saved(value := seeded(SAMPLES[name].make))
    assert private_paths_in(saved) == set()
    assert_like_new(name, torch_loaded(saved), pickle.loads(pickle.dumps(value)))


@pytest.mark.parametrize("version", RELEASES)
def test_a_released_pickle_is_saved_again_with_public_paths(version):
    for file, content in pickles(version).items():
        if file.endswith(".pickle"):
            assert private_paths_in(torch_saved(pickle.loads(content))) == set(), file


def test_private_paths_are_noticed():
    assert private_paths_in(pickles("0.1.0")["v2.Resize.pt"]) == {"stoker.transforms.v2._resizing:Resize"}


@pytest.mark.parametrize(("old", "new"), [("padding", "margins"), ("_fill", "_fills")])
def test_a_renamed_attribute_is_noticed(old, new):
    loaded = pickle.loads(pickles("0.1.0")["v2.Pad.pickle"])
    vars(loaded)[new] = vars(loaded).pop(old)
    with pytest.raises(AssertionError, match=old):
        assert_like_new("v2.Pad", loaded)


def test_every_transform_has_a_sample():
    classes = {name for name in v2.__all__ if type(getattr(v2, name)) is type}
    assert {f"v2.{name}" for name in classes} <= SAMPLES.keys()


def allowing_what_is_named(saved):
    """As a user does, who takes the classes from wherever they can be imported."""
    renamed = {"__builtin__": "builtins", "copy_reg": "copyreg"}
    paths = (path.partition(":") for path in paths_in(saved))
    found = [pkgutil.resolve_name(f"{renamed.get(m, m)}:{n.replace('unicode', 'str')}") for m, _, n in paths]
    return torch.serialization.safe_globals([value for value in found if isinstance(value, type) or value is getattr])


# These also hold a functional or a private helper. Their old paths stay closed unless a user allows them by name.
NOT_ONLY_CLASSES = re.compile(r"Draw|LookupTable|CutMix|MixUp|Sanitize|functional|no labels")
WEIGHTS_ONLY = [
    (version, name)
    for version, name in STORED
    if re.match(r"v[12]|tv_tensors|a model|enum (Inter|Bounding|Auto|DALI)", name) and not NOT_ONLY_CLASSES.search(name)
]


@pytest.mark.parametrize("version", RELEASES)
def test_allowed_classes_load_with_weights_only(version):
    for name in (name for own, name in WEIGHTS_ONLY if own == version):
        fresh = seeded(SAMPLES[name.removesuffix(", used")].make)
        with allowing_what_is_named(new := torch_saved(fresh)):
            for saved in (pickles(version)[f"{name}.pt"], new):
                assert_stands_in(outline(torch_loaded(saved, weights_only=True)), outline(fresh), name)


def test_an_old_helper_can_be_allowed_by_its_path():
    path = "stoker.transforms.v2._labels._find_labels"
    with torch.serialization.safe_globals([v2.MixUp, (pkgutil.resolve_name(path), path)]):
        assert_like_new("v2.MixUp", torch_loaded(pickles("0.1.0")["v2.MixUp.pt"], weights_only=True))


def test_weights_only_refuses_what_reads_files():
    for name in ("ImageFolder", "DataLoader"):
        with pytest.raises(pickle.UnpicklingError, match="Unsupported global"):
            torch_loaded(pickles("0.1.0")[f"{name}.pt"], weights_only=True)
    with pytest.raises(pickle.UnpicklingError, match=r"stoker\.tv_tensors\.Image"):
        torch_loaded(torch_saved(tv_tensors.Image(torch.zeros(2, 2))), weights_only=True)


def test_a_batch_is_pickled_without_addresses():
    outputs = pipeline_of(lambda x: fn.readers.file(file_root="photos")).run()
    for tensors in (*outputs, TensorListCPU([np.ones(2), np.ones(3)])):
        copied = pickle.loads(pickle.dumps(tensors))
        assert outline(contents(copied)) == outline(contents(tensors))
        assert not np.shares_memory(copied.at(0), tensors.at(0))
    assert pickle.loads(pickle.dumps(outputs[0]))[0].source_info().endswith("00.png")


def test_an_unknown_part_is_named():
    with pytest.raises(ValueError, match=r"'datasets/novelty'.*later"):
        stoker.pickling.restore("datasets/novelty")


def test_an_old_module_has_only_its_old_names():
    with pytest.raises(AttributeError, match="Novelty"):
        pkgutil.resolve_name("stoker.transforms.v2._resizing:Novelty")
    with pytest.raises(ModuleNotFoundError):
        __import__("stoker.transforms.v2._novelty")


# Each task runs in a fork of a process that has imported only other libraries, which saves importing those each time.
IN_FORKS = """
import os, pickle, sys, traceback
import PIL.Image, torch, torch.utils.data
failed = False
for task in pickle.load(open("tasks", "rb")):
    if not (child := os.fork()):
        try:
            exec(task)
        except BaseException:
            print(task[:200], traceback.format_exc(), file=sys.stderr)
            os._exit(1)
        os._exit(0)
    failed |= os.waitpid(child, 0)[1] != 0
sys.exit(failed)
"""


def run_each_in_a_new_process(tasks):
    with open("tasks", "wb") as file:
        pickle.dump(list(tasks), file)
    python("-c", IN_FORKS)


@pytest.mark.slow
def test_pickles_load_in_a_process_that_has_not_imported_stoker():
    names = ["v1.Compose", "v2.MixUp", "tv_tensors.BoundingBoxes", "wrapped COCO", "VideoFolder of all clips"]
    names += ["DataLoader with a loaded state", "an unreadable image", "Stats", "TensorListCPU of one buffer"]
    old = [pickles("0.1.0")[f"{name}.pickle"] for name in names]
    new = [pickle.dumps(pickle.loads(content)) for content in old]
    run_each_in_a_new_process(f"pickle.loads({content!r})" for content in old + new)


@pytest.mark.slow
def test_each_way_in_publishes_the_classes_that_it_loads():
    """Else a data set could return an `Image` that has its private path, because nobody imported `tv_tensors`."""
    check = """
import stoker
stoker.{}
modules = [module for name, module in sys.modules.items() if name.startswith("stoker.")]
homes = {{value: value.__module__ for m in modules for value in vars(m).values() if isinstance(value, type)}}
import stoker.datasets, stoker.transforms.v2, stoker.tv_tensors, stoker.plugin.pytorch, stoker.auto_aug.core
stoker.DataLoader
assert not (late := [value for value, home in homes.items() if value.__module__ != home]), late
"""
    ways = ("fn", "tv_tensors", "transforms.v2.functional", "datasets.folder", "DataLoader")
    run_each_in_a_new_process(check.format(way) for way in ways)


@pytest.mark.slow
def test_old_paths_need_no_torch():
    content = pickles("0.1.0")["Stats.pickle"]
    assert python("-c", f"import pickle, sys; pickle.loads({content!r}); print('torch' in sys.modules)") == "False\n"
