"""Follows the plan of one of stoker's own samplers, in which any step can be reached at once."""

from typing import Any

import torch
from torch.utils.data import BatchSampler

from stoker import _native
from stoker._frontends.vision.loading.announcing import find_notice
from stoker._frontends.vision.loading.requests import Request
from stoker._frontends.vision.loading.seeding import draw_seed
from stoker._frontends.vision.samplers.base import Place, PlannedBatches
from stoker._frontends.vision.samplers.elastic import ElasticSampler, GlobalBatchSampler
from stoker._runtime.evaluation import is_giving_up


def _keeps_iteration(sampler: Any, base: type) -> bool:
    """A subclass with an `__iter__` of its own is the user's sampler, and is asked for its indices like any other."""
    return isinstance(sampler, base) and type(sampler).__iter__ is base.__iter__  # type: ignore[attr-defined]


def plan_batches(batch_sampler: Any) -> Any:
    """What a loader uses in place of that batch sampler."""
    if _keeps_iteration(batch_sampler, ElasticSampler):
        raise TypeError("DataLoader: an ElasticSampler gives single indices, so pass it as sampler, not batch_sampler")
    if type(batch_sampler) is BatchSampler and _keeps_iteration(batch_sampler.sampler, PlannedBatches):
        name = type(batch_sampler.sampler).__name__
        raise TypeError(f"DataLoader: a {name} gives whole batches, so pass it as batch_sampler, without a batch_size")
    if type(batch_sampler) is BatchSampler and _keeps_iteration(batch_sampler.sampler, ElasticSampler):
        return GlobalBatchSampler(batch_sampler.sampler, batch_sampler.batch_size, batch_sampler.drop_last)
    return batch_sampler


def find_planner(loader: Any) -> PlannedBatches | None:
    """None unless the loader's batches come straight from one of stoker's samplers."""
    sampler = loader._index_sampler
    if not loader._auto_collation:
        return GlobalBatchSampler(sampler, 1, False) if _keeps_iteration(sampler, ElasticSampler) else None
    return sampler if _keeps_iteration(sampler, PlannedBatches) else None


class PlannedCursor:
    """Serves an epoch as a `Cursor` does. It has nothing to take back, since it draws from no global generator."""

    def __init__(self, loader: Any, planner: PlannedBatches) -> None:
        self._sampler = sampler = planner._elastic_sampler
        self.epoch, self.start = sampler._begin_loop()
        self._plan = planner._plan(self.epoch, self.start)
        self.steps = len(self._plan)
        self.delivered, self.is_empty = 0, not self.steps
        self._skips, self._is_seeded = loader.on_error == "skip", loader._seeds_samples
        self.identity: dict[str, Any] | None = None  # the state's, once that has been asked for
        self._widened: set[int] = set()
        self._notice = find_notice(loader.dataset)
        self._key = _native.derive_key(sampler._derive_key("draws"), self.epoch) >> 2
        seed = self._key if loader.generator is None else draw_seed(loader.generator)
        for number in sampler.rank, *self.start:  # or the generators of workers would repeat their draws
            seed = _native.derive_key(seed, number) >> 1
        self.seeder = torch.Generator().manual_seed(seed)

    @property
    def place(self) -> Place:
        return self._plan.find_place(self.delivered)

    def get_request(self, number: int) -> Request | None:
        if number >= self.steps:
            return None
        batch = self._plan.get_batch(number)
        pool = self._plan.list_substitutes(number, number in self._widened) if self._skips else None
        position = (self._key >> 32 << 32) + batch.position
        return Request(
            *(batch.indices, self._key & 0xFFFFFFFF, position, pool or None),
            is_seeded=self._is_seeded,
            image_shape=batch.image_shape,
            upcoming=self._list_upcoming(number, len(batch.indices)),
        )

    def _list_upcoming(self, number: int, rows: int) -> list[int]:
        later = number + self._notice.count_steps(rows, self._sampler.num_replicas)
        return self._notice.select(self._plan.get_batch(later).indices) if number < later < self.steps else []

    def widen_substitutes(self, error: BaseException, number: int) -> bool:
        """Whether a batch that has given up skipping is worth another try, with other substitutes."""
        if not self._skips or not is_giving_up(error) or number in self._widened:
            return False
        self._widened.add(number)
        return self._plan.list_substitutes(number, True) != self._plan.list_substitutes(number, False)

    def note_progress(self, steps: int) -> None:
        self._sampler._note_progress(self.epoch, steps, steps == self.steps)

    def note_start(self) -> None:
        pass

    def undo(self) -> None:
        pass
