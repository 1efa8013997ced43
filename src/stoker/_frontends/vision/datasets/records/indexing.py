"""Opens tar and TFRecord files, with their index files if they have any."""

from collections.abc import Sequence
from typing import Any

from stoker._core.callers import warn_user
from stoker._io.formats.record_files import RecordFiles
from stoker._io.locations import is_url
from stoker._io.readers.index_files import find_index_files

# A smaller download is over before anyone could act on a warning.
_MAX_QUIET_BYTES = 1 << 28
# Each probe is a request from each rank. It only brings an error forward: a record is checked when it is read.
_MAX_PROBED_FILES = 16


def open_files(
    argument: str, paths: Sequence[str], kind: str, index: Any
) -> tuple[RecordFiles, Sequence[str | None] | None]:
    files, indexes = RecordFiles(argument, paths, kind), find_index_files(paths, index)
    if files.index.remote:
        files.probed = range(0, len(paths), -(-len(paths) // _MAX_PROBED_FILES))
    scanned = [file for file, path in enumerate(paths) if is_url(path) and not (indexes and indexes[file])]
    if index is not False and (size := sum(files.sizes[file] for file in scanned)) > _MAX_QUIET_BYTES:
        warn_user(
            f"{len(scanned)} remote {kind} file(s) have no index, so each process that makes this data set downloads "
            f"their {size / 1e9:.1f} GB to find the samples. `stoker index` writes index files: put them beside the "
            "data, or pass their folder as index="
        )
    return files, indexes
