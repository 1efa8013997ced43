"""Finds the images in a folder of any layout."""

import os
from pathlib import Path

from stoker._io.file_index import IMAGE_TYPES

_SUFFIXES = tuple(f".{extension}" for extension in IMAGE_TYPES)


def find_images(folder: Path) -> tuple[list[str], list[str]]:
    """The images at any depth, in a fixed order, and a line about each sub-folder that cannot be read.

    Hidden files and folders are left out. Links are followed, but no folder is searched twice.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    images: list[str] = []
    errors: list[OSError] = []
    searched = set()
    for parent, folders, files in os.walk(folder, onerror=errors.append, followlinks=True):
        if (real_path := os.path.realpath(parent)) in searched:
            folders.clear()
            continue
        searched.add(real_path)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = sorted(name for name in files if not name.startswith(".") and name.lower().endswith(_SUFFIXES))
        images += (os.path.join(parent, name) for name in names)
    unreadable = [f"{error.filename}: {error.strerror}" for error in errors]
    if not images:
        cause = unreadable[0] if unreadable else f"no file's name ends in {', '.join(_SUFFIXES)}"
        raise ValueError(f"found no images in {folder}: {cause}")
    return images, unreadable
