"""Runs one graph on stoker and on real DALI, and compares the results.

A graph is a function of a library and some input nodes. Inputs are lists of arrays, one array a sample.
"""

import importlib
import os
from types import SimpleNamespace

import numpy as np
import pytest

import stoker

# One pixel, odd widths, sizes around a vector's length, and extreme ratios.
SHAPES = [(1, 1), (1, 37), (41, 1), (2, 3), (7, 9), (16, 16), (33, 47), (5, 301), (257, 3), (120, 161)]


def require(module):
    """Imports an oracle or a framework. Without it a test is skipped, except in CI, where it fails."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def real_dali():
    return require("nvidia.dali")


def random_images(dtype=np.uint8, channels=3, shapes=SHAPES, seed=0):
    """HWC noise over the type's range, or from 0 to 1."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return [rng.random((*shape, channels)).astype(dtype) for shape in shapes]
    limits = np.iinfo(dtype)
    return [rng.integers(limits.min, limits.max, (*shape, channels), dtype, endpoint=True) for shape in shapes]


def _feed(lib, samples, layout, batch_size=None):
    batch = [np.asarray(samples[row % len(samples)]) for row in range(batch_size or len(samples))]
    return lib.fn.external_source(lambda: batch, layout=layout or None)


def run(graph, *inputs, lib=stoker, layouts=None, batch_size=None, conditionals=False, **options):
    """Each output of one batch, with `.samples` and `.layout`.

    `layouts` has one entry an input. By default, inputs with three axes are HWC and others have none.
    """
    layouts = layouts or ["HWC" if np.ndim(samples[0]) == 3 else "" for samples in inputs]
    options = {"num_threads": 2, "seed": 1, "prefetch_queue_depth": 1} | options
    feeds = list(zip(inputs, layouts, strict=True))  # with conditionals, DALI's own zip has no `strict`

    @lib.pipeline_def(
        batch_size=batch_size or len(inputs[0]), device_id=None, enable_conditionals=conditionals, **options
    )
    def define():
        outputs = graph(lib, *[_feed(lib, samples, layout, batch_size) for samples, layout in feeds])
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return [
        SimpleNamespace(samples=[np.array(output.at(i)) for i in range(len(output))], layout=output.layout())
        for output in define().run()
    ]


def assert_same_bytes(first, second):
    for ours, theirs in zip(first, second, strict=True):
        assert ours.layout == theirs.layout
        for a, b in zip(ours.samples, theirs.samples, strict=True):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            assert a.tobytes() == b.tobytes()


def _allowed_difference(expected):
    """One level for integers, 1e-4 of the range for floats, and for float16 its own rounding too."""
    if expected.dtype.kind == "b":
        return 0
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    span = max(1.0, finite.max(initial=0))
    return 1 if expected.dtype.kind != "f" else span * (1e-4 + (2**-10 if expected.dtype == np.float16 else 0))


def assert_matches_dali(graph, *inputs, exact=False, **options):
    """Also checks that rewrites change no byte. Returns stoker's outputs."""
    expected = run(graph, *inputs, lib=real_dali(), **options)
    got = run(graph, *inputs, **options)
    assert_same_bytes(got, run(graph, *inputs, optimize=False, **options))
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.layout == theirs.layout
        for index, (a, b) in enumerate(zip(ours.samples, theirs.samples, strict=True)):
            assert (a.dtype, a.shape) == (b.dtype, b.shape), f"sample {index}"
            if exact:
                np.testing.assert_array_equal(a, b, err_msg=f"sample {index}")
            else:
                a, allowed = a.astype(np.float64), _allowed_difference(b)
                np.testing.assert_allclose(a, b.astype(np.float64), 0, allowed, err_msg=f"sample {index}")
    return got
