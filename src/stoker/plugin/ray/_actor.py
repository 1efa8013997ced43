"""What runs on the cluster. An actor keeps no place in the data, so any of them can make any batch."""

from collections.abc import Callable
from typing import NamedTuple

from stoker._core.batch import Array, Batch
from stoker._core.errors import DataError
from stoker._graph.tensors import TensorType
from stoker._io.sampling import Sharding
from stoker._runtime.evaluation import Result
from stoker._runtime.schedule import SourcePlace, Ticket
from stoker._user_code.arrays import pooled_copy
from stoker.pipeline import Pipeline
from stoker.pipeline._fingerprint import Fingerprint, fingerprint, some_names


class Survey(NamedTuple):
    """What only a machine with the data can tell. Nodes are given by their place in the executor's list."""

    fingerprint: Fingerprint
    readers: dict[int, tuple[Sharding, dict[int, str]]]
    output_types: list[TensorType | None]
    explanation: str
    batches_at_once: int


class _Parcel(NamedTuple):
    data: Array | list[Array]
    layout: str
    names: list[str] | None

    @classmethod
    def of(cls, batch: Batch) -> "_Parcel":
        names = [*map(batch.source_of, range(batch.rows))] if batch.source_of else None
        return cls(batch.samples() if batch.array is None else batch.array, batch.layout, names)

    def opened(self) -> Batch:
        """A copy, since Ray's object store is read-only, and would fill up with the batches that users hold."""
        if isinstance(self.data, list):
            batch = Batch.from_samples([pooled_copy(sample) for sample in self.data], self.layout)
        else:
            batch = Batch.from_array(pooled_copy(self.data), self.layout, private=True)
        batch.source_of = self.names.__getitem__ if self.names else None
        return batch


class Delivery(NamedTuple):
    parcels: list[_Parcel]
    skipped: list[DataError]
    cut_short: bool

    def opened(self) -> Result:
        return Result([parcel.opened() for parcel in self.parcels], self.skipped, self.cut_short)


class Maker:
    """Its methods return their exceptions, which so reach the user with their own types."""

    def __init__(self, make_pipeline: Callable[[], Pipeline], seed: int) -> None:
        self._survey: Survey | Exception
        try:
            self._pipe = make_pipeline()._clone(seed=seed)
            runner = self._pipe._get_runner()
            self._prefetcher = runner.build()
            self._prefetcher.crew()
            executor = self._prefetcher.executor
            readers = executor.readers.items()
            self._survey = Survey(
                fingerprint(executor, runner.graph.draft.keys),
                {executor.nodes.index(node): (step.sharding, some_names(step)) for node, step in readers},
                [executor.types.get(port) for port in executor.outputs],
                executor.explain(),
                max(self._pipe.prefetch_queue_depth, *(step.batches_at_once for step in executor.steps)),
            )
        except Exception as error:
            self._survey = error

    def survey(self) -> Survey | Exception:
        return self._survey

    def make(self, ticket: Ticket, place: SourcePlace | None) -> Delivery | Exception | None:
        try:
            result = self._prefetcher.make(ticket, place)
        except Exception as error:
            return error
        if result is None:
            return None
        return Delivery([*map(_Parcel.of, result.batches)], result.skipped, result.cut_short)
