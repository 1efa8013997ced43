import random

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps, ImageStat

from stoker._lazy.image import recipes
from stoker._lazy.image.image import LazyImage, copy_pixels
from stoker._lazy.image.patching import use_lazy_images
from stoker._lazy.report import Report, report_to
from tests.support.lazy_images import (
    CLOSE,
    EXACT,
    FORCING,
    KINDS,
    assert_same,
    find_bound,
    is_pending,
    make_file,
    open_both,
    open_lazily,
)


def attempt(call, image):
    """The result, or what identifies the error."""
    try:
        with use_lazy_images(isinstance(image, LazyImage)):
            return call(image)
    except Exception as error:
        return type(error), str(error)


@pytest.mark.parametrize("kind", ["JPEG RGB", "PNG RGB", "JPEG L", "PNG P"])
@pytest.mark.parametrize("name", [*EXACT, *CLOSE])
def test_a_call_is_noted_and_gives_what_pillow_gives(name, kind):
    rng, noted, valid = random.Random(name + kind), 0, 0
    for seed in range(20):
        lazy, plain = open_both(make_file(kind, rng.randint(65, 99), rng.randint(65, 300), seed))
        call = (EXACT | CLOSE)[name](rng, plain)
        got, expected = attempt(call, lazy), attempt(call, plain)
        if isinstance(expected, tuple):
            assert got == expected
            continue
        valid, noted = valid + 1, noted + isinstance(got, LazyImage)
        assert_same(got, expected, 0 if kind == "PNG P" else find_bound(name))
    # A few windows miss the image. With a palette, Pillow changes the levels in it, and accepts only a blur of 0.
    assert noted >= 0.8 * valid or (kind == "PNG P" and name in ("levels", "blur"))


def repeat_in_the_engine(name, call, plain, expected):
    """The engine's result of this call alone, so that a later difference is not put down to its rounding."""
    if plain.mode == "P" or not all(plain.size):
        return expected
    alone = LazyImage.from_recipe(copy_pixels(plain), plain.info.copy)
    result = call(alone)
    assert_same(result, expected, find_bound(name))
    expected.frombytes(result.tobytes())
    return expected


@pytest.mark.parametrize("seed", range(150))
def test_random_sequences_of_calls(seed):
    """Any image made so far may be used or changed again, so this also covers views that share a parent."""
    rng = random.Random(seed)
    pairs = [open_both(make_file(rng.choice(sorted(KINDS)), rng.randint(65, 99), rng.randint(65, 140), seed))]
    for _ in range(rng.randint(2, 16)):
        lazy, plain = pairs[-1] if rng.random() < 0.75 else rng.choice(pairs)
        name = rng.choice([*EXACT, *CLOSE, "crop", "crop", "transpose", "force", "look"])
        if name == "look":
            assert lazy.histogram() == plain.histogram()
            continue
        plain.load()  # Pillow's transform() alone copies `info` before loading, which adds to a WebP's
        call = rng.choice(FORCING) if name == "force" else (EXACT | CLOSE)[name](rng, plain)
        got, expected = attempt(call, lazy), attempt(call, plain)
        if not isinstance(expected, Image.Image):
            assert got == expected
        elif expected.mode in recipes.CHANNELS:
            is_close = name in CLOSE and isinstance(got, LazyImage)
            pairs.append((got, repeat_in_the_engine(name, call, plain, expected) if is_close else expected))
    for lazy, plain in reversed(pairs):
        assert_same(lazy, plain)


class Inverting(ImageFilter.GaussianBlur):
    def filter(self, image):
        return image.chop_invert()


UNUSUAL_CALLS = [
    lambda image: image.convert("nothing"),
    lambda image: image.convert("L", (0.2, 0.5, 0.3, 0)),
    lambda image: image.convert("1"),
    lambda image: image.convert(),
    lambda image: image.convert("L", wrong=1),
    lambda image: image.crop((5, 5, 2, 9)),
    lambda image: image.crop((5.4, 5, 5.2, 9)),
    lambda image: image.crop((5, 5, 5, 9)),
    lambda image: image.crop((500, 500, 510, 510)),
    lambda image: image.crop((0, 0, 10**5, 10**5)),
    lambda image: image.crop((0, 0, float("nan"), 4)),
    lambda image: image.crop((1, 2, 3)),
    lambda image: image.crop(tuple(np.array([1, 2, 30, 40]))),
    lambda image: image.resize((0, 5)),
    lambda image: image.resize((-1, 5)),
    lambda image: image.resize((5.0, 5)),
    lambda image: image.resize((5, 5), 99),
    lambda image: image.resize((5, 5), box=(-1, 0, 9, 9)),
    lambda image: image.resize((5, 5), box=(0, 0, 900, 9)),
    lambda image: image.resize((5, 5), box="text"),
    lambda image: image.resize((5, 5), reducing_gap=0.5),
    lambda image: image.resize((5, 5), reducing_gap=2),
    lambda image: image.resize(np.array([9, 8]), 0),
    lambda image: image.transpose(7),
    lambda image: image.transpose("left"),
    lambda image: image.rotate(10, Image.Resampling.LANCZOS),
    lambda image: image.rotate(10, fillcolor="no colour"),
    lambda image: image.rotate(10, fillcolor=(1, 2, 3)),
    lambda image: image.transform((9, 9), Image.Transform.AFFINE),
    lambda image: image.transform((9, 9), Image.Transform.AFFINE, (1, 0, 0)),
    lambda image: image.transform((9, 9), Image.Transform.AFFINE, "123456"),
    lambda image: image.transform((9, 9), Image.Transform.QUAD, (0, 0, 0, 50, 60, 60, 40, 0)),
    lambda image: image.filter("blur"),
    lambda image: image.filter(Inverting(2)),
    lambda image: image.filter(ImageFilter.GaussianBlur(50)),
    lambda image: image.filter(ImageFilter.GaussianBlur(-1)),
    lambda image: image.filter(ImageFilter.RankFilter(3, 2)),
    lambda image: image.filter(ImageFilter.Kernel((2, 2), [1] * 4)),
    lambda image: image.crop((0, 0, 2, 40)).filter(ImageFilter.CONTOUR),
    lambda image: image.point([1, 2, 3]),
    lambda image: image.point(lambda level: level / 2, "F"),
    lambda image: image.point(lambda level: None),
    lambda image: image.point(lambda level: level > 99),
    lambda image: image.point(np.arange(256 * len(image.getbands())) - 9),
    lambda image: Image.blend(image, image.crop((0, 0, 9, 9)), 0.5),
    lambda image: Image.blend(image, image.convert("CMYK"), 0.5),
    lambda image: Image.blend(image, image, "half"),
    lambda image: ImageOps.expand(image, (1, 2, 3)),
    lambda image: ImageOps.expand(image, 2, (1, 2, 3)),
    lambda image: ImageOps.expand(image, -200),
    lambda image: ImageOps.pad(image, (50, 90), 0),
]


@pytest.mark.parametrize("kind", ["JPEG RGB", "PNG L", "PNG P"])
def test_unusual_arguments_give_pillows_results_and_errors(kind):
    content = make_file(kind)
    for number, call in enumerate(UNUSUAL_CALLS):
        got, expected = (attempt(call, image) for image in open_both(content))
        if isinstance(expected, tuple):
            assert got == expected, number
        else:
            assert_same(got, expected)


@pytest.fixture
def programs(monkeypatch):
    """Gets the names of the steps of each program that computes pixels."""
    run, names = recipes._PixelProgram.__call__, []

    def record(self, *arguments):
        names.append(recipes.list_names([self._structure]))
        return run(self, *arguments)

    monkeypatch.setattr(recipes._PixelProgram, "__call__", record)
    return names


def test_contrast_computes_its_parent_once(programs):
    with use_lazy_images():
        image = ImageEnhance.Contrast(open_lazily(make_file()).resize((50, 40))).enhance(1.3)
    assert is_pending(image)
    np.asarray(image)
    assert programs == [["decoding", "resize"], ["convert"], ["point"]]


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_measuring_leaves_an_image_lazy(kind):
    lazy, plain = open_both(make_file(kind))
    for measure in ("histogram", "getextrema", "entropy", "getbbox", "tobytes", "getpalette"):
        assert getattr(lazy, measure)() == getattr(plain, measure)()
    mask = plain.convert("1")
    assert ImageStat.Stat(lazy, mask).mean == ImageStat.Stat(plain, mask).mean
    np.array(lazy)[:] = 0
    assert_same(lazy, plain)
    assert isinstance(lazy, LazyImage)


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_plain_operand_of_a_blend_may_change_afterwards(is_constant):
    lazy, plain = open_both(make_file())
    other = Image.new("RGB", plain.size, (9, 99, 199)) if is_constant else ImageOps.flip(plain)
    expected = Image.blend(plain, other, 0.3)
    with use_lazy_images():
        got = Image.blend(lazy, other, 0.3)
    other.paste(0, (0, 0, 50, 50))
    assert is_pending(got)
    assert_same(got, expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda image: image.crop((300, 200, 340, 230)),
        lambda image: image.crop((-9, -9, 30, 30)),
        lambda image: ImageOps.mirror(image).crop((300, 200, 340, 230)).resize((20, 20)).rotate(9),
        lambda image: image.resize((20, 20), box=(300, 200, 340, 230)),
        lambda image: image.resize((320, 240)).crop((100, 100, 120, 120)),
    ],
)
@pytest.mark.parametrize("kind", ["JPEG RGB", "JPEG L"])
def test_crops_move_into_the_decoder(kind, call):
    image = call(open_lazily(make_file(kind, 480, 640)).convert("RGB"))
    structure, inputs = image._recipe.linearize()
    program = recipes._PixelProgram(structure)._runnable.program
    (decode,) = [t for segment in program.segments for t in segment.tensors if t.primitive.name == "decode"]

    def evaluate(value):
        if value is program.inputs[0]:
            return inputs
        return value.function(*map(evaluate, value.arguments)) if hasattr(value, "function") else value

    assert max(evaluate(length).item() for length in decode.shape[:2]) < 64


def test_what_forces_pixels_is_reported_by_name():
    image = open_lazily(make_file()).convert("RGB")
    with report_to(report := Report()):
        image.copy().split()
        image.copy().resize((9, 9), reducing_gap=2)
    first, second = (event for event in report.take_new() if event.kind == "forced")
    assert "Image.split()" in first.what
    assert "reducing_gap" in second.advice and second.location.startswith(__file__)


def test_pillow_is_as_it_was_afterwards():
    def look():
        return Image.blend, ImageOps.expand, ImageOps.pad, Image.OPEN["JPEG"]

    Image.init()
    before = look()
    with use_lazy_images(), use_lazy_images():
        assert not set(look()) & set(before)
    assert look() == before
