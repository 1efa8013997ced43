"""Tar files in which neighbouring members with one name and different extensions make a sample."""

import os
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.enums import DType
from stoker._io.formats.record_files import Listing, RecordFiles, check_index_count
from stoker._io.formats.webdataset_index import HEADER, Member, list_archive_samples, list_indexed_samples
from stoker._io.readers.records import RecordSource
from stoker._ir.tensors import TensorType

_ABSENT: Member = (b"", 0, 0, b"")
_EXTENSIONS_SHOWN = 12


class _Selection:
    """Chooses each output's member in each sample. `when_missing` is "empty", "skip" or "error"."""

    def __init__(self, choices: Sequence[str], case_sensitive: bool, when_missing: str) -> None:
        self._choices, self._when_missing = choices, when_missing
        self._fold = bytes if case_sensitive else bytes.lower
        self._outputs: dict[bytes, list[int]] = {}
        for output, choice in enumerate(choices):
            for extension in os.fsencode(choice).split(b";"):
                self._outputs.setdefault(self._fold(extension), []).append(output)
        self._unwanted: set[bytes] = set()
        self._found: set[int] = set()

    def select_members(self, path: str, samples: Iterator[list[Member]]) -> Iterator[tuple[Member, list[Member]]]:
        """The member that names each sample, and one for each output."""
        unreported: dict[int, Member] = {}
        reported = set()
        for members in samples:
            row, damage = [_ABSENT] * len(self._choices), None
            for member in members:
                if member[0] is None:
                    damage = unreported[member[1]] = member
                elif outputs := self._outputs.get(self._fold(member[0])):
                    self._found.update(outputs)
                    for output in outputs:
                        row[output] = member if row[output] is _ABSENT else row[output]
                elif len(self._unwanted) < _EXTENSIONS_SHOWN:
                    self._unwanted.add(member[0])
            if _ABSENT not in row:
                yield row[0], row
            elif damage:
                reported.add(damage[1])
                yield damage, [damage if member is _ABSENT else member for member in row]
            elif self._when_missing == "error":
                raise ValueError(
                    f"{path!r}: the sample of {os.fsdecode(members[0][3])!r}, at offset {members[0][1] + HEADER}, has "
                    f"no member with the extension {self._choices[row.index(_ABSENT)]!r}"
                )
            elif self._when_missing == "empty":
                yield next((member for member in row if member is not _ABSENT), members[0]), row
        # Damage between two complete samples has destroyed at least one other, which is reported as a bad sample.
        for offset in sorted(unreported.keys() - reported):
            yield unreported[offset], [unreported[offset]] * len(self._choices)

    def check_any_found(self) -> None:
        if self._unwanted and (not self._found or (self._when_missing == "skip" and self._list_missing())):
            present = ", ".join(sorted(repr(os.fsdecode(extension)) for extension in self._unwanted))
            raise ValueError(f"no member has the extension {self._list_missing()[0]!r}, but there are {present}")

    def _list_missing(self) -> list[str]:
        return [choice for output, choice in enumerate(self._choices) if output not in self._found]


class WebdatasetSource(RecordSource):
    def __init__(
        self,
        paths: Sequence[str],
        index_paths: Sequence[str] | None,
        extensions: Sequence[str],
        dtypes: Sequence[DType],
        *,
        case_sensitive: bool,
        when_missing: str,
    ) -> None:
        files = RecordFiles("paths", paths, "tar", _native.RecordFormat.tar())
        if index_paths:
            check_index_count("index_paths", index_paths, files)
        selection = _Selection(extensions, case_sensitive, when_missing)
        listings = []
        self._names, self._name_offsets, self._places = bytearray(), array("q", [0]), array("q")

        def samples_in(file: int) -> Iterator[list[Member]]:
            found = (
                list_indexed_samples(files, file, index_paths[file])
                if index_paths
                else list_archive_samples(files, file)
            )
            return iter(list(found)) if files.index.remote else found

        for path, samples in zip(paths, files.map(samples_in), strict=True):
            offsets, lengths = array("q"), array("q")
            for (extension, place, _, name), row in selection.select_members(path, samples):
                self._names += name
                self._name_offsets.append(len(self._names))
                self._places.append(place if extension is None else place + HEADER)
                for member in row:
                    offsets.append(member[1])
                    lengths.append(member[2])
            listings.append(Listing(np.array(offsets, np.int64), np.array(lengths, np.int64)))
        selection.check_any_found()
        super().__init__(files, listings, len(extensions))
        self._extensions = extensions
        self.types = tuple(TensorType(dtype, (None,), "") for dtype in dtypes)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        fields, causes = self._read(context, samples)
        failures: dict[int, str] = {}
        for record, cause in causes.items():
            row, output = divmod(record, len(self.types))
            offset = self._offsets[samples[row], output]
            failures.setdefault(row, f"{self._extensions[output]!r}, with its header at offset {offset}: {cause}")
        for output, (sizes, wanted) in enumerate(zip(fields.sizes, self.types, strict=True)):
            if wanted.dtype.itemsize > 1:
                for row in np.flatnonzero((sizes > 0) & (sizes % wanted.dtype.itemsize != 0)).tolist():
                    cause = f"has {sizes[row]} bytes, which is not a whole number of {wanted.dtype} values"
                    failures.setdefault(row, f"{self._extensions[output]!r} {cause}")
        return [fields.view(output, wanted.dtype) for output, wanted in enumerate(self.types)], failures

    def name(self, sample: int) -> str:
        return f"{self._files.paths[self._file_of(sample)]}:{self._places[sample]}:{self._get_member_name(sample)}"

    def path(self, sample: int) -> str:
        place = f"{self._files.index.path(self._file_of(sample))} at offset {self._places[sample]}"
        return f"{place} ({name})" if (name := self._get_member_name(sample)) else place

    def _get_member_name(self, sample: int) -> str:
        return os.fsdecode(bytes(self._names[self._name_offsets[sample] : self._name_offsets[sample + 1]]))
