"""An `ElasticSampler` under accelerate, Lightning and Fabric. Ranks are simulated by the sampler's arguments."""

import itertools
import warnings
from functools import partial

import pytest
import torch
from torch.utils import data

from stoker import DataLoader
from stoker.samplers import ElasticSampler
from tests.frontends.vision.loading.test_rebuilding import accelerator  # noqa: F401
from tests.support.clusters import Cluster, flatten

pytestmark = pytest.mark.slow


def prepare(ranks, rank, batch_size, kind=DataLoader, **options):
    from accelerate.data_loader import prepare_data_loader

    loader = kind(range(50), batch_size, sampler=ElasticSampler(range(50), ranks, rank))
    return prepare_data_loader(loader, **{"num_processes": ranks, "process_index": rank} | options)


def join(loaders, steps=None):
    return [torch.cat(batches).tolist() for batches in itertools.islice(zip(*loaders, strict=True), steps)]


def test_accelerate_shards_nothing_again_and_resumes_on_other_ranks(accelerator):  # noqa: F811
    whole = Cluster(range(50), 1, 12)
    epochs = [whole.join() for _ in range(3)]
    first, second = [prepare(3, rank, 4) for rank in range(3)], [prepare(2, rank, 6) for rank in range(2)]
    assert (len(first[0]), first[0].total_batch_size) == (5, 12)
    assert join(first) == epochs[0]
    done = join(first, 2)
    for loader in second:
        loader.load_state_dict(first[0].state_dict())
    assert [done + join(second), join(second)] == epochs[1:]
    for loader in second:
        loader.sampler.set_epoch(1)
    assert join([accelerator.skip_first_batches(loader, 4) for loader in second]) == epochs[1][4:]
    assert join(second) == epochs[2]


def test_accelerate_takes_no_sample_for_padding(accelerator):  # noqa: F811
    assert sum(len(accelerator.gather_for_metrics(batch)) for batch in prepare(1, 0, 12)) == 50


def test_accelerate_is_refused_where_it_would_shard_again(accelerator):  # noqa: F811
    with pytest.raises(ValueError, match="for rank 1 of 2, but accelerate has rank 1 of 4"):
        prepare(2, 1, 4, num_processes=4)
    for options in {"split_batches": True}, {"dispatch_batches": True, "put_on_device": True}:
        with pytest.raises(ValueError, match="Leave out dispatch_batches and split_batches"):
            prepare(2, 0, 4, **options)
    with pytest.raises(ValueError, match="accelerate would share those out again"):
        list(prepare(2, 0, 4, data.DataLoader))


def make_loader(batch_size, state=None):
    return Cluster(range(24), 1, batch_size, state).loaders[0]


def list_order(epochs):
    loader = make_loader(24)
    return flatten(flatten(join([loader]) for _ in range(epochs)))


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """Trains for two epochs, and gives the samples and when it validated. Checkpoints are named by their samples."""
    import lightning

    from tests.end_to_end.training_runs import trainer

    folder = tmp_path_factory.mktemp("checkpoints")

    class Model(lightning.LightningModule):
        def __init__(self, get_loader):
            super().__init__()
            self.weight, self.seen, self.validated = torch.nn.Parameter(torch.ones(())), [], []
            self.get_loader = get_loader

        def train_dataloader(self):
            return self.get_loader()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def training_step(self, batch):
            self.seen += batch.tolist()
            return self.weight * 0

        def validation_step(self, batch):
            self.validated.append(len(self.seen))

        def on_train_batch_end(self, *_):
            if len(self.seen) in (16, 24) and not (path := folder / str(len(self.seen))).exists():
                self.trainer.save_checkpoint(path)

    def fit(get_loader, after=None):
        model, checkpoint = Model(get_loader), after and folder / str(after)
        trainer(max_epochs=2, num_sanity_val_steps=0).fit(model, val_dataloaders=[0], ckpt_path=checkpoint)
        return model.seen, model.validated

    with warnings.catch_warnings(action="ignore"):
        assert fit(partial(make_loader, 4)) == (list_order(2), [24, 48])
    return fit


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch_size", [2, 6])
def test_lightning_finishes_and_validates_an_epoch_that_it_resumes_with_another_batch_size(fit, batch_size):
    assert fit(partial(make_loader, batch_size), 16) == (list_order(2)[16:], [8, 32])
    assert fit(partial(make_loader, batch_size), 24)[0] == list_order(2)[24:]


@pytest.mark.filterwarnings("ignore")
def test_a_state_may_be_loaded_in_a_hook_of_lightnings(fit):
    join([first := make_loader(4)], 2)
    assert fit(partial(make_loader, 4, first.state_dict()))[0] == list_order(2)[8:]


@pytest.mark.filterwarnings("ignore")
def test_a_lightning_that_counts_otherwise_gets_a_warning(fit, monkeypatch):
    from lightning.pytorch.loops.training_epoch_loop import _TrainingEpochLoop

    def load_without_count(loader, state):
        with monkeypatch.context() as patch:
            patch.setattr(_TrainingEpochLoop, "batch_progress", property(lambda _: None), raising=False)
            load(loader, state)

    load = DataLoader.load_state_dict
    monkeypatch.setattr(DataLoader, "load_state_dict", load_without_count)
    with pytest.warns(UserWarning, match="cannot set the step count of this version of Lightning"):
        assert fit(partial(make_loader, 4), 16)[0] == list_order(2)[16:]


def test_fabric_goes_on_from_a_state_or_an_epoch_that_was_set():
    import lightning

    fabric, order = lightning.Fabric(accelerator="cpu"), list_order(3)
    wrapped = fabric.setup_dataloaders(first := make_loader(4))
    assert flatten(join([wrapped]) + join([wrapped], 2)) == order[:32]
    resumed = fabric.setup_dataloaders(second := make_loader(6, first.state_dict()))
    second.sampler.set_epoch(1)
    assert flatten(join([resumed]) + join([resumed])) == order[32:]
    assert flatten(join([wrapped])) == order[48:]  # as with torch's sampler, a loop that was left is not repeated
    first.sampler.set_epoch(0)
    assert flatten(join([wrapped])) == order[:24]
