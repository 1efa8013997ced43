"""The pipeline: a graph, its settings, and the batches that come out of it."""

import copy
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from stoker._backends.gpu.choice import DeviceChoice
from stoker._backends.gpu.tensors import order_with, tensor_list
from stoker._building import Draft, blaming, current_draft, report_skipped, state, warn_user
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.frame import DEFAULT_MAX_PIXELS
from stoker._graph.nodes import Node, RandomKey
from stoker._io.sampling import Sharding
from stoker._runtime.debug import DebugExecutor, skipping_for_once
from stoker._runtime.evaluation import Result, Settings
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher, Setup
from stoker._runtime.schedule import Ticket, stream
from stoker._runtime.stats import Stats, Watch
from stoker._runtime.tracebacks import releasing_frames
from stoker.data_node import DataNode
from stoker.pipeline import _options as options
from stoker.pipeline import _resuming as resuming
from stoker.pipeline._checkpoint import NO_PLACE, Checkpoint
from stoker.pipeline._devices import check_devices
from stoker.pipeline._fingerprint import fingerprint
from stoker.pipeline._outputs import RepeatedDefinition, output_nodes
from stoker.pipeline._readers import meta_of, sharding_named, shardings_by_name


class Pipeline:
    """A graph of operators that gives batches. Define it with `pipeline_def`, with `with pipe:` and `set_outputs`,
    or by overriding `define_graph`.

    Args:
        batch_size: Samples in a batch.
        num_threads: Native threads. By default, one for each core that the process may use.
        device_id: The GPU for operators that ask for one. By default, torch's current one.
        seed: Determines every random number. By default it is random itself.
        exec_pipelined: False turns prefetching off.
        prefetch_queue_depth: How many batches are made ahead.
        exec_async: False turns prefetching off.
        checkpoint: What `checkpoint`, `state_dict` or an iterator's `checkpoints` returned. The pipeline goes on from
            there, with that seed. Taking one does not need `enable_checkpointing`.
        py_num_workers: Processes for parallel external sources. If it is above 1, also for Python operators, which
            otherwise get `num_threads` of them.
        output_dtype: The type that each output must have: one for all, or a list.
        output_ndim: Likewise, the number of axes.
        output_layout: Likewise, the layout.
        optimize: False turns the compiler's rewrites off. The results are the same, only slower.
        on_error: "raise" gives a `DataError` for a batch with a bad sample, and the next call goes on with the next
            batch. "skip" fills the slot with another sample, warns, and lists the file in `skipped`.
        max_pixels: A larger image is a bad sample, and is refused before memory is allocated for it.
        image_cache_bytes: Memory in which to keep decoded images for later epochs. It changes no result.
        scaled_decoding: Lets a JPEG that is resized to a quarter or less be decoded at a reduced size, which is faster
            and changes its pixels slightly.
        require_gpu: Makes it an error, instead of a warning, if operators ask for a GPU and there is none.

    The other arguments tune DALI's executor, and have no effect here.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | dict[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: Any = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: Any = None,
        output_dtype: Any = None,
        output_ndim: Any = None,
        output_layout: Any = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
        optimize: bool = True,
        on_error: options.OnError = "raise",
        max_pixels: int = DEFAULT_MAX_PIXELS,
        image_cache_bytes: int = 0,
        scaled_decoding: bool = False,
        require_gpu: bool = False,
    ) -> None:
        # Subclasses set attributes of their own, so these are name-mangled.
        with blaming("Pipeline"):
            self.__batch_size = options.checked_or_unset("batch_size", batch_size)
            self.__threads = options.thread_count(num_threads)
            self.__device_id: int | None = options.checked("device_id", device_id, int)
            self._restored = None if checkpoint is None else Checkpoint.parsed(checkpoint)
            self.__seed = self._restored.seed if self._restored else options.seed_or_random(seed)
            self.__seeded = self._restored is not None or self.__seed == seed
            self.__depth = options.queue_depth(prefetch_queue_depth)
            self.__py_num_workers = max(1, options.checked("py_num_workers", py_num_workers, options.Size) or 1)
            self.__on_error: options.OnError = options.checked("on_error", on_error, options.OnError) or "raise"
            self.__max_pixels = options.checked("max_pixels", max_pixels, options.Count) or DEFAULT_MAX_PIXELS
            self.__trades = options.trades(image_cache_bytes, scaled_decoding, optimize)
        self.__asynchronous, self.__pipelined = bool(exec_async), bool(exec_pipelined)
        self.__optimize, self.__require_gpu = bool(optimize), bool(require_gpu)
        self.__promise = options.OutputPromise(output_dtype, output_ndim, output_layout)
        self.__promised: list[Any] = []
        self.__draft = Draft(weakref.ref(self))
        self.__outputs: list[DataNode] | None = None
        self.__prefetcher: Prefetcher | None = None
        self.__start: Checkpoint | None = None
        self.__make_executor: Callable[..., Executor] = Executor
        self.__skipped: dict[str, None] = {}
        self._iterated = self._cut_short = False
        self.__debugged: RepeatedDefinition | None = None
        self.__rehearsed: Result | None = None
        self.__watch = Watch()
        self.__locks: dict[int, threading.RLock] = {}

    def __exclusively(self) -> AbstractContextManager[bool]:
        """Each process has its own lock, since a forked child may inherit one that is held."""
        return self.__locks.setdefault(os.getpid(), threading.RLock())

    @property
    def max_batch_size(self) -> int:
        if self.__batch_size is None:
            raise ValueError("Pipeline: batch_size is required")
        return self.__batch_size

    batch_size = max_batch_size

    @property
    def num_threads(self) -> int:
        return self.__threads

    @property
    def device_id(self) -> int | None:
        return None if self.__device_id is None or self.__device_id < 0 else self.__device_id

    @property
    def seed(self) -> int:
        """The seed in use, also when none was given."""
        return self.__seed

    @property
    def prefetch_queue_depth(self) -> int:
        return self.__depth

    @property
    def py_num_workers(self) -> int:
        return self.__py_num_workers

    @property
    def exec_async(self) -> bool:
        return self.__asynchronous

    @property
    def exec_pipelined(self) -> bool:
        return self.__pipelined

    @property
    def num_outputs(self) -> int:
        return len(self._output_nodes())

    @property
    def skipped(self) -> list[str]:
        """The files that `on_error="skip"` has replaced so far, each once."""
        return list(self.__skipped)

    def __enter__(self) -> Self:
        Pipeline.push_current(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        Pipeline.pop_current()

    @staticmethod
    def current() -> "Pipeline | None":
        """The pipeline whose graph this thread is defining."""
        draft = current_draft()
        return draft.pipeline() if draft else None

    @staticmethod
    def push_current(pipeline: "Pipeline | None") -> "Pipeline | None":
        """Does what entering `with pipeline` does, and returns the pipeline that was current."""
        previous = Pipeline.current()
        state.drafts.append(None if pipeline is None else pipeline.__draft)
        return previous

    @staticmethod
    def pop_current() -> None:
        """Undoes `push_current`."""
        state.drafts.pop()

    def define_graph(self) -> Any:
        """Override this to return the output nodes."""
        raise NotImplementedError("Pipeline: there is no graph. Call set_outputs(), or override define_graph()")

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Says which nodes `run` returns. Constants are allowed too."""
        if self.__prefetcher is not None:
            raise RuntimeError("Pipeline: the outputs cannot change once it is built")
        self.__outputs = output_nodes(output_data_nodes, self.__draft)

    def add_sink(self, edge: DataNode) -> None:
        """Keeps a node in the graph although no output needs it."""
        self.__draft.adopt(edge._port.node)
        self.__draft.sinks.append(edge._port.node)

    def _debug(self, define: Callable[[], Any]) -> None:
        self.__debugged = RepeatedDefinition(define, weakref.ref(self))

    def _output_nodes(self) -> list[DataNode]:
        if self.__debugged is not None:
            # Only running shows what the graph is. That batch is the first to be delivered.
            if not self.__debugged.outputs:
                with skipping_for_once(self._built().executor):
                    self.__rehearsed = self._built().next(self.__setup())
            return self.__debugged.outputs
        if self.__outputs is None:
            with self:
                self.set_outputs(self.define_graph())
        return self.__outputs or []

    def build(self) -> None:
        """Lists the files, checks the arguments and compiles the graph. Whatever needs that calls it."""
        self._built()

    def _built(self) -> Prefetcher:
        if self.__prefetcher is None:
            numbers = self.max_batch_size, self.__seed, self.__threads, self.__py_num_workers
            settings = Settings(*numbers, self.__optimize, self.__on_error, DeviceChoice(self.device_id))
            if self.__debugged is not None:
                executor: Executor = DebugExecutor(self.__debugged, settings)
            else:
                self.__check_outputs(outputs := self._output_nodes())
                ports = [node._port for node in outputs]
                executor = self.__make_executor(ports, self.__draft.sinks, self.__draft.keys, settings)
                executor.deliver_on([node.device for node in outputs])
            prefetches = self.__asynchronous and self.__pipelined and self.__debugged is None
            if self._restored is not None:
                self._restored.check_fits(self.__start_of(executor))
            tickets, depth = stream(self.max_batch_size), self.__depth * prefetches
            self.__prefetcher = Prefetcher(executor, tickets, depth, self.__max_pixels, self.__trades)
            if self._restored is not None:
                self._restore(self._restored)
            self.__watch = Watch(self.__prefetcher.capacity())
        return self.__prefetcher

    def __check_outputs(self, outputs: list[DataNode]) -> None:
        check_devices(outputs, self.__require_gpu)
        if any(value is not None for value in vars(self.__promise).values()):
            with blaming("Pipeline"):
                self.__promised = self.__promise.for_outputs(len(outputs))

    def start_py_workers(self) -> None:
        """Starts the worker processes now, instead of at the first batch. They are never forked."""
        prefetcher = self._built()
        for step in prefetcher.executor.steps:
            step.start_workers(prefetcher.crew())

    def explain(self) -> str:
        """The compiled program, as text to read. Its form may change."""
        return self._built().executor.explain()

    def stats(self, *, reset: bool = False) -> Stats:
        """Where the time of the batches so far went, and what holds the loop back. `reset` starts the count again."""
        return self.__watch.stats(reset)

    def output_dtype(self) -> list[DALIDataType | None]:
        """Each output's type, or None where only running can tell."""
        types = [self._built().executor.types.get(output._port) for output in self._output_nodes()]
        return [kind and DALI_TYPES[kind.dtype] for kind in types]

    def output_ndim(self) -> list[int | None]:
        """Each output's number of axes, or None where only running can tell."""
        types = [self._built().executor.types.get(output._port) for output in self._output_nodes()]
        return [kind and len(kind.shape) for kind in types]

    def _shardings(self) -> dict[str, Sharding]:
        self._output_nodes()
        return shardings_by_name(self._built().executor)

    def _sharding(self, name: str) -> Sharding:
        return sharding_named(name, self._shardings())

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader with that name, or of all readers by name."""
        if name is None:
            return {name: self.reader_meta(name) for name in self._shardings()}
        return meta_of(self._sharding(name))

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in all shards of a reader, padding included, or of all readers by name."""
        if name is None:
            return {name: self.epoch_size(name) for name in self._shardings()}
        return self.reader_meta(name)["epoch_size_padded"]

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return self._restored is not None

    def __start_of(self, executor: Executor) -> Checkpoint:
        if reason := executor.why_not_resumable():
            raise NotImplementedError(f"Pipeline: it cannot be resumed. {reason}")
        if self.__start is None:
            self.__start = Checkpoint.at_start(0, self.max_batch_size, fingerprint(executor, self.__draft.keys))
        return replace(self.__start, seed=self.__seed)

    def _place(self, *, in_stream: bool = True) -> Checkpoint:
        return resuming.place_of(self._built(), self.__start_of(self._built().executor), in_stream)

    def _resumable(self) -> bool:
        return resuming.resumable_or_warned(self._built().executor)

    def _fitted(self, state: Any) -> Checkpoint:
        return resuming.fitted(Checkpoint.parsed(state), self.__start_of(self._built().executor), self.__seeded)

    def _restore(self, saved: Checkpoint) -> None:
        self._restored, self._iterated = saved, False
        if saved.seed != self.__seed:
            self.__seed, self.__prefetcher = saved.seed, None  # it is compiled in
        resuming.go_to(self._built(), saved)

    def _copy(
        self,
        *,
        batch_size: int | None = None,
        threads: int | None = None,
        depth: int | None = None,
        seed: int | None = None,
    ) -> Self:
        """The same graph, not yet built."""
        self._output_nodes()
        other = copy.copy(self)
        other.__batch_size, other.__threads = batch_size or self.__batch_size, threads or self.__threads
        other.__depth, other.__seed = depth or self.__depth, self.__seed if seed is None else seed
        other.__prefetcher = other.__start = other.__rehearsed = None
        other._iterated, other._restored = False, self._restored if seed is None else None
        return other

    def _elsewhere(self, make_executor: Callable[..., Executor]) -> Self:
        """A copy whose batches come from another kind of executor."""
        if self.__debugged is not None:
            raise ValueError("Pipeline: debug mode runs only in this process")
        other = self._copy()
        other.__make_executor = make_executor
        return other

    def _keys(self) -> Mapping[Node, RandomKey]:
        return self.__draft.keys

    def __check_not_iterated(self, method: str) -> None:
        if self._iterated:
            raise RuntimeError(f"Pipeline: an iterator takes this pipeline's batches, so call its {method}()")

    def state_dict(self) -> dict[str, Any]:
        """What `checkpoint` gives, as a dict of numbers and strings."""
        self.__check_not_iterated("state_dict")
        return self._place().state() if self._resumable() else dict(NO_PLACE)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from where a pipeline of the same graph and data was, with its seed. It can be called at any time.

        The state of another rank gives this rank's batches from the same step on, with this pipeline's seed.
        """
        self.__check_not_iterated("load_state_dict")
        if state_dict != NO_PLACE or self._resumable():
            self._restore(self._fitted(state_dict))

    def checkpoint(self, filename: str | os.PathLike[str] | None = None) -> bytes:
        """The place after the last batch that was delivered, for `Pipeline(checkpoint=...)`. It can go to a file."""
        self.__check_not_iterated("checkpoints")
        content = self._place().serialized()
        if filename is not None:
            Path(filename).write_bytes(content)
        return content

    def _follow(self, tickets: Iterator[Ticket] | None) -> None:
        """Hands the pipeline to an iterator. With tickets, it starts over with those."""
        self._iterated = True
        if tickets is not None:
            if self.__rehearsed and isinstance(executor := self._built().executor, DebugExecutor):
                executor.repeat_first_data()
            self.__rehearsed = None
            self._built().restart(tickets)

    def iter_setup(self) -> None:
        """Override this to call `feed_input` for one batch. It runs on the caller's thread, ahead of `run` by the
        prefetch depth, and ends an epoch by raising StopIteration."""

    def __setup(self) -> Setup:
        return None if getattr(self.iter_setup, "__func__", None) is Pipeline.iter_setup else self.iter_setup

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queues a batch for an `external_source` that has no `source`, given as its node or its name."""
        target = data_node._port.node if isinstance(data_node, DataNode) else data_node
        self._built().executor.feed(target, data, layout, cuda_stream)

    @releasing_frames
    def _next_outputs(self) -> tuple[Any, ...]:
        with self.__exclusively():
            return self.__take_outputs()

    def __take_outputs(self) -> tuple[Any, ...]:
        prefetcher, setup, began = self._built(), self.__setup(), time.perf_counter()
        result, self.__rehearsed = self.__rehearsed or prefetcher.next(setup), None
        if self.__debugged is not None:
            if result.skipped and self.__on_error == "raise":
                raise result.skipped[0]  # which was held back to see the whole graph
            self.__check_outputs(self.__debugged.outputs)
            prefetcher.executor.moved(result, [node.device for node in self.__debugged.outputs])
        elif self._iterated and setup is None:
            prefetcher.fill(None)
        # Batches that were made elsewhere are still on the host.
        prefetcher.executor.moved(result, prefetcher.executor.output_devices)
        self._cut_short = result.cut_short
        self.__watch.note(began, result.batches[0].rows if result.batches else 0, result.times)
        if advice := self.__watch.warning():
            warn_user(advice)
        report_skipped(result.skipped, self.__skipped)
        for index, promised in enumerate(self.__promised):
            options.check_output(index, result.batches[index], promised)
        return tuple(map(tensor_list, result.batches))

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        """The next batch of each output. It stays valid for as long as it is referenced. Threads take turns.

        Args:
            cuda_stream: A stream to order the outputs with. DLPack and the iterators do that by themselves.
            **pipeline_inputs: Batches to feed first, by the names of their external sources.

        Raises:
            StopIteration: An external source is at the end of its epoch. `reset` starts the next.
            DataError: A sample is bad. The next call goes on with the next batch.
        """
        if self._iterated:
            raise RuntimeError("Pipeline: an iterator takes this pipeline's batches, so run() would steal one from it")
        if self._restored is not None and self._restored.epoch is not None:
            raise RuntimeError("Pipeline: its checkpoint is from an iterator with reader_name, and needs such a one")
        with self.__exclusively():
            for name, data in pipeline_inputs.items():
                self.feed_input(name, data)
            outputs = self._next_outputs()
        if cuda_stream is not None:
            order_with(outputs, cuda_stream)
        return outputs

    def schedule_run(self) -> None:
        """Starts making batches without waiting for one."""
        with self.__exclusively():
            self._built().fill(self.__setup())

    def outputs(self, cuda_stream: Any = None) -> tuple[Any, ...]:
        """Waits for the next batch, as `run` does."""
        return self.run(cuda_stream)

    share_outputs = outputs

    def release_outputs(self) -> None:
        """Nothing is left to do: a batch's memory is reused when the last reference to it is dropped."""

    def reset(self) -> None:
        """Starts the next epoch of the external sources, if they are at the end of one. Readers are endless."""
        with self.__exclusively():
            self._built().reset()

    def empty(self) -> bool:
        """Whether the external sources have run out, and all batches have been delivered."""
        with self.__exclusively():
            return self._built().at_end()
