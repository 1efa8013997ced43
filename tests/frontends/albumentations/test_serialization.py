import inspect
import io
import json

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.frontends.albumentations.test_compose import IMAGE, make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore:Argument.* not valid", "ignore:ShiftScaleRotate is a special")

REQUIRED = {"size": (8, 9), "min_max_height": (4, 6)}
NAMES = [name for name in A.__all__ if isinstance(cls := getattr(real, name, None), type) and hasattr(cls, "apply")]
NAMES = sorted({*NAMES} - {"Lambda", "BasicTransform", "DualTransform", "ImageOnlyTransform"})


def make_transform(lib, name):
    parameters = list(inspect.signature(getattr(real, name).__init__).parameters.values())[1:]
    keywords = {one.name: REQUIRED.get(one.name, 8) for one in parameters if one.default is one.empty}
    return getattr(lib, name)(**keywords | ({"max_size": 8} if name.endswith("MaxSize") else {}))


def write(lib, pipeline, data_format="json"):
    lib.save(pipeline, stream := io.StringIO(), data_format)
    return stream.getvalue()


@pytest.mark.parametrize(("data_format", "names"), [("json", NAMES), ("yaml", ["Affine", "Normalize"])])
def test_each_library_loads_the_others_files(data_format, names):
    def make(lib):
        parts = [make_transform(lib, name) for name in names]
        choices = [lib.SomeOf(parts, 2), lib.OneOrOther(lib.ToTensorV2(), lib.NoOp())]
        options = {"bbox_params": lib.BboxParams("yolo", ["names"], 4), "keypoint_params": lib.KeypointParams("xya")}
        return make_pipeline(lib, *choices, **options, additional_targets={"depth": "mask"}, p=0.9)

    for writer, reader in (real, A), (A, real), (A, A):
        loaded = reader.load(io.StringIO(write(writer, make(writer), data_format)), data_format)
        assert json.loads(write(reader, loaded)) == json.loads(write(reader, make(reader)))


class Add(A.ImageOnlyTransform):
    def __init__(self, amount, p=1.0):
        super().__init__(p)
        self.amount = amount

    def apply(self, img, **params):
        return img + self.amount


def test_user_classes_lambdas_and_borrowed_transforms(tmp_path):
    halve = A.Lambda(lambda image, **params: image // 2, name="halve")
    pipeline = A.Compose([halve, Add(np.uint8(3)), A.ToSepia(p=1)])
    A.save(pipeline, path := tmp_path / "pipeline.json")
    loaded = A.load(str(path), nonserializable={"halve": halve})
    np.testing.assert_array_equal(loaded(image=IMAGE)["image"], pipeline(image=IMAGE)["image"])
    with pytest.raises(ValueError, match="Lambda named 'halve' holds code"):
        A.load(path)
    before = path.read_text()
    for part, error in (A.Lambda(), ValueError), (Add(object()), TypeError), (abs, NotImplementedError):
        with pytest.raises(error, match="saved"):
            A.save(A.Compose([part]), path)
    assert path.read_text() == before


class Old(A.ImageOnlyTransform):
    def __init__(self, always_apply=False, p=0.5):
        super().__init__(always_apply, p)


def test_a_user_class_gets_back_only_its_own_arguments():
    loaded = A.from_dict(A.to_dict(Old(True, 0.2)))
    assert (loaded.p, A.OneOf([loaded, Old(p=0.6)]).transforms_ps[0]) == (1, pytest.approx(0.25))


def test_a_file_of_1x():
    flip = {
        "__class_fullname__": "albumentations.augmentations.transforms.HorizontalFlip",
        "always_apply": True,
        "p": 0,
    }
    group = {"__class_fullname__": "Sequential", "p": 0, "transforms": [flip]}
    loaded = A.from_dict({"__version__": "1.3.1", "transform": group})
    np.testing.assert_array_equal(loaded(image=IMAGE)["image"], IMAGE[:, ::-1])
    rare = flip | {"always_apply": False, "p": 1e-9}
    some = {"__class_fullname__": "SomeOf", "p": 1, "n": 3, "replace": True, "transforms": [rare]}
    loaded = A.from_dict({"__version__": "1.3.1", "transform": some})
    np.testing.assert_array_equal(loaded(image=IMAGE)["image"], IMAGE[:, ::-1])


@pytest.mark.parametrize(
    ("text", "data_format", "message"),
    [
        ("transform: {}", "json", "not valid JSON.*data_format='yaml'"),
        ("transform: !!python/name:builtins.abs", "yaml", "not valid YAML"),
        ("", "yaml", "dictionary with the key 'transform'"),
        ("transform: {p: 1}", "yaml", "with a __class_fullname__"),
        ("transform: {__class_fullname__: Blurr, p: 1}", "yaml", "'Blurr' is unknown"),
        ("transform: {__class_fullname__: mine.Blur, p: 1}", "yaml", "import the module that defines it"),
        ("transform: {__class_fullname__: save, p: 1}", "yaml", "save is not a transform"),
        ("transform: {__class_fullname__: NoOp, p: 2}", "yaml", "NoOp: p must be between 0 and 1"),
        ("transform: {__class_fullname__: Compose, transforms: 3}", "yaml", "transforms must be a list"),
        ("transform: &a {__class_fullname__: Compose, transforms: [*a]}", "yaml", "must not hold itself"),
    ],
)
def test_an_error_names_the_file_and_the_fault(tmp_path, text, data_format, message):
    (path := tmp_path / "bad").write_text(text)
    with pytest.raises(ValueError, match=f"(?s)bad.*{message}"):
        A.load(path, data_format)
