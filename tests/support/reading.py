"""Runs graphs that start with a reader."""

from types import SimpleNamespace

import numpy as np

import stoker
from tests.support.parity import assert_same_bytes, real_dali


def pipeline(graph, batch_size, lib=stoker, **options):
    @lib.pipeline_def(batch_size=batch_size, num_threads=2, device_id=None, seed=1, **options)
    def define():
        outputs = graph(lib)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return define()


def batch_of(pipe):
    """Each output has `.samples` and `.layout`, and the `.names` of its samples' sources."""
    return [
        SimpleNamespace(
            samples=[np.array(output.at(i)) for i in range(len(output))],
            layout=output.layout(),
            names=[output[i].source_info() for i in range(len(output))],
        )
        for output in pipe.run()
    ]


def read(graph, batch_size, lib=stoker, **options):
    return batch_of(pipeline(graph, batch_size, lib, **options))


def assert_reads_like_dali(graph, batch_size):
    got, expected = read(graph, batch_size), read(graph, batch_size, real_dali())
    assert got[0].names == expected[0].names
    assert_same_bytes(got, expected)
    assert_same_bytes(got, read(graph, batch_size, optimize=False))
    return got
