import itertools
import random
from functools import partial

import PIL.Image
import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader, datasets
from stoker.transforms import v2 as T
from tests.support.images import jpeg, picture
from tests.support.vision import assert_same

with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])


class Items(data.IterableDataset):
    """Workers get shares of unequal lengths."""

    def __init__(self, load, iterate=map, count=11):
        self.load, self.iterate, self.count = load, iterate, count

    def __iter__(self):
        worker = data.get_worker_info()
        assert worker is None or worker.dataset is self
        numbers = [n for n in range(self.count) if worker is None or (n < 3) == (worker.id == 0)]
        return self.iterate(self.load, numbers)


def generate(load, numbers):
    for number in numbers:
        yield load(number)


def chain(load, numbers):
    return itertools.chain(generate(load, numbers), [99])


def translate(load, numbers):
    items = chain(load, numbers)

    def take():
        try:
            return next(items)
        except FileNotFoundError as error:
            raise FileNotFoundError(*error.args, error.filename) from None

    return iter(take, None)


def shard(load, numbers):
    return itertools.islice(map(load, numbers), 0, None, 1)


def fail_at(*bad):
    def load(number):
        if number in bad:
            raise FileNotFoundError(2, "gone", f"{number}.jpg")
        return number

    return load


@with_and_without_workers
@pytest.mark.parametrize("options", [{"batch_size": 3}, {"batch_size": 3, "drop_last": True}, {"batch_size": None}])
def test_batching_and_order_are_torchs(workers, options):
    dataset = Items(lambda number: {"number": number, "twice": torch.tensor([number] * 2)}, generate)
    ours, theirs = (loader(dataset, num_workers=workers, **options) for loader in (DataLoader, data.DataLoader))
    assert_same(batches := list(ours), list(theirs), levels=0)
    assert ours.stats().batches == len(batches) and ours.stats().seconds["user code"] > 0


def test_workers_get_torchs_seeds():
    def run(loader):
        torch.manual_seed(4)
        dataset = Items(lambda _: (data.get_worker_info().seed, random.random(), torch.rand(()).item()))
        return list(loader(dataset, None, num_workers=2)), torch.rand(())

    assert run(DataLoader) == run(data.DataLoader)


@with_and_without_workers
def test_bad_items_are_dropped(workers):
    loader = DataLoader(Items(fail_at(1, 2, 5, 10)), 1, num_workers=workers, on_error="skip")
    with pytest.warns(UserWarning, match="Skipped"):
        assert sorted(torch.cat(list(loader)).tolist()) == [0, 3, 4, 6, 7, 8, 9]
    assert sorted(loader.skipped) == ["1.jpg", "10.jpg", "2.jpg", "5.jpg"] and loader.stats().batches == 7


@with_and_without_workers
@pytest.mark.parametrize("iterate", [generate, chain, translate])
def test_a_generator_never_ends_early_in_silence(workers, iterate):
    dataset = Items(fail_at(5), iterate)
    with pytest.raises(stoker.DataError, match=r"5.jpg.*cannot go on.*generate \(.*test_streams.py.*map\(load"):
        list(DataLoader(dataset, 2, num_workers=workers, on_error="skip"))
    with pytest.raises(FileNotFoundError, match="ended the generator generate"):
        list(DataLoader(dataset, 2, num_workers=workers))


def test_another_iterator_never_ends_early_in_silence():
    for iterate in shard, lambda load, numbers: itertools.chain(map(int, shard(load, numbers)), numbers):
        with pytest.raises(stoker.DataError, match=r"5.jpg.*cannot go on.*islice"):
            list(DataLoader(Items(fail_at(5), iterate), 2, on_error="skip"))
    hidden = Items(fail_at(4), lambda load, numbers: iter(shard(load, numbers).__next__, None))
    with pytest.warns(UserWarning, match=r"4.jpg.*ended right after this error"):
        assert len(list(DataLoader(hidden, 2, on_error="skip"))) == 2
    with pytest.warns(UserWarning, match="4.jpg") as caught:
        assert len(list(DataLoader(Items(fail_at(4)), 2, on_error="skip"))) == 5
    assert "ended" not in str(caught[0].message)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_skipping_never_pairs_an_item_with_anothers_label():
    def load_pair(load, file, label):
        return load(file), label

    def run(iterate):
        return [tuple(pair) for pair in DataLoader(Items(fail_at(3), iterate, 6), None, on_error="skip")]

    for iterate in (
        lambda load, numbers: zip(map(load, numbers), numbers, strict=False),
        lambda load, numbers: map(lambda *pair: pair, filter(None, map(partial(load), numbers)), numbers),
        lambda load, numbers: map(tuple, enumerate(map(load, numbers))),
    ):
        with pytest.raises(stoker.DataError, match=r"3.jpg.*cannot go on.*out of step"):
            run(iterate)
    for iterate in (
        lambda load, numbers: zip(numbers, map(load, numbers), strict=False),
        lambda load, numbers: map(partial(load_pair, load), map(int, numbers), numbers),
        lambda load, numbers: itertools.starmap(partial(load_pair, load), itertools.islice(enumerate(numbers), 6)),
    ):
        assert run(iterate) == [(number, number) for number in (0, 1, 2, 4, 5)]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_skipping_gives_up_and_spares_mistakes():
    with pytest.raises(stoker.DataError, match="gave up"):
        list(DataLoader(Items(fail_at(0), lambda load, _: map(load, itertools.repeat(0))), on_error="skip"))
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(Items(lambda number: 1 / number), on_error="skip"))


@with_and_without_workers
def test_the_options_of_decoding_apply(tmp_path, workers):
    (tmp_path / "class").mkdir()
    (path := tmp_path / "class/large.jpg").write_bytes(jpeg(picture(320, 400)))
    transform = T.Compose([T.Resize(16), T.ToImage()])
    dataset = Items(lambda _: transform(PIL.Image.open(path).convert("RGB")), generate, 4)
    exact, cached, scaled = (
        DataLoader(dataset, 4, num_workers=workers, **options)
        for options in ({}, {"image_cache_bytes": 2**22}, {"scaled_decoding": True})
    )
    assert "after the first batch" in exact.explain()
    assert torch.equal(torch.cat(list(exact)), torch.cat(list(cached)))
    assert not torch.equal(torch.cat(list(exact)), torch.cat(list(scaled)))
    assert cached._decode_options.image_cache.counts()["hits"] and "decoding, Resize, ToImage" in exact.explain()
    with pytest.raises(stoker.DataError, match="max_pixels=100"):
        list(DataLoader(Items(datasets.ImageFolder(tmp_path).__getitem__, count=1), max_pixels=100))


def test_a_wrong_length_gets_torchs_warning():
    class Short(Items):
        def __len__(self):
            return 2

    loader = DataLoader(Short(int), None)
    assert len(loader) == 2
    with pytest.warns(UserWarning, match="was reported to be 2"):
        list(loader)


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}])
def test_a_data_pipe_is_shuffled_and_sharded_as_by_torch(options):
    def run(kind):
        torch.manual_seed(0)
        pipe = data.datapipes.iter.IterableWrapper(range(12)).shuffle().sharding_filter()
        loader = kind(pipe, 3, collate_fn=lambda numbers: [*numbers], **options)
        return list(loader), list(loader), torch.rand(())

    first, second, _ = ours = run(DataLoader)
    assert ours == run(data.DataLoader) and first != second and sorted(itertools.chain(*first)) == [*range(12)]


def test_a_data_pipe_gets_lazy_images_and_the_rules_for_bad_samples(tmp_path):
    (path := tmp_path / "good.jpg").write_bytes(jpeg(picture(320, 400)))
    pipe = data.datapipes.iter.IterableWrapper([path, tmp_path / "gone.jpg"]).map(PIL.Image.open)
    loader = DataLoader(pipe.map(T.Compose([T.Resize(16), T.ToImage()])), on_error="skip")
    epoch = iter(loader)
    assert next(epoch).shape == (1, 3, 16, 20) and "decoding, Resize, ToImage" in loader.explain()
    with pytest.raises(stoker.DataError, match=r"gone.jpg.*cannot go on"):
        next(epoch)


def test_a_long_run_of_bad_items_is_skipped():
    def load(number):
        if 0 < number < 300:
            raise FileNotFoundError(2, "missing", "same.jpg")
        return number

    class Gap(data.IterableDataset):
        def __iter__(self):
            return map(load, range(302))

    with pytest.warns(UserWarning, match="same.jpg"):
        assert [batch.tolist() for batch in DataLoader(Gap(), 2, on_error="skip")] == [[0, 300], [301]]
