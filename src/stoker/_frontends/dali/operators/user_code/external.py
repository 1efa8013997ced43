"""Data that the user's own code brings into a pipeline."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.user_code.python import Layouts, expand_layouts
from stoker._ops.arguments import ArgumentKind, Unchecked, at_least, kind_of
from stoker._ops.declaration import operator
from stoker._runtime.user_code.sources import Cycle, Iteration, UserSource

_CYCLES: dict[object, Cycle] = {False: "no", "no": "no", True: "quiet", "quiet": "quiet", "raise": "raise"}


def _to_cycle(value: Any) -> Cycle:
    if not isinstance(value, bool | str) or value not in _CYCLES:
        raise ValueError('True, False, "no", "quiet" or "raise"')
    return _CYCLES[value]


def _check_per_output(name: str, value: Any, count: int, annotation: Any) -> tuple[Any, ...]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) > count:
        raise ValueError(f"{name}={values} has more entries than the {count} output(s)")
    values += [None] * (count - len(values))
    return tuple(None if v is None or v is DALIDataType.NO_TYPE else kind_of(annotation).check(name, v) for v in values)


def _takes_argument(callback: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(callback).parameters.values()
    except ValueError:
        return False
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD, p.VAR_POSITIONAL)]
    if any(p.kind is p.VAR_POSITIONAL for p in positional[:1]) or any(p.default is p.empty for p in positional[1:]):
        raise TypeError(f"source must take one argument or none, but takes ({', '.join(map(str, positional))})")
    return bool(positional)


def _make_callback(source: Any, cycle: Cycle) -> Callable[..., Any] | None:
    is_iterable = isinstance(source, Iterable) or (hasattr(source, "__getitem__") and not callable(source))
    if is_iterable or inspect.isgeneratorfunction(source):
        if cycle != "no" and isinstance(source, Iterator) and not hasattr(source, "__dict__"):
            raise TypeError("cycle needs a source that can start again: pass the generator function, or a list")
        return Iteration(source, cycle)
    if source is not None and not callable(source):
        raise TypeError(f"source must be a callable, an iterable or a generator function, not {type(source).__name__}")
    if cycle != "no":
        raise ValueError("cycle applies only to a source that is an iterable or a generator function")
    callback: Callable[..., Any] | None = source
    return callback


@operator(
    "external_source",
    outputs=lambda given: given.get("num_outputs", 1),
    hosted=True,
    is_source=True,
    positional=("source", "num_outputs"),
    hints={"use_copy_kernel": None},
)
def external_source(
    *,
    source: Unchecked | None = None,
    num_outputs: Annotated[int, at_least(1)] | None = None,
    cycle: Annotated[Cycle, ArgumentKind(_to_cycle, "bool | Literal['no', 'quiet', 'raise']", opaque=True)]
    | None = None,
    layout: Layouts | None = None,
    dtype: Unchecked | None = None,
    ndim: Unchecked | None = None,
    batch: bool | None = None,
    batch_info: bool = False,
    no_copy: bool = False,
    parallel: bool = False,
    prefetch_queue_depth: Annotated[int, at_least(1)] = 1,
    repeat_last: bool = False,
    blocking: bool = False,
    cuda_stream: Unchecked | None = None,
) -> UserSource:
    """Brings data in from Python: NumPy arrays, torch tensors, DLPack objects, bytes or tensor lists.

    A batch is a list of samples, or one array of them, and may be shorter than the pipeline's batch size.

    Args:
        source: A callable, an iterable or a generator function. It ends an epoch with StopIteration. A callable may
            take one argument: a `SampleInfo` if it gives samples, else the batch's number in the epoch. Without a
            source, data comes from `Pipeline.feed_input`.
        num_outputs: With this, the source gives tuples, and the operator returns a list of nodes.
        cycle: What an iterable does at its end. True or "quiet" starts it again. "raise" ends the epoch, and starts
            it again after `Pipeline.reset`.
        layout: One for all outputs, or a list.
        dtype: The type that the data must have. One for all outputs, or a list.
        ndim: Likewise, the number of axes.
        batch: Whether the source gives whole batches. It does by default, unless it is parallel.
        batch_info: Passes a `BatchInfo` instead of the batch's number.
        no_copy: Reads the data where it is. It must then not change until its batch has been delivered.
        parallel: Runs the source in the pipeline's `py_num_workers` processes. A callable must take its argument and
            keep no state. An iterable must give batches, and gets one process.
        prefetch_queue_depth: How many batches a parallel source is ahead.
        repeat_last: Uses the last data that was fed again, when there is no new data.
        blocking: Waits for another thread to feed data, instead of raising.
        cuda_stream: With `device="gpu"`, the stream on which the source makes its data. By default, torch's current.
    """
    callback, count = _make_callback(source, cycle or "no"), num_outputs or 1
    batched = not parallel if batch is None else batch
    iterates = isinstance(callback, Iteration)
    informed = callback is not None and not iterates and _takes_argument(callback)
    if callback is None and (parallel or not batched):
        raise ValueError("parallel=True and batch=False need a source")
    if callback is not None and repeat_last:
        raise ValueError("repeat_last=True is for data that is fed, and cannot be combined with a source")
    if parallel and not (batched if iterates else informed):
        rule = (
            "an iterable needs batch=True" if iterates else "a callable must take one argument that says what to give"
        )
        raise TypeError(f"with parallel=True, {rule}")

    layouts = expand_layouts(count, layout, "layout")
    ndims = _check_per_output("ndim", ndim, count, Annotated[int, at_least(0)])
    for letters, axes in zip(layouts, ndims, strict=True):
        if letters and axes not in (None, len(letters)):
            raise ValueError(f"ndim={axes} does not agree with layout={letters!r}")
    return UserSource(
        callback,
        "nothing" if not informed else "sample_info" if not batched else "batch_info" if batch_info else "iteration",
        batched,
        num_outputs is not None,
        layouts,
        _check_per_output("dtype", dtype, count, DataType),
        ndims,
        not no_copy or parallel,
        parallel,
        prefetch_queue_depth,
        repeat_last,
        blocking,
        cuda_stream,
    )


@operator("batch", hosted=True, is_source=True)
def given_batch(*, data: Unchecked) -> UserSource:
    """A batch that debug mode found among an operator's inputs."""
    hosted: UserSource = external_source.lower((), {"source": lambda: data})
    return hosted
