import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from tests.support.vision import OURS, THEIRS, assert_same, numbers, ours, pil, tensor, unfused

DRAWS = 400
RANDOM = {
    "RandomHorizontalFlip": lambda T: T.RandomHorizontalFlip(0.3),
    "RandomVerticalFlip": lambda T: T.RandomVerticalFlip(0.7),
    "RandomResizedCrop": lambda T: T.RandomResizedCrop(16),
    "seldom fits": lambda T: T.RandomResizedCrop(16, (0.7, 1.0), (0.7, 1.2)),
    "RandomCrop": lambda T: T.RandomCrop((20, 30)),
    "padded": lambda T: T.RandomCrop((45, 50), (1, 2), pad_if_needed=True),
    "RandomZoomOut": lambda T: T.RandomZoomOut(side_range=(1, 2), p=0.8),
    "RandomRotation": lambda T: T.RandomRotation((-20, 70)),
    "RandomAffine": lambda T: T.RandomAffine(20, (0.2, 0.1), (0.7, 1.2), (-9, 20, 0, 15)),
    "RandomPerspective": lambda T: T.RandomPerspective(0.6, 0.8),
    "ElasticTransform": lambda T: T.ElasticTransform((30, 60), (1.0, 2.0)),
    "RandomIoUCrop": lambda T: T.RandomIoUCrop(trials=5),
    "ScaleJitter": lambda T: T.ScaleJitter((40, 50), (0.5, 2)),
    "RandomShortestSize": lambda T: T.RandomShortestSize([20, 30, 50], 60),
    "RandomResize": lambda T: T.RandomResize(20, 25),
}
each_transform = pytest.mark.parametrize("make", RANDOM.values(), ids=RANDOM)


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads wait far longer for each other than these small calls take."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def scene():
    return (
        tensor(channels=1),
        tv_tensors.KeyPoints([[10.0, 8], [40, 30]], canvas_size=(37, 53)),
        tv_tensors.BoundingBoxes([[4.0, 3, 30, 25], [35, 20, 50, 33]], format="XYXY", canvas_size=(37, 53)),
    )


def outcomes(transform, sample):
    results = [transform(sample) for _ in range(DRAWS)]
    return np.array([[*numbers(p).ravel(), *numbers(b).ravel(), *p.canvas_size] for _, p, b in results])


def distance(first, second):
    """Kolmogorov and Smirnov's. Numbers that differ only by rounding count as equal."""
    at = np.concatenate([first, second])[:, None] + 1e-3
    return np.abs((first <= at).mean(1) - (second <= at).mean(1)).max()


@each_transform
def test_distributions(make):
    torch.manual_seed(0)
    mine, theirs = outcomes(make(OURS.T), ours(scene())), outcomes(make(THEIRS.T), scene())
    # Equal distributions are this far apart once in 20,000 times.
    assert max(map(distance, mine.T, theirs.T)) < 2.3 * (2 / DRAWS) ** 0.5


@each_transform
def test_parameters_mean_what_they_do_in_torchvision(make):
    torch.manual_seed(1)
    mine, theirs, sample = make(OURS.T), make(THEIRS.T), scene()
    assert repr(mine) == repr(theirs)
    keys = set()
    for _ in range(6):
        params = mine.make_params(list(ours(sample)))
        keys |= params.keys()
        for value in sample:
            nearest = value is sample[0] and isinstance(mine, OURS.T.RandomRotation | OURS.T.RandomAffine)
            ties = (value, 0) if nearest else None
            assert_same(mine.transform(ours(value), params), theirs.transform(value, params), ties=ties)
    assert keys == {key for _ in range(6) for key in theirs.make_params(list(sample))}


@each_transform
@pytest.mark.parametrize("prepare", [lambda transform: transform, unfused], ids=["fused", "unfused"])
def test_one_seed_moves_everything_alike(make, prepare):
    transform = prepare(make(OURS.T))
    if hasattr(transform, "interpolation"):
        transform.interpolation = "nearest"
    image, _, boxes = ours(scene())
    for seed in range(4):
        torch.manual_seed(seed)
        moved, mask, moved_boxes = transform(image, OURS.tv.Mask(image[0].long()), boxes)
        assert np.array_equal(moved[0], mask) and moved_boxes.canvas_size == mask.shape
        torch.manual_seed(seed)
        alone = (
            transform(OURS.tv.Image(image.float()), boxes)[0]
            if "IoU" in repr(transform)
            else transform(OURS.tv.Mask(image))
        )
        np.testing.assert_array_equal(numbers(alone), numbers(moved))


@pytest.mark.parametrize(
    "name",
    ["RandomHorizontalFlip", "RandomResizedCrop", "padded", "RandomAffine", "RandomPerspective", "ElasticTransform"],
)
def test_a_batch_shares_a_draw_unless_told_otherwise(name):
    torch.manual_seed(0)
    batch = tensor().expand(16, -1, -1, -1).contiguous()
    assert len(RANDOM[name](OURS.T)(batch).unique(dim=0)) == 1
    assert len(OURS.T.Compose([RANDOM[name](OURS.T)], per_sample=True)(batch).unique(dim=0)) > 1


def test_static_draws_have_the_types_of_torchvisions():
    def shape_of(value):
        if isinstance(value, list | tuple):
            return type(value), [*map(shape_of, value)]
        return type(value), getattr(value, "shape", None)

    for name, arguments in {
        "RandomCrop": (pil(), (9, 9)),
        "RandomResizedCrop": (tensor(), (0.1, 1), (0.5, 2)),
        "RandomRotation": ([0, 9],),
        "RandomAffine": ([0, 9], [0.1, 0.1], None, [1, 2], [53, 37]),
        "RandomPerspective": (53, 37, 0.5),
        "ElasticTransform": ([9.0, 9.0], [2.0, 2.0], [37, 53]),
    }.items():
        mine, theirs = (getattr(lib.T, name).get_params(*arguments) for lib in (OURS, THEIRS))
        assert shape_of(mine) == shape_of(theirs)


def test_a_crop_that_no_box_allows_ends():
    image, _, boxes = ours(scene())
    for given in (boxes, OURS.tv.wrap(boxes[:0], like=boxes)):
        assert_same(OURS.T.RandomIoUCrop(max_scale=0.31, sampler_options=[0.99])(image, given), (image, given))


@each_transform
def test_tiny_and_empty_images_give_a_result_or_an_error_with_a_name(make):
    transform = make(OURS.T)
    for size in [(1, 1), (2, 3), (1, 40), (0, 5)] * 3:
        boxes = OURS.tv.BoundingBoxes([[0.0, 0, 1, 1]], format="XYXY", canvas_size=size)
        try:
            image, moved = transform(torch.ones(3, *size), boxes)
        except ValueError as error:
            assert type(transform).__name__ in str(error)
            # The crop is larger than these images, and one row can be scaled to none.
            assert not size[0] or make is RANDOM["RandomCrop"] or (make is RANDOM["ScaleJitter"] and size == (1, 40))
        else:
            assert moved.canvas_size == image.shape[1:] and image.isfinite().all()
            assert not size[0] or moved.isfinite().all()
