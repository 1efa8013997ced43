"""The smaller names that code written for DALI imports."""

import importlib
import pickle
import sys
from types import ModuleType

import cloudpickle
import numpy as np
import pytest

import stoker
from stoker import fn, ops
from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_classes, export_functions
from stoker._frontends.dali.operators.geometry import cropping
from stoker.external_source import ExternalSource, external_source
from stoker.pickling import pickle_by_value
from tests.support.parity import assert_matches_dali, random_images, real_dali

OFFSET = 0


def test_compose_matches_dali():
    def graph(lib, x):
        inner = lib.ops.Compose([lib.ops.Crop(crop=[1, 1]), lib.ops.Cast(dtype=lib.types.FLOAT)])
        joined = lib.ops.Compose([lib.ops.Resize(size=[4, 4], save_attrs=True), lib.ops.CastLike()])
        return [lib.ops.Compose([lib.ops.Flip(), inner])(x, vertical=1), joined(x[:1, :1])]

    assert_matches_dali(graph, random_images())


@pytest.mark.parametrize("op_list", [[], [ops.Flip(), None]])
def test_compose_takes_only_operators(op_list):
    with pytest.raises(TypeError, match="one or more operators"):
        ops.Compose(op_list)


@pytest.mark.parametrize(
    ("name", "argument"), [("StreamPolicy", "stream_policy"), ("OperatorConcurrency", "concurrency")]
)
def test_the_executors_hints_are_dalis(name, argument):
    values = getattr(stoker, name)
    assert values is getattr(stoker.pipeline, name)
    assert set(values.__members__) == set(getattr(real_dali(), name).__members__)
    pipe = stoker.pipeline_def(lambda: fn.constant(idata=3))(batch_size=1, **{argument: values.UNSPECIFIED})
    assert np.ravel(pipe.run()[0].at(0)).tolist() == [3]


def test_the_external_source_module():
    assert (ExternalSource, external_source) == (ops.ExternalSource, fn.external_source)


def test_one_assignment_exports_a_function_and_a_class(monkeypatch):
    functions, classes = ModuleType("stoker.fn.new"), ModuleType("stoker.ops.new")
    for module in (functions, classes):
        monkeypatch.setitem(sys.modules, module.__name__, module)
    functions.roi_mirror, functions.helper = make_function(cropping.flip), make_function
    assert export_functions(functions.__name__) == ["roi_mirror"]
    assert export_classes(classes.__name__, functions) == ["ROIMirror"]
    for module, name in ((functions, "roi_mirror"), (classes, "ROIMirror")):
        value = getattr(module, name)
        assert (value.__module__, value.__qualname__, value.__name__) == (module.__name__, name, name)
        assert pickle.loads(pickle.dumps(value)) is value


@pickle_by_value
def shifted(number):
    return number + OFFSET


def test_a_function_pickled_by_value_takes_its_globals_along(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "OFFSET", 5)
        pickled = cloudpickle.dumps(shifted)
    assert (pickle.loads(pickled)(1), shifted(1)) == (6, 1)


@pytest.mark.parametrize("name", ["_moved", "_or_linear"])
def test_the_helpers_that_cloudpickled_augmentations_name_are_found(name):
    assert callable(getattr(importlib.import_module("stoker.auto_aug.augmentations"), name))


def test_what_is_left_out_names_its_replacement():
    with pytest.raises(ImportError, match="native_operator"):
        importlib.import_module("stoker.plugin.numba.fn.experimental")
    with pytest.raises(NotImplementedError, match=r"libcustom\.so: .*native_operator"):
        stoker.plugin_manager.load_library("libcustom.so")
