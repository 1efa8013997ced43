"""Loaders that accelerate and Lightning rebuild, and the user's subclasses."""

import inspect
import itertools
import pickle
import sys

import pytest
import torch
from torch.utils import data
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter

from stoker import DataLoader
from stoker._frontends.vision.loading.twin import make_twin
from tests.support.loading import bytes_of, labels_of, numbered_set, write_numbered

pytestmark = pytest.mark.filterwarnings("ignore:.*Skipped")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return numbered_set(write_numbered(tmp_path_factory.mktemp("numbered")), "engine")


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    root = write_numbered(tmp_path_factory.mktemp("damaged"))
    (root / "04/image4.png").write_bytes(b"junk")
    return numbered_set(root, "engine")


@pytest.fixture
def accelerator():
    from accelerate import Accelerator

    yield Accelerator(cpu=True)
    for state in ("AcceleratorState", "GradientState", "PartialState"):
        getattr(sys.modules["accelerate.state"], state)._reset_state()


class Stream(data.IterableDataset):
    def __iter__(self):
        return map(self.load, range(7))

    def load(self, number):
        if number == 3:
            raise OSError("bad")
        return number


@pytest.mark.parametrize("options", [{}, {"num_workers": 2, "in_order": False}])
def test_accelerate_keeps_the_engine_and_its_options(accelerator, damaged, options):
    prepared = accelerator.prepare(DataLoader(damaged, 2, on_error="skip", max_pixels=5000, **options))
    assert len(labels_of(prepared)) == 5
    assert prepared.end_of_dataloader and prepared.max_pixels == 5000 and prepared.stats().batches == 5
    assert prepared.explain().startswith("Everything is compiled")
    assert [path.rpartition("/")[2] for path in prepared.skipped] == ["image4.png"]
    assert len(labels_of(accelerator.skip_first_batches(prepared, 1))) == 4


def test_accelerate_dispatches_a_stream_and_leaves_torchs_loader_alone(accelerator):
    ours, theirs = accelerator.prepare(DataLoader(Stream(), 3, on_error="skip"), data.DataLoader(range(4)))
    assert [batch.tolist() for batch in ours] == [[0, 1, 2], [4, 5, 6]]
    assert type(theirs.base_dataloader) is data.DataLoader


@pytest.mark.parametrize("seedable", [False, True])
def test_accelerate_shards_it_as_it_does_torchs(accelerator, folder, seedable):
    from accelerate.data_loader import prepare_data_loader

    def run(kind, rank):
        torch.manual_seed(0)
        options = {"num_processes": 2, "process_index": rank, "use_seedable_sampler": seedable}
        prepared = prepare_data_loader(kind(folder, 2, True), **options)
        assert isinstance(prepared, kind)
        return [labels_of(prepared) for _ in range(2)]

    for rank in range(2):
        assert run(DataLoader, rank) == run(data.DataLoader, rank)


def test_a_prepared_loader_resumes_after_the_batch_that_the_loop_got(accelerator, folder):
    from accelerate.data_loader import prepare_data_loader

    first, second = (
        prepare_data_loader(DataLoader(folder, 1, True), num_processes=2, process_index=1) for _ in range(2)
    )
    epoch = iter(first)
    next(epoch), next(epoch)
    second.load_state_dict(first.state_dict())
    assert bytes_of(second) == bytes_of(epoch)


@pytest.mark.parametrize("seedable", [False, True])
def test_a_prepared_loader_resumes_in_any_epoch(accelerator, seedable):
    from accelerate.data_loader import prepare_data_loader

    def make(seed):
        torch.manual_seed(seed)
        return prepare_data_loader(DataLoader(range(12), 2, True), None, 2, 1, use_seedable_sampler=seedable)

    unbroken = make(0)
    steps = [(batch.tolist(), unbroken.state_dict()) for _ in range(3) for batch in unbroken]
    for done, (_, state) in enumerate(steps, 1):
        (resumed := make(done)).load_state_dict(state)
        assert resumed.state_dict() == state
        assert [batch.tolist() for _ in range(done // 3, 3) for batch in resumed] == [step[0] for step in steps[done:]]


def test_accelerate_warns_of_an_override_that_it_drops(accelerator):
    class Short(DataLoader):
        def __len__(self):
            return 1

    with pytest.warns(UserWarning, match="lacks Short.__len__"):
        accelerator.prepare(Short(range(4)))


def test_a_loop_leaves_accelerate_alone(accelerator, monkeypatch):
    from accelerate.data_loader import DataLoaderAdapter

    monkeypatch.setattr(DataLoaderAdapter, "__init__", init := inspect.unwrap(DataLoaderAdapter.__init__))
    list(DataLoader(range(2)))
    assert DataLoaderAdapter.__init__ is init


class PassesOn(DataLoader):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)


@pytest.mark.parametrize("kind", [DataLoader, PassesOn])
@pytest.mark.parametrize("in_hook", [False, True])
def test_lightning_keeps_the_engine_and_its_options(damaged, kind, in_hook):
    import lightning

    class Model(lightning.LightningModule):
        def predict_dataloader(self):
            return kind(damaged, batch_size=2, on_error="skip", lazy_images=False)

        def predict_step(self, batch):
            return batch

    # For prediction it always builds a new loader.
    model, given = Model(), Model().predict_dataloader()
    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False, enable_checkpointing=False)
    assert len(labels_of(trainer.predict(model, None if in_hook else given))) == 5
    rebuilt = trainer.predict_dataloaders
    assert rebuilt is not given and type(rebuilt) is kind and not rebuilt.lazy_images
    assert rebuilt.explain().startswith("Everything is compiled") and len(rebuilt.skipped) == 1


def test_options_reach_only_a_rebuilt_loader(damaged):
    loader = pickle.loads(pickle.dumps(PassesOn(damaged, on_error="skip")))
    copied = {"pin_memory_device": loader.pin_memory_device}
    assert copied == {"pin_memory_device": ""} and b"stoker" not in pickle.dumps(copied)
    assert PassesOn(loader.dataset, **copied).on_error == "skip"
    assert make_twin(data.DataLoader(loader.dataset, **copied)).on_error == "skip"
    assert PassesOn(range(2), **copied).on_error == "raise"


@pytest.mark.parametrize("workers", [0, 1])
def test_a_subclass_chooses_the_sampler_and_wraps_the_iterator(folder, workers):
    class Own(DataLoader):
        def __init__(self, *arguments, **keywords):
            self.device = "mine"
            super().__init__(*arguments, **keywords)

        @property
        def _index_sampler(self):
            return [[3, 1], [2]]

        def _get_iterator(self):
            return (labels.tolist() for _, labels in super()._get_iterator())

    loader = Own(folder, num_workers=workers, persistent_workers=workers > 0)
    assert list(loader) == list(loader) == [[3, 1], [2]]
    assert loader.stats().batches == 4 and loader.device == "mine"


def test_a_subclass_with_torchs_iterator_gets_it_and_a_warning():
    class Own(DataLoader):
        def _get_iterator(self):
            return _SingleProcessDataLoaderIter(self)

    loader = Own(range(3), collate_fn=sum)
    with pytest.warns(UserWarning, match="Own._get_iterator"):
        assert list(loader) == [0, 1, 2]
    assert list(loader) == [0, 1, 2] and "torch's own iterators" in loader.explain()


def test_a_subclass_decides_how_a_stream_is_batched():
    class Numbers(data.IterableDataset):
        def __iter__(self):
            return iter(range(5))

    class Single(DataLoader):
        _auto_collation = False

    class Growing(DataLoader):
        _index_sampler = ([None], [None] * 2, [None] * 3)

    assert list(Single(Numbers(), 2, collate_fn=int)) == [*range(5)]
    loader = DataLoader(Numbers(), 2, collate_fn=list)
    loader.batch_sampler.batch_size = 3
    assert list(loader) == [[0, 1, 2], [3, 4]]
    with pytest.warns(UserWarning, match="your own batch sampler"):
        assert list(Growing(Numbers(), collate_fn=list)) == [[0], [1, 2], [3, 4]]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_subclass_that_repeats_its_sampler_for_ever(folder, workers):
    def run(base):
        class Endless(base):
            def __init__(self, *arguments, **keywords):
                super().__init__(*arguments, **keywords)
                repeated = itertools.chain.from_iterable(itertools.repeat(self.batch_sampler))
                object.__setattr__(self, "batch_sampler", repeated)
                self.batches = super().__iter__()

            def __iter__(self):
                return itertools.islice(self.batches, 3)

        loader = Endless(folder, 4, True, num_workers=workers, generator=torch.Generator().manual_seed(0))
        return [labels_of(loader) for _ in range(3)]

    assert run(DataLoader) == run(data.DataLoader)
