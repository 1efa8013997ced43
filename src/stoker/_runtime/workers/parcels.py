"""Sends values from worker processes to their parent, with the large buffers in a shared arena's blocks."""

import errno
import io
import itertools
import os
import pickle
import weakref
from collections.abc import Callable
from functools import partial
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.trouble import make_machine_error
from stoker._runtime.workers.arena import HEADER, MIN_BLOCK_BYTES, Arena, Block, Loan, alias_memory
from stoker._runtime.workers.mappings import FileMapping

# As `Pickler.reducer_override`.
Reducer = Callable[[Any], Any]

# A block on loan takes two of the 65,530 mappings that Linux allows a process, and one that is kept takes one.
_MAX_LOANS = 4096


class _Span(NamedTuple):
    block: int
    offset: int
    size: int


class _Pickler(ForkingPickler):
    reduce: Reducer

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.writeable:
            return value.copy("K").__reduce_ex__(5)  # the older protocols give writable arrays
        return self.reduce(value)


def pickle_apart(value: object, reduce: Reducer) -> tuple[bytes, list[Any]]:
    """The pickle, and the large buffers that it leaves out. Those keep their memory alive."""
    buffers: list[Any] = []

    def stays_inline(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= MIN_BLOCK_BYTES:
            buffers.append(np.frombuffer(buffer.raw(), np.uint8))
        return not is_large

    pickler = _Pickler(body := io.BytesIO(), 5, True, stays_inline)
    pickler.reduce = reduce
    pickler.dump(value)
    return body.getvalue(), buffers


class Parcel:
    """Becomes the value when the receiver's process unpickles it. That must happen once, while the sender lives."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_parcel, self._contents


class Sender:
    """A worker's end.

    Attributes:
        was_kept: Whether a buffer has had to be copied out of the arena, because this process still referred to it.
    """

    def __init__(self, arena: Arena, receiver: int) -> None:
        self._arena, self._receiver = arena, receiver
        self.was_kept = False

    def _find_own_block(self, buffer: Array) -> Block | None:
        """None if the buffer is such a small part of a block that it should not pin the rest."""
        block = self._arena.find_block(_native.address_of(buffer))
        return block if block is not None and 2 * len(buffer) >= block.size else None

    def _copy(self, source: Array, target: Array | None, lent: dict[int, Block]) -> _Span | pickle.PickleBuffer:
        if target is None:
            return pickle.PickleBuffer(source.copy().data)
        target[:] = source
        return self._lend(target, lent)

    def _lend(self, buffer: Array, lent: dict[int, Block]) -> _Span:
        block = self._arena.find_block(address := _native.address_of(buffer))
        assert block is not None
        block.memory[0], lent[block.number] = Loan.HELD, block
        return _Span(block.number, address - block.address, len(buffer))

    def _place(self, buffer: Array, lent: dict[int, Block]) -> _Span | pickle.PickleBuffer:
        if self._find_own_block(buffer) is not None:
            return self._lend(buffer, lent)
        return self._copy(buffer, self._arena.offer(len(buffer)), lent)

    def pack(self, body: bytes, buffers: list[Any]) -> Parcel:
        """Takes what `pickle_apart` gave, and empties the list. Drop the value first, or its buffers are copied."""
        lent: dict[int, Block] = {}
        parts: list[Any] = []
        while buffers:
            parts.append(self._place(buffers.pop(0), lent))
        # Whoever still refers to a block here could change the receiver's value, or see the receiver's changes.
        kept = {number: lease for number, block in lent.items() if (lease := block.get_lease()) is not None}
        for at, part in enumerate(parts):
            if isinstance(part, _Span) and part.block in kept:
                source = kept[part.block][part.offset : part.offset + part.size]
                parts[at], self.was_kept = self._copy(source, self._arena.offer(part.size), lent), True
        for number in kept:
            lent.pop(number).memory[0] = Loan.NONE
        message: Any = pickle.dumps((body, parts), 5)
        if len(message) >= MIN_BLOCK_BYTES and (target := self._arena.take(len(message))) is not None:
            message = self._copy(np.frombuffer(message, np.uint8), target, lent)
        new = {}
        for number, block in lent.items():
            if block.file is not None:
                new[number] = DupFd(block.file.fileno()), HEADER + block.capacity
                block.close_file()
        return Parcel(self._receiver, os.getpid(), new, [*lent], message, self._arena.tick())


_receivers: "weakref.WeakValueDictionary[int, Receiver]" = weakref.WeakValueDictionary()
_numbers = itertools.count()
# The blocks that this process holds and that may still go back to their senders, oldest first.
_loans: "dict[FileMapping, weakref.ref[Array]]" = {}


def _end_loan(mapping: FileMapping, process: int, _: object) -> None:
    if _loans.pop(mapping, None) is not None and process == os.getpid():
        mapping.memory[0] = Loan.NONE


def _keep(mapping: FileMapping) -> None:
    """Takes a block from its sender for good."""
    lease = get_lease() if (get_lease := _loans.get(mapping)) else None
    if lease is not None:  # while it is held here, the loan cannot end on another thread
        _loans.pop(mapping, None)
        mapping.memory[0] = Loan.KEPT
        mapping.make_private()


def _keep_all() -> None:
    """After a fork both processes hold the values. Neither may see the other's writes, or give the memory back."""
    for mapping in list(_loans):
        _keep(mapping)


def _drop_inherited() -> None:
    for receiver in list(_receivers.values()):
        receiver.mappings.clear()


os.register_at_fork(before=_keep_all, after_in_child=_drop_inherited)


def _start_loan(mapping: FileMapping) -> Array:
    lease = alias_memory(mapping.address + HEADER, len(mapping.memory) - HEADER, mapping.memory)
    _loans[mapping] = weakref.ref(lease, partial(_end_loan, mapping, os.getpid()))
    if len(_loans) > _MAX_LOANS:
        for oldest in list(_loans)[: _MAX_LOANS // 2]:
            _keep(oldest)
    return lease


class Receiver:
    """The parent's end, for any number of senders. It keeps their blocks mapped for as long as it lives."""

    def __init__(self) -> None:
        self.number = next(_numbers)
        self.mappings: dict[tuple[int, int], FileMapping] = {}
        _receivers[self.number] = self


def _map_block(handle: Any, size: int) -> FileMapping:
    try:
        descriptor = handle.detach()
    except RuntimeError as error:
        if "ancdata" not in str(error):
            raise
        # The system drops a descriptor for which the process has no room, and gives no error.
        raise make_machine_error(errno.EMFILE, "") from error
    try:
        return FileMapping(descriptor, size)
    finally:
        os.close(descriptor)


def _open_parcel(
    number: int, sender: int, new: dict[int, Any], lent: list[int], message: bytes | _Span, forgotten: list[int]
) -> Any:
    if (receiver := _receivers.get(number)) is None:
        return None  # the loop has been abandoned
    for block, (handle, size) in new.items():
        receiver.mappings[sender, block] = _map_block(handle, size)
    leases = {block: _start_loan(receiver.mappings[sender, block]) for block in lent}
    for block in forgotten:
        receiver.mappings.pop((sender, block), None)

    def find(part: Any) -> Any:
        return leases[part.block][part.offset : part.offset + part.size] if isinstance(part, _Span) else part

    body, parts = pickle.loads(find(message))
    return pickle.loads(body, buffers=map(find, parts))
