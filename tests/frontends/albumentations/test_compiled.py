import inspect
import json

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils import data

import stoker
import stoker.albumentations as A
from stoker._frontends.albumentations.base import BasicTransform
from stoker.albumentations.pytorch import ToTensorV2
from stoker.datasets import CocoDetection, ImageFolder, ImageList, wrap_dataset_for_transforms_v2
from tests.support.albumentations import make_image

SIZES = [(40, 56), (64, 33), (32, 32), (45, 47), (33, 70), (50, 41)]
# For the parameters that have no default.
ARGUMENTS = {"height": 24, "width": 28, "size": (24, 28), "min_max_height": (16, 30)}
KEYWORDS = {
    "Crop": {"x_max": 20, "y_max": 30},
    "LongestMaxSize": {"max_size": 48},
    "SmallestMaxSize": {"max_size": 36},
    "PadIfNeeded": {"min_height": 44, "min_width": 44},
    "Pad": {"padding": 3},
}
NEED_MORE = "Lambda", "FromFloat", "CropNonEmptyMaskIfExists", "BBoxSafeRandomCrop", "RandomSizedBBoxSafeCrop"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("photos") / "class").mkdir()
    for number, size in enumerate(SIZES):
        PIL.Image.fromarray(make_image(*size, seed=number)).save(folder / f"{number}.{'jpg' if number else 'png'}")
    return folder.parent


class Called(data.Dataset):
    def __init__(self, dataset):
        self.dataset = dataset

    def __len__(self):
        return len(self.dataset)

    def __getitem__(self, index):
        return self.dataset[index]


def load(dataset, **options):
    return stoker.DataLoader(dataset, 6, generator=torch.Generator().manual_seed(0), **options)


def assert_compiled_as_called(dataset, epochs=1, **options):
    compiled, called = load(dataset, **options), load(Called(dataset), **options)
    assert compiled.explain().startswith("Everything is compiled"), compiled.explain()
    for _ in range(epochs):
        torch.testing.assert_close(list(compiled), list(called), rtol=0, atol=0)
    return compiled


def list_transforms():
    for name in dir(A):
        cls = getattr(A, name)
        is_transform = isinstance(cls, type) and issubclass(cls, BasicTransform) and not name.endswith("Transform")
        if is_transform and name not in NEED_MORE:
            yield name


def make_transform(name, p):
    parameters = inspect.signature(getattr(A, name).__init__).parameters
    needed = {key: ARGUMENTS[key] for key in ARGUMENTS if key in parameters}
    needed = {key: value for key, value in needed.items() if parameters[key].default is inspect.Parameter.empty}
    return getattr(A, name)(**needed, **KEYWORDS.get(name, {}), p=p)


def make_training(**options):
    colours = A.OneOf([A.RandomGamma(), A.RandomBrightnessContrast()], p=0.7)
    steps = [A.RandomResizedCrop((16, 20)), A.HorizontalFlip(), colours, A.Normalize(), ToTensorV2()]
    return A.Compose(steps, **options)


def test_a_data_set_gives_what_the_pipeline_gives_for_its_pixels(root):
    dataset, alone = ImageFolder(root, make_training(seed=1)), make_training(seed=1)
    for (image, _), (path, _) in zip(dataset, dataset.samples, strict=True):
        assert torch.equal(image, alone(image=np.asarray(PIL.Image.open(path)))["image"])


@pytest.mark.parametrize("seed", [None, 3])
def test_a_chain_is_one_program_with_the_crop_in_the_decoder(root, seed):
    dataset = ImageFolder(root, make_training(seed=seed))
    loader = assert_compiled_as_called(dataset, 2, sampler=data.DistributedSampler(dataset, 2, 1))
    assert "a window" in loader.explain()


@pytest.mark.parametrize("name", list(list_transforms()))
def test_every_transform_is_compiled(root, name):
    transform = make_transform(name, 1 if name in ("Normalize", "ToFloat", "ToTensorV2") else 0.8)
    assert_compiled_as_called(ImageFolder(root, A.Compose([transform])), collate_fn=list)


@pytest.mark.parametrize("shape", [(6, 20, 24), (6, 20, 24, 4)])
def test_pixels_in_memory_keep_their_channels(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for finish in [], [ToTensorV2()]:
        assert_compiled_as_called(ImageList(pixels, transform=A.Compose([A.RandomCrop(8, 9), *finish])))


def test_each_part_of_a_data_set_has_its_own_pipeline(root):
    parts = [ImageFolder(root, A.Compose([crop(20, 20), A.RandomGamma()])) for crop in (A.RandomCrop, A.Resize)]
    assert_compiled_as_called(data.ConcatDataset(parts), shuffle=True)


def test_steps_in_any_order_are_compiled(root):
    parts = [A.HorizontalFlip(p=1), A.Transpose(p=1), A.RandomGamma(p=1)]
    steps = [A.Resize(32, 32), A.RandomOrder(parts, n=3), A.SomeOf(parts, n=2, replace=True)]
    assert_compiled_as_called(ImageFolder(root, A.Compose(steps)), 2)


def test_steps_that_the_survey_has_not_met_have_the_program_compiled_again(root):
    class Rare(A.HorizontalFlip):
        def _apply(self, image, params):
            return super()._apply(image, params) if image.shape[0] == 32 else image

    dataset = ImageFolder(root, A.Compose([Rare(p=1), A.CenterCrop(30, 30)]))
    assert "flip" not in load(dataset).explain()
    assert "flip" in assert_compiled_as_called(dataset, 2).explain()


def test_a_change_counts_in_the_next_loop(root):
    loader = load(ImageFolder(root, pipeline := A.Compose([A.Resize(8, 8)])))
    assert next(iter(loader))[0].shape == (6, 8, 8, 3)
    pipeline.transforms[0].height = 5
    assert next(iter(loader))[0].shape == (6, 5, 8, 3)
    pipeline.transforms.append(ToTensorV2())
    assert next(iter(loader))[0].shape == (6, 3, 5, 8)


def test_a_row_that_the_pipeline_refuses_is_a_bad_sample(root):
    dataset = ImageFolder(root, A.Compose([A.RandomCrop(33, 33)]))
    with pytest.raises(stoker.DataError, match=r"2\.jpg.*CropSizeError"):
        list(load(dataset))
    with pytest.warns(UserWarning, match="Skipped"):
        assert next(iter(loader := load(dataset, on_error="skip")))[0].shape == (6, 33, 33, 3)
    assert loader.skipped == [dataset.samples[2][0]]


class Darken(A.ImageOnlyTransform):
    def apply(self, img, **params):
        return img // 2


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: A.OneOf([Darken()], p=0.01), "Darken, which needs the pixels"),
        (lambda: A.Normalize(p=0.5), "Normalize, which changes the type"),
    ],
)
def test_what_cannot_be_compiled_is_called_and_explained(root, make, reason):
    loader = load(ImageFolder(root, A.Compose([A.Resize(8, 8), make()])), collate_fn=list)
    assert [image.shape for image, _ in next(iter(loader))] == [(8, 8, 3)] * 6
    assert reason in loader.explain()


@pytest.mark.parametrize("make", [lambda: A.Resize(8, 8), lambda: A.ReplayCompose([A.Resize(8, 8)])])
def test_what_is_no_plain_compose_is_called(root, make):
    assert next(iter(load(ImageFolder(root, make()))))[0].shape == (6, 8, 8, 3)


def test_a_subclass_with_its_own_call_gets_the_pil_image(root):
    class Adapter(A.Compose):
        def __call__(self, image):
            return super().__call__(image=np.asarray(image.convert("L")))["image"]

    assert next(iter(load(ImageFolder(root, Adapter([A.Resize(8, 8)])))))[0].shape == (6, 8, 8)


def make_coco(root, tmp_path, pipeline):
    """Its first image has two objects, and its second none."""
    outlines = [[2, 4, 12, 4, 12, 10, 2, 10], [30, 8, 40, 8, 40, 28, 30, 28]]
    annotations = [
        {"id": at, "image_id": 0, "category_id": 5 + at, "bbox": box, "segmentation": [outlines[at]]}
        for at, box in enumerate([[2, 4, 10, 6], [30, 8, 10, 20]])
    ]
    images = [{"id": 0, "file_name": "0.png"}, {"id": 1, "file_name": "1.jpg"}]
    (file := tmp_path / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return CocoDetection(root / "class", file, transforms=pipeline)


@pytest.mark.parametrize("format", ["coco", "pascal_voc", "yolo"])
def test_cocos_boxes_masks_and_labels_stay_together(root, tmp_path, format):
    steps = [A.HorizontalFlip(p=1), A.Crop(0, 0, 30, 32), *[ToTensorV2()] * (format == "yolo")]
    plain = make_coco(root, tmp_path, A.Compose(steps, bbox_params=A.BboxParams(format, label_fields=["classes"])))
    dataset = wrap_dataset_for_transforms_v2(plain, ("boxes", "masks", "labels", "category_id"))
    ((_, target), (_, empty)) = next(iter(load(dataset, collate_fn=list)))
    assert (target["labels"].tolist(), target["category_id"], target["boxes"].canvas_size) == ([6], [6], (32, 30))
    np.testing.assert_allclose(target["boxes"], [[16, 8, 26, 28]], atol=1e-4)
    assert target["masks"].shape == (1, 32, 30) and target["masks"].sum() == target["masks"][0, 8:28, 16:26].sum() > 0
    assert (empty["boxes"].shape, empty["masks"].shape) == ((0, 4), (0, 32, 30))


def test_cocos_annotations_are_never_left_behind_in_silence(root, tmp_path):
    plain = make_coco(root, tmp_path, A.Compose([A.HorizontalFlip()]))
    with pytest.raises(TypeError, match="wrap_dataset_for_transforms_v2"):
        plain[0]
    with pytest.raises(ValueError, match="must have bbox_params"):
        wrap_dataset_for_transforms_v2(plain)[0]


def test_affine_and_perspective_matrices_do_not_share_a_step(root):
    steps = [A.Resize(32, 32), A.Rotate(), A.Perspective(), A.Rotate()]
    assert_compiled_as_called(ImageFolder(root, A.Compose(steps)), 2)
