"""What a pipeline tells about its readers."""

from typing import Any

from stoker._io.readers.sampling import Sharding
from stoker._runtime.executor import Executor


def list_shardings(executor: Executor) -> dict[str, Sharding]:
    shardings: dict[str, Sharding] = {}
    for node, reader in executor.readers.items():
        name = node.name or f"__{node.operator.name}_{len(shardings)}"
        if name in shardings:
            raise ValueError(node.describe(f"another reader is also called {name!r}"))
        shardings[name] = reader.sharding
    return shardings


def find_sharding(executor: Executor, name: str) -> Sharding:
    shardings = list_shardings(executor)
    if name not in shardings:
        raise KeyError(f"the pipeline has no reader called {name!r}, only {list(shardings)}")
    return shardings[name]


def describe_sharding(sharding: Sharding) -> dict[str, Any]:
    padded = sharding.largest_shard * sharding.num_shards if sharding.pad_last_batch else sharding.size
    return {
        "epoch_size": sharding.size,
        "epoch_size_padded": padded,
        "number_of_shards": sharding.num_shards,
        "shard_id": sharding.shard_id,
        "pad_last_batch": sharding.pad_last_batch,
        "stick_to_shard": sharding.stick_to_shard,
    }
