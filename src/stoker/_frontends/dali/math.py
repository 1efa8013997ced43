"""The element-wise functions of `stoker.math`."""

from typing import Any

from stoker._frontends.dali.graph.data_node import DataNode, apply_arithmetic


def abs(input: Any) -> DataNode:
    """The absolute value, in the input's type."""
    return apply_arithmetic("abs", input)


def fabs(input: Any) -> DataNode:
    """The absolute value, as a float."""
    return apply_arithmetic("fabs", input)


def floor(input: Any) -> DataNode:
    """The nearest whole number that is not greater, as a float."""
    return apply_arithmetic("floor", input)


def ceil(input: Any) -> DataNode:
    """The nearest whole number that is not less, as a float."""
    return apply_arithmetic("ceil", input)


def sqrt(input: Any) -> DataNode:
    """The square root."""
    return apply_arithmetic("sqrt", input)


def rsqrt(input: Any) -> DataNode:
    """One over the square root."""
    return apply_arithmetic("rsqrt", input)


def cbrt(input: Any) -> DataNode:
    """The cube root."""
    return apply_arithmetic("cbrt", input)


def exp(input: Any) -> DataNode:
    """The number e to the power of the input."""
    return apply_arithmetic("exp", input)


def log(input: Any) -> DataNode:
    """The natural logarithm."""
    return apply_arithmetic("log", input)


def log2(input: Any) -> DataNode:
    """The logarithm to base 2."""
    return apply_arithmetic("log2", input)


def log10(input: Any) -> DataNode:
    """The logarithm to base 10."""
    return apply_arithmetic("log10", input)


def sin(input: Any) -> DataNode:
    """The sine of an angle in radians."""
    return apply_arithmetic("sin", input)


def asin(input: Any) -> DataNode:
    """The angle, in radians, that has this sine."""
    return apply_arithmetic("asin", input)


def sinh(input: Any) -> DataNode:
    """The hyperbolic sine."""
    return apply_arithmetic("sinh", input)


def asinh(input: Any) -> DataNode:
    """The inverse of the hyperbolic sine."""
    return apply_arithmetic("asinh", input)


def cos(input: Any) -> DataNode:
    """The cosine of an angle in radians."""
    return apply_arithmetic("cos", input)


def acos(input: Any) -> DataNode:
    """The angle, in radians, that has this cosine."""
    return apply_arithmetic("acos", input)


def cosh(input: Any) -> DataNode:
    """The hyperbolic cosine."""
    return apply_arithmetic("cosh", input)


def acosh(input: Any) -> DataNode:
    """The inverse of the hyperbolic cosine."""
    return apply_arithmetic("acosh", input)


def tan(input: Any) -> DataNode:
    """The tangent of an angle in radians."""
    return apply_arithmetic("tan", input)


def atan(input: Any) -> DataNode:
    """The angle, in radians, that has this tangent."""
    return apply_arithmetic("atan", input)


def tanh(input: Any) -> DataNode:
    """The hyperbolic tangent."""
    return apply_arithmetic("tanh", input)


def atanh(input: Any) -> DataNode:
    """The inverse of the hyperbolic tangent."""
    return apply_arithmetic("atanh", input)


def atan2(x: Any, y: Any) -> DataNode:
    """The angle, from -pi to pi, whose tangent is `x / y`. The two signs decide the quadrant."""
    return apply_arithmetic("atan2", x, y)


def pow(base: Any, exponent: Any) -> DataNode:
    """`base ** exponent`. For two integers the result is an integer, rounded towards zero."""
    return apply_arithmetic("pow", base, exponent)


def fpow(base: Any, exponent: Any) -> DataNode:
    """`base ** exponent`, as a float."""
    return apply_arithmetic("fpow", base, exponent)


def min(left: Any, right: Any) -> DataNode:
    """The lesser of the two, in their common type."""
    return apply_arithmetic("min", left, right)


def max(left: Any, right: Any) -> DataNode:
    """The greater of the two, in their common type."""
    return apply_arithmetic("max", left, right)


def clamp(value: Any, lo: Any, hi: Any) -> DataNode:
    """The value limited to the range from `lo` to `hi`, in the common type of the three."""
    return apply_arithmetic("clamp", value, lo, hi)
