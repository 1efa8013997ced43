import inspect
import pickle

import pytest
import torch
from torchvision import tv_tensors

from tests.support.vision import OURS, THEIRS, assert_matches_torchvision, pictures, tensor


def defined_in(namespace, *modules):
    return [
        name
        for name, value in vars(namespace).items()
        if getattr(value, "__module__", "").endswith(modules) and name[0] != "_"
    ]


FUNCTIONS = [*defined_in(THEIRS.F, "._geometry", "._meta"), "sanitize_bounding_boxes", "sanitize_keypoints"]
CLASSES = [*defined_in(THEIRS.T, "._geometry", "._meta"), "SanitizeBoundingBoxes", "SanitizeKeyPoints"]
ARGUMENTS = {
    **dict.fromkeys(["inpt", "image", "mask"], tensor()),
    "video": tensor(leading=(2,)),
    "bounding_boxes": torch.tensor([[[4.0, 3, 30, 25]], [[35, 20, 15, 13]]]),
    "keypoints": torch.tensor([[[10.0, 8], [40, 30]]]),
    **{"top": 2, "left": 3, "height": 20, "width": 30, "size": [12, 14], "output_size": [11], "padding": [1, 2]},
    **{"angle": 21.0, "translate": [1, 2], "scale": 1.1, "shear": [3.0, 4.0], "canvas_size": (37, 53)},
    "startpoints": [[0, 0], [52, 0], [52, 36], [0, 36]],
    "endpoints": [[5, 3], [47, 6], [50, 31], [2, 34]],
    "displacement": torch.full((1, 37, 53, 2), 0.03),
}


def parameters(function):
    return [(p.name, getattr(p.default, "value", p.default)) for p in inspect.signature(function).parameters.values()]


def test_signatures():
    assert len(FUNCTIONS) > 90 and len(CLASSES) == 24
    for part, names in (("F", FUNCTIONS), ("T", CLASSES)):
        for name in names:
            mine, theirs = (getattr(getattr(lib, part), name) for lib in (OURS, THEIRS))
            assert parameters(mine) == parameters(theirs), name
            assert pickle.loads(pickle.dumps(mine)) is mine


@pytest.mark.parametrize("suffix", ["_image", "_video", "_mask", "_bounding_boxes", "_keypoints"])
def test_variants_for_tensors_without_a_type(suffix):
    for name in FUNCTIONS:
        points = suffix in ("_bounding_boxes", "_keypoints")
        if not name.endswith(suffix) or (points and name.startswith(("clamp", "sanitize", "get_size"))):
            continue

        def code(lib, _, name=name):
            given = {**ARGUMENTS, "format": lib.tv.BoundingBoxFormat.XYWH, "inpt": ARGUMENTS["keypoints"]}
            function = getattr(lib.F, name)
            return function(**{key: given[key] for key, _ in parameters(function) if key in given})

        warp = name in ("affine_mask", "rotate_mask", "perspective_mask", "elastic_mask")
        assert_matches_torchvision(code, None, ties=(ARGUMENTS["mask"], 0) if warp else None)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_measures():
    typed = tv_tensors.Mask(tensor()[0]), tv_tensors.KeyPoints([[1, 2]], canvas_size=(5, 6))
    for name in ("get_size", "get_dimensions", "get_num_channels"):
        for samples, raises in (
            (pictures().values(), None),
            (typed, None if name == "get_size" else TypeError),
            ((torch.ones(3), "text"), TypeError),
        ):
            for sample in samples:
                assert_matches_torchvision(lambda lib, x, name=name: getattr(lib.F, name)(x), sample, raises=raises)
    assert_matches_torchvision(lambda lib, x: lib.F.get_image_size(x), tensor())
    assert_matches_torchvision(lambda lib, x: lib.F.get_num_frames(x), pictures()["video"])


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("Resize((1, 2, 3))", ValueError),
        ("Resize(None)", ValueError),
        ("Resize(2.5)", ValueError),
        ("Resize((4, 4), max_size=9)(image)", ValueError),
        ("Resize(4, 'x')(image)", ValueError),
        ("CenterCrop((1, 2, 3))", ValueError),
        ("RandomResizedCrop(4, scale=1)", TypeError),
        ("Pad((1, 2, 3))", ValueError),
        ("Pad(1, 'red')", TypeError),
        ("Pad(1, padding_mode='wrap')", ValueError),
        ("Pad(1, 300)(image)", RuntimeError),
        ("Pad(1, (1, 2, 3), 'edge')(image)", ValueError),
        ("RandomCrop(40)(image)", ValueError),
        ("RandomCrop(4, 1.5)", ValueError),
        ("RandomZoomOut(side_range=(0.5, 2))", ValueError),
        ("RandomZoomOut(side_range=2)", TypeError),
        ("RandomRotation(-1)", ValueError),
        ("RandomRotation(9, center=(1,))", ValueError),
        ("RandomRotation(9, 'bicubic')(image)", ValueError),
        ("RandomAffine(0, (0, 2))", ValueError),
        ("RandomAffine(0, scale=(0, 1))", ValueError),
        ("RandomAffine(0, shear=(1, 2, 3))", ValueError),
        ("RandomPerspective(2)", ValueError),
        ("RandomHorizontalFlip(2)", ValueError),
        ("ElasticTransform(None)", TypeError),
        ("ElasticTransform((1, 2, 3))", ValueError),
        ("RandomIoUCrop()(image)", TypeError),
        ("RandomResize(5, 5)(image)", RuntimeError),
        ("FiveCrop(40)(image)", ValueError),
        ("SetClampingMode('auto')", ValueError),
        ("SanitizeBoundingBoxes(0)", ValueError),
        ("RandomCrop(4)('text')", TypeError),
    ],
)
def test_errors_have_torchvisions_type_and_name_the_transform(code, error):
    with pytest.raises(error):
        eval(code, {**vars(THEIRS.T), "image": tensor()})
    with pytest.raises(error, match=code.partition("(")[0]):
        eval(code, {**vars(OURS.T), "image": tensor()})


def test_attributes():
    for code in [
        "Resize(4)",
        "CenterCrop([4])",
        "TenCrop(3.0)",
        "Pad((1, 2), (1, 2, 3))",
        "RandomCrop(4, [1, 2, 3, 4])",
        "SanitizeBoundingBoxes()",
        "SanitizeKeyPoints()",
        "ClampBoundingBoxes()",
        "ConvertBoundingBoxFormat('XYXY')",
    ]:
        mine, theirs = (eval(code, dict(vars(lib.T))) for lib in (OURS, THEIRS))
        assert repr(mine) == repr(theirs)
        assert all(getattr(mine, name) == value for name, value in vars(theirs).items() if name[0] != "_")
