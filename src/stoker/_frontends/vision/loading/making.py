"""Makes batches with the user's code, in a worker process or on the caller's thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from torch.utils.data import default_collate

from stoker import _native
from stoker._core.batch import Array
from stoker._core.decode_options import DecodeOptions
from stoker._core.errors import DataError
from stoker._core.profile import Activity, Profile, add_time, call_timed, record_into
from stoker._core.trouble import mark_as_user_error
from stoker._frontends.vision.batch_shape import use_batch_shape
from stoker._frontends.vision.loading.collation import collate_in_place, stack_into
from stoker._frontends.vision.loading.engine import Engine, EngineOptions
from stoker._frontends.vision.loading.fusion import fuse_dataset
from stoker._frontends.vision.loading.indices import read_ahead
from stoker._frontends.vision.loading.pickling import pickle_batch
from stoker._frontends.vision.loading.placement import PinnedBlocks, RowPlacer
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.samples import load_samples
from stoker._frontends.vision.loading.seeding import COLLATION
from stoker._lazy.contexts import collect_suspects, use_context_options
from stoker._lazy.image.patching import use_lazy_images
from stoker._lazy.report import Report, report_to
from stoker._lazy.tracers import GraphBreak
from stoker._runtime.evaluation import Settings
from stoker._runtime.options import OnError
from stoker._runtime.workers.arena import Arena
from stoker._runtime.workers.parcels import Sender

_DATA_SET = Activity("user code", "the data set's own code", mode="data set")
_COLLATE_FN = Activity("user code", "collate_fn", mode="data set")
_STACKING = Activity("planning", "default_collate")
_SENDING = Activity("planning", "passing batches on")
# A block comes back after the batches that are prefetched, and the few that a loop holds.
_HELD_BATCHES = 4


def _call_user_code(activity: Activity, function: Callable[..., Any], *arguments: Any) -> Any:
    _native.take_errno()  # an earlier lack of memory must not be taken for the cause of an error in here
    try:
        return call_timed(activity, function, *arguments)
    except Exception as error:
        mark_as_user_error(error)
        raise


class MakerOptions(NamedTuple):
    collate: Callable[[Any], Any]
    batched: bool
    on_error: OnError
    lazy_images: bool
    max_pixels: int
    decode_options: DecodeOptions
    prefetch: int
    pins: bool
    seeds: bool
    is_strict: bool
    rank: int
    threads: int = 1  # for a compiled data set


class BatchMaker:
    """One process's means of making batches. With the number of a `Receiver`, it is a worker's.

    Args:
        is_worker: For a worker on another machine, which has no receiver.

    Attributes:
        placer: Whoever calls the data set tells it the row.
    """

    def __init__(
        self, dataset: Any, options: MakerOptions, receiver: int | None = None, *, is_worker: bool = False
    ) -> None:
        self.dataset, self.options = dataset, options
        is_worker |= receiver is not None
        self._arena = Arena(shared=receiver is not None, patience=options.prefetch + _HELD_BATCHES)
        self._sender = None if receiver is None else Sender(self._arena, receiver)
        stacks = options.collate is default_collate and options.batched
        self.placer, self._report = RowPlacer(PinnedBlocks() if options.pins else self._arena, stacks), Report()
        self._context = {"max_pixels": options.max_pixels, "decode_options": options.decode_options}
        self._result_sizes: set[int] = set()
        self._sends_results = False  # whether the last batch held transforms' results as they were
        self._engine: Engine | None = None
        if is_worker:
            stack_into(self._arena)
        self._may_fuse = is_worker and options.batched

    def _allocate_in_arena(self, number: int, size: int) -> Array | None:
        return self._arena.offer(size)

    def _allocate_loose(self, number: int, size: int) -> Array | None:
        """For the samples of a `collate_fn` that may pass them on one by one."""
        self._result_sizes.add(size)
        return self._arena.offer(size) if self._sends_results else None

    def call_dataset(self, rows: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function that gets up to `rows` samples from the data set."""
        self.placer.begin(rows)
        allocate = self.placer.allocate if self.placer.stacks else self._sender and self._allocate_loose
        with use_lazy_images(self.options.lazy_images), use_context_options(self._context | {"allocate": allocate}):
            return _call_user_code(_DATA_SET, function, *arguments)

    def collate(self, samples: Any) -> Any:
        if self.options.collate is default_collate:
            return call_timed(_STACKING, collate_in_place, self.placer, samples)
        return _call_user_code(_COLLATE_FN, self.options.collate, samples)

    def _get_engine(self) -> Engine | None:
        """Decided at the first batch, since `worker_init_fn` may change the data set."""
        if self._engine is not None and not self._engine.fused_dataset.matches(self._engine.fused_dataset):
            self._engine, self._may_fuse = None, True
        if self._may_fuse:
            own = self.options
            settings = Settings(1, 0, own.threads, 1, True, own.on_error, is_strict=own.is_strict)
            options = EngineOptions(settings, 0, own.max_pixels, own.decode_options, None, own.collate, seeds=own.seeds)
            try:
                self._engine = Engine(self.dataset, fuse_dataset(self.dataset, own.rank), options)
            except GraphBreak:
                self._engine = None
            self._may_fuse = False
        return self._engine

    def _fill(self, request: Request, response: Response) -> None:
        response.samples = rows = len(request.indices)
        request = request._replace(rank=self.options.rank)
        read_ahead(self.dataset, request.upcoming)
        if (engine := self._get_engine()) is not None:
            # A `collate_fn` gets rows, which would be copied out of a block.
            allocate = self._allocate_in_arena if self.options.collate is default_collate else None
            made = engine.make(request if request.is_seeded else request.draw_key(), allocate)
            response.batch, response.skipped, response.times = made.batch, made.skipped, made.times
            response.suspects += made.suspects
            return
        arguments = self.dataset, request, self.options.batched, self.placer, response.skipped
        with use_batch_shape(request.image_shape):
            samples = self.call_dataset(rows, load_samples, *arguments)
            request.seed(COLLATION)
            response.batch = self.collate(samples)

    def make(self, request: Request) -> Response:
        return self.respond(partial(self._fill, request))

    def end_epoch(self) -> Response:
        """A persistent worker may now be idle for long, as a validation loader's is during training."""
        assert self._sender is not None
        self._arena.shrink()
        return Response(self._sender.pack(*pickle_batch(None)), is_farewell=True)

    def _send(self, sender: Sender, response: Response) -> None:
        body, buffers = pickle_batch(response.batch)
        has_results = not self._result_sizes.isdisjoint(map(len, buffers))
        response.batch = None
        response.batch = sender.pack(body, buffers)
        self._sends_results = has_results and not sender.was_kept

    @contextmanager
    def enter(self) -> Iterator[None]:
        """Gives the loader's options to the programs that run inside, and records what they fuse."""
        options = self._context | {"allocate": self._sender and self._allocate_in_arena}
        with use_context_options(options), report_to(self._report):
            yield

    def respond(self, fill: Callable[[Response], None]) -> Response:
        """`fill` makes the batch. It drops the samples when it returns, which shows whether the data set kept any."""
        response, sender = Response(), self._sender
        self._result_sizes.clear()
        with (
            self.enter(),
            collect_suspects(response.suspects, self.options.is_strict),
            record_into(Profile(shares_gil=False)) as profile,
        ):
            try:
                fill(response)
            except DataError as error:
                response.error = error if sender is None else error.with_traceback(None)
            finally:
                self.placer.settle()
            if sender is None:
                self._arena.tick()
            elif response.samples:  # a stream's empty end may never be sent, and a parcel must arrive
                call_timed(_SENDING, self._send, sender, response)
        for activity, (seconds, cpu) in profile.totals().items():
            add_time(response.times, activity, seconds, cpu)
        response.events = self._report.take_new()
        return response
