"""Finds the images in a folder of any layout."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.listing.file_index import IMAGE_TYPES

SUFFIXES = tuple(f".{extension}" for extension in IMAGE_TYPES)


def walk(folder: Path, unreadable: list[OSError]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields each folder at any depth, in a fixed order, with the names of its visible files and hidden entries.

    Hidden folders are not entered. Links are followed, but no folder is searched twice.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    searched, waiting = set(), [os.fspath(folder)]
    while waiting:
        if (real_path := os.path.realpath(parent := waiting.pop())) in searched:
            continue
        searched.add(real_path)
        try:
            entries = retry_briefly(functools.partial(_list_entries, parent))
        except OSError as error:
            raise_if_machine_trouble(error, parent)
            unreadable.append(error)
            continue
        visible = [(name, is_folder) for name, is_folder in entries if not name.startswith(".")]
        waiting += (os.path.join(parent, name) for name, is_folder in reversed(visible) if is_folder)
        hidden = [name for name, _ in entries if name.startswith(".")]
        yield parent, [name for name, is_folder in visible if not is_folder], hidden


def _list_entries(folder: str) -> list[tuple[str, bool]]:
    """Each name, and whether it is a folder. `os.walk` would take a folder for a file after any error."""
    with os.scandir(folder) as entries:
        return sorted((entry.name, _is_folder(entry)) for entry in entries)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:
        raise_if_machine_trouble(error, entry.path)
        return False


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
