"""Checked by mypy and never run. Each ignored line is a mistake: strict mode fails if mypy stops reporting it."""

from typing import assert_type

import numpy as np
import torch

from stoker._frontends.vision.tracing.draws import uniform
from stoker._ir.columns import (
    Column,
    Computed,
    Planned,
    as_rows,
    attribute,
    calculate,
    entry,
    equal,
    maximum,
    require,
    where,
)
from stoker._ir.nodes import Node
from stoker._ir.primitives import Stride, Tensor
from stoker._ir.tensors import crop_view, tensor_of
from stoker._lazy.planning import check
from stoker._ops.arguments import SampleFloat, SampleInt, SampleInts
from stoker.data_node import DataNode


def accepted(image: Tensor, column: Column, rows: SampleInt, share: SampleFloat) -> list[Planned]:
    height = image.shape[0]
    require((rows <= height) & (share > 0) | equal(rows, 0), "{} rows", rows)
    crop_view(image, {0: (rows, maximum(height - rows, 0))})
    assert_type(2 * column - share, Column)
    assert_type(calculate(np.sqrt, column), Column)
    assert_type(calculate(np.sqrt, share), Computed)
    return [1, 0.5, True, np.uint64(1), np.zeros((1, 3), np.float32), -share, abs(share), where(rows > 1, rows, 0.5)]


def not_planned_values(image: Tensor, node: Node, output: DataNode, rows: SampleInt, sizes: SampleInts) -> None:
    tensor_of(image, np.float32)  # type: ignore[arg-type]
    tensor_of(torch.zeros(1), np.float32)  # type: ignore[arg-type]
    tensor_of([1, 2], np.float32)  # type: ignore[arg-type]
    tensor_of(sizes, np.float32)  # type: ignore[arg-type]
    equal(rows, "1")  # type: ignore[arg-type]
    Stride(0, None)  # type: ignore[arg-type]
    maximum(rows, node)  # type: ignore[arg-type]
    uniform(0, output)  # type: ignore[arg-type]
    calculate(np.sqrt, image)  # type: ignore[call-overload]
    where(rows > 0, image, 0)  # type: ignore[call-overload]


def wrong_arithmetic(image: Tensor, column: Column, value: Planned) -> None:
    _ = column + image  # type: ignore[arg-type]
    _ = value + "1"  # type: ignore[arg-type, operator]
    _ = value * None  # type: ignore[arg-type, operator]
    _ = value**2  # type: ignore[operator]
    _ = ~column  # type: ignore[operator]
    _ = value[0]  # type: ignore[index]


def wrong_kind_of_planned_value(image: Tensor, rows: SampleInt, share: SampleFloat) -> None:
    range(image.shape[0])  # type: ignore[arg-type]
    int(rows)  # type: ignore[arg-type]
    as_rows(share)  # type: ignore[arg-type]
    attribute(rows, "shapes")  # type: ignore[arg-type]
    entry(share, 0)  # type: ignore[arg-type]
    require(share, "a float is no condition")  # type: ignore[arg-type]
    check(share, "a float is no condition")  # type: ignore[arg-type]
