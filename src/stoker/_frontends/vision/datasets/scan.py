"""Lists the files of class folders, at any depth, without a Python object for each."""

import os
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from stoker._core.trouble import retry_briefly
from stoker._io.listing.file_index import FileIndex, is_sample, pack_index, sort_compactly
from stoker._io.opening import exists


def list_visible(folder: str) -> Iterator[os.DirEntry[str]]:
    with retry_briefly(lambda: os.scandir(folder)) as entries:
        yield from (entry for entry in entries if not entry.name.startswith("."))


def _walk_folders(path: str, name: str, above: tuple[str, ...]) -> Iterator[str]:
    """Yields a folder and all below it. It skips a link to one of the folders `above`, which would be a cycle."""
    if (real := os.path.realpath(path)) not in above:
        yield name
        for entry in [entry for entry in list_visible(path) if entry.is_dir()]:
            yield from _walk_folders(entry.path, os.path.join(name, entry.name), (*above, real))


def _list_files(folder: str, accepts: Callable[[str], bool]) -> Iterator[bytes]:
    for entry in list_visible(folder):
        if is_sample(entry) and accepts(entry.path):
            yield os.fsencode(entry.name)


def scan_classes(root: str, labels: Mapping[str, int], accepts: Callable[[str], bool]) -> tuple[FileIndex, list[str]]:
    """Returns the files, labelled by their class's index among the sorted names, and the classes without a file."""
    classes = sorted(labels)

    def list_samples() -> Iterator[tuple[bytes, int]]:
        for class_index, name in enumerate(classes):
            path = os.path.join(root, name)
            is_folder = exists(os.path.join(path, ""))  # unlike `isdir`, it does not take an I/O error for a no
            for folder in sorted(_walk_folders(path, name, (os.path.realpath(root),))) if is_folder else ():
                prefix = os.fsencode(os.path.join(folder, ""))
                for file in sort_compactly(_list_files(os.path.join(root, folder), accepts)):
                    yield prefix + file, class_index

    index = pack_index(os.fsencode(os.path.join(os.path.abspath(root), "")), list_samples())
    counts = np.bincount(index.labels, minlength=len(classes))
    return index, [name for name, count in zip(classes, counts, strict=True) if not count]
