"""Replacing `torchvision` by `stoker` in an import always works."""

import importlib
import pickle
import pkgutil
import types

import pytest
import torch
import torchvision

import stoker
from stoker import datasets, ops, tv_tensors
from stoker.transforms import v2
from tests.support.processes import python

# Left out are compiled libraries, deprecated modules, and one that only its makers can import.
MODULES = [
    module.name
    for module in pkgutil.walk_packages(torchvision.__path__, "torchvision.")
    if not module.name.endswith(("_stable", "_functional_video", "_transforms_video", "io.video"))
]


def test_every_module_and_every_name_is_there():
    for path in ("torchvision", *MODULES):
        theirs, ours = importlib.import_module(path), importlib.import_module(path.replace("torchvision", "stoker", 1))
        for name, value in [*vars(theirs).items()]:
            if name.startswith("__") or name.endswith("_stable") or isinstance(value, types.ModuleType):
                continue
            found = getattr(ours, name)
            assert found is value or name in getattr(ours, "__all__", ()) or name in vars(ours), (path, name)
    assert callable(torchvision.models.alexnet) and callable(torchvision.ops.roi_align)


def test_modules_are_reached_as_attributes():
    assert stoker.utils is torchvision.utils and datasets.utils is torchvision.datasets.utils
    assert stoker.models.__dict__["resnet18"] is torchvision.models.resnet18
    assert datasets.__dict__["CIFAR10"] is torchvision.datasets.CIFAR10
    assert datasets.__dict__["ImageFolder"] is datasets.ImageFolder is not torchvision.datasets.ImageFolder
    assert pickle.loads(pickle.dumps(datasets)) is datasets


def test_no_name_of_torchvisions_operators_is_taken_by_dalis():
    assert not set(torchvision.ops.__all__) & set(ops.__all__)


def test_a_longer_path_gives_what_stoker_has():
    from stoker.datasets.coco import CocoDetection
    from stoker.datasets.vision import VisionDataset
    from stoker.io.image import decode_image, encode_png
    from stoker.transforms.v2._geometry import Resize

    from stoker.transforms.v2._transform import Transform, _RandomApplyTransform

    assert (CocoDetection, VisionDataset) == (datasets.CocoDetection, datasets.VisionDataset)
    assert (decode_image, encode_png) == (stoker.io.decode_image, torchvision.io.encode_png)
    assert (Resize, Transform) == (v2.Resize, v2.Transform) and issubclass(_RandomApplyTransform, v2.Transform)


def test_a_transform_that_is_built_on_private_helpers():
    class PadToSquare(v2.Transform):
        fill = v2._utils._setup_fill_arg({tv_tensors.Mask: 255, "others": 7})

        def make_params(self, sample):
            _, height, width = v2._utils.query_chw(sample)
            return {"padding": [0, 0, 0, width - height]}

        def transform(self, inpt, params):
            return v2.functional.pad(inpt, params["padding"], v2._utils._get_fill(self.fill, type(inpt)))

    for tv in (tv_tensors, torchvision.tv_tensors):
        image, mask = v2.Compose([PadToSquare()])(tv.Image(torch.ones(1, 1, 2)), tv.Mask([[1, 2]]))
        assert (image.tolist(), mask.tolist()) == ([[[1, 1], [7, 7]]], [[1, 2], [255, 255]])


def test_unknown_names_stay_unknown():
    for module in (stoker, ops, datasets, v2, v2._utils):
        assert not hasattr(module, "nothing_of_the_kind")
        with pytest.raises(ImportError, match="nothing_of_the_kind"):
            importlib.import_module(f"{module.__name__}.nothing_of_the_kind")


@pytest.mark.slow
def test_probing_imports_nothing():
    result = python("""
        import sys, stoker, stoker.io
        assert not any(hasattr(module, "_repr_html_") for module in (stoker, stoker.ops, stoker.io))
        assert "torch" not in sys.modules
    """)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_without_torchvision_stoker_works_and_errors_say_what_to_install(photo_folder):
    code = """
        import pickle, sys
        sys.modules["torchvision"] = None
        import stoker
        from stoker.datasets import *
        from stoker.transforms import v2
        from stoker.tv_tensors import Mask, set_return_type

        mask = pickle.loads(pickle.dumps(Mask([[1, 2]])))
        assert v2.Pad((1, 0), {Mask: 255})(mask).tolist() == [[255, 1, 2, 255]]
        with set_return_type("TVTensor"):
            assert type(mask + 1) is Mask
        dataset = wrap_dataset_for_transforms_v2(ImageFolder(sys.argv[1], v2.Compose([v2.CenterCrop(8), v2.ToImage()])))
        assert next(iter(stoker.DataLoader(dataset, 2)))[0].shape == (2, 3, 8, 8)
        assert not hasattr(stoker.datasets, "CIFAR10") and "ImageFolder" in dir(stoker.datasets)
        from stoker.transforms.v2._color import ColorJitter  # as pickles of the first release do

        for line in sys.argv[2:]:
            try:
                exec(line)
            except (ImportError, AttributeError) as error:
                print(type(error).__name__ == "AttributeError", "pip install torchvision" in str(error))
    """
    imports = [
        *("import stoker.utils", "from stoker import models", "from stoker.datasets import CIFAR10"),
        *("from stoker.datasets.utils import download_url", "from stoker.ops import nms"),
        *("from stoker.transforms.functional import _get_inverse_affine_matrix", "from stoker.io import write_png"),
        *("from stoker.transforms.v2._utils import _get_fill", "from stoker import get_image_backend"),
    ]
    attributes = ["stoker.utils", "stoker.datasets.MNIST", "v2._utils"]
    result = python(code, photo_folder, *imports, *attributes)
    assert result.stdout.splitlines() == ["False True"] * len(imports) + ["True True"] * len(attributes), result.stderr
