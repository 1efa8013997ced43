"""Has transforms write their results where the batch will be, so that nothing needs to be copied there."""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from stoker import _native
from stoker._core.batch import Array
from stoker._frontends.vision.loading.pickling import is_ordinary
from stoker._runtime.workers.arena import MIN_BLOCK_BYTES, Arena, alias_memory

# A sample has few results that end up in the batch.
_MAX_SLOTS = 16
_BACKOFF = 4
# Batches from aspect-ratio buckets take turns at a few dozen sizes.
_MAX_SIZES = 64

# A result's size in bytes, and how many results of that size the sample has had before it.
_Key = tuple[int, int]


class PinnedBlocks:
    """In an arena's place, where the caller's thread makes batches that have to be pinned: they then need no copy.

    torch does the reusing, since only it knows when an asynchronous upload has ended.
    """

    def offer(self, size: int) -> Array | None:
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True).numpy() if size else None


Blocks = Arena | PinnedBlocks


class _Slot:
    """A block with a row for one result of each sample. Without `memory`, that result goes elsewhere.

    Attributes:
        next_row: A row is given out only once, since its first user may still hold it.
        rows: The alias of `memory` that the samples refer to.
        stacked: The batch's tensor, if that is the rows themselves.
    """

    def __init__(self, key: _Key, memory: Array | None) -> None:
        self.key, self.memory, self.next_row = key, memory, 0
        self.address = 0 if memory is None else _native.address_of(memory)
        self.rows = None if memory is None else alias_memory(self.address, len(memory), memory)
        self.stacked: torch.Tensor | None = None


class RowPlacer:
    """Puts each sample's results into rows of blocks, for `default_collate`.

    A result that does not end up in the batch is better off in a buffer that is in cache, so it learns which do.

    Attributes:
        stacks: Whether `default_collate` will get the samples.
        row: The sample that is being made. None while a whole batch is, whose results then fill rows in order.
    """

    def __init__(self, blocks: Blocks, stacks: bool) -> None:
        self.stacks = self._expects_others = stacks
        self._has_others = False  # whether this batch has large tensors that other code has made
        self.row: int | None = None
        self.blocks, self._count, self._thread, self._batches = blocks, 0, 0, 0
        self._slots: dict[int, list[_Slot]] = {}
        self._row_sizes: set[int] = set()
        self._earlier_sizes: list[int] | None = None  # those of the rows that batches have stacked, the latest first
        self._misses: dict[_Key, tuple[int, int]] = {}  # how many in a row, and the batch at which to try again

    def begin(self, count: int) -> None:
        self.row, self._count, self._thread = None, count, threading.get_ident()

    def allocate(self, number: int, size: int) -> Array | None:
        """A `BatchContext.allocate`."""
        if size < MIN_BLOCK_BYTES or not self._count or threading.get_ident() != self._thread:
            return None
        if self._earlier_sizes is not None and size not in self._earlier_sizes:
            return None
        last = self._count - 1 if self.row is None else self.row
        slot = next((slot for slot in self._slots.get(size, ()) if slot.next_row <= last), None)
        if slot is None and not self.row:
            slot = self._add_slot(size)
        if slot is None:
            return None
        row = slot.next_row if self.row is None else self.row
        slot.next_row = row + 1
        return None if slot.rows is None else slot.rows[row * size : (row + 1) * size]

    def place(self, sample: Any) -> Any:
        """A sample like this one, with copies in their rows of the large tensors that other code has made.

        Stacking would copy them later, when they have left the cache and a whole batch of them has piled up.
        """
        return self._place_leaves(sample) if self._expects_others else sample

    def _place_leaves(self, value: Any) -> Any:
        if (cls := type(value)) is tuple or cls is list:
            return cls(map(self._place_leaves, value)) if len(value) <= _MAX_SLOTS else value
        if cls is dict:
            return {key: self._place_leaves(item) for key, item in value.items()}
        if cls is not torch.Tensor or not is_ordinary(value) or not value.is_contiguous() or vars(value):
            return value
        size, start = value.nbytes, value.data_ptr()
        is_placed = any(0 <= start - slot.address < size * self._count for slot in self._slots.get(size, ()))
        if is_placed or (row := self.allocate(0, size)) is None:
            return value
        self._has_others = True
        return torch.frombuffer(row, dtype=value.dtype).view(value.shape).copy_(value)

    def _add_slot(self, size: int) -> _Slot | None:
        if sum(map(len, self._slots.values())) >= _MAX_SLOTS:
            return None
        slots = self._slots.setdefault(size, [])
        key = size, len(slots)
        is_wanted = self._misses.get(key, (0, 0))[1] <= self._batches
        slots.append(_Slot(key, self.blocks.offer(size * self._count) if is_wanted else None))
        return slots[-1]

    def find_stacked(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor | None:
        """The stack of plain tensors of one type and shape, if they already lie one after the other."""
        first = tensors[0]
        size, start = first.nbytes, first.data_ptr()
        self._row_sizes.add(size)
        for slot in self._slots.get(size, ()):
            if slot.memory is not None and slot.address == start and slot.stacked is None:
                if len(tensors) <= self._count and all(
                    tensor.data_ptr() == start + row * size and tensor.is_contiguous()
                    for row, tensor in enumerate(tensors)
                ):
                    slot.stacked = view_as_stack(slot.memory, len(tensors), first)
                return slot.stacked
        self._has_others |= size >= MIN_BLOCK_BYTES
        return None

    def settle(self) -> None:
        """Ends a batch, whose samples have been dropped."""
        self._batches += 1
        self._expects_others, self._has_others = self.stacks and self._has_others, False
        for slot in (slot for slots in self._slots.values() for slot in slots if slot.rows is not None):
            get_rows, slot.rows = weakref.ref(slot.rows), None
            if slot.stacked is not None and get_rows() is None:
                self._misses.pop(slot.key, None)
                continue
            if slot.stacked is not None:
                # The data set has kept a sample, and must not share it with whoever changes the batch.
                slot.stacked.data = slot.stacked.clone()
            misses = self._misses.get(slot.key, (0, 0))[0] + 1
            self._misses[slot.key] = misses, self._batches + _BACKOFF ** (misses - 1) - 1
        self._earlier_sizes = [*dict.fromkeys([*self._row_sizes, *(self._earlier_sizes or ())])][:_MAX_SIZES]
        self._slots, self._row_sizes = {}, set()


def view_as_stack(memory: Any, count: int, like: torch.Tensor) -> torch.Tensor:
    if isinstance(memory.base, torch.Tensor):
        # torch follows the uploads from pinned memory by its storage.
        flat = memory.base[: count * like.nbytes].view(like.dtype)
    else:
        flat = torch.frombuffer(memory, dtype=like.dtype, count=count * like.numel())
    return flat.view(count, *like.shape)
