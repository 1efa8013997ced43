"""torch's contract for workers, and what they share."""

import pickle
import time

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils import data

from stoker import DataLoader, _native, datasets
from stoker._lazy.image.image import LazyImage
from stoker.transforms import v2 as T
from tests.support.images import jpeg, picture
from tests.support.loading import labels_of, numbered_set, write_numbered


class Opening(data.Dataset):
    def __init__(self, paths):
        self.paths, self.transform = paths, T.Compose([T.CenterCrop(80), T.ToImage(), T.ToDtype(torch.float32)])

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = PIL.Image.open(self.paths[index])
        return isinstance(image, LazyImage), self.transform(image.convert("RGB"))


def write_new_jpegs(folder, seed):
    paths = [folder / f"{number}.jpg" for number in range(4)]
    for number, path in enumerate(paths):
        path.write_bytes(jpeg(picture(97, 131, seed=1000 * seed + number)))
    return paths


@pytest.mark.parametrize("workers", [0, 1])
def test_images_are_lazy_inside_the_data_set_unless_that_is_turned_off(tmp_path, workers):
    dataset = Opening(write_new_jpegs(tmp_path, 1))
    ((_, expected),) = data.DataLoader(dataset, 4)
    for is_on in (True, False):
        for lazy, images in DataLoader(dataset, 4, num_workers=workers, lazy_images=is_on):
            assert lazy.tolist() == [is_on] * 4 and torch.equal(images, expected) and not dataset[0][0]
    with pytest.raises(TypeError, match="lazy_images"):
        DataLoader(dataset, lazy_images="no")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "context", "persistent"), [(2, "fork", False), (3, "spawn", True), (4, "forkserver", False)]
)
def test_workers_share_the_seek_index_and_the_image_cache(tmp_path, seed, context, persistent):
    dataset, before = Opening(write_new_jpegs(tmp_path, seed)), _native.seek_index_counts()
    options = {"multiprocessing_context": context, "persistent_workers": persistent, "image_cache_bytes": 2**22}
    dataset.loader = loader = DataLoader(dataset, 4, num_workers=1, **options)
    cache = loader._decode_options.image_cache
    ((_, first),) = loader
    assert _native.seek_index_counts()["entries"] == before["entries"] + 4
    assert (cache.counts()["entries"], cache.counts()["hits"]) == (4, 0)
    ((_, second),) = loader
    assert cache.counts()["entries"] == 4 and cache.counts()["hits"] >= 4 and torch.equal(first, second)
    assert pickle.loads(pickle.dumps(loader._decode_options)).image_cache.counts()["entries"] == 0


@pytest.mark.parametrize("workers", [0, 1])
def test_getitems_gets_the_batch_samplers_item(workers):
    class Echo(data.Dataset):
        def __getitems__(self, item):
            return item

    items = [[1, 2], (3, 4), np.arange(2), torch.arange(3), range(4), slice(0, 5), {"size": 7}, "name", 3, []]
    ours, theirs = (
        list(loader(Echo(), batch_sampler=items, collate_fn=repr, num_workers=workers))
        for loader in (DataLoader, data.DataLoader)
    )
    assert ours == theirs


def test_worker_init_fn_comes_before_the_choice_to_compile(tmp_path):
    def use(transform):
        return lambda _: setattr(data.get_worker_info().dataset, "transform", transform)

    dataset = numbered_set(write_numbered(tmp_path), "engine")
    for last, channels in ((T.Identity(), 3), (lambda image: image[:1], 1)):
        init = use(T.Compose([T.CenterCrop(4), T.ToImage(), last]))
        ((images, labels),) = loader = DataLoader(dataset, 10, num_workers=1, worker_init_fn=init)
        assert images.shape == (10, channels, 4, 4) and labels_of([(images, labels)]) == [[*range(10)]]
        assert loader.stats().seconds["decoding"] > 0


def test_a_compiled_data_set_skips_in_workers(tmp_path):
    dataset = numbered_set(write_numbered(tmp_path), "engine")
    (tmp_path / "03/image3.png").write_bytes(b"not an image")

    def run(**options):
        loader = DataLoader(dataset, 4, generator=torch.Generator().manual_seed(0), on_error="skip", **options)
        with pytest.warns(UserWarning, match="image3.png"):
            return labels_of(loader), loader.skipped

    assert run(num_workers=2, collate_fn=lambda samples: data.default_collate(samples)) == run()


def test_a_compiled_batch_crosses_in_the_arena(photo_folder):
    dataset = datasets.ImageFolder(photo_folder, T.Compose([T.Resize((128, 128)), T.ToImage()]))
    ours, expected = (list(DataLoader(dataset, 2, num_workers=1, worker_init_fn=init)) for init in (id, None))
    torch.testing.assert_close(ours, expected)


def test_out_of_order_batches_do_not_wait(tmp_path):
    class Waiting(data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            while index == 0 and not (tmp_path / "go").exists():
                time.sleep(0.01)
            return index

    epoch = iter(DataLoader(Waiting(), None, num_workers=2, in_order=False, timeout=60))
    assert next(epoch) == 1
    (tmp_path / "go").touch()
    assert list(epoch) == [0]
