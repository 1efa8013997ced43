"""A pipeline as a `tf.data.Dataset`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.enums import NUMPY_TYPES
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline import options
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin.arrays import to_owned_array
from stoker._runtime.options import Count, check


def _resolve_alias(name: str, value: Any, old_name: str, old_value: Any) -> Any:
    if old_value is None:
        return value
    if value is not None:
        raise ValueError(f"{name} was given twice, once as {old_name}")
    warn_user(f"{old_name} is deprecated: use {name}", DeprecationWarning)
    return tuple(old_value) if isinstance(old_value, list) else old_value


def _make_specs(pipe: Pipeline, dtypes: Any, shapes: Any) -> list[Any]:
    known = [None if kind is None else tf.as_dtype(NUMPY_TYPES[kind]) for kind in pipe.output_dtype()]
    if dtypes is None and None in known:
        raise TypeError("output_dtypes is required, because only running shows this pipeline's types")
    if isinstance(dtypes, tf.DType):
        dtypes, shapes = [dtypes], [shapes]
    dtypes, shapes = known if dtypes is None else dtypes, [None] * len(known) if shapes is None else shapes
    for name, values in (("output_dtypes", dtypes), ("output_shapes", shapes)):
        if not isinstance(values, list | tuple) or len(values) != len(known):
            raise ValueError(f"{name}={values!r} needs an entry for each of the pipeline's {len(known)} outputs")
    specs = []
    for index, (dtype, shape, found) in enumerate(zip(dtypes, shapes, known, strict=True)):
        if not isinstance(dtype, tf.DType):
            raise TypeError(f"output_dtypes must hold TensorFlow's types, not {dtype!r}")
        if found not in (None, dtype):
            raise TypeError(f"output {index} is {found.name}, but output_dtypes says {dtype.name}")
        if shape is None and (ndim := pipe.output_ndim()[index]) is not None:
            shape = [None] * (1 + ndim)  # Keras needs the number of axes
        specs.append(tf.TensorSpec([shape] if isinstance(shape, int) else shape, dtype))
    return specs


def _fit_shape(array: Array, spec: Any, index: int) -> Array:
    """Drops axes of length 1 to get the declared shape."""
    if array.dtype != spec.dtype.as_numpy_dtype:
        raise TypeError(f"DALIDataset: output {index} is {array.dtype}, but output_dtypes says {spec.dtype.name}")
    if spec.shape.is_compatible_with(array.shape):
        return array
    ones = [axis for axis, extent in enumerate(array.shape) if extent == 1]
    choices = itertools.combinations(ones, max(0, array.ndim - spec.shape.rank))
    fitting = {shape for axes in choices if spec.shape.is_compatible_with(shape := np.squeeze(array, axes).shape)}
    if len(fitting) != 1:
        problem = "can be squeezed in several ways to" if fitting else "does not fit"
        raise ValueError(f"DALIDataset: output {index} has shape {array.shape}, which {problem} {spec.shape}")
    return array.reshape(fitting.pop())


class _BatchGenerator:
    """Gives each iteration its own pipeline. A finished one is rewound and reused, to save listing the files again."""

    def __init__(self, pipe: Pipeline, specs: Sequence[Any], bare: bool) -> None:
        self._model, self._specs, self._bare = pipe._clone(), specs, bare
        runner = pipe._get_runner()
        self._start = None if runner.executor.find_resume_blocker() else runner.take_checkpoint()
        self._idle = [pipe]

    def __call__(self) -> Iterator[Any]:
        try:
            pipe = self._idle.pop()
        except IndexError:
            pipe = self._model._clone()
        try:
            while True:
                try:
                    outputs = pipe.run()
                except StopIteration:
                    return
                arrays = [to_owned_array(output._batch, f"DALIDataset: output {i}") for i, output in enumerate(outputs)]
                fitted = tuple(map(_fit_shape, arrays, self._specs, itertools.count()))
                yield fitted[0] if self._bare else fitted
        finally:
            if self._start is not None:
                pipe._get_runner().restore(self._start)
                self._idle.append(pipe)


class DALIDataset(tf.data.Dataset):  # type: ignore[misc]
    """The pipeline's stream of batches. With readers it is endless, so give Keras `steps_per_epoch`.

    Every iteration starts at the pipeline's beginning, or at its checkpoint. The pipeline itself is not run.

    Args:
        pipeline: Its graph, seed and `on_error` are used. `batch_size`, `num_threads` and the depth replace its own.
        output_dtypes: A tuple with each output's type. With one bare type, the elements are tensors instead of tuples.
        output_shapes: Likewise, with the batch's axis. None is any extent or shape. Axes of length 1 may be left out.
        fail_on_device_mismatch: Has no effect, and neither has `device_id`: the batches are always in host memory.
        batch_size: Samples in a batch.
        num_threads: Native threads.
        exec_separated: Takes the depth from `cpu_prefetch_queue_depth` and `gpu_prefetch_queue_depth`.
        exec_dynamic: Tunes DALI's executor, and has no effect here.
        prefetch_queue_depth: How many batches are made ahead.
        dtypes: The old name of `output_dtypes`.
        shapes: The old name of `output_shapes`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int = 1,
        num_threads: int = 4,
        device_id: int | None = 0,
        exec_separated: bool = False,
        exec_dynamic: bool | None = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        with annotate_errors("DALIDataset"):
            if not isinstance(pipeline, Pipeline):
                raise TypeError(f"pipeline must be a stoker Pipeline, not {pipeline!r}")
            output_dtypes = _resolve_alias("output_dtypes", output_dtypes, "dtypes", dtypes)
            output_shapes = _resolve_alias("output_shapes", output_shapes, "shapes", shapes)
            separate = {"cpu": cpu_prefetch_queue_depth, "gpu": gpu_prefetch_queue_depth}
            depth = options.check_queue_depth(separate if exec_separated else prefetch_queue_depth)
            rows, threads = (
                check("batch_size", batch_size, Count),
                options.check_thread_count(num_threads),
            )
        pipe = pipeline._clone(batch_size=rows or pipeline.max_batch_size, threads=threads, depth=depth)
        pipe.build()
        with annotate_errors("DALIDataset"):
            specs, bare = _make_specs(pipe, output_dtypes, output_shapes), isinstance(output_dtypes, tf.DType)
        with tf.device("/cpu:0"):
            self._generated = tf.data.Dataset.from_generator(
                _BatchGenerator(pipe, specs, bare), output_signature=specs[0] if bare else tuple(specs)
            )
        super().__init__(self._generated._variant_tensor)

    @property
    def element_spec(self) -> Any:
        return self._generated.element_spec

    def _inputs(self) -> list[Any]:
        return [self._generated]
