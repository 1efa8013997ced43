"""Joins the arrays of several pipelines into one that lies on several devices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding

from stoker._core.batch import Array


class Shards(NamedTuple):
    """The parts that a sharding cuts the batch into. Several devices may hold one.

    Attributes:
        total: The number of parts in all processes.
        local: For each part of this process, in order: its number and a device that holds it.
    """

    total: int
    local: dict[int, Any]

    @classmethod
    def of(cls, sharding: Sharding) -> "Shards":
        if not isinstance(sharding, Sharding):
            raise TypeError(f"sharding must be a jax.sharding.Sharding, not {sharding!r}")
        shape = (len(sharding.device_set),) * max(1, len(getattr(sharding, "spec", ())))
        rows = sharding.shard_shape(shape)[0]
        indices = sharding.addressable_devices_indices_map(shape)
        local = {(index[0].start or 0) // rows: device for device, index in indices.items() if index}
        return cls(shape[0] // rows, dict(sorted(local.items())))


def to_sharded_array(arrays: Sequence[Array], sharding: Sharding, shards: Shards) -> Any:
    if len(arrays) != len(shards.local):
        joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        return jax.make_array_from_process_local_data(sharding, joined)
    rows, parts = len(arrays[0]), dict(zip(shards.local, arrays, strict=True))

    def part(index: Any) -> Array:
        return parts[(index[0].start or 0) // rows][(slice(None), *index[1:])]

    return jax.make_array_from_callback((rows * shards.total, *arrays[0].shape[1:]), sharding, part)


def to_stacked_array(arrays: Sequence[Array], devices: Sequence[Any]) -> Any:
    """Stacks the arrays along a new first axis for the devices, as `jax.pmap` takes it."""
    if len(set(devices)) < len(arrays):
        return jax.device_put(np.stack(arrays))
    sharding = NamedSharding(Mesh(np.array(devices), ("devices",)), PartitionSpec("devices"))
    return to_sharded_array([array[None] for array in arrays], sharding, Shards(len(devices), dict(enumerate(devices))))
