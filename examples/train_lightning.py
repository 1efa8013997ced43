"""Trains with Lightning, from a pipeline or a DataLoader: python train_lightning.py FOLDER [pipeline|loader]

Lightning's checkpoints hold the place in the data, so `fit(ckpt_path=...)` goes on in the middle of an epoch.
"""

import sys

import lightning
import torch

import stoker
from stoker import datasets, fn, types
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2

BATCH_SIZE, SIZE, CLASSES = 2, 32, 10


@stoker.pipeline_def(batch_size=BATCH_SIZE)
def training(folder, shard_id, num_shards):
    files, labels = fn.readers.file(
        file_root=folder, shard_id=shard_id, num_shards=num_shards, random_shuffle=True, name="Reader"
    )
    images = fn.random_resized_crop(fn.decoders.image(files), size=SIZE)
    images = fn.crop_mirror_normalize(images, mean=128, std=64, mirror=fn.random.coin_flip(), dtype=types.FLOAT)
    return images, fn.cast(labels[0], dtype=types.INT64)


class Classifier(lightning.LightningModule):
    def __init__(self, folder, kind):
        super().__init__()
        self.folder, self.kind = folder, kind
        self.linear = torch.nn.Linear(3, CLASSES)

    def train_dataloader(self):
        if self.kind == "pipeline":
            pipe = training(self.folder, self.global_rank, self.trainer.world_size, seed=1 + self.global_rank)
            return DALIGenericIterator(pipe, ["images", "labels"], reader_name="Reader")
        steps = [v2.RandomResizedCrop(SIZE), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
        photos = datasets.ImageFolder(self.folder, v2.Compose([*steps, v2.Normalize([0.5] * 3, [0.25] * 3)]))
        return stoker.DataLoader(photos, BATCH_SIZE, shuffle=True)  # with several ranks, Lightning adds the sampler

    def training_step(self, batch, index):
        images, labels = batch[0].values() if self.kind == "pipeline" else batch
        loss = torch.nn.functional.cross_entropy(self.linear(images.mean((2, 3))), labels)
        self.log("loss", loss, on_step=False, on_epoch=True, batch_size=len(labels), sync_dist=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.2)


if __name__ == "__main__":
    lightning.Trainer(max_epochs=10).fit(Classifier(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "pipeline"))
