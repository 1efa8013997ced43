"""One rank of examples/train_elastic.py, for both kinds in turn. It notes each step, and pauses for the test."""

import json
import runpy
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist

from tests.support.hosts import PATIENCE, wait_for
from tests.support.paths import EXAMPLES

KINDS = ("loader", "pipeline")
LAST_SHARED_STEP = 2

if __name__ == "__main__":
    train = runpy.run_path(str(EXAMPLES / "train_elastic.py"))["train"]
    dist.init_process_group("gloo", timeout=timedelta(seconds=PATIENCE))
    rank, world = dist.get_rank(), dist.get_world_size()
    if world == 1:
        wait_for("gone")  # or the far host is late, and torchrun will restart this rank when it joins
    for results in zip(*(train("photos", f"{kind}.pt", kind) for kind in KINDS), strict=True):
        with open(f"rank{rank}of{world}.jsonl", "a") as log:
            for kind, (step, labels, _) in zip(KINDS, results, strict=True):
                print(json.dumps([kind, step, labels.tolist()]), file=log)
        if (step, world) == (LAST_SHARED_STEP, 2):
            dist.barrier()
            Path("paused").touch()
            wait_for("gone")
            dist.group.WORLD.set_timeout(timedelta(seconds=1))  # only now, since a loaded machine may be that late
    dist.destroy_process_group()
