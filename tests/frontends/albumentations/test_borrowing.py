import importlib
import subprocess
import sys
import textwrap

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from stoker._lazy.report import Report, report_to
from tests.frontends.albumentations.test_compose import BOXES, IMAGE, MASK, assert_same, draw


@pytest.mark.parametrize(
    ("path", "ours", "theirs"),
    [
        ("", "Compose", "Mosaic"),
        (".pytorch.transforms", "ToTensorV2", "ToTensor3D"),
        (".core.transforms_interface", "DualTransform", "Transform3D"),
        (".augmentations.pixel.transforms", "Normalize", "RandomFog"),
        (".augmentations.transforms", "Normalize", "RandomFog"),
    ],
)
def test_modules_have_our_names_and_borrow_the_others(path, ours, theirs):
    module = importlib.import_module(f"stoker.albumentations{path}")
    assert (getattr(module, ours), getattr(module, theirs)) == (getattr(A, ours), getattr(real, theirs))
    assert not hasattr(module, "Nothing")


def test_functions_are_borrowed_and_bases_know_borrowed_transforms():
    assert A.augmentations.geometric.functional.resize is real.augmentations.geometric.functional.resize
    assert isinstance(A.ThinPlateSpline(), A.DualTransform) and not isinstance(A.RandomFog(), A.DualTransform)


def test_a_borrowed_transform_takes_the_seed_and_is_reported():
    def make(seed):
        return A.Compose([A.RandomCrop(9, 9), A.RandomToneCurve(p=1)], seed=seed)

    with report_to(report := Report()):
        assert draw(make(1)) == draw(make(1)) != draw(make(2))
    assert [event.what for event in report.take_new() if event.kind == "fallback"] == [
        "RandomToneCurve by Albumentations"
    ]


@pytest.mark.parametrize(("outer", "middle", "inner"), [(A, A, real), (A, real, A), (real, A, A), (real, real, A)])
@pytest.mark.parametrize("container", ["Sequential", "Compose"])
def test_the_libraries_nest(outer, middle, inner, container):
    def run(outer, middle, inner):
        parts = getattr(middle, container)([inner.Crop(0, 0, 25, 25), inner.Pad(20), inner.HorizontalFlip(p=1)], p=1)
        boxes = real.BboxParams("pascal_voc", ["names"])
        pipeline = outer.Compose([outer.VerticalFlip(p=1), parts], boxes, additional_targets={"depth": "mask"})
        return pipeline(image=IMAGE, depth=MASK, **BOXES)

    assert_same(run(outer, middle, inner), run(real, real, real))


def test_the_peers_containers_seed_and_record_ours():
    assert draw(real.Compose([A.RandomCrop(9, 9)], seed=1)) == draw(real.Compose([A.RandomCrop(9, 9)], seed=1))
    results = real.ReplayCompose([A.OneOf([A.RandomCrop(9, 9)], p=1)])(image=IMAGE)
    np.testing.assert_array_equal(real.ReplayCompose.replay(results["replay"], image=IMAGE)["image"], results["image"])


def test_a_mosaic_keeps_the_labels_of_the_other_images():
    def make(level, name):
        return {"image": np.full((20, 20, 3), level, np.uint8), "bboxes": [[0, 0, 20, 20]], "names": [name]}

    levels = {"zebra": 10, "ant": 20, "cat": 30, "dog": 40}
    first, *others = (make(level, name) for name, level in levels.items())
    mosaic = A.Mosaic(target_size=(40, 40), cell_shape=(20, 20), center_range=(0.5, 0.5), p=1)
    results = A.Compose([mosaic, A.HorizontalFlip(p=1)], A.BboxParams("pascal_voc", ["names"]))(
        **first, mosaic_metadata=others
    )
    found = [results["image"][round(box[1]) + 5, round(box[0]) + 5, 0] for box in results["bboxes"]]
    assert dict(zip(results["names"], found, strict=True)) == levels


def run_script(script):
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, timeout=120)


@pytest.mark.slow
def test_nothing_heavy_is_imported_and_without_the_peer_an_error_names_the_transform():
    run_script("""
        import sys
        import numpy as np
        import pytest
        import stoker.albumentations as A
        from stoker._core import peers
        from stoker._frontends.albumentations import borrowing

        A.Compose([A.HorizontalFlip(p=1), A.Normalize()])(image=np.zeros((4, 4, 3), np.uint8))
        assert not hasattr(A, "Nothing")
        assert not {"torch", "cv2", "albumentations", "scipy", "pydantic", "yaml"} & sys.modules.keys()

        sys.modules["albumentations"] = None
        peers.find_folders.cache_clear()
        borrowing._list_peer_words.cache_clear()
        from stoker.albumentations.augmentations.geometric.resize import Resize
        from stoker.albumentations.core.composition import Compose
        with pytest.raises(AttributeError, match="RandomFog.*pip install albumentations"):
            A.RandomFog
        with pytest.raises(ImportError, match="RandomFog.*pip install albumentations"):
            from stoker.albumentations import RandomFog
        with pytest.raises(ValueError, match="RandomFog.*pip install albumentations"):
            A.from_dict({"transform": {"__class_fullname__": "RandomFog", "p": 1}})
    """)
