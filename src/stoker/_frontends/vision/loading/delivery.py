"""A finished batch on its way to the caller, and towards a GPU."""

from typing import Any, NamedTuple

import torch

from stoker._frontends.vision.loading.requests import Response
from stoker._frontends.vision.tracing.devices import move_to_gpu
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._lazy.trees import flatten, unflatten


class Answer(NamedTuple):
    """What became of a request. A batch's own error is a value, which tells it from all that may interrupt a call.

    Attributes:
        place: Of the request, among those that its producer was started with.
        is_final: Whether the batch is given up even if the error is the machine's trouble.
    """

    place: int
    response: Response
    error: BaseException | None = None
    is_final: bool = False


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
