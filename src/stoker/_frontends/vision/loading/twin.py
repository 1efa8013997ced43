"""Runs one of torch's own loaders on the engine, and leaves that loader as it is."""

import copy
import sys
from functools import partial
from typing import Any

import PIL.Image
import torch.utils.data

from stoker import _native
from stoker._core.context import DEFAULT_MAX_PIXELS
from stoker._frontends.vision.datasets.arrays import ArrayReader
from stoker._frontends.vision.loading.adapters import serves_workers
from stoker._frontends.vision.loading.array_pipelines import holds_own_pipeline
from stoker._frontends.vision.loading.engine import Engine
from stoker._frontends.vision.loading.fusion import fuse_dataset
from stoker._frontends.vision.loading.loader import DataLoader
from stoker._frontends.vision.loading.options import get_own_options
from stoker._frontends.vision.loading.rebuilding import find_origin
from stoker._frontends.vision.loading.samplers import has_plain_samplers
from stoker._frontends.vision.loading.sampling import Sampling
from stoker._frontends.vision.loading.seeding import copy_generator, draw_seed
from stoker._frontends.vision.loading.streams import find_batching
from stoker._lazy.tracers import GraphBreak

# What torch's iterators read from their loader. A subclass may compute any of it.
_READ_BY_TORCH = (
    "dataset batch_size drop_last sampler batch_sampler generator collate_fn num_workers worker_init_fn timeout "
    "prefetch_factor persistent_workers in_order pin_memory pin_memory_device "
    "_dataset_kind _IterableDataset_len_called _auto_collation _index_sampler"
)
# The engine takes about as long for one batch as a call of the data set takes for four tiny images.
_MIN_ARRAY_ROWS = 8


def _start_as_torch(sampler: Any, generator: torch.Generator | None, workers: int) -> tuple[Any, int, torch.Generator]:
    indices, seeder = iter(sampler), copy_generator(generator)
    key = draw_seed(generator)
    return iter(sampler) if workers else indices, key, seeder


class _Twin(DataLoader[Any]):
    # In place of torch's properties, so that they can hold the original's values.
    _auto_collation: Any = None
    _index_sampler: Any = None
    multiprocessing_context: Any = None
    pin_memory_device: Any = ""
    # torch promises no seed for each sample, and one costs ten times as much as a row of a table. Only stoker's
    # own loaders and its Albumentations pipelines promise one.
    _seeds_samples = False
    _is_rebuilt = False
    _key: int | None = None  # the last epoch's
    _begun: Sampling | None = None  # the next epoch's, if torch's own iterator has started it

    def _start_sampling(self) -> Sampling:
        """Asks the sampler and the generator exactly as torch does, so the order and the workers' seeds are its own."""
        if self._seeds_samples:
            return super()._start_sampling()
        if self._begun is not None:
            begun, self._begun = self._begun, None
            return begun._replace(restart=partial(copy.copy, copy.copy(begun.indices)))
        if self.persistent_workers and self._key is not None:
            self._key = _native.derive_key(self._key, 1) >> 1
            restart = partial(iter, self._index_sampler)
            return Sampling(restart(), self._key, torch.Generator().manual_seed(self._key), restart)
        start = partial(_start_as_torch, self._index_sampler, self.generator, self.num_workers)
        indices, self._key, seeder = start()
        return Sampling(indices, self._key, seeder, lambda: start()[0])

    def _get_engine(self) -> Engine:
        if not self.num_workers and not has_plain_samplers(self):
            raise GraphBreak("the sampler is your own, and without workers it is not asked ahead of the loop")
        is_small = not self.num_workers and (self.batch_size or _MIN_ARRAY_ROWS) < _MIN_ARRAY_ROWS
        may_be_called = is_small and not (
            self._seeds_samples or isinstance(self.dataset, torch.utils.data.IterableDataset)
        )
        if may_be_called and isinstance(fuse_dataset(self.dataset).reader, ArrayReader):
            raise GraphBreak("so small a batch of images in memory is made faster sample by sample")
        return super()._get_engine()


def make_twin(
    original: torch.utils.data.DataLoader[Any], earlier: DataLoader[Any] | None = None
) -> DataLoader[Any] | None:
    """A loader that shares the original's data set, samplers, generator and functions, and has its present options.

    Call it at the start of each loop, where torch reads these. The twin does not refer to the original.

    Args:
        earlier: The original's last twin. It is brought up to date and returned, with its workers and its statistics.

    Returns:
        None for what belongs in torch's loop: stoker's own loader, the one that runs its workers, and a stream
        that the user's batch sampler cuts into batches.
    """
    if isinstance(original, DataLoader) or serves_workers(original):
        return None
    if isinstance(original.dataset, torch.utils.data.IterableDataset) and find_batching(original) is None:
        return None
    twin: _Twin = _Twin([]) if earlier is None else earlier  # type: ignore[arg-type, assignment]
    names = [*_READ_BY_TORCH.split(), "multiprocessing_context"]
    vars(twin).update({name: getattr(original, name) for name in names if hasattr(original, name)})
    origin = find_origin(twin.pin_memory_device)
    if earlier is None and origin is not None and origin.dataset is twin.dataset:
        twin._set_options(**get_own_options(origin))  # a trainer has rebuilt one of stoker's loaders as torch's
        twin._is_rebuilt, twin._cluster = True, origin._cluster
    twin._seeds_samples = twin._is_rebuilt or holds_own_pipeline(twin.dataset)
    if not twin._is_rebuilt:
        # Pillow refuses an image at twice its limit, which programs raise for huge images.
        limit = PIL.Image.MAX_IMAGE_PIXELS
        twin.max_pixels = int(min(sys.maxsize if limit is None else max(2 * limit, DEFAULT_MAX_PIXELS), sys.maxsize))
    return twin
