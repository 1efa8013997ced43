"""The values that a pipeline's definition passes from operator to operator."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.graph.data_node import DataNode, newaxis

__all__ = ["DataNode", "newaxis"]

_publish(__name__)
