"""Warns or raises if a graph asks for the GPU where there is none."""

from collections.abc import Sequence

from stoker._backends.triton.availability import find_unavailable_reason
from stoker._core.callers import report_no_gpu
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._ir.nodes import Node
from stoker._ir.order import sort_topologically


def check_devices(outputs: Sequence[DataNode], require_gpu: bool) -> None:
    nodes = sort_topologically([output._port.node for output in outputs], Node.sources)
    asks = any(output.device != "cpu" for output in outputs) or any(node.device != "cpu" for node in nodes)
    if asks and (reason := find_unavailable_reason()):
        report_no_gpu("The pipeline runs", reason, require_gpu)
