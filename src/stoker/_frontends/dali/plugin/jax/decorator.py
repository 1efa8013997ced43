"""Iterators from functions that define a graph."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import Sharding

from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.definition import pipeline_def
from stoker._frontends.dali.plugin.base_iterator import LastBatchPolicy
from stoker._frontends.dali.plugin.jax.iterator import DALIGenericIterator
from stoker._frontends.dali.plugin.jax.placement import Shards
from stoker._frontends.dali.plugin.states import put_first
from stoker._runtime.workers.threads import count_usable_cores


def _make_shard_options(shards: Shards, define: Callable[..., Any], given: dict[str, Any]) -> list[dict[str, Any]]:
    batch_size = given.get("batch_size")
    if not isinstance(batch_size, int) or batch_size % shards.total:
        raise ValueError(f"batch_size={batch_size!r} is that of all {shards.total} shards, so it must be a multiple")
    if clashing := sorted(given.keys() & {"shard_id", "num_shards", "device_id"}):
        raise ValueError(f"{clashing[0]} cannot be given: it follows from sharding or devices")
    try:
        inspect.signature(define).bind_partial(shard_id=0, num_shards=1)
    except TypeError:
        raise TypeError("with sharding or devices, the function must take shard_id and num_shards") from None
    shared = {"num_threads": -(-count_usable_cores() // len(shards.local))} | given
    shared |= {"batch_size": batch_size // shards.total, "num_shards": shards.total}
    return [shared | {"shard_id": i, "device_id": device.local_hardware_id} for i, device in shards.local.items()]


def data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: int = -1,
    reader_name: str | None = None,
    auto_reset: str | bool | None = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    prepare_first_batch: bool = True,
    sharding: Sharding | None = None,
    devices: Sequence[Any] | None = None,
    pmap_compatible: bool | None = None,
) -> Any:
    """Turns a function that returns nodes into one that returns a `DALIGenericIterator`, whose arguments it shares.

    The new function takes the old one's arguments, `pipeline_def`'s by keyword, and `checkpoints`, as the iterator's
    `checkpoints()` gave them, perhaps on other devices. With `sharding` or `devices` there is a pipeline for each shard
    of this process. The old function then gets `shard_id` and `num_shards`, and `batch_size` is that of all shards.

    Args:
        pipeline_fn: The function that defines the graph.
        devices: Those of all processes, for `jax.pmap`. It cannot be combined with `sharding`.
    """
    shards = None
    with annotate_errors("data_iterator"):
        if sharding is not None and devices is not None:
            raise ValueError("sharding and devices cannot both be given")
        if sharding is not None:
            shards = Shards.of(sharding)
        elif devices is not None:
            shards = Shards(len(devices), {i: d for i, d in enumerate(devices) if d in jax.local_devices()})
        if shards and not shards.local:
            raise ValueError("sharding or devices must include a device of this process")
    stacks = devices is not None if pmap_compatible is None else pmap_compatible
    ending = (auto_reset, last_batch_padded, last_batch_policy)

    def decorate(define: Callable[..., Any]) -> Callable[..., DALIGenericIterator]:
        @functools.wraps(define)
        def create(*args: Any, checkpoints: Sequence[Any] | None = None, **kwargs: Any) -> DALIGenericIterator:
            with annotate_errors("data_iterator"):
                each = _make_shard_options(shards, define, kwargs) if shards else [kwargs]
                if "checkpoint" in kwargs or not (checkpoints is None or isinstance(checkpoints, list | tuple)):
                    raise ValueError("to resume, pass checkpoints=, as the iterator's checkpoints() gave them")
            saved = [None if checkpoints is None else put_first(checkpoints, index) for index in range(len(each))]
            pipes = [
                pipeline_def(define, checkpoint=own)(*args, **options) for options, own in zip(each, saved, strict=True)
            ]
            iterator = DALIGenericIterator(
                pipes, output_map, size, reader_name, *ending, prepare_first_batch, sharding, stacks
            )
            if shards:
                iterator._devices = list(shards.local.values())
            return iterator

        return create

    return decorate if pipeline_fn is None else decorate(pipeline_fn)
