"""stoker's transforms on lazy images: the results of plain images, from as little decoding as possible."""

import gc
import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest
import torch

import stoker
from stoker import transforms as T
from stoker._compiler.passes.windows import _cover_spans
from stoker._frontends.vision.tracing.draws import draw_from_torch
from stoker._lazy.image import retention
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.patching import use_lazy_images
from stoker._lazy.report import Report, report_to
from stoker._ops.geometry.random_windows import pick_window_by_area
from stoker.transforms import functional as F
from stoker.transforms import v2
from tests.support import images

HEIGHT, WIDTH = 240, 320
PIXELS = images.picture(HEIGHT, WIDTH)
FILES = {
    "420": images.jpeg(PIXELS),
    "444": images.jpeg(PIXELS, "444"),
    "progressive": images.jpeg(PIXELS, progressive=True),
    "grey": images.encode(PIXELS, mode="L"),
    "png": images.encode(PIXELS, "PNG"),
    "palette": images.encode(PIXELS, "PNG", mode="P"),
}
GEOMETRY = [
    T.RandomResizedCrop(70),
    T.Resize(90),
    T.RandomCrop(64, padding=3, pad_if_needed=True),
    T.RandomHorizontalFlip(),
    T.RandomRotation(20, expand=True),
    v2.RandomChoice([v2.Pad(5), v2.CenterCrop(50)]),
    v2.RandomPerspective(p=0.7),
    lambda image: F.resize(image, [81, 67], T.InterpolationMode.NEAREST),
    lambda image: F.crop(image, -3, 4, 60, 70),
    lambda image: F.five_crop(image, 20)[3],
    F.vflip,
]
COLOR = [T.ColorJitter(0.3, 0.3, 0.3, 0.1), T.RandomGrayscale(0.5), T.RandAugment(), T.GaussianBlur(3), T.Grayscale()]


def open_both(name):
    with use_lazy_images():
        lazy = PIL.Image.open(io.BytesIO(FILES[name]))
    assert isinstance(lazy, LazyImage)
    return lazy, PIL.Image.open(io.BytesIO(FILES[name]))


def assert_equal(lazy, plain):
    assert (lazy.mode, lazy.size, lazy.info) == (plain.mode, plain.size, plain.info)
    np.testing.assert_array_equal(F.pil_to_tensor(lazy), F.pil_to_tensor(plain))
    np.testing.assert_array_equal(np.asarray(lazy), np.asarray(plain))
    assert lazy.getpalette() == plain.getpalette()


def tiles_of(image):
    image.load()
    return image._recipe.operation.values[-1].acquire()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", FILES)
def test_chains_of_transforms_give_the_bytes_and_draws_of_plain_images(name, seed):
    steps = random.Random(f"{name}{seed}").choices(GEOMETRY + COLOR * (name != "palette"), k=4)
    results = []
    for image in open_both(name):
        torch.manual_seed(seed)
        for step in steps:
            image = step(image)
        results.append((image, torch.rand(1)))
    (lazy, next_draw), (plain, plain_next_draw) = results
    assert isinstance(lazy, LazyImage) and next_draw == plain_next_draw
    assert_equal(lazy, plain)


def test_separate_calls_fuse_and_decode_only_their_window():
    image, _ = open_both("420")
    tiles, report = tiles_of(image), Report()
    with report_to(report):
        small = F.hflip(F.crop(F.resize(image, [120, 160]), 10, 20, 30, 40))
        assert (small.size, tiles.decoded_pixels) == ((40, 30), 0)
        F.to_tensor(small)
    assert 60 * 80 <= tiles.decoded_pixels < 70 * 90
    (event,) = report.take_new()
    assert event.what.startswith("decoding, resize, crop, horizontal_flip") and event.location.startswith(__file__)


@pytest.mark.parametrize("name", ["420", "444", "grey"])
def test_views_share_what_they_decode(name):
    lazy, plain = open_both(name)
    tiles = tiles_of(lazy)
    for window in [(0, 0, 200, 300), (30, 15, 200, 300), (50, 50, 100, 100)]:
        assert_equal(F.crop(lazy, *window), F.crop(plain, *window))
    assert tiles.decoded_pixels == 2 * 200 * 300 - 170 * 285
    rng = np.random.default_rng(0)
    for top, left, height, width in rng.integers([0, 0, 1, 1], [120, 160, 120, 160], (30, 4)).tolist():
        assert_equal(F.crop(lazy, top, left, height, width), F.crop(plain, top, left, height, width))
    assert tiles.decoded_pixels < 1.2 * HEIGHT * WIDTH


def test_a_transform_that_is_changed_later_does_not_change_its_earlier_result():
    lazy, plain = open_both("420")
    transform = T.Compose([T.Resize([50, 60]), T.RandomApply(torch.nn.ModuleList([T.Pad(2, fill=9)]), p=1)])
    results = transform(lazy), transform(plain)
    transform.transforms[0].size[0], transform.transforms[1].transforms[0].fill = 20, 200
    assert_equal(*results)
    assert transform(lazy).size == (64, 24)


def test_errors_are_raised_by_the_call():
    for image in open_both("420"):
        for _ in range(2):
            with pytest.raises(ValueError, match="RandomCrop"):
                T.RandomCrop(300)(image)


def test_a_long_loop_compiles_short_programs():
    lazy, plain = open_both("png")
    for _ in range(301):
        lazy, plain = F.hflip(lazy), F.hflip(plain)
    assert len(lazy._recipe.linearize()[0]) < 20
    assert_equal(lazy, plain)


def test_an_image_with_its_mask_and_boxes():
    results = []
    for image, mask in zip(open_both("420"), open_both("palette"), strict=True):
        torch.manual_seed(1)
        boxes = stoker.tv_tensors.BoundingBoxes([[9, 9, 200, 200]], format="XYXY", canvas_size=(HEIGHT, WIDTH))
        results.append(v2.RandomResizedCrop(64)(image, mask, boxes))
    gc.collect()
    assert_equal(results[0][0], results[1][0])
    assert_equal(results[0][1], results[1][1])
    assert torch.equal(results[0][2], results[1][2])


def test_a_result_does_not_share_its_tensor_with_the_image():
    lazy, plain = open_both("progressive")
    F.pil_to_tensor(lazy).zero_()
    assert_equal(lazy, plain)


def test_a_data_set_gives_a_lazy_image_with_its_exif(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "0.jpg").write_bytes(images.encode(PIXELS, orientation=6))
    image, _ = stoker.datasets.ImageFolder(tmp_path)[0]
    assert isinstance(image, LazyImage) and T.CenterCrop(9)(image).getexif()[0x0112] == 6
    assert_equal(pickle.loads(pickle.dumps(image)), PIL.Image.open(tmp_path / "a" / "0.jpg").convert("RGB"))


@pytest.mark.parametrize(
    ("content", "pillows"),
    [
        (b"not an image", PIL.UnidentifiedImageError),
        (b"", PIL.UnidentifiedImageError),
        (FILES["420"][:100], OSError),
        (FILES["420"][:5000], OSError),
        (FILES["png"][:5000], OSError),
        (images.png(PIXELS, claimed_size=(30000, 30000)), PIL.Image.DecompressionBombError),
    ],
    ids=["text", "empty", "header", "scan", "png", "bomb"],
)
def test_a_data_sets_errors_are_also_pillows(content, pillows, tmp_path):
    (tmp_path / "a").mkdir()
    (path := tmp_path / "a" / "0.jpg").write_bytes(content)
    with pytest.raises(pillows):
        PIL.Image.open(path).convert("RGB")
    with pytest.raises(pillows, match=r"0\.jpg") as caught:
        stoker.datasets.ImageFolder(tmp_path)[0]
    assert isinstance(caught.value, stoker.DataError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


def test_one_row_is_planned_as_in_a_batch():
    rng = np.random.default_rng(0)
    numbers, (heights, widths) = rng.random((500, 22)), rng.integers(1, 600, (2, 500))
    spans = [column for _ in range(2) for column in (rng.random(500) < 0.7, *rng.integers(-50, 650, (2, 500)))]
    windows = pick_window_by_area(numbers, heights, widths, (0.08, 1), (0.75, 1.33))
    covers = _cover_spans(heights - 1, *spans)
    for row in (slice(at, at + 1) for at in range(500)):
        assert (
            pick_window_by_area(numbers[row], heights[row], widths[row], (0.08, 1), (0.75, 1.33)) == windows[row]
        ).all()
        assert (_cover_spans(heights[row] - 1, *(span[row] for span in spans)) == covers[row]).all()


@pytest.mark.parametrize("count", [1, 15, 16, 23, 600])
def test_draws_are_those_of_torch_rand(count):
    torch.manual_seed(0)
    expected = [torch.rand(1, count, dtype=torch.float64).tolist() for _ in range(2)]
    torch.manual_seed(0)
    with torch.inference_mode():
        first = draw_from_torch(1, count)
    assert [numbers.tolist() for numbers in (first, draw_from_torch(1, count))] == expected


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_thumbnail_becomes_the_tensor_that_a_program_gives(mode):
    image = PIL.Image.fromarray(np.arange(28 * 30 * 3).astype(np.uint8).reshape(28, 30, 3)).convert(mode)
    got, expected = T.ToTensor()(image), F.to_tensor(image)
    assert torch.equal(got, expected) and got.is_contiguous()


@pytest.mark.parametrize("name", ["420", "png"])
def test_kept_thumbnails_let_their_originals_go(name, monkeypatch):
    monkeypatch.setattr(retention, "_PATIENCE_BYTES", 2 * len(FILES[name]))
    kept = [T.Resize(16)(open_both(name)[0]) for _ in range(12)]
    assert all(image._recipe.source_bytes == 16 * 21 * 3 for image in kept[:6]) and not kept[-1]._recipe.is_computed
    assert_equal(kept[0], T.Resize(16)(open_both(name)[1]))


def test_only_the_latest_images_keep_their_decoded_windows():
    kept = [open_both("420")[0].convert("RGB") for _ in range(10)]
    tensors = [F.to_tensor(F.crop(image, 9, 9, 50, 50)) for image in kept]
    assert [image._recipe.operation.values[-1].cache is not None for image in kept] == [False] * 6 + [True] * 4
    assert torch.equal(F.to_tensor(F.crop(kept[0], 9, 9, 50, 50)), tensors[0])


def test_threads_can_read_one_image():
    reads = [
        lambda image: image.split()[0].tobytes(),
        lambda image: image.convert("HSV").tobytes(),
        lambda image: image.getpixel((3, 3)),
        lambda image: image.crop((3, 3, 90, 90)).tobytes(),
        lambda image: F.pil_to_tensor(F.hflip(image)).sum(),
        lambda image: image.info,
    ]
    expected = [read(open_both("420")[1].convert("RGB")) for read in reads]
    with ThreadPoolExecutor(len(reads)) as pool:
        for _ in range(100):
            image = open_both("420")[0].convert("RGB")
            assert [future.result() for future in [pool.submit(read, image) for read in reads]] == expected
