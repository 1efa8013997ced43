"""Brings the machine's trouble about: no descriptors, no memory, and files that give I/O errors."""

import contextlib
import os
import resource
import subprocess
from pathlib import Path

# Reads of a file fail with EIO while a file beside it, with ".eio" after its name, has bytes. Each takes one away.
_FAILING_READS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int file, void* data, size_t size, off_t offset) {
  char link[64], path[4096] = {0};
  struct stat status;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 8) > 0 && !stat(strcat(path, ".eio"), &status) && status.st_size > 0 &&
      !truncate(path, status.st_size - 1))
    return errno = EIO, -1;
  return syscall(SYS_pread64, file, data, size, offset);
}
ssize_t pread64(int file, void* data, size_t size, off64_t offset) { return pread(file, data, size, offset); }
"""


def make_failing_environment(folder):
    """For a process in which `fail_reads` takes effect."""
    library = str(folder / "failing_reads.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=_FAILING_READS, text=True, check=True)
    return os.environ | {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}"}


def fail_reads(path, times):
    Path(f"{path}.eio").write_bytes(bytes(times))


@contextlib.contextmanager
def _limit(kind, value):
    limits = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, limits)


@contextlib.contextmanager
def leave_descriptors(count):
    """With 0, none can be had even if another is closed meanwhile."""
    with _limit(resource.RLIMIT_NOFILE, len(os.listdir("/dev/fd")) + 32 if count else 0):
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        try:
            for _ in range(count):
                os.close(held.pop())
            yield
        finally:
            for descriptor in held:
                os.close(descriptor)


def leave_memory(size):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    return _limit(resource.RLIMIT_AS, pages * resource.getpagesize() + size)
