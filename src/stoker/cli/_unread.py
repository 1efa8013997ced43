"""Finds the files that readers leave out, by their names and places. Only first bytes are read."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.codecs import images
from stoker._io.listing.file_index import AUDIO_TYPES
from stoker._io.listing.nesting import are_splits
from stoker._io.opening import open_binary
from stoker.cli._findings import Finding, Kind
from stoker.cli._folder import has_image_name

# Formats of pictures that no decoder may know: of phones, of the web, of cameras' sensors, and of science.
_PICTURE_TYPES = "heic heif hif jxl svg psd dng cr2 cr3 nef arw orf raf rw2 exr hdr tga dcm fits"
_PICTURE_SUFFIXES = tuple(f".{extension}" for extension in _PICTURE_TYPES.split())
_AUDIO_SUFFIXES = tuple(f".{extension}" for extension in AUDIO_TYPES)


def inspect_other_file(path: str) -> Finding:
    """For a file without one of the image extensions that readers take."""
    if path.lower().endswith(_PICTURE_SUFFIXES):
        return Finding(Kind.UNLISTED, path)
    if name := _sniff_format(path):
        return Finding(Kind.UNLISTED, path, name)
    return Finding(Kind.AUDIO if path.lower().endswith(_AUDIO_SUFFIXES) else Kind.OTHER, path)


def _sniff_format(path: str) -> str | None:
    """The image format that a file's first bytes suggest.

    Only regular files are read, since a pipe or a device would block. A BMP must also have a zero byte, because its
    two letters start many texts too.
    """
    try:
        if not stat.S_ISREG(retry_briefly(lambda: os.stat(path)).st_mode):
            return None
        with open_binary(path) as file:
            start = file.read(32)
    except OSError as error:
        raise_if_machine_trouble(error, path)
        return None
    name = images.format_of(start)
    return name if name != "BMP" or b"\0" in start else None


def find_misplaced(folder: Path, files_by_place: Mapping[Path, Sequence[str]]) -> Iterator[Finding]:
    """Finds the images that are not at `class/file`. Places are relative to `folder`.

    A folder of nothing but images has no such layout, and folders such as train and val each have their own.
    """
    places = [place for place, names in files_by_place.items() if any(map(has_image_name, names))]
    deepest = max((len(place.parts) for place in places), default=0)
    class_depth = 2 if deepest >= 2 and are_splits({place.parts[0] for place in places if place.parts}) else 1
    for place in places if deepest else ():
        if len(place.parts) != class_depth:
            kind = Kind.OUTSIDE if len(place.parts) < class_depth else Kind.NESTED
            paths = (os.path.join(folder / place, name) for name in files_by_place[place] if has_image_name(name))
            yield from (Finding(kind, path) for path in paths)
