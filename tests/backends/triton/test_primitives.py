"""The primitives and options that only the torchvision-shaped front end uses, lowered as it does."""

import numpy as np
import pytest
import torch

from stoker import _native
from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.choice import get_shared_device, has_kernel
from stoker._backends.triton.tensors import to_tensor_list
from stoker._compiler.program import Graph
from stoker._compiler.schedule import schedule
from stoker._core.batch import Batch
from stoker._core.context import BatchContext
from stoker._ir.columns import Column, where
from stoker._ir.primitives import (
    ColorMatrix,
    Filter,
    Histogram,
    HueScale,
    Interpolation,
    Lab,
    Precision,
    Projection,
    Resample,
    Rim,
    Sampling,
    ShiftHue,
    Slice,
    SteppedTable,
    Stride,
    Tensor,
    Warp,
    make,
)
from stoker._ir.scope import Scope
from stoker._ir.tensors import TensorType, load_batch, transpose_view
from stoker._runtime.planner import Runnable
from tests.support.on_gpu import DEVICE, assert_close, pictures

MATRIX = np.array([[0.9, 0.3, -2.2, -0.3, 0.9, 1.4]])


def moved(source, *, on_gpu):
    """The same elements on the GPU, or on the host."""
    view = Slice(source, (0,) * source.ndim, tuple(map(Stride, range(source.ndim))))
    tensor = Tensor(view, source.dtype, source.shape, source.layout)
    tensor.on_gpu = on_gpu
    return tensor


def run(lower, batch, on_gpu):
    with Scope(share_tensors=True).enter() as scope:
        source = Column(None)
        image = load_batch(source, TensorType.with_channels(batch))
        scope.on_gpu = on_gpu
        program = schedule(Graph([source], [lower(image)], scope.checks), has_kernel)
    zero = np.zeros(1, np.uint64)
    context = BatchContext(batch.rows, zero, zero, zero, _native.Workers(0))
    (result,) = Runnable(program, get_shared_device())(context, [batch])
    assert not context.failures
    return result


def resampled(kind, reach, cut=False, between=lambda x: 0, **options):
    def lower(x):
        scales = [x.shape[0] / 12, x.shape[1] / 15]
        samplings = tuple(Sampling(kind(x), 0.0, scale, np.maximum(scale, 1.0) * reach) for scale in scales)
        return make(Resample(x, 0, samplings, cut, between(x), **options), x.dtype, (12, 15, 3), "HWC")

    return lower


def by_height(first, second):
    return lambda x: where(x.shape[0] > 20, int(first), int(second))


def like(x, primitive):
    return make(primitive, x.dtype, x.shape, x.layout)


def warped(interpolation, projection, grid):
    return lambda x: like(x, Warp(x, 0, TURN, interpolation, fill=200, precision=Precision(projection, grid)))


TURN = np.array([[[0.91234, 0.41371, -3.3], [-0.40719, 0.88813, 5.1]]])
CASES = {
    "sharp cubic": resampled(lambda x: Filter.SHARP_CUBIC, 2, True, by_height(1, 2)),
    "hamming and box": resampled(by_height(Filter.HAMMING, Filter.BOX), 1, True),
    "summed nearest": resampled(lambda x: Filter.NEAREST_SUMMED, 0),
    "float nearest": resampled(by_height(Filter.NEAREST_FLOAT, Filter.NEAREST_FLOAT_SHIFTED), 0),
    "nearest at the start": resampled(lambda x: Filter.NEAREST_START, 0, mirrored=True),
    "area and lanczos4": resampled(by_height(Filter.LANCZOS4, Filter.AREA), 0.7),
    "area pairs": resampled(lambda x: Filter.AREA_PAIR, 1, False, by_height(0, 3)),
    "dimmed rim": lambda x: like(x, Warp(x, 0, MATRIX, Interpolation.LINEAR, fill=200, rim=Rim.DIMMED)),
    "hard rim": lambda x: like(x, Warp(x, 0, MATRIX, Interpolation.SHARPER_CUBIC, fill=200, rim=Rim.HARD)),
    "nearest by float32": warped(Interpolation.NEAREST_EVEN, Projection.FLOAT32, 1),
    "nearest by sums": warped(Interpolation.NEAREST_EVEN, Projection.SUMMED, 1),
    "linear in fixed point": warped(Interpolation.LINEAR, Projection.FIXED, 32),
    "linear by float64": warped(Interpolation.LINEAR, Projection.FLOAT64, 32),
    "hue": lambda x: like(x, ShiftHue(x, -0.3, HueScale.CONTINUOUS)),
    "quantized hue": lambda x: like(x, ShiftHue(x, 0.21, HueScale.BYTE)),
    "double degrees": lambda x: like(x, ShiftHue(x, -0.3, HueScale.DOUBLE_DEGREES, 40, -25)),
    "blend with grey": lambda x: like(x, ColorMatrix(x, np.array([[0.25, 0.625, 0.125, 0]]), 1.5)),
    "inclusive table": lambda x: make(
        SteppedTable(make(Histogram(x), "u4", (1, 1, 3, 256)), True), "u1", (1, 1, 3, 256)
    ),
    "lab in integers": lambda x: like(x, Lab(transpose_view(x, (2, 0, 1)), inverse=True, like_opencv=True)),
    "stepped table": lambda x: make(SteppedTable(make(Histogram(x), "u4", (1, 1, 3, 256))), "u1", (1, 1, 3, 256)),
}


@pytest.mark.parametrize("name", CASES)
def test_kernel_matches_the_cpu(name):
    batch = Batch.from_samples(pictures(), "HWC")
    got, expected = (run(CASES[name], batch, on_gpu) for on_gpu in (True, False))
    assert got.on_gpu and not expected.on_gpu
    assert_close(
        to_tensor_list(got),
        to_tensor_list(expected),
        exact=any(word in name for word in ("nearest", "table", "integers")),
    )


def test_from_a_torch_tensor_to_one_and_to_the_host():
    def lower(x):
        planes = transpose_view(x, (2, 0, 1))
        return like(planes, ShiftHue(planes, 0.4, HueScale.CONTINUOUS))

    images = np.stack(pictures(np.float32, shapes=[(9, 11)] * 2))
    batch = DeviceBatch.of_tensor(get_shared_device(), torch.tensor(images, device=DEVICE), "HWC")
    expected = run(lower, Batch.from_array(images, "HWC"), False).array
    np.testing.assert_allclose(run(lower, batch, True).tensor().cpu(), expected, atol=1e-5)
    np.testing.assert_allclose(run(lambda x: moved(lower(x), on_gpu=False), batch, True).array, expected, atol=1e-5)
