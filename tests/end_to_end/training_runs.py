"""Runs the examples that train with PyTorch. As a script, it is one rank under torchrun, and writes what it saw."""

import json
import runpy
import sys
import zlib
from pathlib import Path

import lightning
import torch
import torch.distributed as dist

from tests.support.paths import EXAMPLES

KINDS = ("pipeline", "loader")
Classifier = runpy.run_path(str(EXAMPLES / "train_lightning.py"))["Classifier"]


class Witness(lightning.Callback):
    """Notes each batch, and saves checkpoints in the middle of an epoch, at its last step and after it."""

    def __init__(self, folder=None):
        self.folder, self.batches, self.saved, self.losses = folder, [], [], []

    def save(self, trainer):
        if self.folder and trainer.current_epoch == 1:
            self.saved.append((len(self.batches), Path(self.folder, f"{len(self.saved)}.ckpt")))
            trainer.save_checkpoint(self.saved[-1][1])

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        images, labels = batch[0].values() if module.kind == "pipeline" else batch
        self.batches.append([trainer.current_epoch, zlib.crc32(images.contiguous().numpy()), labels.tolist()])
        self.losses.append(outputs["loss"].item())
        if index == 0 or trainer.is_last_batch:
            self.save(trainer)

    def on_train_epoch_end(self, trainer, module):
        self.save(trainer)


def trainer(**options):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return lightning.Trainer(accelerator="cpu", **quiet, **options)


def lightning_runs(photos, scratch, kind, **strategy):
    """An unbroken run's losses and batches, and for each checkpoint the steps before it and the batches after."""

    def fit(witness, seed, checkpoint=None):
        torch.manual_seed(seed)
        model = Classifier(photos, kind)
        trainer(max_epochs=3, callbacks=[witness], **strategy).fit(model, ckpt_path=checkpoint)

    fit(unbroken := Witness(scratch), 0)
    resumed = []
    for steps, checkpoint in unbroken.saved:
        fit(witness := Witness(), 1, checkpoint)
        resumed.append([steps, witness.batches])
    return unbroken.losses, unbroken.batches, resumed


def rank_report(photos, scratch):
    example, report = runpy.run_path(str(EXAMPLES / "train_ddp.py")), {}
    for kind in KINDS:
        torch.manual_seed(0)
        model, loss = example["train"](photos, kind)
        epochs = example["EPOCHS"][kind](photos)
        labels = [[label for _, batch in next(epochs) for label in batch.tolist()] for _ in range(2)]
        report[kind] = {"loss": loss, "weights": model.weight.tolist(), "labels": labels}
        report[kind]["lightning"] = lightning_runs(photos, scratch, kind, strategy="ddp", devices=2)
    return report


if __name__ == "__main__":
    dist.init_process_group("gloo")
    Path(sys.argv[2], f"{dist.get_rank()}.json").write_text(json.dumps(rank_report(*sys.argv[1:])))
    dist.destroy_process_group()
