import enum
import functools
import inspect
import re
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import stoker
from stoker._frontends.dali.graph.unsupported import REASONS
from stoker._io.listing.file_index import DEFAULT_FILE_FILTERS
from tests.support.parity import real_dali, require
from tests.support.paths import SCRIPTS

writer = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "write_stubs.py")))
table = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "write_support_table.py")))
# Operators that DALI does not have.
ADDITIONS = (
    "readers.parquet",
    *("apply_table", "box_blur", "draw.", "frame_difference", "invert", "noise.dropout", "noise.invert"),
    *("permute_channels", "posterize", "sharpen", "solarize"),
)
EXPORTS = writer.list_exports()

USERS_SCRIPT = """\
import numpy as np
from stoker import fn, ops, types

jpegs, labels = fn.readers.file(file_root="photos", random_shuffle=True, name="Reader")
images = fn.decoders.image_random_crop(jpegs, device="mixed", output_type=types.RGB, random_area=[0.1, 1])
images = fn.resize(images, resize_x=fn.random.uniform(range=(100, 200)), interp_type=types.INTERP_CUBIC)
images = fn.crop_mirror_normalize(images, mean=np.zeros(3), std=255, mirror=fn.coin_flip(), dtype=types.FLOAT)
reveal_type(fn.cat(labels, np.ones(1), types.Constant(1), axis=0))  # DataNode
reveal_type(fn.file_reader(file_root="photos"))  # list
reveal_type(ops.Cast(dtype=types.FLOAT)(images))  # DataNode
reveal_type(fn.transpose)  # transpose_layout: bool
fn.transpose(images, prem=[2, 0, 1])  # Unexpected keyword argument "prem"
fn.image_decoder(jpegs, outputtype=types.RGB)  # Unexpected keyword argument "outputtype"
ops.Resize(resize_w=3)  # Unexpected keyword argument "resize_w"
fn.cast(images)  # Missing named argument "dtype"
fn.cat(images, axis=labels)  # incompatible type "DataNode"
"""


@pytest.mark.slow
def test_stubs_are_current():
    require("ruff")
    written = {path: path.read_text() for path in writer.find_written_stubs()}
    assert written == dict(writer.make_stubs()), "run python scripts/write_stubs.py"


@pytest.mark.slow
def test_a_type_checker_sees_the_signatures(tmp_path, monkeypatch):
    """Each line with a comment gets a message with that text, and no other line gets one."""
    require("mypy")
    (tmp_path / "train.py").write_text(USERS_SCRIPT)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {writer.PACKAGE.parent}\nfollow_imports = silent\n"
        "[mypy-torch.*,PIL.*]\nfollow_imports = skip\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", "train.py"], cwd=tmp_path, capture_output=True, text=True)
    messages = {}
    for number, message in re.findall(r"^train.py:(\d+): (.*)", done.stdout, re.MULTILINE):
        messages.setdefault(int(number), message)
    expected = {n: line.partition("# ")[2] for n, line in enumerate(USERS_SCRIPT.splitlines(), 1) if "# " in line}
    assert messages.keys() == expected.keys(), done.stdout + done.stderr
    for number, text in expected.items():
        assert text in messages[number]


def comparable(default):
    """DALI shows an enumeration's member as text, a float as float32, and some single numbers in a list."""
    if isinstance(default, list | tuple):
        return comparable(default[0]) if len(default) == 1 else [comparable(item) for item in default]
    if isinstance(default, enum.Enum) or not isinstance(default, int | float):
        return str(default)
    return float(np.float32(default))


def signature_of(value):
    parameters = inspect.signature(value).parameters.values()
    inputs = [(p.name, p.kind, p.default) for p in parameters if p.kind is not p.KEYWORD_ONLY]
    return inputs, {p.name: comparable(p.default) for p in parameters if p.kind is p.KEYWORD_ONLY}


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: f"{export.module}.{export.name}")
def test_arguments_and_defaults_are_dalis(export):
    if export.operator.name.startswith(ADDITIONS):
        real_dali()
        assert export.operator.name not in table.list_dali_functions()
        return
    module = export.module.replace("stoker", "nvidia.dali", 1).removesuffix("._ops")
    theirs = getattr(require(module), export.name)
    if isinstance(theirs, type):
        # A class takes its function's arguments, which DALI shows only on the function.
        twin = next(e for e in EXPORTS if e.operator is export.operator and not isinstance(e.value, type))
        inputs = {parameter.name for parameter in export.operator.inputs}
        assert set(inspect.signature(export.value).parameters) == set(inspect.signature(twin.value).parameters) - inputs
        return
    (our_inputs, ours), (their_inputs, expected) = signature_of(export.value), signature_of(theirs)
    if ours.get("file_filters") == "None":
        ours["file_filters"] = list(DEFAULT_FILE_FILTERS)  # which None stands for
    if export.operator.name in ("readers.tfrecord", "readers.mxnet"):
        expected["index_path"] = "None"  # DALI cannot do without an index
    if export.operator.name == "experimental.readers.video":
        expected["file_list_include_end"] = 0  # DALI leaves the end out whatever it says
    if export.operator.name == "readers.video_resize":
        expected["dtype"] = "None"  # which stands for UINT8
    if "image" in export.operator.name and "adjust_orientation" in expected:
        expected["palette_indices"] = 0  # stoker's own
        expected |= {} if "peek" in export.name else {"allow_truncated": 0}
    if export.name == "external_source":
        their_inputs.pop()  # **kwargs
        expected = {name: ours[name] if value == "None" else value for name, value in expected.items()}
        expected |= {"batch": "None", "device": "None"}  # which stand for True, unless parallel, and "cpu"
    if export.name in ("dl_tensor_python_function", "torch_python_function"):
        # DALI shows each with the default that the other really has.
        expected["batch_processing"] = 1 - expected["batch_processing"]
    # Under an old name, DALI numbers the inputs.
    moved = "experimental" in module and "experimental" not in export.operator.name
    start = 0 if export.has_current_name and not moved else 1
    assert [entry[start:] for entry in our_inputs] == [entry[start:] for entry in their_inputs]
    assert {name: ours.get(name, "missing") for name in expected} == expected
    # Deprecated arguments are left out of DALI's signatures.
    schema = real_dali().backend.GetSchema(getattr(theirs, "_schema_name", "ExternalSource"))
    added = {"seed", "parallel", "shuffle_after_epoch", "shuffle_after_epoch_seed"}  # every reader has those two
    assert not [name for name in ours.keys() - expected.keys() - added if not schema.HasArgument(name)]


def test_the_support_table_is_current():
    real_dali()
    assert table.PAGE.read_text() == table.make_operators_page(), "run scripts/write_support_table.py"


@pytest.mark.parametrize("name", REASONS)
def test_an_operator_that_is_left_out_says_so(name):
    *path, leaf = name.split(".")
    function = functools.reduce(getattr, [*path, leaf], stoker.fn)
    operator_class = functools.reduce(getattr, [*path, leaf.title().replace("_", "")], stoker.ops)
    for call in (function, operator_class):
        with pytest.raises(NotImplementedError, match=f"{name}: .* not supported .*test_stubs.py"):
            call()


def test_a_misspelt_operator_is_an_attribute_error():
    assert not hasattr(stoker.fn, "resise")
    assert not hasattr(stoker.fn.experimental.readers, "fist")
