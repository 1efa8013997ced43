"""Traced functions of PIL images, arrays and torch's tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.context import BatchContext
from stoker._frontends.vision.tracing.draws import draw_from_torch
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, make_pil_tracer, make_tracer, read_input
from stoker._frontends.vision.tracing.outputs import Outputs
from stoker._lazy.contexts import make_batch_context
from stoker._lazy.kinds import POINTS, Kind, kind_of_class
from stoker._lazy.programs import Signature, TracedFunction
from stoker._lazy.trace import Rows

_BATCH_AXES = {Kind.TENSOR: 4, Kind.IMAGE: 4, Kind.VIDEO: 5}


def is_batch(signature: Signature) -> bool:
    return signature.ndim >= _BATCH_AXES.get(kind_of_class(signature.type), 99)


def choose_rows(leaves: Sequence[Any], signatures: Sequence[Signature], per_sample: bool) -> Rows:
    """A lone batch is taken image by image even with one draw: each then stays in cache, and threads can share them."""
    if not any(signature.ndim > 3 for signature in signatures):
        return "sample"
    if not per_sample and any(signature.problem for signature in signatures):
        return "sample"  # asking for a length would fix it in what torch is tracing
    batches = [leaf for leaf, signature in zip(leaves, signatures, strict=True) if is_batch(signature)]
    if not batches or not len(as_plain_tensor(batches[0])):
        return "sample"
    kinds = [kind_of_class(signature.type) for signature in signatures]
    others = any(kind in POINTS | Kind.PIL or (kind is Kind.ARRAY and not per_sample) for kind in kinds)
    if per_sample and others:
        raise TypeError("Compose: with per_sample=True, a batch can come with masks, but not with boxes or key points")
    alone = sum(signature.ndim > 1 for signature in signatures) == 1
    return "each" if per_sample else "batch" if alone and not others else "sample"


class CompiledFunction(TracedFunction):
    _make_tracer = staticmethod(make_tracer)
    _make_pil_tracer = staticmethod(make_pil_tracer)
    _read_input = staticmethod(read_input)
    _make_outputs = staticmethod(Outputs)
    _draw_uniform = staticmethod(draw_from_torch)

    def _make_batch_context(self, values: Sequence[Any]) -> BatchContext:
        lengths = {len(as_plain_tensor(value)) for value in values}
        if len(lengths) > 1:
            raise ValueError(f"Compose: with per_sample=True, all inputs need one length, not {sorted(lengths)}")
        rows = lengths.pop()
        positions = np.arange(rows) if self._rows == "each" else np.zeros(rows, np.int64)
        return make_batch_context(positions, torch.get_num_threads())
