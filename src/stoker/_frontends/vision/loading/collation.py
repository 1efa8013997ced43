"""`default_collate`, stacking into an arena."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils.data import get_worker_info
from torch.utils.data._utils.collate import collate, collate_tensor_fn, default_collate_fn_map

from stoker._frontends.vision.loading.pickling import is_ordinary
from stoker._frontends.vision.loading.placement import Blocks, PinnedBlocks, RowPlacer, view_as_stack
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._runtime.workers.arena import MIN_BLOCK_BYTES, Arena


def _stack_tensors(
    blocks: Blocks, placer: RowPlacer | None, batch: Sequence[Any], *, collate_fn_map: Any = None
) -> Any:
    """What torch's entry for tensors gives, but that one takes fresh pages of /dev/shm in a worker."""
    first, in_worker = batch[0], get_worker_info() is not None
    if not is_ordinary(first):
        is_refused = first.is_nested or first.layout is not torch.strided
        return collate_tensor_fn(batch, collate_fn_map=collate_fn_map) if is_refused else torch.stack(tuple(batch))
    first = as_plain_tensor(first)
    size, out = first.nbytes * len(batch), None
    is_regular = (first.nbytes >= MIN_BLOCK_BYTES or isinstance(blocks, PinnedBlocks)) and _are_alike(batch, first)
    if placer and is_regular and (stacked := placer.find_stacked([*map(as_plain_tensor, batch)])) is not None:
        return stacked
    # In a worker, torch's result is always contiguous and has the first tensor's type. Elsewhere `stack` chooses.
    if (in_worker or (is_regular and first.is_contiguous())) and (memory := blocks.offer(size)) is not None:
        out = view_as_stack(memory, len(batch), first)
    if out is None and in_worker:
        out = first.new_empty((len(batch), *first.shape))
    return torch.stack(tuple(batch), out=out)


def _are_alike(batch: Sequence[Any], first: torch.Tensor) -> bool:
    dtype, shape = first.dtype, first.shape
    return all(is_ordinary(item) and item.dtype is dtype and item.shape == shape for item in batch)


def _is_torchs(function: object) -> bool:
    return getattr(function, "__module__", None) == collate.__module__


def _stacks_tensors(function: object) -> bool:
    return function is collate_tensor_fn or getattr(function, "func", None) is _stack_tensors


def has_users_collation(*classes: type) -> bool:
    """Whether the user's own entries in `default_collate_fn_map` apply to one of these classes."""
    keys = [key for key, entry in default_collate_fn_map.items() if not (_is_torchs(entry) or _stacks_tensors(entry))]
    return any(issubclass(cls, key) for cls in classes for key in keys)


def stack_into(arena: Arena) -> None:
    """Makes every call of `default_collate` in this process, which is a worker, stack into the arena."""
    for key, entry in default_collate_fn_map.items():
        if _stacks_tensors(entry):
            default_collate_fn_map[key] = partial(_stack_tensors, arena, None)


def _call_with_default_map(entry: Callable[..., Any], batch: Any, *, collate_fn_map: Any = None) -> Any:
    return entry(batch, collate_fn_map=default_collate_fn_map)


def collate_in_place(placer: RowPlacer, samples: Any) -> Any:
    """What `default_collate` gives. Until `placer.settle`, it may share memory with the samples.

    The user's own entries get copies, which they are free to change.
    """
    entries: dict[Any, Any] = {}
    for key, entry in default_collate_fn_map.items():
        if _stacks_tensors(entry):
            entries[key] = partial(_stack_tensors, placer.blocks, placer)
        else:
            entries[key] = entry if _is_torchs(entry) else partial(_call_with_default_map, entry)
    return collate(samples, collate_fn_map=entries)
