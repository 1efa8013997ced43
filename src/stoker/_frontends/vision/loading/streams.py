"""Makes batches from an `IterableDataset`."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from torch.utils.data import BatchSampler, get_worker_info

from stoker._core.errors import DataError
from stoker._frontends.vision.loading.losses import describe_loss
from stoker._frontends.vision.loading.making import BatchMaker
from stoker._frontends.vision.loading.requests import Response
from stoker._frontends.vision.loading.samples import BAD_DATA, to_data_error
from stoker._frontends.vision.loading.seeding import GeneratorStates, preserve_generators
from stoker._runtime.evaluation import check_failure_limit

_HOW_TO_SKIP = (
    "Catch the error where it is raised, or have __iter__ return an iterator that can go on, such as map(load, files)"
)
_MAY_BE_SHORT = "The iterator ended right after this error. Unless that was its last item, the others are lost"


class Batching(NamedTuple):
    size: int
    drop_last: bool


def find_batching(loader: Any) -> Batching | None:
    """None if a batch sampler of the user's decides how many items each batch takes."""
    if not loader._auto_collation:
        return Batching(1, False)
    sampler = loader._index_sampler
    return Batching(sampler.batch_size, loader.drop_last) if type(sampler) is BatchSampler else None


class Stream:
    """One pass over the data set in one process, as an iterator of responses.

    Args:
        generators: On the caller's thread, the states that the pass starts with. A worker's generators just run on.
    """

    def __init__(self, maker: BatchMaker, batching: Batching, generators: GeneratorStates | None) -> None:
        self._maker, self._batching, self._generators = maker, batching, generators
        self._has_ended, self._count = False, 0
        self._items: Iterator[Any]
        if generators is None:
            self._begin(maker.dataset)
        else:
            with preserve_generators():
                generators.restore()
                self._begin(maker.dataset)
                self._generators = GeneratorStates.capture()

    def _begin(self, dataset: Iterable[Any]) -> None:
        with self._maker.enter():
            self._items = self._maker.call_dataset(0, iter, dataset)

    def _name_item(self) -> str:
        worker = get_worker_info()
        return f"item {self._count - 1}" + (f" of worker {worker.id}" if worker else "")

    def _take_samples(self, skipped: list[DataError]) -> list[Any]:
        samples: list[Any] = []
        outside, last_skipped = sys.exception(), None
        while len(samples) < self._batching.size:
            self._maker.placer.row = len(samples)
            self._count += 1
            try:
                samples.append(self._maker.placer.place(next(self._items)))
            except StopIteration:
                self._has_ended = True
                if last_skipped == self._count - 1:
                    skipped[-1] = DataError(skipped[-1].source, f"{skipped[-1].cause}. {_MAY_BE_SHORT}")
                break
            except Exception as error:
                loss = describe_loss(error, outside, self._items)
                if self._maker.options.on_error != "skip" or not isinstance(error, BAD_DATA):
                    if loss:
                        error.add_note(f"This error {loss}.")
                    raise
                bad = to_data_error(error, self._name_item())
                if loss:
                    cause = f'{bad.cause}. on_error="skip" cannot go on: the error {loss}. {_HOW_TO_SKIP}'
                    raise DataError(bad.source, cause) from error
                skipped.append(bad)
                last_skipped = self._count
                check_failure_limit(skipped, self._batching.size)
        return samples

    def _fill(self, response: Response) -> None:
        maker, (size, drop_last) = self._maker, self._batching
        if self._generators is not None:
            self._generators.restore()
        try:
            samples = maker.call_dataset(size, self._take_samples, response.skipped)
            if len(samples) >= (size if drop_last else 1):
                response.samples = len(samples)
                response.batch = maker.collate(samples if maker.options.batched else samples[0])
        finally:
            if self._generators is not None:
                self._generators = GeneratorStates.capture()

    def __iter__(self) -> Iterator[Response]:
        return self

    def __next__(self) -> Response:
        """The last response may have no samples, and only tell what was skipped after the last batch."""
        if self._has_ended:
            raise StopIteration
        response = self._maker.respond(self._fill)
        if not (response.samples or response.skipped or response.error):
            raise StopIteration
        return response
