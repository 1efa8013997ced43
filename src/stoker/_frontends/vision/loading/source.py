"""A data set as the engine's source of samples."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import DataError
from stoker._frontends.vision.datasets.errors import classify_error
from stoker._frontends.vision.datasets.files import IMAGE_FILES
from stoker._frontends.vision.datasets.records.base import RecordDataset
from stoker._frontends.vision.loading.annotations import AnnotatedFiles
from stoker._frontends.vision.loading.fusion import FusedDataset
from stoker._frontends.vision.loading.indices import locate
from stoker._io.locations import map_concurrently
from stoker._ir.tensors import TensorType
from stoker._lazy.contexts import collect_suspects, use_context_options
from stoker._lazy.image.switches import resolve_max_pixels
from stoker._runtime.schedule import BatchSpec

NUMBER = TensorType(np.dtype(np.int64), (), "")

# A member of the data set, and an index in it.
_Location = tuple[Any, Any]
# The files' bytes, the targets, and the rows that have failed.
_Part = tuple[Batch, list[Any], dict[int, str]]


def _read_part(context: BatchContext, locations: Sequence[_Location]) -> _Part:
    """They are all in one data set of records, or all loose files."""
    if isinstance(first := locations[0][0], RecordDataset):
        return first._read_records(context, [index for _, index in locations])
    targets = [member._target(index) for member, index in locations]
    (contents,), failures = IMAGE_FILES.fetch(context, locations)
    return contents, targets, failures


def _read_with_records(context: BatchContext, locations: Sequence[_Location], is_remote: bool) -> _Part:
    """Each data set of records reads its own rows, with their targets."""
    context.max_pixels = resolve_max_pixels(context.max_pixels)
    groups: dict[int, list[int]] = {}
    for row, (member, _) in enumerate(locations):
        groups.setdefault(id(member) if isinstance(member, RecordDataset) else 0, []).append(row)
    if len(groups) == 1:
        return _read_part(context, locations)
    chosen = ([locations[row] for row in rows] for rows in groups.values())
    parts = map_concurrently(partial(_read_part, context), chosen, is_remote)
    contents: list[Any] = [np.empty(0, np.uint8)] * len(locations)
    targets: list[Any] = [None] * len(locations)
    failures: dict[int, str] = {}
    sizes = np.zeros((len(locations), 2), np.int64)
    for rows, (batch, found, causes) in zip(groups.values(), parts, strict=True):
        failures |= {rows[at]: cause for at, cause in causes.items()}
        sizes[rows] = 0 if batch.annotated_sizes is None else batch.annotated_sizes
        for at, row in enumerate(rows):
            contents[row], targets[row] = contents[row] if at in causes else batch.sample(at), found[at]
    joined = Batch.from_samples(contents)
    joined.annotated_sizes = sizes if sizes.any() else None
    return joined, targets, failures


class DatasetSource:
    """A data set as a source. For each row it gives a target's id, the number of a transform, and the file's data.

    Attributes:
        targets: By id, each with its `target_transform`, or with the rest of its sample's transform. They are looked
            up together with the files, so that they still belong to those if the data set is changed during a loop.
        remote: Makes the prefetcher keep more batches in flight.
    """

    def __init__(self, dataset: Any, fused_dataset: FusedDataset) -> None:
        self._dataset, self._fused_dataset = dataset, fused_dataset
        self.types = (NUMBER, NUMBER, *fused_dataset.reader.types)
        self.remote = fused_dataset.is_remote
        self.targets: dict[int, tuple[Any, Any]] = {}
        self._target_ids = itertools.count()
        self._fetches: dict[int, tuple[int, list[int]]] = {}  # by the first id: a row's position, and the ids

    def __len__(self) -> int:
        return len(self._dataset)

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        dataset, members = self._dataset, self._fused_dataset.members
        if id(dataset) in members:
            locations = [(dataset, index) for index in samples.tolist()]
        else:
            locations = [locate(dataset, index) for index in samples.tolist()]
        choices, changes = zip(*[members[id(member)] for member, _ in locations], strict=True)
        if isinstance(reader := self._fused_dataset.reader, AnnotatedFiles):
            fetched, failures, targets = reader.fetch(context, locations)
            changes = tuple(self._fused_dataset.rests[choice] for choice in choices)
        elif self._fused_dataset.has_records:
            contents, targets, failures = _read_with_records(context, locations, self.remote)
            fetched = [contents]
        else:
            targets = [member._target(index) for member, index in locations]
            fetched, failures = reader.fetch(context, locations)
        target_ids = list(itertools.islice(self._target_ids, len(locations)))
        self.targets.update(zip(target_ids, zip(targets, changes, strict=True), strict=True))
        self._fetches[target_ids[0]] = int(context.positions[0]), target_ids
        numbers = np.array([target_ids, choices], np.int64)
        return [*(Batch.from_array(row, private=True) for row in numbers), *fetched], failures

    def forget_before(self, position: float) -> None:
        """Drops what earlier batches have left: the targets of their bad samples, or all if they failed."""
        for key, (start, target_ids) in self._fetches.copy().items():
            if start < position:
                del self._fetches[key]
                for target_id in self.targets.keys() & target_ids:
                    del self.targets[target_id]

    def path(self, sample: int) -> str:
        member, index = locate(self._dataset, sample)
        return str(member._path(index))

    name = path

    def classify(self, error: DataError, spec: BatchSpec, max_pixels: int, is_strict: bool) -> DataError:
        """The engine's error for a bad sample, with the class that the data set's own would have."""
        for sample in () if spec.samples is None else spec.samples.tolist():
            if self.path(sample) == error.source:
                member, index = locate(self._dataset, sample)
                is_record = isinstance(member, RecordDataset)
                check = RecordDataset._open_record if is_record else self._fused_dataset.reader.check
                with use_context_options({"max_pixels": max_pixels}), collect_suspects([], is_strict):
                    return classify_error(error, partial(check, member, index))
        return error
