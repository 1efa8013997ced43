"""Finds the images in a folder of any layout."""

import os
from collections.abc import Iterator
from pathlib import Path

from stoker._io.listing.file_index import IMAGE_TYPES

SUFFIXES = tuple(f".{extension}" for extension in IMAGE_TYPES)


def walk(folder: Path, unreadable: list[OSError]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields each folder at any depth, in a fixed order, with the names of its visible files and hidden entries.

    Hidden folders are not entered. Links are followed, but no folder is searched twice.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    searched = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        if (real_path := os.path.realpath(parent)) in searched:
            folders.clear()
            continue
        searched.add(real_path)
        hidden = sorted(name for name in (*folders, *files) if name.startswith("."))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield parent, sorted(name for name in files if not name.startswith(".")), hidden


def has_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def make_no_images_error(folder: Path, unreadable: list[OSError]) -> ValueError:
    cause = describe_error(unreadable[0]) if unreadable else f"no file's name ends in {', '.join(SUFFIXES)}"
    return ValueError(f"found no images in {folder}: {cause}")


def describe_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}"


def find_images(folder: Path) -> tuple[list[str], list[str]]:
    """The visible images, and a line about each sub-folder that cannot be read."""
    errors: list[OSError] = []
    listings = walk(folder, errors)
    images = [os.path.join(parent, name) for parent, names, _ in listings for name in filter(has_image_name, names)]
    if not images:
        raise make_no_images_error(folder, errors)
    return images, list(map(describe_error, errors))
