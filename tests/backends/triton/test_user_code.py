"""Tensors, sources, functions and debug mode with data on the GPU."""

import numpy as np
import pytest
import torch

from stoker import fn, pipeline_def, types
from stoker._backends.triton import device
from stoker.plugin.pytorch.fn import torch_python_function
from stoker.tensors import TensorGPU, TensorListCPU, TensorListGPU
from tests.support.on_gpu import DEVICE, pictures, pipeline, samples_of


def tensors(**options):
    return [torch.tensor(image, device=DEVICE) for image in pictures(**options)]


def assert_holds(output, expected):
    assert isinstance(output, TensorListGPU)
    for got, sample in zip(samples_of(output), expected, strict=True):
        np.testing.assert_array_equal(got, sample.cpu() if isinstance(sample, torch.Tensor) else sample, strict=True)


@pytest.fixture
def no_downloads(monkeypatch):
    """Call it before looking at the results."""
    fetched, fetch = [], device.Device.fetch
    monkeypatch.setattr(device.Device, "fetch", lambda self, memory: fetched.append(memory) or fetch(self, memory))
    return lambda: not fetched


@pytest.mark.parametrize("contiguous", [True, False])
def test_a_list_of_tensors(contiguous):
    given = tensors()
    batch = TensorListGPU(given, "HWC", contiguous)
    assert (len(batch), batch.layout(), batch.dtype, batch.shape()[1]) == (3, "HWC", types.UINT8, (19, 37, 3))
    assert (torch.from_dlpack(batch[1]).data_ptr() == given[1].data_ptr()) != contiguous
    assert_holds(batch, given)
    assert_holds(TensorListGPU(list(batch)), given)
    flat = torch.from_dlpack(batch.as_reshaped_tensor([sum(tensor.numel() for tensor in given)]))
    assert torch.equal(flat, torch.cat([tensor.flatten() for tensor in given]))
    with pytest.raises(RuntimeError, match="not one array"):
        batch.as_tensor()
    with pytest.raises(TypeError, match="as_cpu"):
        np.asarray(batch[0])


def test_a_dense_batch_and_its_tensors():
    whole = torch.arange(24, dtype=torch.int32, device=DEVICE).view(2, 1, 12)
    batch = TensorListGPU(whole, "HW")
    assert (batch.data_ptr(), batch.as_tensor().layout(), batch.is_dense_tensor()) == (whole.data_ptr(), "NHW", True)
    assert torch.equal(torch.from_dlpack(batch), whole)
    assert 'device="gpu"' in repr(batch) and "23" in str(batch) and "23" in str(batch[-1])
    sample = batch.at(1)
    assert sample.squeeze() and (sample.shape(), sample.layout()) == ([12], "W")
    target = torch.zeros(12, dtype=torch.int32, device=DEVICE)
    sample.copy_to_external(target.data_ptr())
    assert torch.equal(target, whole[1, 0])
    sample.reinterpret(types.FLOAT)
    assert torch.equal(torch.from_dlpack(sample), target.view(torch.float32))
    assert torch.equal(torch.from_dlpack(TensorGPU(whole.transpose(0, 2))), whole.transpose(0, 2))
    assert_holds(TensorListGPU(TensorListCPU(pictures())), pictures())
    assert_holds(TensorListGPU.broadcast(TensorGPU(target[0]), 2), [target[0]] * 2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: [torch.zeros(2), torch.zeros(2, 2)], "one type and number of axes"),
        (lambda: torch.zeros(2, dtype=torch.bfloat16), "but got torch.bfloat16"),
        (lambda: torch.zeros(2, requires_grad=True), "detach"),
    ],
)
def test_wrong_tensors(data, message):
    with pytest.raises(TypeError, match=message):
        TensorListGPU(data())


@pytest.mark.parametrize("form", ["list", "array", "samples", "tensor list", "fed"])
def test_a_source_keeps_its_data_on_the_gpu(form, no_downloads):
    given = tensors(shapes=[(5, 6)] * 3)
    source = {
        "list": {"source": [given]},
        "array": {"source": [torch.stack(given)], "no_copy": True},
        "samples": {"source": given, "batch": False},
        "tensor list": {"source": [TensorListGPU(given)]},
        "fed": {"name": "images", "repeat_last": True},
    }[form]
    pipe = pipeline(lambda: fn.flip(fn.external_source(device="gpu", layout="HWC", **source)))
    expected = [tensor.flip(1) for tensor in given]
    if form == "fed":
        pipe.feed_input("images", given)
        given[0].zero_()
    (output,) = pipe.run()
    assert no_downloads()
    assert_holds(output, expected)


def test_a_source_for_the_gpu_takes_host_data_too():
    pipe = pipeline(lambda: fn.external_source([pictures()], device="gpu"))
    assert_holds(pipe.run()[0], pictures())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: fn.python_function(x, function=lambda array: 255 - array[::-1]),
        lambda x: torch_python_function(x, function=lambda tensor: tensor.flip(0).bitwise_not_(), parallel="threads"),
        lambda x: torch_python_function(x, function=lambda all: [~t.flip(0) for t in all], batch_processing=True),
        lambda x: fn.dl_tensor_python_function(
            x, function=lambda all: [torch.to_dlpack(~torch.from_dlpack(capsule).flip(0)) for capsule in all]
        ),
    ],
    ids=["cupy", "torch", "torch batch", "dlpack"],
)
def test_functions_work_on_the_gpu(call, no_downloads):
    (output,) = pipeline(lambda x: call(fn.flip(x))[:, ::-1], pictures(), exec_async=False).run()
    assert no_downloads()
    assert_holds(output, [~image[::-1] for image in pictures()])


def test_a_function_in_a_branch_may_write_into_its_input_and_reuse_its_result():
    scratch = torch.zeros((), device=DEVICE)

    def graph(x):
        size = types.Constant(np.float32(0), device="gpu")
        if x.shape()[0] > 1:
            size = torch_python_function(x, function=lambda tensor: scratch.fill_(len(tensor.zero_())))
        return size, x

    sizes, images = pipeline(graph, pictures()).run()
    assert_holds(sizes, np.float32([0, 19, 34]))
    assert_holds(images, pictures())


def test_functions_that_cannot_work():
    with pytest.raises(ValueError, match="cannot take data on a GPU"):
        pipeline(lambda x: fn.python_function(x, function=abs, parallel="processes"), pictures()).run()
    with pytest.raises(TypeError, match="returned a wrong value"):
        pipeline(lambda x: torch_python_function(x, function=lambda tensor: "text"), pictures()).run()


def test_debug_mode(launches):
    seen = []

    @pipeline_def(batch_size=3, num_threads=1, debug=True, require_gpu=True)
    def define():
        flipped = fn.flip(TensorListGPU(tensors(), "HWC"))
        seen.extend([flipped.get(), flipped.cpu().get()])
        return fn.flip(flipped.get()), fn.random.uniform().gpu()

    images, numbers = define().run()
    assert [type(batch) for batch in (*seen, numbers)] == [TensorListGPU, TensorListCPU, TensorListGPU]
    assert_holds(seen[0], [image[:, ::-1] for image in pictures()])
    assert_holds(images, pictures())
    assert len(launches) == 2
