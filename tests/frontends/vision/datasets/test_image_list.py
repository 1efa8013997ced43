import io
import pickle
import pickletools

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms as theirs
from torch.utils.data import ConcatDataset, Subset

import stoker
from stoker import transforms as T
from stoker._frontends.vision.loading.fusion import fuse_dataset
from stoker._lazy.image.image import LazyImage
from stoker.datasets import ImageFolder, ImageList
from tests.support import images

PIXELS = np.stack([images.picture(24, 32, 4, seed=seed) for seed in range(6)])
RGB, TARGETS = PIXELS[..., :3].copy(), [10, 11, 12, 13, 14, 15]
CONTENTS = [images.encode(pixels, "JPEG" if at % 2 else "PNG") for at, pixels in enumerate(RGB)]


def steps(T):
    return T.Compose([T.CenterCrop((9, 14)), T.RandomHorizontalFlip(1), T.PILToTensor()])


def assert_gives(dataset, plain_images, targets=TARGETS):
    """Both compiled and called."""
    expected = torch.stack([steps(theirs)(image) for image in plain_images])
    fuse_dataset(dataset)
    for make in (stoker.DataLoader, torch.utils.data.DataLoader):
        pixels, labels = map(torch.cat, zip(*make(dataset, 4), strict=True))
        assert torch.equal(pixels, expected)
        assert labels.tolist() == targets


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "class").mkdir()
    for at, content in enumerate(CONTENTS):
        (tmp_path / "class" / f"{at}.jpg").write_bytes(content)
    return sorted((tmp_path / "class").iterdir())


def open_all():
    return [PIL.Image.open(io.BytesIO(content)) for content in CONTENTS]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda paths: paths,
        lambda paths: np.array([str(path) for path in paths]),
        lambda paths: map(str, paths),
        lambda paths: [path.as_uri() for path in paths],
        lambda paths: CONTENTS,
        lambda paths: [paths[0], bytearray(CONTENTS[1]), memoryview(CONTENTS[2]), paths[3].as_uri(), *CONTENTS[4:]],
    ],
    ids=["paths", "array", "iterator", "urls", "bytes", "mixed"],
)
def test_files(arrange, paths):
    assert_gives(ImageList(arrange(paths), TARGETS, steps(T)), open_all())


def test_user_code_gets_a_lazy_image(paths):
    assert all(isinstance(image, LazyImage) for image, _ in ImageList([paths[1], CONTENTS[1]]))


@pytest.mark.parametrize(
    "pixels",
    [
        RGB,
        PIXELS,
        PIXELS[..., 0],
        PIXELS[..., :2],
        PIXELS[::-1, ::-1, :, 2::-1],
        np.ascontiguousarray(RGB.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1),
        torch.from_numpy(RGB),
    ],
    ids=["rgb", "rgba", "grey", "grey-alpha", "reversed", "planar", "tensor"],
)
def test_arrays(pixels):
    assert_gives(ImageList(pixels, torch.tensor(TARGETS), steps(T)), map(PIL.Image.fromarray, np.asarray(pixels)))


def test_a_memory_map_with_one_channel_and_no_targets(tmp_path):
    np.save(tmp_path / "a.npy", RGB[..., :1])
    dataset = ImageList(mapped := np.load(tmp_path / "a.npy", mmap_mode="r"), transform=steps(T))
    assert dataset.images is mapped
    assert_gives(dataset, map(PIL.Image.fromarray, RGB[..., 0]), [*range(6)])


def test_a_column_is_indexed_by_position():
    class Series:
        def __iter__(self):
            return iter(TARGETS)

        def __getitem__(self, label):
            return TARGETS[-label]

    assert [target for _, target in ImageList(RGB, Series())] == TARGETS
    with pytest.raises(TypeError, match="targets"):
        ImageList(RGB, dict(enumerate(TARGETS)))


def test_joined_data_sets_are_compiled(paths):
    files = [Subset(ImageList(paths, TARGETS, steps(T)), [3, -1]), ImageFolder(paths[0].parents[1], steps(T))]
    assert_gives(ConcatDataset(files), [open_all()[3], open_all()[5], *open_all()], [13, 15] + [0] * 6)
    planar = np.ascontiguousarray(RGB[:, :12].transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    arrays = ConcatDataset([ImageList(pixels, TARGETS, steps(T)) for pixels in (planar, RGB)])
    assert_gives(arrays, map(PIL.Image.fromarray, [*planar, *RGB]), TARGETS * 2)


def test_bad_samples_are_named(paths):
    dataset = ImageList([CONTENTS[0], b"junk", "missing.jpg", b"", paths[1]], transform=steps(T))
    for index, name in enumerate([r"images\[1\]", "missing.jpg", r"images\[3\]"], 1):
        with pytest.raises(stoker.DataError, match=name):
            dataset[index]
        with pytest.raises(stoker.DataError, match=name):
            list(stoker.DataLoader(dataset, sampler=[index]))
    loader = stoker.DataLoader(dataset, 5, on_error="skip")
    with pytest.warns(UserWarning, match="Skipped"):
        assert set(next(iter(loader))[1].tolist()) == {0, 4}
    assert sorted(loader.skipped) == ["images[1]", "images[3]", "missing.jpg"]
    with pytest.raises(stoker.DataError, match=r"images\[2\]"):
        list(stoker.DataLoader(ImageList(RGB, transform=T.RandomCrop(99)), sampler=[2]))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("photos",), TypeError, "images must be a list"),
        ((["a.jpg", RGB[0]],), TypeError, r"images\[1\] must be a path"),
        ((["a.jpg", ""],), ValueError, r"images\[1\] is an empty path"),
        ((RGB / 255,), TypeError, "uint8"),
        ((RGB.transpose(0, 3, 1, 2),), ValueError, "NHWC"),
        ((RGB[0, 0],), ValueError, "NHW"),
        ((RGB, [1, 2]), ValueError, "6 images, but 2 targets"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        ImageList(*arguments)


def test_changes_count_in_the_next_loop():
    loader = stoker.DataLoader(dataset := ImageList(RGB, TARGETS, steps(T)), 6)
    list(loader)
    dataset.images = CONTENTS[:2]
    with pytest.raises(ValueError, match="2 images, but 6 targets"):
        list(loader)
    with pytest.raises(ValueError, match="2 images, but 6 targets"):
        dataset[0]
    dataset.targets = [7, 8]
    ((pixels, labels),) = loader
    assert torch.equal(pixels[1], steps(theirs)(open_all()[1])) and labels.tolist() == [7, 8]


def test_a_subclass_is_called():
    class Doubled(ImageList):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)[1]

    assert next(iter(stoker.DataLoader(Doubled(RGB, TARGETS), 2))).tolist() == [20, 22]


def test_pickles_name_public_paths_only():
    list(stoker.DataLoader(dataset := ImageList(CONTENTS, TARGETS, steps(T))))
    stored = pickle.dumps(dataset)
    names = [name for _, name, _ in pickletools.genops(stored) if isinstance(name, str) and name.startswith("stoker")]
    assert "stoker.datasets" in names and not any("._" in name for name in names)
    assert_gives(pickle.loads(stored), open_all())
