"""`BucketSampler`: its order on simulated ranks, and its batches from the loader."""

import collections
import itertools
import json
import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils.data import ConcatDataset, Subset, default_collate
from torchvision.transforms.v2 import functional as F

from stoker import DataError, DataLoader, datasets
from stoker._frontends.vision.samplers import buckets
from stoker._io.readers.blocks import Blocks
from stoker.samplers import BucketSampler, ResizeToBucket, get_batch_shape, make_bucket_shapes, read_image_sizes
from stoker.transforms import v2 as T
from tests.support.clusters import flatten
from tests.support.images import encode, picture
from tests.support.loading import labels_of, options_for, unchanged
from tests.support.record_sets import FORMATS, make_samples
from tests.support.record_sets import make_set as make_records

SHAPES = [(8, 16), (12, 12), (16, 8)]
COUNTS = [61, 29, 7]
BUCKET_OF = np.random.default_rng(0).permutation(np.repeat(range(3), COUNTS))
SIZES = np.array(SHAPES)[BUCKET_OF] * 3
FILE_SIZES = [(20, 51), (21, 60), (19, 55), (25, 33), (36, 28), (70, 21)]
WAYS = ["engine", "caller", pytest.param("processes", marks=pytest.mark.slow)]


class Told:
    """A sample is its index, the shape that it was told and a random number."""

    def __len__(self):
        return len(SIZES)

    def __getitem__(self, index):
        return index, get_batch_shape(), torch.rand(()).item()


def make_loaders(ranks, batch_size, state=None, **options):
    options = {"sizes": SIZES, "num_replicas": ranks} | options
    samplers = [BucketSampler(Told(), SHAPES, batch_size, rank=rank, **options) for rank in range(ranks)]
    loaders = [DataLoader(Told(), batch_sampler=sampler, collate_fn=list) for sampler in samplers]
    for loader in loaders if state else ():
        loader.load_state_dict(json.loads(json.dumps(state)))
    return loaders


def run(loaders, steps=None):
    """The global batches. It checks that ranks agree on the steps and their shapes, and that none goes empty."""
    joined = []
    for batches in zip(*[list(itertools.islice(loader, steps)) for loader in loaders], strict=True):
        joined.append(flatten(batches))
        assert all(batches) and len({shape for _, shape, _ in joined[-1]}) == 1
        assert all(SHAPES[BUCKET_OF[index]] == shape for index, shape, _ in joined[-1])
    return joined


def indices_of(batches):
    return [sample[0] for sample in flatten(batches)]


def test_shapes_from_a_pixel_budget():
    shapes = make_bucket_shapes(1024)
    assert shapes[:2] == [(512, 2048), (576, 1792)] and {(1024, 1024), (832, 1216), (1344, 768)} < set(shapes)
    assert len(shapes) == 17 and all(0.95 < height * width / 2**20 <= 1 for height, width in shapes)
    assert make_bucket_shapes(100, step=32, max_ratio=1.9) == [(96, 96)]
    for wrong in ({"resolution": 1024**2}, {"resolution": 32}, {"resolution": 512, "max_ratio": 0.5}):
        with pytest.raises(ValueError, match="make_bucket_shapes: "):
            make_bucket_shapes(**wrong)


def test_an_image_takes_the_shape_that_cuts_the_least():
    sizes, shapes = np.random.default_rng(1).integers(1, 3000, (500, 2)), make_bucket_shapes(512)[::-1]
    kept = [[min(r := h * wide / (w * high), 1 / r) for high, wide in shapes] for h, w in sizes]
    expected = collections.Counter(shapes[number] for number in np.argmax(kept, axis=1))
    assert BucketSampler(range(500), shapes, 1, sizes=sizes).buckets == expected


def test_of_equal_aspect_ratios_it_takes_the_largest_that_it_covers():
    shapes, sizes = (
        [(32, 32), (8, 16), (8, 8), (16, 16), (8, 8)],
        [(4, 4), (15, 17), (16, 17), (33, 31), (32, 32), (50, 99)],
    )
    assert BucketSampler(sizes, shapes, 1, sizes=sizes).buckets == {(8, 8): 2, (16, 16): 2, (32, 32): 1, (8, 16): 1}


@pytest.mark.parametrize(("ranks", "batch_size"), [(1, 1), (1, 8), (3, 4), (7, 2), (2, 50)])
@pytest.mark.parametrize("shuffle", [True, False])
def test_an_epoch_has_every_sample_once(ranks, batch_size, shuffle):
    loaders = make_loaders(ranks, batch_size, shuffle=shuffle)
    batches = run(loaders)
    assert sorted(indices_of(batches)) == list(range(len(SIZES)))
    assert {len(loader) for loader in loaders} == {len(batches)}
    sizes = [[len(batch) for batch in batches if batch[0][1] == shape] for shape in SHAPES]
    assert all(set(own[:-2]) <= {ranks * batch_size} for own in sizes)
    wide = [index for index in indices_of(batches) if BUCKET_OF[index] == 0]
    assert (wide == sorted(wide)) != shuffle


def test_a_bucket_with_fewer_samples_than_ranks_repeats_some():
    counts = collections.Counter(indices_of(run(make_loaders(9, 2))))
    repeated = [index for index, count in counts.items() if count > 1]
    assert len(counts) == len(SIZES) and counts.total() == len(SIZES) + 2 and BUCKET_OF[repeated].tolist() == [2, 2]


def test_drop_last_leaves_out_other_samples_each_epoch_and_names_a_starved_bucket():
    loaders = make_loaders(2, 4, drop_last=True)
    with pytest.warns(UserWarning, match=r"7 samples never come.* global batch of 8: \{\(16, 8\): 7\}"):
        epochs = [run(loaders) for _ in range(5)]
    assert all([*map(len, batches)] == [8] * len(loaders[0]) == [8] * 10 for batches in epochs)
    assert set(indices_of(flatten(epochs))) == set(np.flatnonzero(BUCKET_OF < 2))


def test_the_order_follows_seed_and_epoch_and_a_rare_bucket_comes_at_any_time():
    def order(epoch, seed=0):
        sampler = BucketSampler(Told(), SHAPES, 8, sizes=SIZES, seed=seed)
        sampler.set_epoch(epoch)
        return list(pickle.loads(pickle.dumps(sampler)))

    assert order(1) == order(1) and order(1) != order(2) and order(1) != order(1, seed=1)
    turns = {[BUCKET_OF[batch[0]] for batch in order(epoch)].index(2) for epoch in range(60)}
    assert turns >= set(range(1, 12))


@pytest.mark.slow
def test_a_state_resumes_on_other_ranks():
    whole = run(make_loaders(4, 3))
    for steps in 0, 3, len(whole) - 2, len(whole) - 1:
        before = run(loaders := make_loaders(4, 3), steps)
        assert before + run(make_loaders(3, 4, loaders[1].state_dict())) == whole
        between = run(loaders := make_loaders(2, 5, loaders[0].state_dict()), 1)
        after = run(make_loaders(1, 7, loaders[0].state_dict())) if steps < len(whole) - 1 else []
        assert sorted(indices_of(before + between + after)) == list(range(len(SIZES)))


def test_a_state_for_other_buckets_is_refused():
    run(loaders := make_loaders(1, 4), 2)
    with pytest.raises(ValueError, match="buckets"):
        make_loaders(1, 4, loaders[0].state_dict(), sizes=SIZES[::-1])
    with pytest.raises(ValueError, match="no place"):
        make_loaders(1, 4, loaders[0].state_dict() | {"place": [0, 0, 8]})


def test_ranks_that_disagree_are_told(monkeypatch):
    store = torch.distributed.HashStore()
    monkeypatch.setattr(torch.distributed, "get_backend", lambda: "gloo")

    def start(rank, sizes, ranks=3):
        monkeypatch.setattr(buckets, "_digests", {})
        group = torch.distributed.ProcessGroup(store, rank, ranks)
        monkeypatch.setattr(torch.distributed, "group", SimpleNamespace(WORLD=group))
        return len(list(BucketSampler(Told(), SHAPES, 12 // ranks, sizes=sizes, num_replicas=ranks, rank=rank)))

    steps = start(0, SIZES)
    assert start(1, SIZES * 2) == steps
    with pytest.raises(RuntimeError, match="rank 2 has other buckets"):
        start(2, SIZES[::-1])
    assert start(0, SIZES, ranks=2) == steps  # a restart on fewer hosts may find the same store


def test_blocks_are_read_in_turn_or_it_warns():
    dataset = type("Compressed", (), {"__len__": lambda self: 4000})()
    dataset._blocks = Blocks(np.full(40, 100), np.full(40, 1), 4)
    sizes = np.array(SHAPES)[np.arange(4000) % 3]
    batches = list(BucketSampler(dataset, SHAPES, 8, sizes=sizes))
    assert sorted(flatten(batches)) == list(range(4000))
    steps = [[step for step, batch in enumerate(batches) for index in batch if index // 100 == n] for n in range(40)]
    assert max(own[-1] - own[0] for own in steps) < 60  # a window has 50 steps
    with pytest.warns(UserWarning, match="4000 samples are in buckets too rare .* row group"):
        list(BucketSampler(dataset, SHAPES, 200, sizes=sizes))


def test_what_it_refuses():
    for error, message, options in (
        (ValueError, r"each of the 97 samples, but has the shape \(2, 97\)", {"sizes": SIZES.T}),
        (TypeError, "sizes must be two column names", {"sizes": "sizes.npy"}),
        (ValueError, "none of the 97 samples has a size", {"sizes": SIZES * 0}),
        (ValueError, "batch_size", {"batch_size": 0}),
        (TypeError, "batch_size", {"batch_size": None}),
        (ValueError, "at least one shape", {"shapes": []}),
    ):
        with pytest.raises(error, match=f"BucketSampler: .*{message}"):
            BucketSampler(Told(), **{"shapes": SHAPES, "batch_size": 2, "sizes": SIZES} | options)
    sampler = BucketSampler(dataset := [0, 1], SHAPES, 2, sizes=SHAPES[:2])
    with pytest.raises(TypeError, match="a BucketSampler gives whole batches, so pass it as batch_sampler"):
        DataLoader(dataset, sampler=sampler)
    dataset.append(2)
    with pytest.raises(ValueError, match="made for 2 samples, but the data set now has 3"):
        list(sampler)


@pytest.fixture
def paths(tmp_path):
    for number, size in enumerate(FILE_SIZES):
        (tmp_path / f"{number}.jpg").write_bytes(encode(picture(*size, seed=number), orientation=6))
    return sorted(tmp_path.iterdir())


def make_set(paths, way="engine", **options):
    steps = [ResizeToBucket(conditioning=True, **options), T.ToImage(), T.ToDtype(torch.float32)]
    return datasets.ImageList(paths, paths, T.Compose(steps if way == "engine" else [unchanged, *steps]), str)


def check_pixels(loader):
    """Against torchvision, by what the conditioning says. Returns each file's number and its conditioning."""
    found = []
    for (images, conditioning), names in loader:
        for image, numbers, name in zip(images, conditioning.tolist(), names, strict=True):
            original, (height, width, top, left, *shape) = PIL.Image.open(name), numbers
            assert (width, height) == original.size
            size = max(shape[0], height * shape[1] // width), max(shape[1], width * shape[0] // height)
            assert torch.equal(image, F.to_image(F.crop(F.resize(original, size), top, left, *shape)).float())
            found.append((int(name[-5]), tuple(shape), (top, left)))
    return sorted(found)


@pytest.mark.parametrize("way", WAYS)
def test_pixels_are_torchvisions(paths, way):
    dataset = ConcatDataset([Subset(make_set(paths, way), [2, 0, 4]), make_set(paths, way, crop="random")])
    workers = options_for(way) if way == "processes" else {}
    loader = DataLoader(dataset, batch_sampler=BucketSampler(dataset, SHAPES, 2), **workers)
    found = check_pixels(loader)
    assert [(number, SHAPES.index(shape)) for number, shape, _ in found] == [
        *[(0, 0), (0, 0), (1, 0), (2, 0), (2, 0), (3, 1), (4, 1), (4, 1), (5, 2)]
    ]
    assert len({tuple(check_pixels(loader)) for _ in range(1 if workers else 4)} | {tuple(found)}) > 1
    assert ("a window; from decoding" if way == "engine" else "resize_and_crop, ToImage") in loader.explain()


@pytest.mark.parametrize("way", ["engine", "caller"])
def test_swapped_sizes_get_a_warning(paths, way):
    def load(dataset, sizes):
        return list(DataLoader(dataset, batch_sampler=BucketSampler(dataset, SHAPES, 4, sizes=sizes)))

    sizes = np.array(FILE_SIZES)
    with warnings.catch_warnings(action="error"):
        load(make_set(paths, way), sizes)
    for rows in slice(0, 3), slice(5, 6):  # wide and tall
        with pytest.warns(UserWarning, match=r"loses much to the crop\. Check that .* are \(height, width\)"):
            load(make_set(paths[rows], way), sizes[rows, ::-1])


@pytest.mark.filterwarnings("ignore:Skipped", "ignore:.*loses much to the crop")
@pytest.mark.parametrize("way", ["engine", "caller"])
def test_wrong_sizes_and_bad_files_never_mix_shapes(paths, way):
    paths[1].write_bytes(b"")
    paths[5].write_bytes(b"")  # its bucket has no other
    dataset, sizes = make_set(paths, way), [(1, 2), (1, 2), (None, 4), (1, 2), (1, 1), (2, 1)]
    with pytest.warns(UserWarning, match="1 of 6 samples have no size"):
        sampler = BucketSampler(dataset, SHAPES, 4, sizes=sizes)
    found = check_pixels(loader := DataLoader(dataset, batch_sampler=sampler, on_error="skip"))
    assert (
        collections.Counter(shape for _, shape, _ in found)
        == sampler.buckets
        == dict(zip(SHAPES, [4, 1, 1], strict=True))
    )
    assert {number for number, shape, _ in found if shape == SHAPES[0]} == {0, 2, 3}
    assert sorted(loader.skipped) == [str(paths[1]), str(paths[5])]


def test_a_file_without_a_header_fails_by_name_in_its_turn(paths):
    paths[3].write_bytes(b"no image")
    with pytest.warns(UserWarning, match="1 of 6 images could not be read"):
        sampler = BucketSampler(dataset := make_set(paths), SHAPES, 2)
    with pytest.raises(DataError, match=r"3\.jpg"):
        list(DataLoader(dataset, batch_sampler=sampler))


@pytest.mark.filterwarnings("ignore:.*loses much to the crop")
@pytest.mark.parametrize("format", FORMATS)
def test_records_give_their_sizes_from_headers_or_fields(tmp_path, format):
    samples = make_samples(6)
    for number, sample in enumerate(samples):
        sample["json"] = json.dumps({"height": 99 if number < 4 else None, "width": 32}).encode()
    transform = T.Compose([ResizeToBucket(), T.ToImage()])
    dataset = make_records(tmp_path, format, samples, target="cls", transform=transform)
    assert read_image_sizes(dataset).tolist() == [[24, 32 + number] for number in range(6)]
    sampler = BucketSampler(dataset, SHAPES, 4, sizes=("height", "width"))
    found = {
        images.shape[2:]: sorted(labels_of([(images, labels)])[0])
        for images, labels in DataLoader(dataset, batch_sampler=sampler)
    }
    assert found == {(16, 8): [0, 1, 2, 3], (8, 16): [4, 5]}


def collate_with_shape(samples):
    return default_collate(samples), get_batch_shape()


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_collate_fn_learns_the_shape_of_a_compiled_batch(paths, workers):
    sampler = BucketSampler(dataset := make_set(paths), SHAPES, 4)
    batches = list(DataLoader(dataset, batch_sampler=sampler, collate_fn=collate_with_shape, num_workers=workers))
    assert sorted(shape for _, shape in batches) == SHAPES and get_batch_shape() is None
    assert all(images.shape[2:] == shape for ((images, _), _), shape in batches)


def test_without_the_sampler_an_image_takes_the_nearest_shape(paths):
    with pytest.raises(RuntimeError, match="ResizeToBucket: there is no batch"):
        list(DataLoader(make_set(paths)))
    dataset = make_set(paths, shapes=SHAPES)
    expected = check_pixels(DataLoader(dataset, batch_sampler=BucketSampler(dataset, SHAPES, 2)))
    assert check_pixels(DataLoader(dataset)) == expected
    assert (
        check_pixels(torch.utils.data.DataLoader(dataset, batch_sampler=BucketSampler(dataset, SHAPES, 2))) == expected
    )
