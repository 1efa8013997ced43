import collections
import itertools

import numpy as np
import PIL.Image
import pytest
import torch
from torchvision import tv_tensors

from tests.support.vision import (
    OURS,
    THEIRS,
    assert_matches_torchvision,
    assert_same,
    assert_transform_matches,
    pictures,
    pil,
    tensor,
    unfused,
)
from tests.support.vision_statistics import assert_alike, one_thread, parameters

CALLS = {
    "rgb_to_grayscale": [(), (3,), (2,)],
    "grayscale_to_rgb": [()],
    "adjust_brightness": [(0,), (0.6,), (1.7,), (-0.5,)],
    "adjust_contrast": [(0,), (0.6,), (1.7,), (-0.5,)],
    "adjust_saturation": [(0,), (0.6,), (1.7,), (-0.5,)],
    "adjust_sharpness": [(0,), (0.6,), (2.7,), (-0.5,)],
    "adjust_hue": [(-0.5,), (-0.07,), (0.0,), (0.31,), (0.6,)],
    "adjust_gamma": [(0.5,), (2.2, 1.4), (0,), (-1,)],
    "posterize": [(0,), (3,), (8,), (9,)],
    "solarize": [(0.4,), (100,), (300,)],
    "autocontrast": [()],
    "equalize": [()],
    "invert": [()],
    "permute_channels": [([2, 0, 1],), ([0],), ([-1, 1, 1],), ([3, 0, 2, 1],)],
}
BLENDS = ("adjust_brightness", "adjust_contrast", "adjust_saturation", "adjust_sharpness")
NO_TABLES = dict.fromkeys(("RGBA", "LA", "CMYK", "1", "F"), OSError)
# The kinds of sample that each function refuses, whatever its arguments.
REFUSED = {
    "rgb_to_grayscale": {"four channels": ValueError},
    **{name: dict.fromkeys(("P", "1", "F"), ValueError) | {"four channels": TypeError} for name in BLENDS},
    "adjust_hue": {"four channels": TypeError},
    **dict.fromkeys(("posterize", "solarize", "equalize"), NO_TABLES),
    "autocontrast": NO_TABLES | {"P": NotImplementedError, "four channels": TypeError},
    "invert": NO_TABLES | {"1": None},
    "permute_channels": {"1": TypeError},
}
# Two errors at once; and levels beyond a byte, whose conversion torch leaves undefined.
UNCOMPARED = [("adjust_sharpness", "four channels", (-0.5,)), ("permute_channels", "F", ([0],))]
CLASSES = [
    ("Grayscale", (3,)),
    ("RGB", ()),
    ("RandomGrayscale", (1.0,)),
    ("RandomEqualize", (1.0,)),
    ("RandomInvert", (1.0,)),
    ("RandomAutocontrast", (1.0,)),
    ("RandomPosterize", (2, 1.0)),
    ("RandomSolarize", (0.5, 1.0)),
    ("RandomAdjustSharpness", (2, 1.0)),
    ("ColorJitter", (None, (0.5, 0.5))),
    ("ColorJitter", (0, 0, 0, (0.2, 0.2))),
    ("RandomPhotometricDistort", ((1, 2), (1, 2), (1, 2), (0, 0.1), 0.0)),
]


def samples():
    floats = tensor(dtype=np.float32)
    return {
        **pictures(),
        **{mode: pil(mode=mode) for mode in ("RGBA", "P", "LA", "CMYK", "1", "F")},
        "dull": tensor() // 3 + 40,
        "dull pil": pil().point(lambda level: level // 3 + 40),
        "one level": torch.full((3, 20, 20), 77, dtype=torch.uint8),
        "floats with channels last": floats.permute(1, 2, 0).contiguous().permute(2, 0, 1),
        "doubles": floats.double(),
        "shorts": tensor().short() * 128,
        "videos": tensor(9, 11, leading=(2, 2)),
        "four channels": tensor(channels=4),
        "two rows": tensor(2, 9),
        "empty": torch.zeros((0, 3, 4, 4), dtype=torch.uint8),
        "mask": tv_tensors.Mask(tensor()[0]),
    }


def call(lib, name, sample, arguments):
    return getattr(lib.F, name)(sample, *arguments)


def refusal(name, kind, sample, arguments):
    """The class of the error that a call gives, if any."""
    if kind == "mask" or (kind == "video" and "grayscale" in name):
        return TypeError
    is_tensor = isinstance(sample, torch.Tensor)
    match name, *arguments:
        case ("rgb_to_grayscale", 2) | ("adjust_hue", 0.6) | ("adjust_gamma", -1):
            return ValueError
        case _, -0.5 if name in BLENDS and is_tensor:
            return ValueError
        case "posterize", 0 | 9 if not is_tensor:
            return ValueError
        case "posterize", 9:
            return TypeError
        case "solarize", threshold if is_tensor:
            white = 1 if sample.is_floating_point() else torch.iinfo(sample.dtype).max
            return TypeError if threshold > white else None
        case "permute_channels", order if len(order) != THEIRS.F.get_num_channels(sample):
            return ValueError
    return REFUSED.get(name, {}).get(kind)


@pytest.mark.parametrize("name", CALLS)
@one_thread()
def test_functionals(name):
    for (kind, sample), arguments in itertools.product(samples().items(), CALLS[name]):
        if (name, kind, arguments) in UNCOMPARED:
            continue
        print(kind, arguments)
        levels = 0 if isinstance(sample, PIL.Image.Image) or name in ("equalize", "posterize", "solarize") else 1
        assert_matches_torchvision(
            lambda lib, given, arguments=arguments: call(lib, name, given, arguments),
            sample,
            levels=1 if name == "adjust_hue" else levels,
            raises=refusal(name, kind, sample, arguments),
        )


@pytest.mark.parametrize("turn", [-0.21, 0.0, 0.4])
def test_hue_of_every_kind_of_color(turn):
    # The hue depends only on the differences between the channels, and these have all of them.
    first, second = np.mgrid[:256, :256].astype(np.uint8)
    faces = [np.roll([first, second, np.full_like(first, end)], at, 0) for end in (0, 255) for at in range(3)]
    image = PIL.Image.fromarray(np.concatenate(faces, axis=1).transpose(1, 2, 0))
    for sample in (image, THEIRS.F.pil_to_tensor(image)):
        assert_matches_torchvision(lambda lib, given: lib.F.adjust_hue(given, turn), sample)
    nearly_exact = {"levels": 0, "share": 0.9999, "maximum": 1}
    assert_matches_torchvision(lambda lib, given: lib.F.adjust_hue(given, turn), image, **nearly_exact)


@pytest.mark.parametrize("name", CALLS)
def test_forms_for_tensors(name):
    for form in (name, f"{name}_image", f"{name}_video"):
        assert hasattr(OURS.F, form) == hasattr(THEIRS.F, form)
        if hasattr(THEIRS.F, form):
            assert parameters(getattr(OURS.F, form)) == parameters(getattr(THEIRS.F, form))
            assert_matches_torchvision(lambda lib, given, form=form: call(lib, form, given, CALLS[name][0]), tensor())


@pytest.mark.parametrize(("name", "arguments"), CLASSES)
def test_transforms(name, arguments):
    def make(lib):
        return getattr(lib.T, name)(*arguments)

    assert repr(make(OURS)) == repr(make(THEIRS))
    assert parameters(type(make(OURS))) == parameters(type(make(THEIRS)))
    palette_errors = {"RandomAutocontrast": NotImplementedError, "RandomAdjustSharpness": ValueError}
    palette_errors["ColorJitter"] = ValueError if arguments == (None, (0.5, 0.5)) else None
    for kind in ("pil", "grey pil", "P", "floats", "video"):
        sample = {"image": samples()[kind], "mask": tv_tensors.Mask(tensor()[0]), "label": 3}
        assert_transform_matches(make, sample, raises=palette_errors.get(name) if kind == "P" else None)


@pytest.mark.parametrize(
    ("given", "brightness_error", "hue_error"),
    [
        *((given, None, None) for given in (0, 0.3)),
        *((given, None, ValueError) for given in (2, [1, 1])),
        ((-0.1, 0.4), ValueError, None),
        *((given, ValueError, ValueError) for given in (-1, (0.2, 0.1))),
        *((given, TypeError, TypeError) for given in ((1, 2, 3), "text")),
    ],
)
def test_jitter_arguments(given, brightness_error, hue_error):
    assert_matches_torchvision(lambda lib, _: repr(lib.T.ColorJitter(brightness=given)), None, raises=brightness_error)
    assert_matches_torchvision(lambda lib, _: repr(lib.T.ColorJitter(hue=given)), None, raises=hue_error)


def outcomes(transform, image, count):
    """How often each result occurs."""
    batch = OURS.T.Compose([transform], per_sample=True)(image.expand(count, -1, -1, -1))
    return collections.Counter(tuple(result.flatten().tolist()) for result in batch)


@pytest.mark.parametrize("used", [(0, 1, 2, 3), (0, 2, 3)])
def test_jitter_takes_every_order_equally_often(used):
    torch.manual_seed(0)
    image = torch.randint(256, (3, 6, 6), dtype=torch.uint8)
    factors = (1.4, 0.6, 1.7, 0.2)
    jitter = OURS.T.ColorJitter(*((factor, factor) if at in used else None for at, factor in enumerate(factors)))
    orders = list(itertools.permutations(used))
    params = THEIRS.T.ColorJitter(jitter.brightness, jitter.contrast, jitter.saturation, jitter.hue).make_params([])
    expected = [jitter.transform(image, params | {"fn_idx": torch.tensor(order)}) for order in orders]
    counts = outcomes(jitter, image, 100 * len(orders))
    assert set(counts) == {tuple(result.flatten().tolist()) for result in expected}
    assert len(counts) == len(orders) and min(counts.values()) > 60


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ColorJitter", (0.4, 0.4, 0.4, 0.1)),
        ("RandomPhotometricDistort", ()),
        ("RandomChannelPermutation", ()),
        ("RandomGrayscale", (0.3,)),
        ("RandomSolarize", (128, 0.3)),
    ],
)
@one_thread()
def test_distributions(name, arguments):
    torch.manual_seed(0)
    image = torch.tensor([[[200, 30]], [[90, 140]], [[40, 170]]], dtype=torch.uint8)
    mine, theirs = (getattr(lib.T, name)(*arguments) for lib in (OURS, THEIRS))
    assert mine.make_params([image]).keys() == theirs.make_params([image]).keys()
    fused = OURS.T.Compose([mine], per_sample=True)(image.expand(4000, -1, -1, -1))
    expected = torch.stack([theirs(image) for _ in range(500)])
    on_real_values = unfused(mine)
    assert_alike(fused, expected)
    assert_alike(torch.stack([on_real_values(image) for _ in range(200)]), expected)


def test_one_draw_serves_a_whole_sample():
    image = tensor()
    for transform in (OURS.T.ColorJitter(0.4, 0.4, 0.4, 0.1), OURS.T.RandomPhotometricDistort(p=0.9)):
        still, video = transform(OURS.tv.Image(image), OURS.tv.Video(torch.stack([image, image])))
        assert_same(list(video.as_subclass(torch.Tensor)), [still.as_subclass(torch.Tensor)] * 2, levels=0)


def test_jitter_get_params():
    order, brightness, contrast, _, hue = OURS.T.ColorJitter.get_params((1, 2), None, None, (-0.1, 0))
    assert sorted(order.tolist()) == [0, 1, 2, 3] and contrast is None
    assert type(brightness) is float and 1 <= brightness <= 2 and -0.1 <= hue <= 0


def test_errors_name_the_transform():
    with pytest.raises(TypeError, match=r"ColorJitter: .*channels, not 4"):
        OURS.T.ColorJitter(0.5)(tensor(channels=4))
    with pytest.raises(ValueError, match=r"adjust_hue: .*not 0.7"):
        OURS.F.adjust_hue(tensor(), 0.7)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int8, torch.int32])
def test_other_element_types(dtype):
    image = THEIRS.F.to_dtype(tensor(9, 11) // 4 * 3, dtype, scale=True)
    # Halves are computed in float32 here, and wide integers in float32 on both sides.
    tolerance = {"tolerance": 4 * torch.finfo(dtype).eps} if dtype.is_floating_point else {"levels": 1}
    tolerance = {"levels": 2**10} if dtype is torch.int32 else tolerance
    for name in BLENDS:
        assert_matches_torchvision(lambda lib, given, name=name: call(lib, name, given, (0.7,)), image, **tolerance)
    for name in ("invert", "autocontrast", "rgb_to_grayscale"):
        if (name, dtype) != ("autocontrast", torch.int32):  # torch's white overflows
            assert_matches_torchvision(lambda lib, given, name=name: call(lib, name, given, ()), image, **tolerance)
    options = {"raises": RuntimeError} if dtype is torch.int32 else tolerance  # float32 cannot be scaled back to it
    assert_matches_torchvision(lambda lib, given: lib.F.adjust_hue(given, 0.2), image, **options)
    assert_matches_torchvision(lambda lib, given: lib.F.posterize(given, 3), image, levels=0)
