"""Preprocessed COCO annotations: a folder of arrays, which DALI reads and writes too.

Each file is a uint32 count and that many little-endian entries. A ragged array has three: entries, offsets and counts.
"""

import os
import struct
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.formats.coco_index import CocoIndex, Masks, Ragged
from stoker._io.listing.file_index import explain_os_error, index_files
from stoker._io.locations import is_url
from stoker._io.opening import open_binary

_COUNT = struct.Struct("<I")
_ENCODING = struct.Struct("<3Q")  # height, width and the number of runs


class _Files(NamedTuple):
    entries: str
    offsets: str
    counts: str
    index_type: str = "<i8"


_LABELS = _Files("labels", "offsets", "counts", "<i4")
_POLYGONS = _Files("polygon_data", "polygon_offset", "polygons_count")
_VERTICES = _Files("vertices", "vertices_offset", "vertices_count")
_ENCODED_OBJECTS = _Files("masks_rles_idx", "masks_offset", "mask_count")


def _pack_array(values: Array) -> bytes:
    return _COUNT.pack(len(values)) + values.tobytes()


def _pack_ragged(files: _Files, ragged: Ragged) -> dict[str, bytes]:
    return {
        files.entries: _pack_array(ragged.values),
        files.offsets: _pack_array(ragged.offsets[:-1].astype(files.index_type)),
        files.counts: _pack_array(ragged.counts.astype(files.index_type)),
    }


def _pack_masks(sizes: Array, encodings: Ragged, runs: Ragged) -> dict[str, bytes]:
    parts = [_COUNT.pack(len(encodings.values))]
    images = np.repeat(np.arange(len(sizes)), encodings.counts)
    for image, (_, start, end) in zip(images, encodings.values.tolist(), strict=True):
        own = runs.values[runs.offsets[image] :][start:end]
        parts += [_ENCODING.pack(*sizes[image], len(own)), own.tobytes()]
    objects = Ragged(encodings.values[:, 0], encodings.offsets)
    return {"masks_rles": b"".join(parts)} | _pack_ragged(_ENCODED_OBJECTS, objects)


def save_index(index: CocoIndex, folder: str) -> None:
    if is_url(folder):
        raise ValueError(f"save_preprocessed_annotations_dir must be a local folder, not {folder!r}. Upload it later")
    names = [index.files.name(sample) for sample in range(len(index.files))]
    faults = [*index.problems.values(), *(f"the name {name!r} has a line break" for name in names if "\n" in name)]
    if faults:
        raise ValueError(f"save_preprocessed_annotations cannot keep a bad sample: {faults[0]}")
    files = {"filenames": os.fsencode("\n".join([*names, ""])), "boxes": _pack_array(index.boxes.values.ravel())}
    files |= _pack_ragged(_LABELS, index.labels)
    if index.ids is not None:
        files["original_ids"] = _pack_array(index.ids)
    if index.sizes is not None:
        files |= {"heights": _pack_array(index.sizes[:, 0]), "widths": _pack_array(index.sizes[:, 1])}
    if index.polygons and index.vertices:
        files |= _pack_ragged(_POLYGONS, index.polygons) | _pack_ragged(_VERTICES, index.vertices)
    if index.sizes is not None and index.encodings and index.runs:
        files |= _pack_masks(index.sizes, index.encodings, index.runs)
    try:
        os.makedirs(folder, exist_ok=True)
        # Every rank may save at once, so each file appears whole.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, data in files.items():
                Path(scratch, name).write_bytes(data)
                os.replace(Path(scratch, name), Path(folder, name + ".dat"))
        # What an earlier save left would not belong to these annotations.
        optional = {"original_ids", "heights", "masks_rles", *_POLYGONS[:3], *_VERTICES[:3]}
        for name in optional - files.keys():
            Path(folder, name + ".dat").unlink(missing_ok=True)
    except OSError as error:
        raise_if_machine_trouble(error, folder)
        raise type(error)(
            f"save_preprocessed_annotations_dir {folder!r} cannot be written: {error.strerror}."
        ) from None


class _Folder:
    def __init__(self, path: str) -> None:
        self._path = path
        self.names = os.fsdecode(self._read_bytes("filenames")).removesuffix("\n").split("\n")
        self._require(all(name and "\0" not in name for name in self.names), "filenames", "a line is not a path")

    def _get_path(self, name: str) -> str:
        return os.path.join(self._path, name + ".dat")

    def _read_bytes(self, name: str) -> bytes:
        try:
            with open_binary(self._get_path(name)) as file:
                return file.read()
        except OSError as error:
            raise_if_machine_trouble(error, self._get_path(name))
            if isinstance(error, FileNotFoundError) and name != "filenames":
                advice = "Save the annotations with the image_ids, polygon_masks and pixelwise_masks that read them"
                raise FileNotFoundError(
                    f"preprocessed_annotations has no {self._get_path(name)!r}. {advice}."
                ) from None
            raise explain_os_error(error, f"{self._get_path(name)!r} of preprocessed_annotations", self._path) from None

    def _require(self, holds: object, name: str, cause: str) -> None:
        if not holds:
            raise ValueError(f"{self._get_path(name)!r} of preprocessed_annotations is damaged: {cause}")

    def read_array(self, name: str, dtype: str, shape: tuple[int, ...] = (), count: int | None = None) -> Array:
        data, entry = self._read_bytes(name), np.dtype((dtype, shape))
        stated = int.from_bytes(data[: _COUNT.size], "little")
        size = _COUNT.size + stated * entry.itemsize
        # An array without entries may be an empty file.
        self._require(len(data) == size or not data, name, f"it has {len(data)} bytes, but should have {size}")
        self._require(count in (None, stated), name, f"it has {stated} entries, but the other files call for {count}")
        return np.frombuffer(data[_COUNT.size :], entry)

    def read_ragged(self, files: _Files, dtype: str, shape: tuple[int, ...] = ()) -> Ragged:
        values = self.read_array(files.entries, dtype, shape)
        starts, counts = (self.read_array(name, files.index_type, count=len(self.names)) for name in files[1:3])
        offsets = np.concatenate([[0], counts.cumsum(dtype=np.int64)])
        fits = ((counts >= 0) & (counts <= len(values))).all() and offsets[-1] == len(values)
        self._require(fits, files.counts, f"it does not add up to the {len(values)} entries of {files.entries}.dat")
        self._require((starts == offsets[:-1]).all(), files.offsets, f"it does not agree with {files.counts}.dat")
        return Ragged(values, offsets)

    def check_parts(self, name: str, parts: Ragged, labels: Ragged, entries: Ragged) -> None:
        objects, starts, ends = parts.values.T
        fits = (objects >= 0) & (objects < np.repeat(labels.counts, parts.counts))
        fits &= (starts >= 0) & (starts <= ends) & (ends <= np.repeat(entries.counts, parts.counts))
        self._require(fits.all(), name, "an entry refers to something that its image does not have")

    def read_sizes(self, *, required: bool) -> Array:
        extents = {name: self.read_array(name, "<i4", count=len(self.names)) for name in ("heights", "widths")}
        for name, values in extents.items():
            self._require((values >= int(required)).all(), name, "an entry is not positive")
        return np.stack(list(extents.values()), axis=1)

    def read_encodings(self, sizes: Array) -> tuple[Ragged, Ragged]:
        objects, data = self.read_ragged(_ENCODED_OBJECTS, "<i4"), self._read_bytes("masks_rles")
        images = np.repeat(np.arange(len(sizes)), objects.counts)
        parts, at = [np.empty(0, np.uint32)], _COUNT.size
        for image in images:
            start = at + _ENCODING.size
            height, width, count = _ENCODING.unpack_from(data, at) if start <= len(data) else (0, 0, 0)
            self._require(start + 4 * count <= len(data), "masks_rles", f"the mask at offset {at} is cut short")
            parts.append(np.frombuffer(data, "<u4", count, start))
            fits = [height, width] == sizes[image].tolist() and parts[-1].sum() == height * width
            self._require(fits, "masks_rles", f"the mask at offset {at} does not have its image's size")
            at = start + 4 * count
        bounds = np.cumsum([len(part) for part in parts])
        runs = Ragged(np.concatenate(parts), bounds[objects.offsets])
        ranges = [objects.values, bounds[:-1] - runs.offsets[images], bounds[1:] - runs.offsets[images]]
        return Ragged(np.stack(ranges, axis=1).astype(np.int32), objects.offsets), runs


def load_index(path: str, root: str, masks: Masks, with_ids: bool) -> CocoIndex:
    folder = _Folder(path)
    labels = folder.read_ragged(_LABELS, "<i4")
    boxes = Ragged(folder.read_array("boxes", "<f4", count=4 * len(labels.values)).reshape(-1, 4), labels.offsets)
    ids = folder.read_array("original_ids", "<i4", count=len(folder.names)) if with_ids else None
    index = CocoIndex(index_files(folder.names, None, root or None), boxes, labels, ids)
    if masks != "none":
        polygons, vertices = folder.read_ragged(_POLYGONS, "<i4", (3,)), folder.read_ragged(_VERTICES, "<f4", (2,))
        folder.check_parts(_POLYGONS.entries, polygons, labels, vertices)
        index = replace(index, polygons=polygons, vertices=vertices)
    if masks == "pixels":
        sizes = folder.read_sizes(required=True)
        encodings, runs = folder.read_encodings(sizes)
        folder.check_parts(_ENCODED_OBJECTS.entries, encodings, labels, runs)
        index = replace(index, sizes=sizes, encodings=encodings, runs=runs)
    else:
        # DALI saves sizes only with pixelwise masks, and leaves those of an earlier save in place.
        with suppress(FileNotFoundError, ValueError):
            index = replace(index, sizes=folder.read_sizes(required=False))
    return index
