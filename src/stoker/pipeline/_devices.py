"""What happens to a graph that asks for the GPU."""

import functools
from collections.abc import Sequence

from stoker._building import warn_user
from stoker._graph.nodes import Node
from stoker._graph.order import in_order
from stoker.data_node import DataNode

_NO_GPU = 'it asks for the GPU (device="gpu", "mixed" or .gpu()), but this version of stoker runs only on the CPU'


@functools.cache
def _warn_once() -> None:
    warn_user(f"The pipeline runs on the CPU: {_NO_GPU}. Pipeline(require_gpu=True) makes this an error.")


def check_devices(outputs: Sequence[DataNode], require_gpu: bool) -> None:
    nodes = in_order([output._port.node for output in outputs], Node.sources)
    if any(output.device != "cpu" for output in outputs) or any(node.device != "cpu" for node in nodes):
        if require_gpu:
            raise RuntimeError(f"Pipeline: require_gpu=True, and {_NO_GPU}")
        _warn_once()
