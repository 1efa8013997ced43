"""Runs one graph on the CPU and on the GPU back end, and compares the results."""

import numpy as np
import torch

import stoker
from stoker import fn
from tests.support.parity import random_images
from tests.support.tolerances import assert_within

HAS_GPU = torch.cuda.is_available()
# On the interpreter, tensors on the host stand in for a GPU's.
DEVICE = "cuda" if HAS_GPU else "cpu"
SHAPES = [(1, 1), (19, 37), (34, 9)]


def pictures(dtype=np.uint8, channels=3, shapes=SHAPES):
    return random_images(dtype, channels, shapes)


def pipeline(graph, *inputs, device="gpu", layout="HWC", **options):
    """`graph` gets a node for each list of samples. They are on `device`."""
    options = {"batch_size": len(inputs[0]) if inputs else 3, "prefetch_queue_depth": 1} | options

    @stoker.pipeline_def(num_threads=2, seed=1, enable_conditionals=True, require_gpu=device == "gpu", **options)
    def define():
        nodes = []
        for samples in inputs:
            named = layout if np.ndim(samples[0]) == len(layout) else None
            node = fn.external_source([samples], cycle=True, layout=named)
            nodes.append(node.gpu() if device == "gpu" else node)
        outputs = graph(*nodes)
        return tuple(outputs) if isinstance(outputs, list | tuple) else outputs

    return define()


def folder_pipeline(folder, graph, device="gpu", **options):
    """`graph` gets the files of a folder, and the device for its decoders."""

    def define():
        files, labels = fn.readers.file(file_root=str(folder), name="files")
        return graph(files, "mixed" if device == "gpu" else "cpu"), labels

    return pipeline(define, device=device, **options)


def samples_of(output):
    host = output.as_cpu()
    return [np.array(host.at(row)) for row in range(len(host))]


def assert_close(got, expected, exact=False, *, share=1.0, maximum=None):
    """Within a level, or 1e-4 of the range. `share` and `maximum` allow each sample a few larger differences."""
    assert not exact or (share, maximum) == (1, None)
    assert got.layout() == expected.layout()
    for ours, theirs in zip(samples_of(got), samples_of(expected), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if exact:
            np.testing.assert_array_equal(ours, theirs)
            continue
        a, b = ours.astype(np.float64), theirs.astype(np.float64)
        span = max(1.0, np.abs(b[np.isfinite(b)]).max(initial=0))
        allowed = span * (1e-4 + 2**-10 * (ours.dtype == np.float16)) if ours.dtype.kind == "f" else 1
        finite = np.isfinite(b)
        np.testing.assert_array_equal(a[~finite], b[~finite])
        assert_within(a[finite], b[finite], allowed, share=share, maximum=maximum)


def assert_matches_cpu(graph, *inputs, exact=False, share=1.0, maximum=None, **options):
    """Returns the pipeline on the GPU."""
    on_gpu = pipeline(graph, *inputs, **options)
    for got, expected in zip(on_gpu.run(), pipeline(graph, *inputs, device="cpu", **options).run(), strict=True):
        assert_close(got, expected, exact, share=share, maximum=maximum)
    return on_gpu
