"""Messages between two processes that take turns. Arrays go through shared memory, and the rest through a socket."""

import mmap
import os
import pickle
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from stoker import _native

_MIN_SHARED_BYTES = 4096


class Channel:
    """One end of a connection. It owns both descriptors. Received arrays are copies, so they stay valid."""

    def __init__(self, socket: int, memory: int) -> None:
        self.connection = Connection(socket)
        self._file = os.fdopen(memory, "r+b", buffering=0)
        self._shared = np.empty(0, np.uint8)

    def _map_memory(self, size: int) -> Any:
        if size > len(self._shared):
            if size > os.fstat(self._file.fileno()).st_size:
                self._file.truncate(2 * size)
            self._shared = np.frombuffer(mmap.mmap(self._file.fileno(), 0), np.uint8)
        return self._shared

    def send(self, message: object) -> None:
        large: list[memoryview] = []

        def stays_inline(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _MIN_SHARED_BYTES:
                return True
            large.append(buffer.raw())
            return False

        body = pickle.dumps(message, protocol=5, buffer_callback=stays_inline)
        sizes = [buffer.nbytes for buffer in large]
        memory, start = self._map_memory(sum(sizes)), 0
        for buffer, size in zip(large, sizes, strict=True):
            memory[start : start + size] = np.frombuffer(buffer, np.uint8)
            start += size
        self.connection.send_bytes(pickle.dumps((sizes, body)))

    def receive(self) -> Any:
        sizes, body = pickle.loads(self.connection.recv_bytes())
        memory, start = self._map_memory(sum(sizes)), 0
        buffers = [_native.allocate(size) for size in sizes]
        for buffer, size in zip(buffers, sizes, strict=True):
            np.frombuffer(buffer, np.uint8)[:] = memory[start : start + size]
            start += size
        return pickle.loads(body, buffers=buffers)

    def close(self) -> None:
        self.connection.close()
        self._file.close()
        self._shared = np.empty(0, np.uint8)
