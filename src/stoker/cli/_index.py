"""`stoker index`: writes the index files of tar shards and TFRecord files."""

import os
import re
from collections import Counter
from pathlib import Path

from stoker._io.locations import is_url, map_concurrently
from stoker._io.readers.index_files import SUFFIX, TAR_NAMES, TFRECORD_NAMES, make_index
from stoker._io.readers.patterns import expand_files, get_file_name
from stoker.cli._terminal import format_count, say

_NAMES = re.compile(f"{TAR_NAMES.pattern}|{TFRECORD_NAMES.pattern}", TAR_NAMES.flags)


def _write_index(path: str, target: Path) -> str:
    """Returns what is wrong with the file, if anything. A reader never sees half an index."""
    try:
        lines = make_index(path)
    except (ValueError, FileNotFoundError, PermissionError) as error:
        return str(error)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_bytes(b"".join(lines))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    return ""


def index(files: list[str], output: Path | None) -> int:
    paths = list(dict.fromkeys(expand_files("FILES", files, _NAMES)))
    is_remote = any(map(is_url, paths))
    if output is None and is_remote:
        raise ValueError("nothing is written to a URL. Give --output FOLDER, and upload that or pass it as index=")
    targets = [Path(path + SUFFIX) if output is None else output / (get_file_name(path) + SUFFIX) for path in paths]
    if (repeated := Counter(targets).most_common(1)[0])[1] > 1:
        raise ValueError(f"{repeated[1]} files would share the index {str(repeated[0])!r}. Index each folder by itself")
    if output is not None:
        output.mkdir(parents=True, exist_ok=True)
    written = 0
    for problem in map_concurrently(lambda pair: _write_index(*pair), zip(paths, targets, strict=True), is_remote):
        written += not problem
        if problem:
            say(problem)
    say(f"Wrote {format_count(written, 'index file')} {'beside the data' if output is None else f'to {output}'}.")
    return int(written < len(paths))
