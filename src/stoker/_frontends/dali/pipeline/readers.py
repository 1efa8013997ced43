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


def find_shard(executor: Executor) -> tuple[int, int, str]:
    """The pipeline's `shard_id` and `num_shards`, which are those of the reader with the most shards.

    The third value has a letter for each reader: "s" if it has those, "u" if it is unsharded, and otherwise "?".
    """
    found = [(reader.sharding.shard_id, reader.sharding.num_shards) for reader in executor.readers.values()]
    shard = max(found, key=lambda pair: pair[1], default=(0, 1))
    return *shard, "".join("u" if pair == (0, 1) else "s" if pair == shard else "?" for pair in found)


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
