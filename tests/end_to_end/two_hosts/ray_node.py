"""The far host's Ray node. `ray start` would seek a route to a public name server, to learn its own address."""

import signal
from pathlib import Path

from ray._private.node import Node
from ray._private.parameter import RayParams

from tests.support.hosts import ADDRESSES, wait_for

# Each host has room for one actor of each kind, so the far host's can never be replaced.
ROOM = {"num_cpus": 2, "num_gpus": 0, "resources": {"pipeline": 1, "loader": 1}, "object_store_memory": 2**27}

if __name__ == "__main__":
    wait_for("address")
    addresses = {"gcs_address": Path("address").read_text(), "node_ip_address": ADDRESSES["far"]}
    node = Node(RayParams(**addresses, **ROOM, include_log_monitor=False), head=False)
    signal.pause()
