"""Normalization by given statistics, by each sample's own, or by the batch's."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import Failure
from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.tensor.reductions import require_broadcastable, resolve_axes
from stoker._ir.columns import Planned, equal, expect_rows, where
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Port
from stoker._ir.primitives import Reduction, Tensor
from stoker._ir.tensors import TensorType, tensor_of, volume
from stoker._ir.terms import Operand, evaluate_term, saturate_array, saturate_cast, term
from stoker._ops.arguments import FINITE, ArgumentKind, Ints, Vector, at_least
from stoker._ops.declaration import Operator, default, operator
from stoker._ops.tensor.reductions import divide_sum, reduce_to


def _to_numbers(value: Any) -> Any:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iuf" or not numbers.size or not np.isfinite(numbers).all():
        raise ValueError("a finite number, or an array of them")
    return np.atleast_1d(numbers).tolist()


# Unlike `SampleFloats`, a constant keeps its shape.
Statistic = Annotated[Vector, ArgumentKind(_to_numbers, "float", many=True, column_type=np.float64, opaque=True)]


@dataclass(frozen=True)
class Scaling:
    """The arguments of both forms of `normalize`.

    Args:
        axes: The axes that the statistics are taken over. By default, those along which the given `mean` or `stddev`
            has extent 1, or else all.
        axis_names: The same as letters of the layout, such as "HW".
        batch: Whether the statistics are taken over all samples together, which must then agree in the other axes.
            `mean` and `stddev` can then only be single constants.
        mean: A number or an array that broadcasts to the input, instead of the measured mean.
        stddev: Likewise, instead of the deviation that is measured around the mean.
        ddof: The measured variance is the squares' sum divided by their number less this.
        epsilon: What to add to the variance, whether measured or given.
        scale: A factor on the result.
        shift: What the mean becomes.
        dtype: The result's type, to which it is rounded and clamped.
    """

    axes: Ints | None = None
    axis_names: str | None = None
    batch: bool = False
    mean: Statistic | None = None
    stddev: Statistic | None = None
    ddof: Annotated[int, at_least(0)] = 0
    epsilon: Annotated[float, at_least(0)] = 0.0
    scale: Annotated[float, FINITE] = 1.0
    shift: Annotated[float, FINITE] = 0.0
    dtype: DataType = default(DALIDataType.FLOAT)

    def reduced_axes(self, ndim: int, layout: str) -> list[int]:
        if self.axes == () or self.axis_names == "":
            raise ValueError("axes or axis_names must name at least one axis")
        return resolve_axes(ndim, layout, self.axes, self.axis_names)


def _to_tensor(given: Vector) -> Tensor:
    if given.source is not None:
        return given.source
    values = expect_rows(given.values)
    shape = values.shape[1:]
    return tensor_of(values.reshape(1, -1), np.float32, () if shape == (1,) else shape)


def _infer_statistics_shape(source: Tensor, given: Mapping[str, Tensor], scaling: Scaling) -> Sequence[Planned]:
    if scaling.axes is None and scaling.axis_names is None:
        shape: list[Planned] = [1] * source.ndim
        for name, tensor in given.items():
            require_broadcastable(name, tensor.shape, source.shape)
            for axis in range(-min(tensor.ndim, source.ndim), 0):
                shape[axis] = where(equal(tensor.shape[axis], 1), shape[axis], source.shape[axis])
        return shape
    axes = scaling.reduced_axes(source.ndim, source.layout)
    shape = [1 if axis in axes else size for axis, size in enumerate(source.shape)]
    for name, tensor in given.items():
        require_broadcastable(name, tensor.shape, shape)
    return shape


def _make_scalar(value: float) -> Tensor:
    return tensor_of(value, np.float64)


def _compute_gain(stddev: Operand, scale: float) -> Tensor:
    """Returns `scale / stddev`, or 0 where there is no deviation."""
    flat = saturate_cast(term("equal", stddev, _make_scalar(0)), np.float64)
    factor = term("multiply", term("subtract", _make_scalar(1), flat), _make_scalar(scale))
    return evaluate_term(saturate_cast(term("divide", factor, term("add", stddev, flat)), np.float32))


def _check_single_constant(name: str, given: Vector | Port | None) -> float | None:
    if given is None:
        return None
    if isinstance(given, Port) or expect_rows(given.values).size != 1:
        raise ValueError(f"with batch=True, {name} must be a single constant")
    return float(expect_rows(given.values).item())


@operator("normalize", hosted=True)
def _normalize_batch(input: Port, /, *, scaling: Scaling) -> BatchOperation:
    given_mean, given_stddev = (
        _check_single_constant("mean", scaling.mean),
        _check_single_constant("stddev", scaling.stddev),
    )

    def normalize_samples(samples: list[Array], axes: tuple[int, ...]) -> list[Array]:
        count = sum(volume([sample.shape[axis] for axis in axes]) for sample in samples)
        mean: Any = given_mean
        if mean is None:
            mean = sum(sample.sum(axes, np.float64, keepdims=True) for sample in samples) / max(count, 1)
        centered = [np.asarray(np.subtract(sample, np.float32(mean), dtype=np.float32)) for sample in samples]
        stddev: Any = given_stddev
        if stddev is None:
            squares = sum(np.square(sample).sum(axes, np.float64, keepdims=True) for sample in centered)
            stddev = np.sqrt(squares / (count - scaling.ddof if count > scaling.ddof else np.inf))
        if scaling.epsilon:
            stddev = np.sqrt(stddev**2 + scaling.epsilon)
        gain = (scaling.scale / np.where(stddev == 0, np.inf, stddev)).astype(np.float32)
        for sample in centered:
            sample *= gain
            sample += scaling.shift
        return [np.asarray(saturate_array(sample, scaling.dtype), order="C") for sample in centered]

    def compute(call: BatchCall) -> list[Batch]:
        batch, node = call.batches[input], call.node
        axes = tuple(scaling.reduced_axes(batch.ndim, batch.layout))
        results = [np.zeros((0,) * batch.ndim, scaling.dtype)] * batch.rows
        shapes = batch.shapes[call.rows]
        if len(np.unique(np.delete(shapes, axes, axis=1), axis=0)) > 1:
            problem = "with batch=True, the samples must agree in the axes that are not reduced, but have the shapes "
            failure = Failure(node, node.describe(problem + reprlib.repr(np.unique(shapes, axis=0).tolist())), False)
            for row in call.rows:
                call.context.fail(row, failure)
        else:
            for row, result in zip(call.rows, normalize_samples(list(map(batch.sample, call.rows)), axes), strict=True):
                results[row] = result
        return [Batch.from_samples(results, batch.layout)]

    def infer_types(kinds: Mapping[Port, TensorType]) -> list[TensorType]:
        scaling.reduced_axes(len(kinds[input].shape), kinds[input].layout)
        return [kinds[input]._replace(dtype=scaling.dtype)]

    return BatchOperation(compute, infer_types, mixes_samples=True)


def _choose_variant(arguments: Mapping[str, Any]) -> Operator | None:
    return _normalize_batch if arguments.get("batch") else None


@operator("normalize", variant=_choose_variant)
def normalize(input: Tensor, /, *, scaling: Scaling) -> Tensor:
    """Computes `scale * (input - mean) / stddev + shift`, and measures the mean or the deviation unless it is given.

    Where the deviation is 0, the result is `shift`.
    """
    given = {name: _to_tensor(v) for name, v in (("mean", scaling.mean), ("stddev", scaling.stddev)) if v is not None}
    shape = _infer_statistics_shape(input, given, scaling)
    count = volume(
        [where(equal(kept, 1), size, 1) for size, kept in zip(input.shape, shape, strict=True) if kept is not size]
    )
    mean = given.get("mean") or divide_sum(reduce_to(input, Reduction.SUM, shape), count)
    mean = evaluate_term(saturate_cast(mean, np.float32))
    if "stddev" in given:
        stddev = saturate_cast(given["stddev"], np.float64)
    else:
        freedom = where(count > scaling.ddof, count - scaling.ddof, np.inf)
        stddev = term("sqrt", divide_sum(reduce_to(input, Reduction.SQUARES, shape, mean), freedom))
    if scaling.epsilon:
        stddev = term("sqrt", term("add", term("multiply", stddev, stddev), _make_scalar(scaling.epsilon)))
    result = term(
        "multiply", term("subtract", saturate_cast(input, np.float32), mean), _compute_gain(stddev, scaling.scale)
    )
    if scaling.shift:
        result = term("add", result, tensor_of(scaling.shift, np.float32))
    return evaluate_term(saturate_cast(result, scaling.dtype), input.layout)
