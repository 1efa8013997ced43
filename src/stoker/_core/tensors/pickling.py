"""A tensor list's batch as arrays and strings. The batch itself holds addresses, which no other process can use."""

from typing import Any

import numpy as np

from stoker._core.batch import Batch
from stoker._core.tensors.common import UNTYPED


def save_batch(batch: Batch) -> dict[str, Any]:
    samples = batch.samples() if batch.array is None or batch is UNTYPED else batch.array
    sources = list(map(batch.source_of, range(batch.rows))) if batch.source_of else []
    return {"samples": samples, "layout": batch.layout, "sources": sources}


def _upgrade_state(old: Any) -> dict[str, Any]:
    """Version 0.1.0 pickled the batch itself. Its `_owner` is a list of samples, or one flat array of them."""
    samples = old._owner if old.array is None else old.array
    if old.array is None and not isinstance(samples, list):
        parts = np.split(samples, old._shapes.prod(axis=1).cumsum()[:-1])
        samples = [part.reshape(shape) for part, shape in zip(parts, old._shapes, strict=True)]
    elif (old.rows, old.ndim, old.dtype) == (0, 0, np.uint8):
        samples = []
    sources = list(map(old.source_of, range(old.rows))) if old.source_of else []
    return {"samples": samples, "layout": old.layout, "sources": sources}


def restore_batch(stored: Any) -> Batch:
    state = stored if isinstance(stored, dict) else _upgrade_state(stored)
    samples, layout = state["samples"], state["layout"]
    if isinstance(samples, np.ndarray):
        batch = Batch.from_array(samples, layout)
    else:
        batch = Batch.from_samples(samples, layout) if samples else UNTYPED
    if state["sources"]:
        batch.source_of = state["sources"].__getitem__
    return batch
