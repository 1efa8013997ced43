"""`ResizeToBucket` outside a loader, against torchvision's resize and crop."""

import pickle

import PIL.Image
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

from stoker._frontends.vision.batch_shape import use_batch_shape
from stoker._lazy.image.patching import use_lazy_images
from stoker.samplers import ResizeToBucket
from stoker.transforms import v2 as T
from tests.support.vision import assert_same, ours, pictures, pil, tensor, unfused

pytestmark = pytest.mark.filterwarnings("ignore:.*loses much to the crop")

SHAPES = [(16, 32), (24, 24), (32, 16)]


@pytest.mark.parametrize("kind", ["pil", "bytes", "floats", "batch"])
@pytest.mark.parametrize(("shape", "resized"), [((16, 32), (22, 32)), ((32, 16), (32, 45)), ((64, 88), (64, 91))])
def test_it_covers_the_shape_and_keeps_the_center(kind, shape, resized):
    image = pictures(37, 53)[kind]
    expected = F.center_crop(F.resize(image, resized, F.InterpolationMode.BICUBIC), shape)
    transform = ResizeToBucket(interpolation="bicubic", shapes=[(5, 5)])
    with use_batch_shape(shape):
        for form in (transform, unfused(pickle.loads(pickle.dumps(transform)))):
            assert_same(form(ours(image)), expected, levels=0)


def test_a_square_is_resize_and_center_crop():
    for width in range(20, 60):
        image = pil(31, width)
        assert_same(ResizeToBucket(shapes=[(24, 24)])(image), F.center_crop(F.resize(image, 24), 24), levels=0)


def test_a_random_window_moves_masks_and_boxes_and_is_told():
    boxes = tv_tensors.BoundingBoxes([[4.0, 6, 30, 25]], format="XYXY", canvas_size=(37, 53))
    sample, lefts = (pil(), tv_tensors.Mask(tensor(channels=1)), boxes), set()
    transform = ResizeToBucket(crop="random", shapes=[(8, 8)], conditioning=True)
    torch.manual_seed(0)
    for _ in range(25):
        *got, numbers = transform(*ours(sample))
        height, width, top, left, *shape = numbers.tolist()
        assert (height, width, top, shape) == (37, 53, 0, [8, 8])
        assert_same(got, [F.crop(F.resize(value, (8, 11)), top, left, 8, 8) for value in sample], levels=0)
        lefts.add(left)
    assert lefts == {0, 1, 2, 3}


def test_a_lazy_image_keeps_the_shape_of_the_batch_that_it_was_made_in(tmp_path):
    pil().save(tmp_path / "image.png")
    transform, results = T.Compose([T.RandomVerticalFlip(1), ResizeToBucket()]), []
    for shape in SHAPES:
        with use_lazy_images(True), use_batch_shape(shape):
            results.append(transform(PIL.Image.open(tmp_path / "image.png").convert("RGB")))
    for result, shape, resized in zip(results, SHAPES, [(22, 32), (24, 34), (32, 45)], strict=True):
        assert_same(result, F.center_crop(F.resize(F.vflip(pil()), resized), shape), levels=0)


def test_a_thin_strip_is_not_resized_whole():
    strip = PIL.Image.new("RGB", (60000, 1), (9, 8, 7))  # whole, it would take 189 GB
    assert ResizeToBucket(shapes=[(1024, 1024)])(strip).getcolors() == [(2**20, (9, 8, 7))]


def test_gradients_pass():
    image = tensor(dtype="f4").requires_grad_()
    ResizeToBucket(shapes=SHAPES)(image).sum().backward()
    assert image.grad.sum().item() == pytest.approx(3 * 16 * 32)


def test_what_it_refuses():
    with pytest.raises(RuntimeError, match=r"^ResizeToBucket: there is no batch .* BucketSampler"):
        ResizeToBucket()(pil())
    with pytest.raises(ValueError, match="ResizeToBucket: an empty image"):
        ResizeToBucket(shapes=SHAPES)(torch.zeros(3, 0, 4))
    with pytest.raises(ValueError, match="ResizeToBucket: crop must be"):
        ResizeToBucket(crop="centre")
    with pytest.raises(TypeError, match=r"shapes must be a list of \(height, width\) pairs"):
        ResizeToBucket(shapes=(512, 512))
