"""Takes finished batches towards a GPU."""

from typing import Any

import torch

from stoker._frontends.vision.tracing.devices import move_to_gpu
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._lazy.trees import flatten, unflatten


def find_pin_device() -> int | None:
    """Does not start CUDA, since workers may be forked next."""
    if not torch.cuda.is_available():
        return None
    return torch.cuda.current_device() if torch.cuda.is_initialized() else 0  # type: ignore[no-untyped-call]


def move_batch(batch: Any, gpu: int | None) -> Any:
    if gpu is None:
        return batch
    leaves, structure = flatten(batch)
    moved = [
        wrap_like(move_to_gpu(as_plain_tensor(leaf), gpu), type(leaf), leaf) if isinstance(leaf, torch.Tensor) else leaf
        for leaf in leaves
    ]
    return unflatten(moved, structure)
