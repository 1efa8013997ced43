"""Every class and function of torchvision's transforms exists, and looks the same."""

import copy
import inspect
import pickle
import runpy
from types import SimpleNamespace

import pytest
import torch

from tests.support.paths import SCRIPTS
from tests.support.vision import OURS, THEIRS

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

table = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "write_support_table.py")))

ADDED = {
    ("transforms.v2", "Compose"): "also `*, per_sample=False`",
    ("transforms.v2", "GaussianBlur"): "`kernel_size=None`, not `kernel_size`",
}
REQUIRED = {
    "bits": 3,
    "degrees": 10,
    "dtype": torch.float32,
    "format": "XYWH",
    "kernel_size": 3,
    "lambd": abs,
    "max_size": 9,
    "mean": (0.5,),
    "mean_vector": torch.zeros(2),
    "min_size": 5,
    "num_samples": 2,
    "padding": (1, 2),
    "quality": 50,
    "sharpness_factor": 2,
    "size": 5,
    "std": [2],
    "target_size": (5, 6),
    "threshold": 9,
    "transformation_matrix": torch.eye(2),
    "transforms": [abs, round],
    "clamping_mode": "hard",
}
OPTIONAL = {"center": (1, 2), "fill": 3, "p": 0.25, "scale": (0.123456, 0.5), "sigma": 2.0}
OPTIONAL |= {"brightness": 0.5, "shear": 5, "translate": (0.1, 0.2), "padding": 2, "mode": "L", "value": "random"}
UNSHARED = ("policies", "per_sample")
CLASSES = [
    (version, name)
    for version, module in (("T", "transforms.v2"), ("v1", "transforms"))
    for name, value in table.list_members("torchvision", module).items()
    if type(value) is type
]


def test_the_page_is_up_to_date():
    assert table.TRANSFORMS_PAGE.read_text() == table.make_transforms_page(), "run scripts/write_support_table.py"


@pytest.mark.parametrize("module", table.VISION_MODULES)
def test_names_arguments_and_defaults(module):
    ours, theirs = table.list_members("stoker", module), table.list_members("torchvision", module)
    assert theirs
    assert not theirs.keys() - ours.keys()
    found = {name: text for name in theirs if (text := table.describe_differences(ours[name], theirs[name]))}
    assert found == {name: text for (where, name), text in ADDED.items() if where == module}


def _settings(transform):
    return {name: str(value) for name, value in vars(transform).items() if name[0] != "_" and name not in UNSHARED}


@pytest.mark.parametrize(("version", "name"), CLASSES)
def test_attributes_and_printing_survive_copies(version, name):
    ours, theirs = (getattr(getattr(lib, version), name) for lib in (OURS, THEIRS))
    parameters = inspect.signature(theirs).parameters
    required = {key: REQUIRED[key] for key, p in parameters.items() if p.default is p.empty and key != "types"}
    optional = {key: OPTIONAL[key] for key in parameters.keys() & OPTIONAL.keys()}
    for arguments in (required, required | optional) if name != "RandomChoice" else (required,):
        expected, made = theirs(**arguments), ours(**arguments)
        for transform in (made, copy.deepcopy(made), pickle.loads(pickle.dumps(made))):
            assert repr(transform) == repr(expected)
            assert _settings(transform) == _settings(expected)
    assert isinstance(made, torch.nn.Module) == isinstance(expected, torch.nn.Module)
    if hasattr(theirs, "get_params"):
        assert not table.describe_differences(ours.get_params, theirs.get_params)
