"""What torch's loader gets in place of the user's data set: a `BatchMaker` behind a data set's methods."""

import gc
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from torch.utils.data import IterableDataset, IterDataPipe, get_worker_info

from stoker import _native
from stoker._core.run_start import RunStartHandover
from stoker._core.trouble import is_repeatable
from stoker._frontends.vision.loading.isolation import call_apart
from stoker._frontends.vision.loading.making import BatchMaker, MakerOptions
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.seeding import GeneratorStates, seed_stream
from stoker._frontends.vision.loading.streams import Batching, Stream
from stoker._frontends.vision.loading.torch_iterator import ignore_ctrl_c
from stoker._io.codecs.seek_index import SeekIndexHandover
from stoker._lazy.image.switches import PillowHandover


class Adapter:
    """Stands between torch's loader and the user's data set. It is what a worker inherits or unpickles."""

    def __init__(self, dataset: Any, options: MakerOptions, init: Callable[[int], None] | None) -> None:
        self._handovers = SeekIndexHandover(), PillowHandover(), RunStartHandover()
        self._dataset, self._options, self._init = dataset, options, init
        self.receiver: int | None = None
        self.maker: BatchMaker | None = None
        self.stream: Stream | None = None

    def __repr__(self) -> str:
        return repr(self._dataset)

    def get_maker(self) -> BatchMaker:
        if self.maker is None:
            self.maker = BatchMaker(self._dataset, self._options, self.receiver)
        return self.maker

    def start_worker(self, info: Any) -> None:
        object.__setattr__(info, "dataset", self._dataset)
        if self._init is not None:
            self._init(info.id)


class RequestDataset(Adapter):
    def __getitem__(self, request: Request | None) -> Response:
        maker = self.get_maker()
        if request is None:
            return maker.end_epoch()
        if self.receiver is None:
            return call_apart(copy_context(), self._options.seeds, maker.make, request)
        try:
            return maker.make(request)
        except Exception as error:
            # torch would rebuild it from its message, without the number that tells what it is.
            if type(error).__module__ == "builtins" and is_repeatable(error):
                return Response(error=error.with_traceback(None))  # type: ignore[arg-type]
            raise


class StreamDataset(Adapter, IterableDataset[Response]):
    """A pass starts from the worker's seed, or on the caller's thread from `seed`. There it is kept in `stream`."""

    batching: Batching
    seed = 0
    _passes = 0
    _users_generators: tuple[str, ...] = ()

    def start_worker(self, info: Any) -> None:
        if self._options.seeds:
            seed_stream(info.seed, self._options.rank)
        before = GeneratorStates.capture()
        super().start_worker(info)
        self._users_generators = tuple(before.list_changed())

    def _seed_later_pass(self, info: Any) -> None:
        """Leaves alone what `worker_init_fn` has seeded, perhaps so that all workers shuffle their shards alike."""
        before = GeneratorStates.capture()
        seed_stream((_native.derive_key(info.seed - info.id, self._passes) >> 2) + info.id, self._options.rank)
        kept = {name: getattr(before, name) for name in self._users_generators}
        GeneratorStates.capture()._replace(**kept).restore()

    def __iter__(self) -> Stream:
        if self.receiver is None:
            self.stream = Stream(self.get_maker(), self.batching, self.seed)
            return self.stream
        if self._passes and self._options.seeds:
            self._seed_later_pass(get_worker_info())
        self._passes += 1
        return Stream(self.get_maker(), self.batching, None)


class Pipe(IterDataPipe[Response]):
    """The end of the user's data pipe. torch shards and seeds the pipes that it finds among a pipe's attributes."""

    def __init__(self, source: IterDataPipe[Any], adapter: StreamDataset) -> None:
        self._source, self._adapter = source, adapter

    def start_worker(self, info: Any) -> None:
        self._adapter.start_worker(info)

    def __iter__(self) -> Stream:
        return iter(self._adapter)


def serves_workers(loader: Any) -> bool:
    """Whether this torch loader is the one inside a `TorchWorkers`."""
    return isinstance(loader.dataset, Adapter | Pipe)


def pass_through(response: Response) -> Response:
    return response


def start_worker(number: int) -> None:
    ignore_ctrl_c()
    gc.freeze()  # a collection would write to every inherited object, and so copy the parent's memory
    info: Any = get_worker_info()
    info.dataset.start_worker(info)
