"""Shared memory that can become a process's own without a copy, so that a fork treats it like any other memory."""

import ctypes
import mmap
import os
import sys
import weakref

from stoker import _native

_MAP_NORESERVE = 0x4000
_MREMAP_MAYMOVE, _MREMAP_FIXED = 1, 2
_FAILED = ctypes.c_void_p(-1).value

# Python's own mappings would each keep a descriptor open.
_libc = ctypes.PyDLL(None, use_errno=True)
if _CAN_MOVE := sys.platform == "linux":
    _libc.mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long
    _libc.mremap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p
    _libc.munmap.argtypes = ctypes.c_void_p, ctypes.c_size_t
    _libc.mmap.restype = _libc.mremap.restype = ctypes.c_void_p


class FileMapping:
    """Maps a file as shared. It also keeps an untouched private mapping, since that cannot be made without the file."""

    def __init__(self, descriptor: int, size: int) -> None:
        self.memory = memoryview(_native.map_file(descriptor, size))
        self.address = _native.address_of(self.memory)
        self._spare: weakref.finalize[..., FileMapping] | None = None
        if _CAN_MOVE:
            flags = mmap.MAP_PRIVATE | _MAP_NORESERVE
            if (spare := _libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor, 0)) == _FAILED:
                raise OSError(number := ctypes.get_errno(), os.strerror(number))
            self._spare = weakref.finalize(self, _libc.munmap, spare, size)
            self._spare.atexit = False

    def make_private(self) -> None:
        """From now on a write copies its page. The contents last only if nobody writes to the file any more."""
        if self._spare is not None and (detached := self._spare.detach()) is not None:
            spare, size = detached[2]
            if _libc.mremap(spare, size, size, _MREMAP_MAYMOVE | _MREMAP_FIXED, self.address) == _FAILED:
                _libc.munmap(spare, size)  # the process has too many mappings, so this one stays shared
