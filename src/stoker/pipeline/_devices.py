"""What happens to a graph that asks for the GPU where there is none."""

import functools
from collections.abc import Sequence

from stoker._backends.gpu.availability import unavailable_reason
from stoker._building import warn_user
from stoker._graph.nodes import Node
from stoker._graph.order import in_order
from stoker.data_node import DataNode

_ASKS = 'it asks for the GPU (device="gpu", "mixed" or .gpu())'


@functools.cache
def _warn_once(reason: str) -> None:
    warn_user(f"The pipeline runs on the CPU: {_ASKS}, but {reason}. Pipeline(require_gpu=True) makes this an error.")


def check_devices(outputs: Sequence[DataNode], require_gpu: bool) -> None:
    nodes = in_order([output._port.node for output in outputs], Node.sources)
    asks = any(output.device != "cpu" for output in outputs) or any(node.device != "cpu" for node in nodes)
    if asks and (reason := unavailable_reason()):
        if require_gpu:
            raise RuntimeError(f"Pipeline: require_gpu=True, and {_ASKS}, but {reason}")
        _warn_once(reason)
