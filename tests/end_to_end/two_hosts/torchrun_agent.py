"""torchrun on one host. It forks its ranks, which spares each of them seconds of imports."""

import os
import socket

import torch._dynamo  # noqa: F401 (DistributedDataParallel imports it)
from torch.distributed import run

from tests.end_to_end.two_hosts import torchrun_rank
from tests.support.hosts import ADDRESSES, wait_for

# The last rendezvous ends when the far host's heartbeats have been missed.
SETTINGS = "keep_alive_interval=1,keep_alive_max_attempt=5,last_call_timeout=2"

if __name__ == "__main__":
    if (host := socket.gethostname()) == "far":
        wait_for("alone")
    arguments = f"""--nnodes 1:2 --max-restarts 3 --rdzv-backend c10d --rdzv-endpoint {ADDRESSES["near"]}:29400
        --rdzv-conf {SETTINGS},is_host={host == "near"} --local-addr {ADDRESSES[host]} --start-method fork --run-path"""
    run.main([*arguments.split(), torchrun_rank.__file__])
    os._exit(0)  # torch takes seconds to unload
