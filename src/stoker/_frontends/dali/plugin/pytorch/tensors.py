"""Turns the engine's batches into PyTorch's tensors."""

import math
from typing import Any

import numpy as np
import torch

from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.tensors import TensorGPU, TensorListGPU
from stoker._core.batch import Array, Batch
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.tensors import TensorCPU, TensorListCPU

to_torch_type: dict[DALIDataType, torch.dtype] = {
    dali_type: getattr(torch, dtype.name) for dtype, dali_type in DALI_TYPES.items()
}


def _to_tensor(array: Array, copy: bool = False) -> torch.Tensor:
    """Also copies a read-only array, since PyTorch has no read-only tensors."""
    return torch.from_numpy(array.copy() if copy or not array.flags.writeable else array)


def to_dense(batch: Batch, copy: bool) -> torch.Tensor:
    """Copies a batch that is borrowed, since training code must not write into the data that was fed."""
    if isinstance(batch, DeviceBatch):
        return (batch.clone() if copy or batch.borrowed else batch).tensor()
    return _to_tensor(batch.dense(), batch.array is not None and (copy or batch.borrowed))


def to_list(batch: Batch, copy: bool) -> list[torch.Tensor]:
    if isinstance(batch, DeviceBatch):
        return (batch.clone() if copy or batch.borrowed else batch).tensors()
    return [_to_tensor(sample, copy or batch.borrowed) for sample in batch.samples()]


def to_sparse(batch: Batch) -> torch.Tensor:
    """Makes a COO tensor that is as large as the largest sample on each axis, and stores every element."""
    values = torch.cat([sample.reshape(-1) for sample in to_list(batch, False)])
    indices = [np.indices((1, *shape)).reshape(batch.ndim + 1, math.prod(shape)) for shape in batch.shapes.tolist()]
    for row, block in enumerate(indices):
        block[0] = row
    positions = torch.from_numpy(np.concatenate(indices, axis=1)).to(values.device)
    shape = batch.rows, *batch.shapes.max(axis=0).tolist()
    # Whatever the argument says, torch 2.11 warns unless the global setting has been chosen. So it is set to itself.
    checks: Any = torch.sparse.check_sparse_tensor_invariants
    with checks(checks.is_enabled()):
        return torch.sparse_coo_tensor(positions, values, shape, check_invariants=False)


def feed_ndarray(
    dali_tensor: TensorCPU | TensorListCPU | TensorGPU | TensorListGPU, arr: torch.Tensor, cuda_stream: Any = None
) -> torch.Tensor:
    """Copies a tensor, or a batch of equal shapes, into a PyTorch tensor, and returns that.

    Args:
        dali_tensor: What to copy.
        arr: Where to. It must have the same shape and type.
        cuda_stream: The stream on which data that is on a GPU is copied. By default, torch's current one.
    """
    if isinstance(dali_tensor, TensorGPU | TensorListGPU):
        with dali_tensor._batch.device.on_stream(cuda_stream):
            return _copy_into(arr, dali_tensor._to_torch())
    return _copy_into(arr, _to_tensor(np.asarray(dali_tensor)))


def _copy_into(arr: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    if source.dtype != arr.dtype:
        raise TypeError(f"feed_ndarray: dali_tensor has type {source.dtype}, but arr has {arr.dtype}")
    if source.shape != arr.shape:
        raise ValueError(f"feed_ndarray: dali_tensor has shape {list(source.shape)}, but arr has {list(arr.shape)}")
    with torch.no_grad():
        return arr.copy_(source)
