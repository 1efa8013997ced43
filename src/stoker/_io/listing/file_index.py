"""The names and labels of a data set of loose files, from a folder, a list file or a Python list."""

import functools
import heapq
import itertools
import operator
import os
import re
import stat
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from stoker._core.display import hide_credentials, make_showable
from stoker._core.stored import stored_as
from stoker._core.trouble import is_machine_trouble, raise_if_machine_trouble, retry_briefly
from stoker._io.listing.file_list import Columns, FileList
from stoker._io.listing.globs import compile_globs
from stoker._io.listing.nesting import Contents, advise_on_nesting
from stoker._io.locations import is_url, join_location, map_concurrently, strip_query

IMAGE_TYPES = ("jpg", "jpeg", "png", "bmp", "tif", "tiff", "pnm", "ppm", "pgm", "pbm", "jp2", "webp")
AUDIO_TYPES = ("flac", "ogg", "wav")
DEFAULT_FILE_FILTERS = tuple(f"*.{extension}" for extension in (*IMAGE_TYPES, *AUDIO_TYPES))

_NAMES_PER_RUN = 1 << 17


@stored_as("datasets/file-index")
@dataclass(frozen=True, eq=False)
class FileIndex:
    """File names and labels. It has no Python object per file, so it is small and stays shared after a fork."""

    root: bytes  # prefix of the names that are not absolute; itself absolute or a URL, and ends in "/"
    names: NDArray[np.uint8]  # all names, back to back, in the file system's encoding
    offsets: NDArray[np.int64]  # name i is names[offsets[i]:offsets[i + 1]]
    labels: NDArray[np.int32]
    remote: bool = field(init=False)  # whether any file may be behind a URL

    def __post_init__(self) -> None:
        # Not a cached property: in Python 3.11 those share a lock, which a forked child may inherit held.
        object.__setattr__(self, "remote", is_url(self.root) or re.search(b"://", self.names.data) is not None)

    def __len__(self) -> int:
        return len(self.labels)

    def name(self, i: int) -> str:
        """The name as it was listed, or `class/file` for a folder."""
        i = range(len(self))[i]
        return os.fsdecode(self.names[self.offsets[i] : self.offsets[i + 1]].tobytes())

    def path(self, i: int) -> str:
        return join_location(self.root, self.name(i))

    def urls(self, files: NDArray[np.int64]) -> dict[int, str]:
        """The URLs of the remote files, by their index in `files`."""
        paths = map(self.path, files.tolist()) if self.remote else ()
        return {row: path for row, path in enumerate(paths) if is_url(path)}


class _Entry(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def path(self) -> str: ...

    def is_dir(self) -> bool: ...


def index_folder(
    root: str, *, file_filters: Sequence[str] | None, dir_filters: Sequence[str] | None, case_sensitive: bool
) -> FileIndex:
    """Indexes `root/class/file`. Classes and files are in byte order, and a label is its class's position.

    Symbolic links are followed. Hidden files and folders, and anything deeper, are left out.
    """
    prefix = _resolve_root(root)
    file_globs = DEFAULT_FILE_FILTERS if file_filters is None else file_filters
    file_pattern = compile_globs("file_filters", file_globs, case_sensitive)
    dir_pattern = compile_globs("dir_filters", ["*"] if dir_filters is None else dir_filters, case_sensitive)
    classes = sorted(
        os.fsencode(entry.name)
        for entry in _list_visible(prefix)
        if dir_pattern.fullmatch(entry.name) and _is_dir(entry)
    )
    index = pack_index(prefix, _list_samples_by_folder(prefix, classes, file_pattern))
    if len(index) > 0:
        return index

    if not classes and dir_filters is not None:
        cause = f"no folder in it matches dir_filters={list(dir_filters)!r}"
    elif advice := advise_on_nesting(os.fspath(root), functools.cache(functools.partial(_read_contents, file_pattern))):
        cause = advice + ". dir_filters selects among the classes" * (dir_filters is not None)
    elif any(_list_samples(prefix, file_pattern)):
        cause = (
            "its files lie directly in it, but only those in class folders (file_root/class/file) are read. "
            "Move them into a sub-folder, or pass them as files=[...]"
        )
    elif not classes:
        cause = "it has no class folders. The layout is file_root/class/file"
    else:
        cause = f"no file in its {len(classes)} class folder(s) matches file_filters={list(file_globs)!r}"
    raise ValueError(f"file_root {root!r} has no samples: {cause}.")


def _read_contents(pattern: re.Pattern[str], folder: str) -> Contents:
    """A folder that cannot be read counts as empty, since this only serves the advice in an error."""
    try:
        sample = min(_list_samples(folder, pattern), default=None)
        folders = sorted((entry.name for entry in _list_visible(folder) if _is_dir(entry)), key=os.fsencode)
    except OSError as error:
        raise_if_machine_trouble(error)
        return Contents([], None)
    return Contents(folders, None if sample is None else os.fsdecode(sample))


def index_unlabelled_folder(root: str, file_filter: str) -> FileIndex:
    """Indexes `root/file`, as "./file", and `root/folder/file`. Otherwise like `index_folder`, but all labels are 0."""
    prefix = _resolve_root(root)
    pattern = compile_globs("file_filter", [file_filter], case_sensitive=True)
    folders = [b".", *sorted(os.fsencode(entry.name) for entry in _list_visible(prefix) if _is_dir(entry))]
    index = pack_index(prefix, ((name, 0) for name, _ in _list_samples_by_folder(prefix, folders, pattern)))
    if len(index) == 0:
        raise ValueError(
            f"file_root {root!r} has no samples: no file in it or in its folders matches file_filter={file_filter!r}. "
            "Deeper folders are not read."
        )
    return index


def index_file_list(file_list: str, root: str | None, *, labelled: bool = True) -> FileIndex:
    """Indexes the lines of a text file. Names are relative to `root`, or else to the folder of that file."""
    return index_lines(file_list, root, Columns.LABEL if labelled else Columns.NAME)[0]


def index_lines(file_list: str, root: str | None, columns: Columns) -> tuple[FileIndex, NDArray[np.float64]]:
    """Also returns the start and the end on each line, for `Columns.RANGE`."""
    _check_path("file_list", file_list)
    folder = os.path.dirname(strip_query(os.fspath(file_list)))
    prefix = _make_absolute_prefix(folder) if root is None else _resolve_root(root)
    try:
        index = pack_index(prefix, lines := FileList(file_list, prefix, columns))
    except IsADirectoryError:
        raise ValueError(f"file_list {file_list!r} is a folder, not a text file. Pass it as file_root.") from None
    except OSError as error:
        raise explain_os_error(error, f"file_list {file_list!r}", file_list) from None
    if len(index) == 0:
        raise ValueError(f"file_list {file_list!r} has no samples. Each line holds {columns.value}.")
    return index, np.frombuffer(lines.ranges).reshape(-1, 2)


def index_files(files: Sequence[str], labels: Sequence[int] | None, root: str | None) -> FileIndex:
    """Indexes the given names, relative to `root` or the working directory. Labels default to 0, 1, 2, ..."""
    if len(files) == 0:
        raise ValueError("files is empty. Give at least one file.")
    if labels is not None and len(labels) != len(files):
        raise ValueError(f"labels has {len(labels)} entries, but files has {len(files)}. Give one label for each file.")
    prefix = _make_absolute_prefix("") if root is None else _resolve_root(root)
    pairs = enumerate(zip(files, range(len(files)) if labels is None else labels, strict=True))
    return pack_index(prefix, ((_check_name(i, name), _check_label(i, label)) for i, (name, label) in pairs))


def pack_index(root: bytes, samples: Iterable[tuple[bytes, int]]) -> FileIndex:
    names, offsets, labels = bytearray(), array("q", [0]), array("i")
    for name, label in samples:
        names += name
        offsets.append(len(names))
        labels.append(label)
    return FileIndex(
        root, np.frombuffer(names, np.uint8), np.frombuffer(offsets, np.int64), np.frombuffer(labels, np.int32)
    )


def _list_visible(folder: str | bytes) -> Iterator[_Entry]:
    path = os.fsdecode(folder)
    try:
        if is_url(path):
            from stoker._io.remote import files

            yield from (entry for entry in files.list_entries(path) if not entry.name.startswith("."))
            return
        with retry_briefly(lambda: os.scandir(path)) as entries:
            yield from (entry for entry in entries if not entry.name.startswith("."))
    except OSError as error:
        raise explain_os_error(error, f"the folder {path!r} of file_root", path) from None


def _is_dir(entry: _Entry) -> bool:
    try:
        return retry_briefly(entry.is_dir)
    except OSError as error:
        # Leaving a class out would shift the labels of all that follow.
        raise explain_os_error(error, f"the link {entry.path!r} in file_root", entry.path) from None


def _list_samples_by_folder(
    root: bytes, folders: Sequence[bytes], pattern: re.Pattern[str]
) -> Iterator[tuple[bytes, int]]:
    """Yields each file with the index of its folder."""
    listings = map_concurrently(
        lambda name: sort_compactly(_list_samples(join_location(root, name), pattern)), folders, is_url(root)
    )
    for number, (folder, names) in enumerate(zip(folders, listings, strict=True)):
        for name in names:
            yield folder + b"/" + name, number


def _list_samples(folder: str | bytes, pattern: re.Pattern[str]) -> Iterator[bytes]:
    for entry in _list_visible(folder):
        if pattern.fullmatch(entry.name) and (
            is_sample(entry) if isinstance(entry, os.DirEntry) else not entry.is_dir()
        ):
            yield os.fsencode(entry.name)


def is_sample(entry: os.DirEntry[str]) -> bool:
    """A broken link is one, to fail by name when it is read. Pipes and devices are not: they would block the reader."""
    try:
        return entry.is_file(follow_symlinks=False) or stat.S_ISREG(retry_briefly(lambda: os.stat(entry)).st_mode)
    except OSError as error:
        raise_if_machine_trouble(error, entry.path)
        return True


def sort_compactly(names: Iterator[bytes]) -> Iterable[bytes]:
    """Sorts without holding an object for every name, since one folder may have millions."""
    run = sorted(itertools.islice(names, _NAMES_PER_RUN))
    if len(run) < _NAMES_PER_RUN:
        return run
    runs = []
    while run:
        runs.append(map(operator.itemgetter(0), re.finditer(b"[^/]+", b"/".join(run))))
        run = sorted(itertools.islice(names, _NAMES_PER_RUN))
    return heapq.merge(*runs)


def _make_absolute_prefix(folder: str) -> bytes:
    # Not `abspath`, which would resolve "link/.." differently from the operating system.
    start = b"" if os.path.isabs(folder) or is_url(folder) else os.getcwdb()
    return os.path.join(start, os.fsencode(folder), b"")


def _resolve_root(root: str) -> bytes:
    _check_path("file_root", root)
    prefix = _make_absolute_prefix(root)
    if is_url(prefix):
        return prefix  # a store has no folders to look for
    try:
        retry_briefly(lambda: os.stat(prefix))  # the final "/" makes this fail for a file
    except OSError as error:
        raise explain_os_error(error, f"file_root {root!r}", root) from None
    return prefix


def _check_path(argument: str, path: str) -> None:
    if "\0" in os.fspath(path):
        raise ValueError(f"{argument} {path!r} holds a NUL character, which no path can.")


def explain_os_error(error: OSError, subject: str, path: str) -> OSError:
    subject = hide_credentials(subject)
    if isinstance(error, FileNotFoundError):
        advice = "Check the path."
        if os.fspath(path).startswith("~"):
            advice = "Expand '~' with os.path.expanduser."
        elif not os.path.isabs(path) and not is_url(path):
            advice = f"The path is relative to the working directory, {os.getcwd()!r}."
        return FileNotFoundError(f"{subject} does not exist. {advice}")
    if isinstance(error, NotADirectoryError):
        return NotADirectoryError(f"{subject} names a file where a folder is needed. Check the path.")
    if isinstance(error, PermissionError):
        return PermissionError(f"{subject} cannot be read: permission denied. Give this user read access.")
    message = make_showable(f"{subject} cannot be read: {error.strerror or error}.")
    # The number tells a caller that the cause may pass.
    return type(error)(error.errno, message) if error.errno and is_machine_trouble(error) else type(error)(message)


def _check_name(position: int, name: str) -> bytes:
    try:
        encoded = os.fsencode(name)
    except (TypeError, UnicodeError):
        encoded = b""
    if not encoded or 0 in encoded:
        raise ValueError(f"files[{position}] must be a non-empty path without NUL characters, got {name!r}.")
    return encoded


def _check_label(position: int, label: int) -> int:
    try:
        value = operator.index(label)
    except TypeError:
        raise ValueError(f"labels[{position}] must be an integer, got {label!r}.") from None
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"labels[{position}] is {value}, which does not fit in int32. Number the classes from 0.")
    return value
