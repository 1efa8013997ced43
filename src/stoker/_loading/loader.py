"""The DataLoader: chooses how batches are made, and keeps what outlasts an epoch."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch
import torch.utils.data
from torch.utils.data import IterableDataset, default_collate

from stoker._building import blaming, report_skipped, warn_user
from stoker._core.frame import DEFAULT_MAX_PIXELS
from stoker._loading.engine import Engine, Options
from stoker._loading.epoch import Epoch, Place
from stoker._loading.indices import members
from stoker._loading.recipe import describe_transform, recipe_of
from stoker._loading.requests import Delivery
from stoker._loading.state import State, generators_of, identity_of, samplers_of, set_states, states_of
from stoker._loading.workers import Workers
from stoker._runtime.advice import Capacity
from stoker._runtime.evaluation import Settings
from stoker._runtime.stats import Stats, Watch
from stoker._runtime.threads import usable_cores
from stoker.pipeline import _options as options
from stoker.transforms._tracing.devices import checked_device, gpu_for, on_gpu
from stoker.transforms._tracing.entries import untyped
from stoker.transforms._tracing.exits import typed_like
from stoker.transforms._tracing.traced import NotFusable
from stoker.transforms._tracing.trees import flatten, unflatten

T = TypeVar("T", covariant=True)

_DEPTH = 2
_LIGHTNING = ("lightning.pytorch.utilities.combined_loader", "pytorch_lightning.utilities.combined_loader")


class DataLoader(torch.utils.data.DataLoader[T]):
    """torch's `DataLoader`, with its arguments and attributes.

    With stoker's data sets and transforms, also under `Subset` and `ConcatDataset`, each sample is one native program,
    on `num_workers` threads, or on all cores for 0. Other code runs where torch would run it. `explain` tells which.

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
    """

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
    ) -> None:
        super().__init__(
            *(dataset, batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn, pin_memory, drop_last),
            *(timeout, worker_init_fn, multiprocessing_context, generator),
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        with blaming("DataLoader"):
            self.on_error: options.OnError = options.checked("on_error", on_error, options.OnError) or "raise"
            self.max_pixels: int = options.checked("max_pixels", max_pixels, options.Count) or DEFAULT_MAX_PIXELS
            self.device, self.require_gpu = checked_device(device), require_gpu
            self.image_cache_bytes, self.scaled_decoding = image_cache_bytes, scaled_decoding
            self._trades = options.trades(image_cache_bytes, scaled_decoding)
            own = {"on_error": on_error == "skip", "max_pixels": self.max_pixels != DEFAULT_MAX_PIXELS}
            own |= {"image_cache_bytes": image_cache_bytes > 0, "scaled_decoding": scaled_decoding}
            if isinstance(dataset, IterableDataset) and any(own.values()):
                raise ValueError(
                    f"{max(own, key=own.__getitem__)} needs a data set with indices, not an IterableDataset"
                )
        self._gpu = gpu_for(self.device, require_gpu)
        self._skipped: dict[str, None] = {}
        self._watch = Watch()
        self._idle: Engine | Workers | None = None
        self._place: Place | None = None
        self._restored: State | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": None, "_place": None, "_iterator": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle may have these under other names, and the public attributes are enough to make them.
        self._idle = self._place = None
        self._trades = options.trades(state["image_cache_bytes"], state["scaled_decoding"])
        vars(self).update(state)

    @property
    def skipped(self) -> list[str]:
        """The files that `on_error="skip"` has replaced so far, each once."""
        return list(self._skipped)

    def _engine(self) -> Engine:
        """Raises `NotFusable` if the data set has to be called for each sample."""
        if isinstance(self.dataset, IterableDataset):
            raise NotFusable("the data set is an IterableDataset")
        recipe = recipe_of(self.dataset)
        if self.batch_sampler is None:
            raise NotFusable("batch_size is None")
        users_code = {
            "collate_fn": self.collate_fn is not default_collate,
            "target_transform": any(change is not None for _, change in recipe.members.values()),
            "worker_init_fn": self.worker_init_fn is not None,
        }
        for name, given in users_code.items():
            if given and self.num_workers:
                raise NotFusable(f"{name} is the user's code, which gets a process of its own")
        threads = self.num_workers or usable_cores()
        settings = Settings(self.batch_size or 1, 0, threads, 1, True, self.on_error)
        wanted = Options(settings, max(_DEPTH, self.prefetch_factor or 0), self.max_pixels, self._trades, self._gpu)
        idle = self._idle
        if isinstance(idle, Engine) and idle.options == wanted and idle.recipe.still_is(recipe):
            return idle
        return Engine(self.dataset, recipe, wanted)

    def _from_engine(self, engine: Engine) -> Delivery:
        try:
            delivery = engine.next(self.collate_fn, self.timeout)
        except TimeoutError:
            raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds") from None
        if self.pin_memory and torch.cuda.is_available() and not engine.executor.output_devices:
            batch = torch.utils.data._utils.pin_memory.pin_memory(delivery.batch)  # type: ignore[no-untyped-call]
            return delivery._replace(batch=batch)
        return delivery

    def _delivered(self, take: Callable[[], Delivery]) -> Any:
        asked = time.perf_counter()
        batch, skipped, samples, times, _ = take()
        self._watch.note(asked, samples, times)
        report_skipped(skipped, self._skipped)
        return self._moved(batch)

    def _moved(self, batch: Any) -> Any:
        if self._gpu is None:
            return batch
        leaves, structure = flatten(batch)
        moved = [
            typed_like(on_gpu(untyped(leaf), self._gpu), type(leaf), leaf) if isinstance(leaf, torch.Tensor) else leaf
            for leaf in leaves
        ]
        return unflatten(moved, structure)

    def _retire(self, maker: Engine | Workers) -> None:
        maker.stop()
        self._idle = maker

    def _ended(self, place: Place) -> None:
        if self._place is place:
            self._place = None

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if isinstance(self.dataset, IterableDataset):
            return super().__iter__() if self._gpu is None else map(self._moved, super().__iter__())
        if sys._getframe(1).f_globals.get("__name__") in _LIGHTNING:
            return self._epoch_for_lightning()
        return self._epoch()

    def _epoch_for_lightning(self) -> Iterator[Any]:
        """When it resumes, Lightning calls `iter` before `set_epoch`, and counts an epoch as over at its last batch.

        So this starts at the first `next`, and a restored epoch that has nothing left is followed by a new one.
        """
        restored, batches = self._restored is not None, 0
        for batch in self._epoch():
            batches += 1
            yield batch
        if restored and not batches:
            yield from self._epoch()

    def _epoch(self) -> Epoch:
        maker: Engine | Workers
        try:
            maker = self._engine()
        except NotFusable:
            stays = self.persistent_workers and isinstance(self._idle, Workers)
            maker = (
                self._idle
                if stays and self._idle
                else Workers(self, {"max_pixels": self.max_pixels, "trades": self._trades.among(self.num_workers)})
            )
        restored, self._restored, self._idle = self._restored, None, None
        self._place = place = Place(self, restored)
        self._watch.pause()
        if isinstance(maker, Engine):
            self._watch.capacity = maker.capacity()
            maker.start(place.requests())
            take: Callable[[], Any] = partial(self._from_engine, maker)
        else:
            maker.start(place.requests(), place.key)
            take = maker.next
            self._watch.capacity = Capacity(self.num_workers or 1, "num_workers", calls_dataset=True)
        return Epoch(self, place, partial(self._delivered, take), partial(self._retire, maker))

    def explain(self) -> str:
        """Which parts are compiled, which are not, and why, as text to read. Its form may change."""
        try:
            engine = self._engine()
        except NotFusable as reason:
            where = f"in {self.num_workers} worker process(es)" if self.num_workers else "on the caller's thread"
            lines = [f"The data set is called for each sample, {where}, because {reason}."]
            for member in {id(member): member for member in members(self.dataset)}.values():
                lines += [f"{type(member).__name__}:", *(f"  {line}" for line in describe_transform(member))]
            return "\n".join(lines)
        threads = engine.executor.settings.threads
        return f"Everything is compiled, and runs on {threads} thread(s).\n{engine.executor.explain()}"

    def stats(self, *, reset: bool = False) -> Stats:
        """Where the time of the batches so far went, and what holds the loop back. `reset` starts the count again."""
        if isinstance(self.dataset, IterableDataset):
            raise TypeError("DataLoader: torch's own loop serves an IterableDataset, so there are no statistics")
        return self._watch.stats(reset)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was delivered, as a few kilobytes of plain values."""
        state = self._restored or State({}, states_of(generators_of(self)))
        if self._place is not None and self._restored is None:
            if not self.in_order and self.num_workers:
                raise RuntimeError("DataLoader: with in_order=False, there is no state in the middle of an epoch")
            state = replace(self._place.state, generators=state.generators)
        return replace(state, identity=identity_of(self)).as_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The next loop goes on from that place. This sets the generators that the loader and its sampler draw from,
        which by default is torch's own, and the sampler's epoch."""
        state = State.checked(state_dict, self)
        if isinstance(self.dataset, IterableDataset):
            warn_user("DataLoader: an IterableDataset has no indices to go on from, so it starts at its beginning")
        set_states(generators_of(self), state.generators)
        for sampler in samplers_of(self) if state.sampler_epoch is not None else ():
            getattr(sampler, "set_epoch", lambda epoch: None)(state.sampler_epoch)
        self._restored, self._place = None if isinstance(self.dataset, IterableDataset) else state, None
