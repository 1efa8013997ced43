"""One rank of examples/train_elastic.py, for both kinds in turn. It notes each step, and pauses for the test."""

import json
import runpy
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist

from tests.support.hosts import PATIENCE, wait_for
from tests.support.paths import EXAMPLES

KINDS = ("loader", "pipeline")
SHARED_STEPS = [2, 3]
train = runpy.run_path(str(EXAMPLES / "train_elastic.py"))["train"]


def pause(sign):
    """Only the near host's rank of two goes on afterwards. The others end while they wait."""
    Path(sign).touch()
    wait_for("gone")


def main():
    dist.init_process_group("gloo", timeout=timedelta(seconds=PATIENCE))
    rank, world = dist.get_rank(), dist.get_world_size()
    if world == 1 and Path("alone").exists():
        pause("alone")  # the far host may have missed a rendezvous, and torchrun then holds another
    for results in zip(*(train("photos", f"{kind}.pt", kind) for kind in KINDS), strict=True):
        with open(f"rank{rank}of{world}.jsonl", "a") as log:
            for kind, (step, labels, _) in zip(KINDS, results, strict=True):
                print(json.dumps([kind, step, labels.tolist()]), file=log)
        if step == SHARED_STEPS[0] - 1:
            pause("alone")
        if step == SHARED_STEPS[-1]:
            pause(f"rank{rank}.paused")
            dist.group.WORLD.set_timeout(timedelta(seconds=1))  # only now, since a loaded machine may be that late
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
