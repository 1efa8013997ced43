"""The DataLoader: chooses the engine or torch's workers, and holds the state that outlasts an epoch."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import torch
import torch.utils.data
from torch.utils.data import IterableDataset
from torch.utils.data.dataloader import _BaseDataLoaderIter

from stoker._core.callers import annotate_call, warn_user
from stoker._core.context import DEFAULT_MAX_PIXELS
from stoker._core.display import Text
from stoker._frontends.vision.loading.cluster import Cluster
from stoker._frontends.vision.loading.cursor import Cursor
from stoker._frontends.vision.loading.delivery import find_pin_device, move_batch
from stoker._frontends.vision.loading.engine import Engine, EngineOptions
from stoker._frontends.vision.loading.epoch import IndexedProducer
from stoker._frontends.vision.loading.explanation import explain_loader
from stoker._frontends.vision.loading.fusion import fuse_dataset
from stoker._frontends.vision.loading.isolation import call_as_caller
from stoker._frontends.vision.loading.iterator import LoaderIterator, SetEpochListener, StreamIterator
from stoker._frontends.vision.loading.options import OWN_OPTIONS, check_options
from stoker._frontends.vision.loading.ordering import explain_order
from stoker._frontends.vision.loading.planned import PlannedCursor, find_planner, plan_batches
from stoker._frontends.vision.loading.rebuilding import find_origin, hook_accelerate, inherit_options, mark_origin
from stoker._frontends.vision.loading.resuming import apply_planned_state, apply_state, take_planned_state, take_state
from stoker._frontends.vision.loading.samplers import find_unkeyed_rank
from stoker._frontends.vision.loading.sampling import Sampling, start_sampling
from stoker._frontends.vision.loading.state import State, StateV1
from stoker._frontends.vision.loading.streams import find_batching
from stoker._frontends.vision.loading.trainers import tell_lightning
from stoker._frontends.vision.loading.variables import History
from stoker._frontends.vision.loading.workers import TorchWorkers
from stoker._frontends.vision.samplers.base import PlannedBatches
from stoker._frontends.vision.samplers.windows import WindowedSampler, find_layout
from stoker._frontends.vision.tracing.devices import choose_gpu
from stoker._lazy.report import Event
from stoker._lazy.tracers import GraphBreak
from stoker._runtime import options
from stoker._runtime.evaluation import Settings
from stoker._runtime.profiling.stats import Stats, StatsCollector
from stoker._runtime.workers.threads import count_usable_cores

T = TypeVar("T", covariant=True)

_DEPTH = 2
_USUAL_BATCH_SIZE = 64


class DataLoader(torch.utils.data.DataLoader[T]):
    """torch's `DataLoader`, with its arguments and attributes.

    With stoker's data sets and transforms, also under `Subset` and `ConcatDataset`, each sample is one native program,
    on `num_workers` threads, or on all cores for 0. Other code runs where torch would run it, and the
    images that it opens are lazy. `explain` tells what is fused.

    Args:
        on_error: "raise" gives a `DataError` for a batch with a bad sample, and the next call goes on with the next
            batch. "skip" fills the slot with another of the sampler's samples, warns, and lists the file in `skipped`.
            An `OSError` from a data set of your own counts as a bad sample too.
        max_pixels: A larger image is a bad sample, and is refused before memory is allocated for it.
        device: Where the batches' tensors are delivered. With a GPU, compiled transforms also run there.
        require_gpu: Makes it an error, instead of a warning, to stay on the CPU for want of a GPU.
        image_cache_bytes: Memory in which to keep decoded images for later epochs. It changes no result.
        scaled_decoding: Lets a JPEG that is resized to a quarter or less be decoded at a reduced size, which is faster
            and changes its pixels slightly.
        lazy_images: Whether `PIL.Image.open` gives lazy images inside the loader's calls of the data set.
        strict_decoding: Makes a file a bad sample if it would otherwise load with a `DataWarning`, as a JPEG with data
            left over after its blocks does. `on_error="skip"` implies it. What your own code opens with
            Pillow is for Pillow to refuse.
    """

    on_error: options.OnError
    max_pixels: int
    device: torch.device
    require_gpu: bool
    image_cache_bytes: int
    scaled_decoding: bool
    lazy_images: bool
    strict_decoding: bool

    _bypass: str | None = None  # why torch's own loop has served a subclass
    _seeds_samples = True
    _cluster: Cluster | None = None  # what `plugin.ray.distribute` has given it, to make its batches
    # They are never pickled, and a loader from a pickle may lack them.
    _cursor: Cursor | PlannedCursor | None = None
    _listener: SetEpochListener | None = None
    _events: dict[Event, None] | None = None

    def __init__(
        self,
        dataset: torch.utils.data.Dataset[T],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        on_error: options.OnError = "raise",
        max_pixels: int = DEFAULT_MAX_PIXELS,
        device: str | int | torch.device = "cpu",
        require_gpu: bool = False,
        image_cache_bytes: int = 0,
        scaled_decoding: bool = False,
        lazy_images: bool = True,
        strict_decoding: bool = False,
    ) -> None:
        if shuffle and sampler is None and batch_sampler is None and find_layout(dataset) is not None:
            shuffle, sampler = False, WindowedSampler(dataset, generator)  # type: ignore[arg-type]
        super().__init__(
            *(dataset, batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn, pin_memory, drop_last),
            *(timeout, worker_init_fn, multiprocessing_context, generator),
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        self._adopt_sampler()
        given = on_error, max_pixels, device, require_gpu, image_cache_bytes, scaled_decoding, lazy_images
        own = dict(zip(OWN_OPTIONS, (*given, strict_decoding), strict=True))
        origin = find_origin(pin_memory_device)
        self._set_options(**inherit_options(self, origin, own))
        if origin is not None and origin._cluster is not None and origin.dataset is dataset:
            self._cluster = origin._cluster  # a trainer has rebuilt that loader

    def _adopt_sampler(self) -> None:
        """Trainers look for a `DistributedSampler` in `sampler`, so stoker's batch samplers are there too."""
        vars(self)["batch_sampler"] = batches = plan_batches(self.batch_sampler)
        if isinstance(batches, PlannedBatches):
            vars(self)["sampler"] = batches._elastic_sampler

    def _set_options(self, **own: Any) -> None:
        """What `__init__` adds to torch's."""
        with annotate_call("DataLoader"):
            own, self._decode_options = check_options(own)
        self._gpu = choose_gpu(own["device"], own["require_gpu"])
        if hasattr(self, "device"):
            del own["device"]  # a subclass's own attribute
        vars(self).update(own)
        self.pin_memory_device = vars(self).get("pin_memory_device", "")
        self._skipped: dict[str, None] = {}
        self._suspects: set[str] = set()
        self._watch = StatsCollector()
        self._idle: IndexedProducer | TorchWorkers | None = None
        self._restored: State | None = None
        self._history = History()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle may have these under other names, and the public attributes are enough to make them.
        self._idle, self._suspects, self.lazy_images, self.strict_decoding = None, set(), True, False
        self._decode_options = options.check_decode_options(state["image_cache_bytes"], state["scaled_decoding"])
        vars(self).update({name: value for name, value in state.items() if name != "_trades"})
        self.pin_memory_device = state.get("pin_memory_device", "")
        self._history = History()
        if isinstance(restored := state.get("_restored"), StateV1):
            self._restored = restored.upgrade(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["_idle", "_cursor", "_listener", "_iterator", "_events", "_history"])

    @property
    def sampler(self) -> Any:
        """As torch's attribute."""
        return vars(self)["sampler"] if self._listener is None else self._listener

    @sampler.setter
    def sampler(self, sampler: Any) -> None:
        vars(self)["sampler"] = sampler

    @property
    def pin_memory_device(self) -> Any:
        """As torch's attribute."""
        hook_accelerate()
        return vars(self)["pin_memory_device"]

    @pin_memory_device.setter
    def pin_memory_device(self, device: Any) -> None:
        vars(self)["pin_memory_device"] = mark_origin(device, self)

    @property
    def skipped(self) -> list[str]:
        """The files that `on_error="skip"` has replaced so far, each once."""
        return list(self._skipped)

    def _guess_batch_size(self) -> int:
        """It decides how many batches of remote data are fetched at once."""
        size = self.batch_size or getattr(self.batch_sampler, "batch_size", None)
        return size if type(size) is int and size > 0 else _USUAL_BATCH_SIZE

    def _get_engine(self) -> Engine:
        """Raises `GraphBreak` if the data set has to be called for each sample."""
        if isinstance(self.dataset, IterableDataset):
            raise GraphBreak("the data set is an IterableDataset")
        fused_dataset = fuse_dataset(self.dataset, find_unkeyed_rank(self))
        if not self._auto_collation:
            raise GraphBreak("batch_size is None")
        threads = self.num_workers or count_usable_cores()
        is_strict = options.is_strict(self.on_error, self.strict_decoding)
        settings = Settings(self._guess_batch_size(), 0, threads, 1, True, self.on_error, is_strict=is_strict)
        depth = max(_DEPTH, self.prefetch_factor or 0)
        pin_device = find_pin_device() if self.pin_memory else None
        wanted = EngineOptions(
            settings,
            depth,
            self.max_pixels,
            self._decode_options,
            self._gpu,
            self.collate_fn,
            pin_device,
            self._seeds_samples,
        )
        idle = self._idle
        if isinstance(idle, Engine) and idle.serves(self.dataset, fused_dataset, wanted):
            return idle
        return Engine(self.dataset, fused_dataset, wanted)

    def _needs_processes(self, engine: Engine) -> bool:
        """The user's code runs where torch would run it."""
        return self.num_workers > 0 and (engine.has_users_code or self.worker_init_fn is not None)

    def _get_workers(self) -> TorchWorkers:
        if self.persistent_workers and isinstance(self._idle, TorchWorkers):
            return self._idle
        self._events = None
        return TorchWorkers(self)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if self._bypass is None:
            iterator: Any = self._get_iterator()
            if _BaseDataLoaderIter not in iterator.__class__.__mro__:  # no call, at which an interrupt could drop it
                return iterator  # type: ignore[no-any-return]
            self._bypass = self._bypass or f"{type(self).__name__}._get_iterator gives one of torch's own iterators"
            warn_user(f"DataLoader: {self._bypass}, which ignores stoker's engine and its options")
            self._iterator = iterator if self.persistent_workers else None
        else:
            iterator = super().__iter__()
        return iterator if self._gpu is None else map(partial(move_batch, gpu=self._gpu), iterator)

    def _get_iterator(self) -> Iterator[Any]:  # type: ignore[override]
        is_stream = isinstance(self.dataset, IterableDataset)
        if is_stream and find_batching(self) is None:
            self._bypass = "with your own batch sampler, an IterableDataset needs one of torch's own iterators"
        if self._bypass is not None:
            return super()._get_iterator()
        return (StreamIterator if is_stream else LoaderIterator)(self).start()

    def _choose_producer(self) -> IndexedProducer | TorchWorkers:
        if self._cluster is not None:
            return self._cluster.get_producer(self)
        if not (self.persistent_workers and isinstance(self._idle, TorchWorkers)):
            with contextlib.suppress(GraphBreak):
                if not self._needs_processes(engine := self._get_engine()):
                    return engine
        return self._get_workers()

    def _start_sampling(self) -> Sampling:
        return start_sampling(self)

    def explain(self) -> str:
        """What is fused, what forces pixels and what would help, as text to read. Its form may change."""
        return Text("\n".join([explain_loader(self), *explain_order(self)]))

    def stats(self, *, reset: bool = False) -> Stats:
        """Where the time of the batches so far went, and what holds the loop back. `reset` starts the count again."""
        if self._bypass is not None:
            raise TypeError(f"DataLoader: {self._bypass}, so there are no statistics")
        return self._watch.stats(reset)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was delivered, as plain values: up to 14 KB for each generator."""
        if (planner := find_planner(self)) is not None:
            return call_as_caller(partial(take_planned_state, self, planner)).as_dict()
        return call_as_caller(partial(take_state, self)).as_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The next loop goes on from that state. This sets the generators that the loader and its sampler draw from,
        which by default is torch's own, and the sampler's epoch."""
        if (planner := find_planner(self)) is not None:
            apply_planned_state(state_dict, self, planner)
            return tell_lightning(self, planner)
        state = State.parse(state_dict, self)
        if isinstance(self.dataset, IterableDataset):
            warn_user("DataLoader: an IterableDataset has no indices to go on from, so it starts at its beginning")
        apply_state(state, self)
        self._restored, self._cursor = None if isinstance(self.dataset, IterableDataset) else state, None
