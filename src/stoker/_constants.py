"""From a user's number, list or array to a constant in the graph."""

import reprlib
from typing import Any

import numpy as np

from stoker._building import add_node
from stoker._core.enums import DALI_TYPES
from stoker._graph.nodes import Port
from stoker._operators.control import constant

_NARROWER = {np.dtype(np.float64): np.float32, np.dtype(np.int64): np.int32}


def constant_port(value: Any, layout: str = "") -> Port:
    """64-bit numbers become 32-bit, as in DALI."""
    array = np.array(value, order="C")
    if array.dtype not in DALI_TYPES:
        raise TypeError(f"expected a node, a number or an array of numbers, but got {reprlib.repr(value)}")
    array = array.astype(_NARROWER.get(array.dtype, array.dtype))
    return Port(add_node(constant, (), {"value": array, "layout": layout}))
