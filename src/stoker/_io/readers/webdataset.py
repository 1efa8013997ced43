"""Tar files in which members with one name and different extensions make a sample."""

import os
from collections.abc import Sequence

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext
from stoker._core.enums import DType
from stoker._core.stored import stored_as
from stoker._io.formats.record_files import RecordFiles
from stoker._io.formats.record_indexes import check_index_count
from stoker._io.formats.tar_members import Members, list_members, split_name
from stoker._io.formats.tar_padding import BLOCK
from stoker._io.formats.webdataset_index import list_indexed_members
from stoker._io.formats.webdataset_selection import Selection
from stoker._io.readers.files import read_rows
from stoker._io.readers.records import ZEROED, Fields, RecordSource
from stoker._ir.tensors import TensorType


def _list_last_members(files: RecordFiles, members: Members) -> Array:
    """The offsets of the last member, of empty ones, and of those with more room after them than a pax header takes."""
    order = members.offsets.argsort(kind="stable")
    offsets = members.offsets[order]
    room = offsets[1:] - files.round_up(offsets + members.lengths[order])[:-1]
    return np.concatenate([offsets[:-1][room > 2 * BLOCK], offsets[-1:], members.offsets[members.lengths == BLOCK]])


@stored_as("datasets/webdataset-source")
class WebdatasetSource(RecordSource):
    def __init__(
        self,
        paths: Sequence[str] | RecordFiles,
        index_paths: Sequence[str | None] | None,
        extensions: Sequence[str],
        dtypes: Sequence[DType],
        *,
        case_sensitive: bool,
        when_missing: str,
    ) -> None:
        files = paths if isinstance(paths, RecordFiles) else RecordFiles("paths", paths, "tar")
        if index_paths:
            check_index_count("index_paths", index_paths, files)
        selection = Selection(files, extensions, case_sensitive, when_missing)

        def list_file(file: int) -> Members:
            if index_paths and (index := index_paths[file]):
                return list_indexed_members(files, file, index, selection.is_wanted)
            return list_members(files, file, selection.is_wanted)

        listings, places, name_lengths, self._names = [], [], [np.zeros(1, np.int64)], bytearray()
        self._causes: dict[tuple[int, int], str] = {}
        # With an index: for each file, the members whose own zeros, or an end mark after them, are no sign of damage.
        self._last_members: list[Array] = []
        for file, members in enumerate(files.map(list_file)):
            samples = selection.select(file, members)
            listings.append(samples.listing)
            places.append(samples.places)
            name_lengths.append(np.fromiter(map(len, samples.names), np.int64, len(samples.names)))
            self._names += b"".join(samples.names)
            self._causes |= {(file, offset): cause for offset, cause in members.causes.items()}
            if index_paths:
                self._last_members.append(_list_last_members(files, members))
        self._places, self._name_offsets = np.concatenate(places), np.concatenate(name_lengths).cumsum()
        selection.check_any_found()
        selection.report_left_out()
        super().__init__(files, listings, len(extensions))
        self._extensions, self._dtypes = extensions, dtypes
        # For messages. The leading output may have a long list of alternatives.
        self._subjects = ["the image" if when_missing == "lead" else repr(extensions[0]), *map(repr, extensions[1:])]

    @property
    def types(self) -> tuple[TensorType, ...]:
        return tuple(TensorType(dtype, (None,), "") for dtype in self._dtypes)

    def _check_surroundings(
        self, offsets: Array, files: Array, found: _native.RecordContents, failures: dict[int, str]
    ) -> None:
        for row in failures if self._causes else ():
            failures[row] = self._causes.get((files[row], offsets[row]), failures[row])
        for row in found.rows_into_zeros:
            if offsets[row] not in self._last_members[files[row]]:
                failures.setdefault(row, ZEROED)

    def read_members(
        self, context: BatchContext, samples: Array, wanted: Array | bool = True
    ) -> tuple[Fields, dict[int, str]]:
        """`wanted` says for each output whether to read it."""
        fields, causes = self._read(context, samples, wanted=wanted)
        failures: dict[int, str] = {}
        for record, cause in causes.items():
            row, output = divmod(record, len(self._extensions))
            offset = self._offsets[samples[row], output]
            failures.setdefault(row, f"{self._subjects[output]}, with its header at offset {offset}: {cause}")
        return fields, failures

    def read_starts(self, context: BatchContext, samples: Array, length: int) -> tuple[Batch, dict[int, str]]:
        """Up to `length` bytes of the first output, without the checks that need all of a member."""
        files, sizes = self._ends.searchsorted(samples, "right"), (self._lengths[samples, 0] - BLOCK).clip(0, length)
        ranges = self._offsets[samples, 0] + BLOCK, sizes, self._file_sizes[files], np.zeros(len(files), np.int64)
        owner, addresses, found, failures = read_rows(
            context.workers.read_files, context, self._files.index, files, ranges
        )
        return Fields(owner, as_int64(addresses)[None], as_int64(found)[None]).view(0, np.dtype(np.uint8)), failures

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        fields, failures = self.read_members(context, samples)
        for output, (sizes, wanted) in enumerate(zip(fields.sizes, self.types, strict=True)):
            if wanted.dtype.itemsize > 1:
                for row in np.flatnonzero((sizes > 0) & (sizes % wanted.dtype.itemsize != 0)).tolist():
                    cause = f"has {sizes[row]} bytes, which is not a whole number of {wanted.dtype} values"
                    failures.setdefault(row, f"{self._extensions[output]!r} {cause}")
        return [fields.view(output, wanted.dtype) for output, wanted in enumerate(self.types)], failures

    def name(self, sample: int) -> str:
        return f"{self._files.names[self._file_of(sample)]}:{self._places[sample]}:{self._get_member_name(sample)}"

    def path(self, sample: int) -> str:
        place = f"{self._show_file(sample)} at offset {self._places[sample]}"
        return f"{place} ({name})" if (name := self._get_member_name(sample)) else place

    def get_key(self, sample: int) -> str:
        """Empty if the index has no names."""
        return os.fsdecode(split_name(os.fsencode(self._get_member_name(sample)))[0])

    def _get_member_name(self, sample: int) -> str:
        return os.fsdecode(bytes(self._names[self._name_offsets[sample] : self._name_offsets[sample + 1]]))
