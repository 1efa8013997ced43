"""Finds the files that a user means by names, brace patterns, globs and folders, on a disk or behind URLs."""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from stoker._core.callers import warn_user
from stoker._core.display import hide_credentials
from stoker._io.locations import is_url, is_web_url, map_concurrently, strip_query
from stoker._io.opening import exists, open_binary

_BRACES = re.compile(r"\{(?:([0-9]+)\.\.([0-9]+)|([^{}]*,[^{}]*))\}")
_MAGIC = re.compile(r"[*?[]")
_INDEX = re.compile(r".*\.(idx|index|tfindex)", re.DOTALL)
_SPLIT = re.compile(r"(?<![a-z])(train|validation|valid|val|test)(?![a-z])")
_MAX_NAMES = 1 << 22


def expand_braces(pattern: str) -> list[str]:
    """Expands `{008..011}` and `{a,b}`, as a shell does."""
    parts: list[Any] = []
    end, count = 0, 1
    for found in _BRACES.finditer(pattern):
        first, last, choices = found.groups()
        if (count := count * (choices.count(",") + 1 if choices else abs(int(last) - int(first)) + 1)) > _MAX_NAMES:
            raise ValueError(f"{hide_credentials(pattern)!r} stands for more than {_MAX_NAMES} files")
        parts += [pattern[end : found.start()]], choices.split(",") if choices else _count(first, last)
        end = found.end()
    names = ["".join(chosen) for chosen in itertools.product(*parts, [pattern[end:]])]
    if parts and "{" in names[0]:  # they are nested
        return list(dict.fromkeys(name for outer in names for name in expand_braces(outer)))
    return names


def _count(first: str, last: str) -> list[str]:
    is_padded = any(len(bound) > 1 and bound[0] == "0" for bound in (first, last))
    width, step = max(len(first), len(last)) * is_padded, 1 if int(first) <= int(last) else -1
    return [f"{number:0{width}}" for number in range(int(first), int(last) + step, step)]


def get_file_name(location: str) -> str:
    """Without a web address's query, which may be a signature that changes."""
    return strip_query(location).rpartition("/")[2]


def _match_remote(folder: str, segments: list[str]) -> Iterator[str]:
    from stoker._io.remote.files import list_entries

    while len(segments) > 1 and not _MAGIC.search(segments[0]):
        folder, segments = f"{folder}{segments[0]}/", segments[1:]
    try:
        entries = [entry for entry in list_entries(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return
    is_deep = segments[0] == "**"
    first, *rest = segments[is_deep:] or ["*"]
    for entry in entries:
        if entry.is_dir() and is_deep:
            yield from _match_remote(f"{entry.path}/", segments)
        if fnmatch.fnmatchcase(entry.name, first) and entry.is_dir() == bool(rest):
            yield from _match_remote(f"{entry.path}/", rest) if rest else [entry.path]


def _match(pattern: str) -> list[str]:
    if not is_url(pattern):
        return sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    scheme, _, host, *segments = pattern.split("/")
    return sorted(set(_match_remote(f"{scheme}//{host}/", segments)))


def _is_glob(location: str) -> bool:
    if not is_url(location):
        return _MAGIC.search(location) is not None and not os.path.lexists(location)
    path = "".join(location.split("/", 3)[3:])
    return _MAGIC.search(path.partition("?")[0] if is_web_url(location) else path) is not None


def _is_folder(location: str, names: re.Pattern[str]) -> bool:
    if not is_url(location):
        return os.path.isdir(location)
    if location.endswith("/") or names.fullmatch(get_file_name(location)):
        return location.endswith("/")
    if not exists(location):
        return not is_web_url(location)  # a store has no object for a folder
    with open_binary(location) as file:
        return is_web_url(location) and file.read(16).lstrip().lower().startswith((b"<!doc", b"<html", b"<a "))


def list_folder(folder: str, names: re.Pattern[str]) -> list[str]:
    """The files in it whose names match. If there is none, those at any depth."""
    for depth in "*", "**/*":
        found = _match(os.path.join(folder if is_url(folder) else glob.escape(folder), depth))
        if found := [path for path in found if names.fullmatch(get_file_name(path))]:
            break
    return found


def _warn_of_splits(argument: str, folder: str, paths: Iterable[str]) -> None:
    splits = {found[0] for path in paths if (found := _SPLIT.search(path[len(folder.rstrip("/")) :]))}
    if len(splits) > 1:
        warn_user(
            f"{argument}={folder!r} holds files of {' and '.join(sorted(splits))}, and all of them are read. "
            f"Choose with a pattern, such as {os.path.join(folder, '**', f'*{min(splits)}*')!r}"
        )


def list_patterns(argument: str, given: Any) -> list[str]:
    """One location or several, with their braces expanded."""
    is_one = isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable)
    items = [given] if is_one else list(given)
    for item in items:
        if not isinstance(item, str | bytes | os.PathLike):
            raise TypeError(f"{argument} must be a path, a URL or a pattern, or a list of them, not {item!r}")
    patterns = [*map(os.fsdecode, sorted(items) if isinstance(given, set | frozenset) else items)]
    if not patterns or not all(patterns):
        raise ValueError(f"{argument} must name at least one file, but it has an empty name or none")
    if any(pattern.startswith("pipe:") for pattern in patterns):
        raise ValueError(f"{argument}: a command's output cannot be read in any order. Give the URLs, without 'pipe:'")
    names = (name for one in patterns for name in ([one] if os.path.lexists(one) else expand_braces(one)))
    return [name if is_url(name) else os.path.expanduser(name) for name in names]


def expand_files(argument: str, given: Any, names: re.Pattern[str]) -> list[str]:
    """In the order given, and sorted within a glob or a folder. Local files get absolute paths.

    Args:
        argument: The name under which the user gave the patterns.
        names: Matches the names of the files to take from a folder.
    """

    def expand(location: str) -> list[str]:
        shown = hide_credentials(location)
        if _is_glob(location):
            found = _match(location)
            # `train-*` also matches the index files that lie beside the data.
            if found := [path for path in found if not _INDEX.fullmatch(path)] or found:
                return found
            raise FileNotFoundError(f"{argument}: no file matches {shown!r}")
        if not _is_folder(location, names):
            return [location]
        if not (found := list_folder(location, names)):
            raise FileNotFoundError(f"{argument}: {shown!r} is no file, and no folder with files of this format")
        _warn_of_splits(argument, location, found)
        return found

    locations = list_patterns(argument, given)
    groups = map_concurrently(expand, locations, len(locations) > 1 and any(map(is_url, locations)))
    return [path if is_url(path) else os.path.join(os.getcwd(), path) for paths in groups for path in paths]
