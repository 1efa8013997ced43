"""The public `Pipeline`: DALI's interface over a `Graph`, which holds nodes, and a `Runner`, which makes batches."""

import copy
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from stoker._core.context import DEFAULT_MAX_PIXELS
from stoker._core.display import Text
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._frontends.dali.graph.building import annotate_errors, current_builder, state
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.pipeline import options
from stoker._frontends.dali.pipeline.checkpoint import NOT_RESUMABLE, Checkpoint
from stoker._frontends.dali.pipeline.graph import Graph
from stoker._frontends.dali.pipeline.readers import describe_sharding, find_sharding, list_shardings
from stoker._frontends.dali.pipeline.resuming import check_resumable, list_states
from stoker._frontends.dali.pipeline.runner import Runner
from stoker._frontends.dali.pipeline.seeds import check_seeds
from stoker._runtime.exits import leaves_at_exit
from stoker._runtime.options import Count, OnError, Size, check, check_decode_options
from stoker._runtime.prefetcher import Setup
from stoker._runtime.profiling.stats import Stats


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
            there, with that seed. It may be a list of all ranks', and `num_shards` and `batch_size` may have changed,
            as for `load_state_dict`. Taking one does not need `enable_checkpointing`.
        py_num_workers: Processes for parallel external sources. If it is above 1, also for Python operators, which
            otherwise get `num_threads` of them.
        output_dtype: The type that each output must have: one for all, or a list.
        output_ndim: Likewise, the number of axes.
        output_layout: Likewise, the layout.
        optimize: False turns the compiler's passes off. The results are the same, only slower.
        on_error: "raise" gives a `DataError` for a batch with a bad sample, and the next call goes on with the next
            batch. "skip" fills the slot with another sample, warns, and lists the file in `skipped`.
        max_pixels: A larger image is a bad sample, and is refused before memory is allocated for it.
        image_cache_bytes: Memory in which to keep decoded images for later epochs. It changes no result.
        scaled_decoding: Lets a JPEG that is resized to a quarter or less be decoded at a reduced size, which is faster
            and changes its pixels slightly.
        require_gpu: Makes it an error, instead of a warning, if operators ask for a GPU and there is none.
        strict_decoding: Makes a file a bad sample if it would otherwise load with a `DataWarning`, as a JPEG with data
            left over after its blocks does. `on_error="skip"` implies it.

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
        on_error: OnError = "raise",
        max_pixels: int = DEFAULT_MAX_PIXELS,
        image_cache_bytes: int = 0,
        scaled_decoding: bool = False,
        require_gpu: bool = False,
        strict_decoding: bool = False,
    ) -> None:
        with annotate_errors("Pipeline"):
            restored = [] if checkpoint is None else Checkpoint.parse_all(checkpoint)
            own_seed = options.choose_seed(seed)
            config = options.Config(
                batch_size=options.check_optional_count("batch_size", batch_size),
                threads=options.check_thread_count(num_threads),
                device_id=options.check_device_id(device_id),
                seed=restored[0].seed if restored else own_seed,
                has_seed=bool(restored) or own_seed == seed,
                given_seed=own_seed if own_seed == seed else None,
                depth=options.check_queue_depth(prefetch_queue_depth),
                asynchronous=bool(exec_async),
                pipelined=bool(exec_pipelined),
                py_num_workers=check("py_num_workers", py_num_workers, Size) or 1,
                on_error=check("on_error", on_error, OnError) or "raise",
                strict_decoding=bool(check("strict_decoding", strict_decoding, bool)),
                max_pixels=check("max_pixels", max_pixels, Count) or DEFAULT_MAX_PIXELS,
                decode_options=check_decode_options(image_cache_bytes, scaled_decoding, optimize),
                optimize=bool(optimize),
                require_gpu=bool(require_gpu),
                output_spec=options.OutputSpec(output_dtype, output_ndim, output_layout),
            )
        # Subclasses set attributes of their own, so this one is name-mangled.
        self.__runner = Runner(config, Graph(weakref.ref(self)), restored)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.__runner = copy.copy(self.__runner)
        other.__runner.graph = copy.copy(self.__runner.graph)
        return other

    def _clone(self, **changes: Any) -> Self:
        """Makes an unbuilt pipeline of the same graph, with changes to its `Config`."""
        self._output_nodes()
        other = copy.copy(self)
        other.__runner = other.__runner.clone(**changes)
        return other

    def _get_runner(self) -> Runner:
        """Returns the runner. If there is no graph yet, it calls `define_graph` first."""
        if not self.__runner.graph.is_defined:
            self.__runner.graph.define(lambda: self.set_outputs(self.define_graph()))
        return self.__runner

    def _output_nodes(self) -> list[DataNode]:
        return self._get_runner().find_outputs(self.__get_setup())

    def _enable_debug(self, define: Callable[[], Any]) -> None:
        self.__runner.graph.enable_debug(define)

    @property
    def max_batch_size(self) -> int:
        return self.__runner.config.require_batch_size()

    batch_size = max_batch_size

    @property
    def num_threads(self) -> int:
        return self.__runner.config.threads

    @property
    def device_id(self) -> int | None:
        return self.__runner.config.device_id

    @property
    def seed(self) -> int:
        """The seed in use, also when none was given."""
        return self.__runner.config.seed

    @property
    def prefetch_queue_depth(self) -> int:
        return self.__runner.config.depth

    @property
    def py_num_workers(self) -> int:
        return self.__runner.config.py_num_workers

    @property
    def exec_async(self) -> bool:
        return self.__runner.config.asynchronous

    @property
    def exec_pipelined(self) -> bool:
        return self.__runner.config.pipelined

    @property
    def num_outputs(self) -> int:
        return len(self._output_nodes())

    @property
    def skipped(self) -> list[str]:
        """The files that `on_error="skip"` has replaced so far, each once."""
        return list(self.__runner.skipped)

    def __enter__(self) -> Self:
        Pipeline.push_current(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        Pipeline.pop_current()

    @staticmethod
    def current() -> "Pipeline | None":
        """The pipeline whose graph this thread is defining."""
        builder = current_builder()
        return builder.pipeline() if builder else None

    @staticmethod
    def push_current(pipeline: "Pipeline | None") -> "Pipeline | None":
        """Does what entering `with pipeline` does, and returns the pipeline that was current."""
        previous = Pipeline.current()
        state.builders.append(None if pipeline is None else pipeline.__runner.graph.builder)
        return previous

    @staticmethod
    def pop_current() -> None:
        """Undoes `push_current`."""
        state.builders.pop()

    def define_graph(self) -> Any:
        """Override this to return the output nodes."""
        raise NotImplementedError("Pipeline: there is no graph. Call set_outputs(), or override define_graph()")

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Says which nodes `run` returns. Constants are allowed too."""
        if self.__runner.is_built:
            raise RuntimeError("Pipeline: the outputs cannot change once it is built")
        self.__runner.graph.set_outputs(output_data_nodes)

    def add_sink(self, edge: DataNode) -> None:
        """Keeps a node in the graph although no output needs it."""
        self.__runner.graph.add_sink(edge)

    @leaves_at_exit
    def build(self) -> None:
        """Lists the files, checks the arguments and compiles the graph. Whatever needs that calls it."""
        self.__runner.config.require_batch_size()
        self._get_runner().build()

    @leaves_at_exit
    def start_py_workers(self) -> None:
        """Starts the worker processes now, instead of at the first batch. They are never forked."""
        prefetcher = self._get_runner().build()
        for step in prefetcher.executor.steps:
            step.start_workers(prefetcher.get_pool())

    def explain(self) -> str:
        """The compiled program, as text to read. Its form may change."""
        runner = self._get_runner()
        program = runner.executor.explain()
        return Text(f"{runner.resizing.explain()}\n{program}" if runner.resizing else program)

    def stats(self, *, reset: bool = False) -> Stats:
        """Where the time of the batches so far went, and what holds the loop back. `reset` starts the count again."""
        return self.__runner.stats_collector.stats(reset)

    def output_dtype(self) -> list[DALIDataType | None]:
        """Each output's type, or None where only running can tell."""
        types = [self._get_runner().executor.types.get(output._port) for output in self._output_nodes()]
        return [kind and DALI_TYPES[kind.dtype] for kind in types]

    def output_ndim(self) -> list[int | None]:
        """Each output's number of axes, or None where only running can tell."""
        types = [self._get_runner().executor.types.get(output._port) for output in self._output_nodes()]
        return [kind and len(kind.shape) for kind in types]

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader with that name, or of all readers by name."""
        self._output_nodes()
        executor = self.__runner.executor
        if name is None:
            return {name: self.reader_meta(name) for name in list_shardings(executor)}
        return describe_sharding(find_sharding(executor, name))

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in all shards of a reader, padding included, or of all readers by name."""
        if name is None:
            return {name: self.epoch_size(name) for name in self.reader_meta()}
        return self.reader_meta(name)["epoch_size_padded"]

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return self.__runner.restored is not None

    def __check_not_iterated(self, method: str) -> None:
        if self.__runner.has_iterator:
            raise RuntimeError(f"Pipeline: an iterator takes this pipeline's batches, so call its {method}()")

    def state_dict(self) -> dict[str, Any]:
        """What `checkpoint` gives, as a dict of numbers and strings."""
        self.__check_not_iterated("state_dict")
        runner = self._get_runner()
        return runner.take_checkpoint().to_dict() if check_resumable(runner.executor) else dict(NOT_RESUMABLE)

    def load_state_dict(
        self, state_dict: Mapping[str, Any] | Sequence[Mapping[str, Any]], *, seeds: Iterable[int] | None = None
    ) -> None:
        """Goes on from where a pipeline of the same graph and data was, with its seed. It can be called at any time.

        The state of another rank gives this rank's batches from the same step on, with this pipeline's seed. If
        `num_shards` or `batch_size` has changed, the new ranks share the samples that the old ones had yet to deliver.

        Args:
            state_dict: One rank's state, or a list of all ranks'.
            seeds: The seed that has ordered each of the shards that the run began with: the reader's, or else the
                pipeline's. An error asks for them if a resized run cannot tell them from the state.
        """
        self.__check_not_iterated("load_state_dict")
        runner, states = self._get_runner(), list_states(state_dict)
        if states[0] != NOT_RESUMABLE or check_resumable(runner.executor):
            runner.restore(runner.adapt_checkpoint(Checkpoint.parse_all(states), check_seeds(seeds)))

    def checkpoint(self, filename: str | os.PathLike[str] | None = None) -> bytes:
        """The position after the last batch that was delivered, for `Pipeline(checkpoint=...)`. It can be saved."""
        self.__check_not_iterated("checkpoints")
        content = self._get_runner().take_checkpoint().serialize()
        if filename is not None:
            Path(filename).write_bytes(content)
        return content

    def iter_setup(self) -> None:
        """Override this to call `feed_input` for one batch. It runs on the caller's thread, ahead of `run` by the
        prefetch depth, and ends an epoch by raising StopIteration."""

    def __get_setup(self) -> Setup:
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
        prefetcher = self._get_runner().build()
        prefetcher.executor.feed(target, data, layout, cuda_stream, prefetcher.feeder)

    def _peek_outputs(self) -> tuple[Any, ...] | BaseException:
        """The next batch or its error, which the caller has to consume."""
        with self.__runner.lock():
            return self._get_runner().peek_outputs(self.__get_setup())

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        """The next batch of each output. It stays valid for as long as it is referenced. Threads take turns.

        After Ctrl-C, a worker's death or a shortage of the machine's, the batch is left to the next call, and
        `pipeline_inputs` are taken back.

        Args:
            cuda_stream: A stream to order the outputs with. DLPack and the iterators do that by themselves.
            **pipeline_inputs: Batches to feed first, by the names of their external sources.

        Raises:
            StopIteration: An external source is at the end of its epoch. `reset` starts the next.
            DataError: A sample is bad. The next call goes on with the next batch.
        """
        if self.__runner.has_iterator:
            raise RuntimeError("Pipeline: an iterator takes this pipeline's batches, so run() would steal one from it")
        if self.__runner.restored is not None and self.__runner.restored.epoch is not None:
            raise RuntimeError("Pipeline: its checkpoint is from an iterator with reader_name, and needs such a one")
        if not self.__runner.graph.is_defined:
            with self.__runner.lock():
                self._get_runner()
        return self.__runner.deliver(self.__get_setup(), pipeline_inputs, cuda_stream)

    @leaves_at_exit
    def schedule_run(self) -> None:
        """Starts making batches without waiting for one."""
        with self.__runner.lock():
            self._get_runner().build().fill(self.__get_setup())

    def outputs(self, cuda_stream: Any = None) -> tuple[Any, ...]:
        """Waits for the next batch, as `run` does."""
        return self.run(cuda_stream)

    share_outputs = outputs

    def release_outputs(self) -> None:
        """Nothing is left to do: a batch's memory is reused when the last reference to it is dropped."""

    @leaves_at_exit
    def reset(self) -> None:
        """Starts the next epoch of the external sources, if they are at the end of one. Readers are endless."""
        with self.__runner.lock():
            self._get_runner().build().reset()

    @leaves_at_exit
    def empty(self) -> bool:
        """Whether the external sources have run out, and all batches have been delivered."""
        with self.__runner.lock():
            return self._get_runner().build().at_end()
