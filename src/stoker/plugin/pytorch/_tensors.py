"""From the engine's batches to PyTorch's tensors."""

from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array, Batch
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.tensors import TensorCPU, TensorListCPU

to_torch_type: dict[DALIDataType, torch.dtype] = {
    dali_type: getattr(torch, dtype.name) for dtype, dali_type in DALI_TYPES.items()
}


def _tensor(array: Array, copy: bool = False) -> torch.Tensor:
    """PyTorch has no read-only tensors."""
    return torch.from_numpy(array.copy() if copy or not array.flags.writeable else array)


def dense(batch: Batch, copy: bool) -> torch.Tensor:
    """Training code writes into its tensors, which must not reach the data of whoever fed the pipeline."""
    return _tensor(batch.dense(), batch.array is not None and (copy or batch.borrowed))


def listed(batch: Batch, copy: bool) -> list[torch.Tensor]:
    return [_tensor(sample, copy or batch.borrowed) for sample in batch.samples()]


def sparse(batch: Batch) -> torch.Tensor:
    """As large as the largest sample on each axis, with every element of every sample stored."""
    samples = batch.samples()
    indices = [np.indices((1, *sample.shape)).reshape(batch.ndim + 1, sample.size) for sample in samples]
    for row, block in enumerate(indices):
        block[0] = row
    return torch.sparse_coo_tensor(
        torch.from_numpy(np.concatenate(indices, axis=1)),
        torch.from_numpy(np.concatenate([sample.ravel() for sample in samples])),
        (batch.rows, *batch.shapes.max(axis=0).tolist()),
        check_invariants=False,
    )


def feed_ndarray(dali_tensor: TensorCPU | TensorListCPU, arr: torch.Tensor, cuda_stream: Any = None) -> torch.Tensor:
    """Copies a tensor, or a batch of equal shapes, into a PyTorch tensor, and returns that.

    Args:
        dali_tensor: What to copy.
        arr: Where to. It must have the same shape and type.
        cuda_stream: Not needed, because the copy is complete when the call returns.
    """
    source = _tensor(dali_tensor.as_array() if isinstance(dali_tensor, TensorListCPU) else np.asarray(dali_tensor))
    if source.dtype != arr.dtype:
        raise TypeError(f"feed_ndarray: dali_tensor has type {source.dtype}, but arr has {arr.dtype}")
    if source.shape != arr.shape:
        raise ValueError(f"feed_ndarray: dali_tensor has shape {list(source.shape)}, but arr has {list(arr.shape)}")
    with torch.no_grad():
        return arr.copy_(source)
