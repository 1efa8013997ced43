"""An `ElasticSampler` under accelerate and Lightning. Ranks are simulated by the sampler's arguments."""

import itertools

import pytest
import torch
from torch.utils import data

from stoker import DataLoader
from stoker.samplers import ElasticSampler
from tests.frontends.vision.loading.test_rebuilding import accelerator  # noqa: F401
from tests.support.clusters import Cluster, flatten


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


@pytest.mark.filterwarnings("ignore")
def test_lightning_finishes_and_validates_an_epoch_that_it_resumes_with_another_batch_size(tmp_path):
    import lightning

    from tests.end_to_end.training_runs import trainer

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen, self.validated = torch.nn.Parameter(torch.ones(())), [], []

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def training_step(self, batch):
            self.seen += batch.tolist()
            return self.weight * 0

        def validation_step(self, batch):
            self.validated.append(len(self.seen))

        def on_train_batch_end(self, *_):
            if len(self.seen) in (16, 24):
                self.trainer.save_checkpoint(tmp_path / f"{self.trainer.train_dataloader.batch_size}-{len(self.seen)}")

    def fit(batch_size, checkpoint=None):
        loader = DataLoader(range(24), batch_size, sampler=ElasticSampler(range(24), 1, 0))
        trainer(max_epochs=2, num_sanity_val_steps=0).fit(model := Model(), loader, [0], ckpt_path=checkpoint)
        return model.seen, model.validated

    whole = Cluster(range(24), 1, 24)
    order = flatten(whole.join() + whole.join())
    assert fit(4) == (order, [24, 48])
    for batch_size in 2, 6:
        assert fit(batch_size, tmp_path / "4-16") == (order[16:], [8, 32])
        assert fit(batch_size, tmp_path / "4-24")[0] == order[24:]
