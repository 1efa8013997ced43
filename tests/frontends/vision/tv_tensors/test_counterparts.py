"""Either library's typed tensors and enums work in the other's code."""

import copy
import io
import pickle

import pytest
import torch
import torchvision

import stoker.io
from tests.support.processes import python
from tests.support.vision import OURS, THEIRS, assert_same, pil, tensor

KINDS = ["Image", "Video", "Mask", "BoundingBoxes", "KeyPoints"]
LIBRARIES = {"ours": OURS, "theirs": THEIRS}


@pytest.fixture(params=LIBRARIES)
def lib(request):
    return LIBRARIES[request.param]


def other(lib):
    return THEIRS if lib is OURS else OURS


def make_sample(tv):
    return {
        "Image": tv.Image(tensor()),
        "Video": tv.Video(tensor(leading=(2,))),
        "Mask": tv.Mask(tensor()[0] // 64),
        "BoundingBoxes": tv.BoundingBoxes([[10.0, 5, 25, 20]], format="XYWH", canvas_size=(37, 53)),
        "KeyPoints": tv.KeyPoints([[20.0, 15]], canvas_size=(37, 53)),
    }


def assert_same_classes(got, given):
    assert all(type(got[name]) is type(given[name]) for name in given)


def make_transforms(T, keys):
    """`keys` is the library whose classes and enums the arguments name."""
    return [
        T.RandomHorizontalFlip(1),
        T.Resize((74, 106), keys.T.InterpolationMode.NEAREST),
        T.CenterCrop(20),
        T.RandomRotation((180, 180), fill={keys.tv.Mask: 255, "others": 0}),
        T.Pad(3, fill={keys.tv.Mask: 255, keys.tv.Image: 9, "others": 1}),
        T.ToDtype({keys.tv.Image: torch.float32, keys.tv.Mask: torch.int64, "others": None}),
        T.ConvertBoundingBoxFormat(keys.tv.BoundingBoxFormat.CXCYWH),
        T.Compose([T.RandomVerticalFlip(1), T.ClampBoundingBoxes(), T.RandomInvert(1)]),
    ]


@pytest.mark.parametrize("keys", LIBRARIES)
def test_transforms_move_either_librarys_tensors_and_keep_their_classes(lib, keys):
    for transform, oracle in zip(
        make_transforms(lib.T, LIBRARIES[keys]), make_transforms(THEIRS.T, THEIRS), strict=True
    ):
        for tv in (OURS.tv, THEIRS.tv):
            got = transform(sample := make_sample(tv))
            assert_same(got, oracle(make_sample(THEIRS.tv)))
            assert_same_classes(got, sample)


def test_functionals_move_the_other_librarys_tensors(lib):
    sample = make_sample(other(lib).tv)
    got = {name: lib.F.crop(value, 2, 3, 20, 30) for name, value in sample.items()}
    assert_same(got, {name: THEIRS.F.crop(value, 2, 3, 20, 30) for name, value in make_sample(THEIRS.tv).items()})
    assert_same_classes(got, sample)
    assert_same_classes({name: lib.tv.wrap(value + 0, like=value) for name, value in sample.items()}, sample)


def test_classes_stand_for_each_other(lib):
    for name, value in make_sample(other(lib).tv).items():
        assert [kind for kind in KINDS if isinstance(value, getattr(lib.tv, kind))] == [name]
        assert [kind for kind in KINDS if issubclass(type(value), getattr(lib.tv, kind))] == [name]
        assert {getattr(lib.tv, kind): kind for kind in KINDS}[type(value)] == name
        assert isinstance(value, lib.tv.TVTensor) and not lib.F.is_pure_tensor(value)
    assert not isinstance(tensor(), lib.tv.TVTensor)


def test_a_subclass_stands_only_for_itself(lib):
    class Depth(lib.tv.Mask):
        pass

    for tv in (OURS.tv, THEIRS.tv):
        assert Depth != tv.Mask and not isinstance(tv.Mask(tensor()), Depth) and isinstance(Depth(tensor()), tv.Mask)
    flipped = other(lib).T.RandomHorizontalFlip(1)(pil(), Depth(tensor()))[1]
    assert type(flipped) is Depth and torch.equal(flipped, tensor().flip(-1))


def test_kernels_that_are_registered_with_torchvision_are_used(lib):
    class Angles(lib.tv.TVTensor):
        pass

    THEIRS.F.register_kernel("hflip", Angles)(lambda inpt: -inpt)
    angles = torch.tensor([10.0]).as_subclass(Angles)
    assert OURS.T.Compose([OURS.T.CenterCrop(4), OURS.T.RandomHorizontalFlip(1)])(pil(), angles)[1].tolist() == [-10]
    assert OURS.F.horizontal_flip(angles).tolist() == [-10]


def test_a_subclass_can_call_torchvisions_functionals_as_kernels():
    class Invert(OURS.T.Transform):
        def transform(self, inpt, params):
            return self._call_kernel(THEIRS.F.invert, inpt)

    assert_same(Invert()(make_sample(OURS.tv)), THEIRS.T.RandomInvert(1)(make_sample(THEIRS.tv)), levels=0)


def test_the_return_type_is_one_setting(lib):
    image = other(lib).tv.Image(tensor())
    with lib.tv.set_return_type("TVTensor"):
        assert type(image + 1) is type(image)
    assert type(image + 1) is torch.Tensor


@pytest.mark.parametrize(
    "path",
    [
        "transforms.InterpolationMode",
        "transforms.AutoAugmentPolicy",
        "tv_tensors.BoundingBoxFormat",
        "io.ImageReadMode",
    ],
)
def test_enums_stand_for_each_other(path):
    module, name = path.split(".")
    mine, theirs = (getattr(getattr(package, module), name) for package in (stoker, torchvision))
    for member in mine:
        twin = theirs[member.name]
        assert [each for each in theirs if each == member] == [twin] == [each for each in theirs if member == each]
        assert isinstance(member, theirs) and isinstance(twin, mine) and {twin: 1}[member] == 1
        assert mine(twin) is copy.deepcopy(member) is pickle.loads(pickle.dumps(member)) is member
        assert repr(member) == repr(twin) and member != member.value


def test_torchvision_takes_our_enums():
    bicubic, image = OURS.T.InterpolationMode.BICUBIC, pil()
    for T in (THEIRS.v1, THEIRS.T):
        assert T.Resize(8, bicubic)(image) == T.Resize(8, T.InterpolationMode.BICUBIC)(image)
        results = []
        for policy in (OURS.T.AutoAugmentPolicy.SVHN, T.AutoAugmentPolicy.SVHN):
            torch.manual_seed(0)
            results.append(T.AutoAugment(policy)(image))
        assert results[0] == results[1]
    file = torchvision.io.encode_png(tensor())
    assert torchvision.io.decode_image(file, stoker.io.ImageReadMode.GRAY).shape == (1, 37, 53)


def test_copies_and_pickles_keep_the_library(lib):
    sample = make_sample(lib.tv)
    torch.save(sample, file := io.BytesIO())
    with torch.serialization.safe_globals([*map(type, sample.values()), lib.tv.BoundingBoxFormat]):
        loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    for got in (loaded, copy.deepcopy(sample), pickle.loads(pickle.dumps(sample))):
        assert_same(got, sample, levels=0, tolerance=0)
        assert_same_classes(got, sample)


def test_torchvision_never_takes_a_label_for_an_image():
    label, images = OURS.tv.Label([0, 1]), torch.rand(2, 3, 4, 4)
    kept, converted = THEIRS.T.ToDtype(torch.float64)(label, images)
    assert kept is label and converted.dtype is torch.float64
    _, shares = THEIRS.T.MixUp(num_classes=2, labels_getter=lambda batch: batch[1])(images, label)
    assert torch.allclose(shares.sum(0), torch.ones(2))


class Flipped(torch.utils.data.Dataset):
    """Each library's transform on the other's tensors."""

    def __len__(self):
        return 2

    def __getitem__(self, index):
        lib = (OURS, THEIRS)[index]
        return other(lib).T.RandomHorizontalFlip(1)(make_sample(lib.tv))


@pytest.mark.slow
def test_samples_from_a_worker_keep_their_library():
    (batch,) = stoker.DataLoader(Flipped(), 2, num_workers=1, collate_fn=list)
    for got, lib in zip(batch, (OURS, THEIRS), strict=True):
        assert_same(got, THEIRS.T.RandomHorizontalFlip(1)(make_sample(THEIRS.tv)))
        assert_same_classes(got, make_sample(lib.tv))


@pytest.mark.slow
def test_torchvision_may_be_imported_later_and_stoker_does_not_import_it():
    result = python("""
        import pickle, sys, torch
        from stoker import datasets, tv_tensors
        from stoker.transforms import InterpolationMode

        mask, fill, mode = tv_tensors.Mask([[1, 2]]), {tv_tensors.Mask: 255}, InterpolationMode.NEAREST
        assert not [name for name in sys.modules if name.startswith("torchvision")]
        import torchvision
        from torchvision.transforms import v2

        assert v2.Pad((1, 0), fill)(v2.Resize((1, 4), mode)(mask)).tolist() == [[255, 1, 1, 2, 2, 255]]
        theirs = pickle.loads(pickle.dumps(torchvision.tv_tensors.Mask([[1]])))
        assert type(theirs) is torchvision.tv_tensors._mask.Mask is not tv_tensors.Mask and fill[type(theirs)] == 255
        assert torch.jit.script(v2.functional.hflip)(torch.tensor([[[1, 2]]])).tolist() == [[[2, 1]]]
    """)
    assert result.returncode == 0, result.stderr
