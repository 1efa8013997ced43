"""Element-wise functions of nodes.

Operands may be nodes, numbers or arrays, and broadcast as in NumPy. Unless a function says otherwise, integers give
float32 and floats keep their type. Float16, and bools alone, are not taken.
"""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.math import (
    abs,
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cbrt,
    ceil,
    clamp,
    cos,
    cosh,
    exp,
    fabs,
    floor,
    fpow,
    log,
    log2,
    log10,
    max,
    min,
    pow,
    rsqrt,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "cos",
    "cosh",
    "exp",
    "fabs",
    "floor",
    "fpow",
    "log",
    "log2",
    "log10",
    "max",
    "min",
    "pow",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]

_publish(__name__)
