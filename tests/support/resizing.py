"""Jobs whose ranks all live in this process, for tests of resuming on another number of them."""

import json

import numpy as np

import stoker
from stoker import fn, pipeline_def
from stoker._frontends.dali.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator


def write_numbers(folder, count):
    """Files that hold their own numbers."""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        np.save(folder / f"{number:03}.npy", np.int32(number))
    return [str(folder / f"{number:03}.npy") for number in range(count)]


def draw():
    return np.float64(stoker.sample_rng().random())


@pipeline_def(num_threads=1, exec_async=False)
def numbers(files, rank, ranks, *, reader_seed=None, draws=True, **order):
    """Each sample's number, and then what else must not depend on the ranks."""
    sharded = {"shard_id": rank, "num_shards": ranks, "seed": reader_seed, **order}
    number = fn.readers.numpy(files=files, name="Reader", **sharded)
    if not draws:
        return number
    _, paired = fn.readers.file(files=files, **sharded)
    _, unsharded = fn.readers.file(files=files[:5], random_shuffle=True, pad_last_batch=True)
    own = fn.random.uniform(seed=None if reader_seed is None else reader_seed + 1000)
    return number, paired[0], unsharded[0], fn.random.normal(), own, fn.python_function(function=draw)


def to_rows(batches):
    return list(zip(*(batch.dense().tolist() for batch in batches), strict=True))


class Rows(_DaliBaseIterator):
    """Each step is a list with a tuple for each sample."""

    def _to_framework(self, pipe, batches):
        return to_rows(batches)

    def _join_entries(self, entries):
        return [row for entry in entries for row in entry]


def make_job(files, ranks, batch_size, policy="FILL", *, seed=lambda rank: 7, together=1, reader_seed=None, **options):
    """An iterator for each process, with `together` pipelines each. Without a `policy`, the pipelines themselves."""
    pipes = [
        numbers(
            files,
            rank,
            ranks,
            batch_size=batch_size,
            seed=seed(rank),
            reader_seed=reader_seed and reader_seed(rank),
            **options,
        )
        for rank in range(ranks)
    ]
    if policy is None:
        return pipes
    groups = (pipes[first : first + together] for first in range(0, ranks, together))
    return [Rows(group, reader_name="Reader", last_batch_policy=LastBatchPolicy[policy]) for group in groups]


def take_step(job):
    """The global batch, which is empty at an epoch's end."""
    if isinstance(job[0], stoker.Pipeline):
        return [row for pipe in job for row in to_rows([output._batch for output in pipe.run()])]
    return [row for steps in job for row in next(steps, [])]


def finish_epoch(job):
    """The global batches of a `for` loop on each rank, and the number of steps that each has taken."""
    loops = [list(steps) for steps in job]
    count = max(map(len, loops))
    batches = [[row for loop in loops if step < len(loop) for row in loop[step]] for step in range(count)]
    return batches, [len(loop) for loop in loops]


def save(job):
    return json.loads(json.dumps([rank.state_dict() for rank in job]))


def load(job, state, **options):
    for rank in job:
        rank.load_state_dict(state, **options)
    return job
