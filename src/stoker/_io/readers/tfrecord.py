"""TFRecord files of `tf.train.Example`s."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.enums import DType
from stoker._core.stored import stored_as
from stoker._io.formats.record_files import Listing, RecordFiles
from stoker._io.formats.record_indexes import (
    check_index,
    check_index_count,
    find_unlisted,
    make_line_error,
    read_number_pairs,
    report_unlisted,
)
from stoker._io.readers.records import Fields, RecordSource
from stoker._ir.tensors import TensorType

# The last two are for `read_features` only. native/records/format.h says what they give.
INT64, STRING, FLOAT32, STRINGS, SUMMARY = range(5)
DTYPES: tuple[DType, ...] = (np.dtype(np.int64), np.dtype(np.uint8), np.dtype(np.float32))

_FRAMING = 16
_INDEX_LINE = "a record's offset and its size, such as '0 1234'"


@dataclass(frozen=True)
class Feature:
    """How to read one feature of each record. `FixedLenFeature` and `VarLenFeature` make it."""

    _type: int
    _shape: tuple[int | None, ...]  # only the first extent can be unknown
    _default: bytes | None  # the bytes to use for a missing feature; None if it is required


@stored_as("datasets/tfrecord-source")
class TFRecordSource(RecordSource):
    def __init__(
        self,
        paths: Sequence[str] | RecordFiles,
        index_paths: Sequence[str | None] | None,
        features: Mapping[str, Feature],
    ) -> None:
        files = paths if isinstance(paths, RecordFiles) else RecordFiles("path", paths, "TFRecord")
        check_index_count("index_path", indexes := index_paths or [None] * len(files.paths), files)

        def list_file(file: int) -> Listing:
            return _read_index(files, file, index) if (index := indexes[file]) else files.walk(file)

        super().__init__(files, list(files.map(list_file)), has_checksums=True)
        self._features = features

    @property
    def types(self) -> tuple[TensorType, ...]:
        return tuple(TensorType(DTYPES[feature._type], feature._shape, "") for feature in self._features.values())

    def read_features(
        self, context: BatchContext, samples: Array, wanted: Sequence[tuple[str, int]]
    ) -> tuple[Fields, dict[int, str]]:
        """The bytes of any features, each given by its name and its type."""
        return self._read(context, samples, _native.RecordFormat.tfrecord(wanted))

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        wanted = [(name, feature._type) for name, feature in self._features.items()]
        fields, failures = self.read_features(context, samples, wanted)
        features = enumerate(self._features.items())
        return [
            _make_feature_batch(name, feature, fields, i, context, failures) for i, (name, feature) in features
        ], failures


def _make_feature_batch(
    name: str, feature: Feature, fields: Fields, output: int, context: BatchContext, failures: dict[int, str]
) -> Batch:
    """Makes one feature's batch, and adds the rows in which it has the wrong size to `failures`."""
    dtype, sizes = DTYPES[feature._type], fields.sizes[output]
    known = [extent for extent in feature._shape if extent is not None]
    is_fixed, unit = len(known) == len(feature._shape), math.prod(known) * dtype.itemsize
    unusable = sizes != unit if is_fixed else (sizes < 0) | (sizes % unit != 0)
    if unusable.any():
        for row in np.flatnonzero(unusable if feature._default is None else unusable & (sizes >= 0)).tolist():
            cause = f"holds {sizes[row] // dtype.itemsize} numbers, which do not fit its shape {list(feature._shape)}"
            failures.setdefault(row, f"the feature {name!r} {cause if sizes[row] >= 0 else 'is missing'}")
        # Rows that fail must have their declared shape too.
        filler = np.frombuffer(bytearray(feature._default or unit * is_fixed), np.uint8)
        fields.addresses[output, unusable], sizes[unusable] = _native.address_of(filler), len(filler)
        fields = fields._replace(owner=(fields.owner, filler))
    if feature._type == STRING:
        return fields.view(output, dtype)
    shapes = np.empty((len(sizes), len(feature._shape)), np.int64)
    shapes[:, int(not is_fixed) :] = known
    if not is_fixed:
        shapes[:, 0] = sizes // unit
    return fields.pack(output, dtype, shapes, context)


def _read_index(files: RecordFiles, file: int, path: str) -> Listing:
    offsets, lengths = array("q"), array("q")
    for number, offset, length in read_number_pairs(path, _INDEX_LINE):
        if not 0 <= offset < 2**60 or length < _FRAMING:
            raise make_line_error(path, number, f"{offset} {length}", _INDEX_LINE)
        offsets.append(offset)
        lengths.append(length)
    listing = Listing(np.array(offsets, np.int64), np.array(lengths, np.int64))
    digests, _ = check_index(files, file, path, listing)
    report_unlisted(files, file, path, find_unlisted(files, file, listing.offsets, listing.offsets + listing.lengths))
    return listing._replace(digests=digests)
