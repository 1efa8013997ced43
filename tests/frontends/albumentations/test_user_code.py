from unittest import mock

import albumentations as real
import numpy as np
import pytest
import torch

import stoker.albumentations as A
from stoker._core.profile import Profile, record_into
from stoker._lazy.report import Report, report_to
from stoker.albumentations.core.transforms_interface import BaseTransformInitSchema, to_tuple
from tests.frontends.albumentations.test_compose import BOXES, IMAGE, MASK, assert_same, draw


def make_shift(lib):
    class Shift(lib.DualTransform):
        def __init__(self, by, p=1.0):
            super().__init__(p=p)
            self.by, self._params, self._draw = by, "mine", None

        def get_params(self):
            return {"by": self.by}

        def get_params_dependent_on_data(self, params, data):
            assert type(data["image"]) is np.ndarray and self._params == "mine"
            return {"share": params["by"] / params["shape"][1]}

        def apply(self, img, by, share, shape):
            return np.roll(img, by, 1)

        def apply_to_bboxes(self, bboxes, share, **params):
            return bboxes + np.float32([share, 0, share, 0, 0])

    return Shift(9)


def make_labeller(lib):
    class Labeller(lib.BasicTransform):
        @property
        def targets(self):
            return {"label": lambda label, **params: label + params["shape"][0]}

    return Labeller(p=1)


def make_called(lib):
    class Called(lib.HorizontalFlip):
        def __call__(self, *args, **data):
            return super().__call__(**data | {"image": data["image"] // 2})

    return Called(p=1)


def make_extended(lib):
    class Extended(lib.Crop):
        def apply(self, img, crop_coords, **params):
            return super().apply(img, crop_coords, **params) // 2

    return Extended(3, 4, 30, 31)


def make_fixed(lib):
    class Fixed(lib.RandomRotate90):
        def get_params(self):
            return super().get_params() | {"factor": 1}

    return Fixed(p=1)


def make_patched(lib):
    transform = lib.RandomCrop(20, 20)
    transform.get_params_dependent_on_data = lambda params, data: {"crop_coords": (1, 2, 21, 22), "pad_params": None}
    return transform


def make_container(lib):
    class Backwards(lib.BaseCompose):
        def __call__(self, *args, force_apply=False, **data):
            for transform in self.transforms[::-1]:
                data = self.check_data_post_transform(transform(**data))
            return data

    inner = lib.Compose([lib.Crop(0, 0, 25, 25)], lib.BboxParams("yolo"))
    return Backwards([lib.Pad(20), inner, lib.HorizontalFlip(p=1)], p=1)


def make_lambda(lib):
    def halve(image, **params):
        return image // 2

    return lib.Lambda(image=halve, mask=halve)


@pytest.mark.parametrize(
    "make",
    [make_shift, make_labeller, make_called, make_extended, make_fixed, make_patched, make_container, make_lambda],
)
def test_user_code_gives_what_it_gives_in_the_peer(make):
    def run(lib):
        parts = [lib.VerticalFlip(p=1), make(lib), lib.HorizontalFlip(p=1)]
        pipeline = lib.Compose(parts, lib.BboxParams("pascal_voc", ["names"]), additional_targets={"other": "image"})
        return pipeline(image=IMAGE, other=IMAGE[::-1], mask=MASK, label=1, **BOXES)

    assert_same(run(A), run(real))


@pytest.mark.parametrize("make", [make_shift, make_lambda])
def test_lone_calls_and_stacks(make):
    data = {"image": IMAGE, "images": IMAGE[None], "masks": [MASK, MASK]}
    ours, theirs = make(A), make(real)
    assert_same(ours(**data), theirs(**data))
    assert ours.params == theirs.params


def test_a_subclass_of_compose_may_prepare_and_finish():
    def run(lib):
        class Counting(lib.Compose):
            def postprocess(self, data):
                return super().postprocess(data) | {"kept": len(data["bboxes"])}

        parts = [lib.Crop(0, 0, 25, 25), lib.Pad(20)]
        return Counting(parts, lib.BboxParams("pascal_voc", ["names"]))(image=IMAGE, masks=[MASK], **BOXES)

    assert_same(run(A), run(real))


def test_a_subclass_in_the_style_of_1x():
    class Mirror(A.DualTransform):
        interpolation, targets_as_params = 1, ("mask",)

        def __init__(self, always_apply=False, p=0.5):
            super().__init__(always_apply, p)

        def get_params_dependent_on_targets(self, params):
            return {"given": list(params)}

        def apply(self, img, given, interpolation, **params):
            assert (given, interpolation, params["rows"]) == (["mask"], img.ndim - 2, 37)
            return img[:, ::-1]

        def apply_to_bbox(self, bbox, **params):
            return 1 - bbox[2], bbox[1], 1 - bbox[0], bbox[3]

        def apply_to_keypoint(self, keypoint, cols, **params):
            x, y, angle, scale = keypoint
            return cols - 1 - x, y, np.pi - angle, scale

    formats = A.BboxParams("pascal_voc", ["names"]), A.KeypointParams("xyas")
    data = {"image": IMAGE, "mask": MASK, "keypoints": [[3, 4, 30, 2]], **BOXES}
    assert_same(*(A.Compose([part], *formats)(**data) for part in (Mirror(True), A.HorizontalFlip(p=1))))
    with pytest.raises(ValueError, match="Mirror needs mask"):
        Mirror(p=1)(image=IMAGE)
    assert A.HorizontalFlip().apply_to_keypoint((3, 4, 0, 2), rows=9, cols=9) == pytest.approx((5, 4, np.pi, 2))


class Noise(A.ImageOnlyTransform):
    def apply(self, img, **params):
        return img + self.random_generator.integers(9, size=img.shape, dtype=np.uint8) + self.py_random.randrange(9)


def test_the_seed_reaches_user_code_and_what_that_calls():
    def make(seed):
        crop = A.RandomCrop(9, 9)
        return A.Compose([Noise(p=1), lambda **data: crop(**data)], seed=seed)

    assert draw(make(1)) == draw(make(1)) != draw(make(2))
    assert len(set(draw(make(1)))) == 5


@pytest.mark.parametrize(("middle", "programs"), [(Noise(p=1), 2), (Noise(p=0), 1)])
def test_only_user_code_that_applies_ends_a_program_and_is_timed(middle, programs):
    class Preset(A.RandomGamma):
        def __init__(self):
            super().__init__((50, 60), p=1)

    pipeline = A.Compose([A.HorizontalFlip(p=1), A.InvertImg(p=1), middle, Preset(), A.VerticalFlip(p=1)])
    with report_to(report := Report()), record_into(Profile(shares_gil=False)) as profile:
        pipeline(image=IMAGE)
    assert len(report.take_new()) == programs
    assert [one.name for one in profile.totals() if one.kind == "user code"] == ["Noise"] * (programs - 1)


def test_a_patch_of_a_class_counts_while_it_lasts():
    pipeline = A.Compose([A.HorizontalFlip(p=1)])
    with mock.patch.object(A.HorizontalFlip, "apply", return_value=MASK):
        assert pipeline(image=IMAGE)["image"] is MASK
    assert A.HorizontalFlip._is_fused


def test_user_code_gets_tensors_after_to_tensor():
    def scale(image, shape):
        assert (type(image), shape) == (torch.Tensor, (3, 37, 53))
        return image / 255

    pipeline = A.Compose([A.ToTensorV2(), A.Lambda(scale)], A.BboxParams("pascal_voc", ["names"]))
    results = pipeline(image=IMAGE, mask=MASK, **BOXES)
    assert (results["image"].dtype, results["mask"].dtype) == (torch.float32, torch.uint8)
    np.testing.assert_allclose(results["bboxes"], BOXES["bboxes"], atol=1e-4)


def test_mistakes_in_user_code_are_named():
    with pytest.raises(NotImplementedError, match="Noise2 must define apply"):
        type("Noise2", (A.ImageOnlyTransform,), {"get_params": lambda self: {}})(p=1)(image=IMAGE)
    with pytest.raises(NotImplementedError, match="Shift cannot change keypoints"):
        make_shift(A)(image=IMAGE, keypoints=np.ones((1, 5)))
    with pytest.raises(TypeError, match="<lambda> must return a dictionary of targets, not ndarray"):
        A.Compose([lambda image: image])(image=IMAGE)


def test_a_schema_checks_and_converts_the_arguments():
    class Checked(A.ImageOnlyTransform):
        class InitSchema(BaseTransformInitSchema):
            limits: tuple[float, float]

        def __init__(self, limits, p=0.5):
            super().__init__(p)
            self.limits = limits

    assert Checked([1, "2"]).limits == (1.0, 2.0)
    with pytest.raises(ValueError, match="limits"):
        Checked(3)


@pytest.mark.parametrize("arguments", [(3,), (0.5, 1), ((4, 2),), ([0.1, 0.2], None, 1), (2, None, 1.5)])
def test_to_tuple(arguments):
    assert_same(to_tuple(*arguments), real.core.utils.to_tuple(*arguments))
