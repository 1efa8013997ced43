"""The iterator whose steps are dictionaries of JAX arrays."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import Sharding

from stoker._core.batch import Array, Batch
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin import options
from stoker._frontends.dali.plugin.arrays import to_owned_array
from stoker._frontends.dali.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from stoker._frontends.dali.plugin.jax.placement import Shards, to_sharded_array, to_stacked_array


class DALIGenericIterator(_DaliBaseIterator):
    """Each step is a dictionary with an array for each output. Epochs and checkpoints work as for PyTorch.

    Without `sharding`, the batches of several pipelines are stacked along a new first axis, one on each device.

    Args:
        pipelines: One or several, with the same batch size.
        output_map: A name for each output.
        size: The samples in an epoch, of all pipelines together.
        reader_name: The `name` of the reader whose epochs to follow.
        auto_reset: True or "yes" calls `reset` at each epoch's end. A new `for` loop does that in any case.
        last_batch_padded: With `size`, whether the reader has `pad_last_batch`.
        last_batch_policy: FILL or DROP. PARTIAL needs a single pipeline and no `sharding`.
        prepare_first_batch: Starts making batches at once, instead of at the first step.
        sharding: Joins the batches along their first axis, into an array that is laid out so. Nothing is copied on the
            host if there is a pipeline for each of this process's parts of that axis.
        pmap_compatible: True adds the axis of the devices for a single pipeline too.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Sharding | None = None,
        pmap_compatible: bool | None = None,
    ) -> None:
        with annotate_errors(type(self).__name__):
            pipes = options.check_pipelines(pipelines)
        counts = [pipe.num_outputs for pipe in pipes]
        with annotate_errors(type(self).__name__):
            self.output_map = options.check_output_map(output_map, counts)
            self.__sharding = None if sharding is None else (sharding, Shards.of(sharding))
            if sharding is not None and pmap_compatible:
                raise ValueError("sharding cannot be combined with pmap_compatible=True")
            if last_batch_policy is LastBatchPolicy.PARTIAL and (len(pipes) > 1 or sharding is not None):
                raise ValueError("all devices need as many samples, so last_batch_policy must be FILL or DROP")
        self.__stacks = bool(pmap_compatible) or len(pipes) > 1
        self._devices: Sequence[Any] = jax.local_devices()[: len(pipes)]
        ending = (auto_reset, None, last_batch_padded, last_batch_policy)
        super().__init__(pipes, size, reader_name, *ending, prepare_first_batch)

    def _to_framework(self, pipe: Pipeline, batches: list[Batch]) -> list[Array]:
        named = zip(self.output_map, batches, strict=True)
        return [to_owned_array(batch, f"{type(self).__name__}: output {name!r}") for name, batch in named]

    def _join_entries(self, entries: list[Any]) -> dict[str, Any]:
        outputs = zip(*entries, strict=True)
        return {
            name: self.__place_on_devices(name, arrays) for name, arrays in zip(self.output_map, outputs, strict=True)
        }

    def __place_on_devices(self, name: str, arrays: Sequence[Array]) -> Any:
        if len(kinds := {f"{array.dtype}{list(array.shape)}" for array in arrays}) > 1:
            raise RuntimeError(f"{type(self).__name__}: output {name!r} differs between pipelines: {sorted(kinds)}")
        if self.__sharding:
            return to_sharded_array(arrays, *self.__sharding)
        return to_stacked_array(arrays, self._devices) if self.__stacks else jax.device_put(arrays[0])
