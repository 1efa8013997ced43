"""Digests that tell whether two pipelines give the same batches, wherever and with however many threads they run.

They cover the names of operators and of their arguments, also those of internal operators, so these cannot change.
"""

import functools
import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from stoker._frontends.dali.operators.tensor.indexing import Input, NewAxis
from stoker._io.readers.tfrecord import Feature
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ops.declaration import REQUIRED, Operator
from stoker._runtime.checkpoints import compute_digest
from stoker._runtime.executor import Executor
from stoker._runtime.steps.reader import ReaderStep

_FINGERPRINTED_SAMPLES = 2048
# These bound the search of `find_num_shards` to a fraction of a second.
_MAX_TRIED_SHARDS, _MAX_TRIED_CHARACTERS = 2**13, 2**27
_IGNORED_ARGUMENTS = {"blocking", "no_copy", "parallel", "prefetch_queue_depth", "save_preprocessed_annotations"}
# Stored checkpoints depend on these names, whatever the classes now call their fields.
_STORED_FIELDS: dict[type, tuple[str, ...]] = {
    Feature: ("_type", "_shape", "_default"),
    Input: ("position",),
    NewAxis: ("name",),
}


class Fingerprint(NamedTuple):
    """A pipeline's digests. Only `shard` and `draws` may differ between the ranks of a job.

    Attributes:
        graph: The operators, their arguments and how they are connected. Python functions count by their names.
        data: Each reader's size, and the names of up to 2048 of its samples without the folder that they share. If
            it shuffles within windows, also what decides those.
        shard: Each reader's `shard_id`.
        draws: The operators' own seeds, and whatever else tells their random numbers apart.
        operators: `graph` and `draws` without `num_shards` and the seeds' values: what a resized run must keep.
    """

    graph: str
    data: str
    shard: str
    draws: str
    operators: str


def compute_fingerprint(executor: Executor, keys: Mapping[Node, RandomKey]) -> Fingerprint:
    numbers = {node: number for number, node in enumerate(executor.nodes)}
    outputs, readers = _to_plain(list(executor.outputs), numbers), executor.readers.values()
    graph = [_describe_node(node, numbers) for node in executor.nodes]
    unsharded = [
        (name, inputs, [argument for argument in arguments if argument[0] != "num_shards"])
        for name, inputs, arguments in graph
    ]
    draws = [(keys[node].seed, keys[node].number) for node in executor.nodes if node.operator.random]
    seeded = [numbers[node] for node in list_seeded_nodes(executor)]
    return Fingerprint(
        _digest([graph, outputs]),
        _digest([_describe_data(reader) for reader in readers]),
        digest_shard_ids([reader.sharding.shard_id for reader in readers]),
        _digest(draws),
        _digest([unsharded, outputs, [number for _, number in draws], seeded]),
    )


def digest_shard_ids(shard_ids: list[int]) -> str:
    return _digest(shard_ids)


def find_num_shards(executor: Executor, readers: Sequence[Node], graph: str) -> int:
    """The `num_shards` of these readers with which the pipeline would have that `graph` digest, or 0."""
    numbers = {node: number for number, node in enumerate(executor.nodes)}

    def describe(count: int) -> str:
        nodes = [_describe_node(node, numbers, count if node in readers else None) for node in executor.nodes]
        return ascii([nodes, _to_plain(list(executor.outputs), numbers)])

    if compute_digest(describe(1)) == graph:  # as the default, it is left out of the text
        return 1
    pieces = describe(-1).split("('num_shards', -1)")
    most = min(_MAX_TRIED_SHARDS, _MAX_TRIED_CHARACTERS // sum(map(len, pieces)))
    texts = ((count, f"('num_shards', {count})".join(pieces)) for count in range(2, most + 1))
    return next((count for count, text in texts if compute_digest(text) == graph), 0)


def list_seeded_nodes(executor: Executor) -> list[Node]:
    """The operators that have a seed of their own."""
    return [node for node in executor.nodes if node.seed is not None and (node.operator.random or node.operator.hosted)]


def _describe_data(reader: ReaderStep) -> tuple[object, ...]:
    sharding, blocks = reader.sharding, reader.sharding.blocks
    described = sharding.size, _strip_folder(list(list_sample_names(reader).values()))
    if blocks is None or sharding.shared_seed is None:
        return described
    return *described, _to_plain([blocks.sizes, blocks.costs, blocks.window_bytes], {})


def list_sample_names(reader: ReaderStep) -> dict[int, str]:
    size = reader.sharding.size
    return {sample: reader.source.name(sample) for sample in range(0, size, -(-size // _FINGERPRINTED_SAMPLES))}


def _strip_folder(names: list[str]) -> list[str]:
    start = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071
    return [name[start:].partition("?")[0] for name in names]  # a URL's signature expires


def _describe_node(
    node: Node, numbers: Mapping[Node, int], num_shards: int | None = None
) -> tuple[str, Any, list[tuple[str, Any]]]:
    operator, arguments = cast(Operator, node.operator), []
    changes = {} if num_shards is None else {"num_shards": num_shards}
    for name, value in sorted({**node.arguments, **changes}.items()):
        kind, default = operator.arguments[name]
        if name in _IGNORED_ARGUMENTS or name == "shard_id" or "PathLike" in kind.shown:
            continue
        plain = _to_plain(value, numbers)
        if default is REQUIRED or plain != _to_plain(kind.check_optional(name, default), numbers):
            arguments.append((name, plain))
    branches = [(branch.predicate, branch.taken) for branch in node.branch.list_ancestors()] if node.branch else []
    return operator.name, _to_plain([node.inputs, branches], numbers), arguments


def _to_plain(value: Any, numbers: Mapping[Node, int]) -> Any:
    """Converts to built-in values, whose text is the same in every process."""
    if value is None or isinstance(value, bool | float | str | bytes):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Port):
        return "node", numbers[value.node], value.output
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.name, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, list | tuple):
        return [_to_plain(item, numbers) for item in value]
    if isinstance(value, slice):
        return "slice", _to_plain([value.start, value.stop, value.step], numbers)
    if isinstance(value, dict):
        return _to_plain(list(value.items()), numbers)
    if isinstance(value, functools.partial):
        return _to_plain(value.func, numbers)
    if type(value) in _STORED_FIELDS:
        return _to_plain(list(zip(_STORED_FIELDS[type(value)], vars(value).values(), strict=True)), numbers)
    if hasattr(value, "__dataclass_fields__") and type(value).__module__.startswith("stoker."):
        return _to_plain(vars(value), numbers)
    return str(getattr(value, "__name__", type(value).__name__))


def _digest(value: object) -> str:
    return compute_digest(ascii(value))
