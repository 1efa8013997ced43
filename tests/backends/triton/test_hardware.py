"""The code for real hardware, over stand-ins for CUDA's streams that follow what is ordered after what.

Kernels still run on the interpreter. nvImageCodec is the real library, with its CPU decoder in place of the GPU's.
"""

import contextlib
import gc
import itertools
import os
import shutil
import sys
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from nvidia import nvimgcodec

from stoker import fn
from stoker._backends.triton import choice, cuda, jit
from stoker._runtime.workers import threads
from stoker.plugin.pytorch.fn import torch_python_function
from stoker.tensors import TensorListGPU
from tests.support.images import encode, picture
from tests.support.on_gpu import HAS_GPU, assert_close, folder_pipeline, pictures, pipeline, samples_of

pytestmark = pytest.mark.skipif(HAS_GPU, reason="with a GPU, the other tests run this code")

CPU_ONLY_DEVICE = -99999  # nvImageCodec's


class Stream:
    """`behind` has all the work that is known to end before its next starts."""

    handles = itertools.count(100)

    def __init__(self, index=0):
        self.behind, self.cuda_stream = set(), next(self.handles)
        FakeCuda.streams[self.cuda_stream] = self

    def wait_event(self, event):
        self.behind |= event.behind

    wait_stream = wait_event


class Event:
    def __init__(self, blocking):
        self.behind = set()

    def record(self, stream):
        self.behind = set(stream.behind)

    def synchronize(self):
        FakeCuda.awaited |= self.behind


class FakeCuda(threading.local):
    """It has no device-wide `synchronize`, so that a call of one fails."""

    Stream, Event = Stream, Event
    streams = awaited = default = None

    def __init__(self):
        self.current = self.default

    @contextlib.contextmanager
    def stream(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    def current_stream(self, index):
        return self.current

    def default_stream(self, index):
        return self.default

    def ExternalStream(self, handle, index):
        return self.streams[handle]

    device = staticmethod(contextlib.nullcontext)
    device_count = staticmethod(lambda: 1)
    current_device = staticmethod(lambda: 0)
    is_current_stream_capturing = staticmethod(lambda: False)

    def empty_cache(self):
        self.awaited.add("emptied")


@pytest.fixture
def hardware(monkeypatch, launches):
    threads._finish_before_fork()  # batches that an earlier test has prefetched would be recorded here
    FakeCuda.streams, FakeCuda.awaited = {}, set()
    FakeCuda.default = Stream()
    fake = FakeCuda()
    seen = SimpleNamespace(cuda=fake, pinned=set(), pools={}, users={}, copies=[], kernels=[])

    def block(tensor):
        return tensor.untyped_storage().data_ptr()

    def pinned(size, pin_memory, **options):
        seen.pinned.add(block(memory := torch.empty(size, **options)))
        return memory

    def empty(self, size, original=cuda.Cuda.empty):
        seen.pools[block(memory := original(self, size))] = fake.current
        seen.users[block(memory)] = set()
        return memory

    def copy(self, source, non_blocking=False, original=torch.Tensor.copy_):
        if non_blocking:
            seen.copies.append((fake.current, block(source) in seen.pinned, seen.pools.get(block(self))))
            fake.current.behind.add(f"copy {len(seen.copies)}")
        return original(self, source)

    def launch(*arguments, original=jit.launch):
        seen.kernels.append((fake.current, set(fake.current.behind)))
        fake.current.behind |= {"kernel", f"kernel {len(seen.kernels)}"}
        original(*arguments)

    replaced = {"cuda": fake, "empty": pinned, "device": lambda *names: torch.device("cpu")}
    monkeypatch.setattr(cuda, "torch", SimpleNamespace(**vars(torch) | replaced))
    monkeypatch.setattr(cuda.Cuda, "empty", empty)
    monkeypatch.setattr(torch.Tensor, "copy_", copy)
    monkeypatch.setattr(
        torch.Tensor, "record_stream", lambda self, by: seen.users.setdefault(block(self), set()).add(by)
    )
    monkeypatch.setattr(jit, "launch", launch)
    monkeypatch.setattr(choice, "open_device", cuda.Cuda)
    monkeypatch.setitem(sys.modules, "nvidia.nvimgcodec", None)
    seen.users_of = lambda output: seen.users[block(output._batch.parts[0])]
    choice._open_shared_device.cache_clear()
    yield seen
    choice._open_shared_device.cache_clear()
    gc.collect()  # a device calls CUDA when it goes


def windows(files, device, **options):
    return fn.flip(fn.decoders.image_crop(files, crop=[24, 20], device=device, **options))


def test_uploads_kernels_and_the_consumer_are_ordered_by_events_alone(hardware, photo_folder):
    images, _ = folder_pipeline(photo_folder, windows, exec_async=False).run()
    ((kernels, before_the_kernel),) = hardware.kernels
    uploads = hardware.copies[0][0]
    assert len({kernels, uploads, FakeCuda.default}) == 3 and before_the_kernel == {"copy 1", "copy 2"}
    # Each copy reads pinned memory, and writes memory from its own stream's pool, which the kernels then hold.
    assert hardware.copies == [(uploads, True, uploads)] * 2
    assert all(kernels in hardware.users[block] for block, pool in hardware.pools.items() if pool is uploads)
    assert "kernel" not in uploads.behind

    consumer = Stream()
    assert images.__dlpack_device__() == (2, 0)
    images.__dlpack__(stream=-1)
    images.__dlpack__(stream=consumer.cuda_stream)
    assert "kernel" in consumer.behind and consumer in hardware.users_of(images) and not FakeCuda.awaited
    images.as_cpu()
    assert {"kernel", "copy 3"} <= FakeCuda.awaited


@pytest.mark.parametrize("stream", [None, 1, 2])
def test_dlpack_names_the_default_stream_in_three_ways(hardware, stream):
    (images,) = pipeline(fn.flip, pictures(), exec_async=False).run()
    with hardware.cuda.stream(Stream()):
        images[0].__dlpack__(stream=stream)
    assert "kernel" in FakeCuda.default.behind


def test_run_orders_a_given_stream_and_closing_gives_memory_back(hardware):
    consumer, pipe = Stream(), pipeline(fn.flip, pictures(), exec_async=False)
    outputs = pipe.run(SimpleNamespace(ptr=consumer.cuda_stream))
    assert "kernel" in consumer.behind
    del pipe
    assert "emptied" not in FakeCuda.awaited
    del outputs
    assert "emptied" in FakeCuda.awaited


def test_the_array_interface_waits_for_its_batch(hardware, monkeypatch):
    described = property(lambda self: {"shape": tuple(self.shape), "version": 2})
    monkeypatch.setattr(torch.Tensor, "__cuda_array_interface__", described)
    (images,) = pipeline(fn.flip, pictures(), exec_async=False).run()
    assert images[1].__cuda_array_interface__ == {"shape": (19, 37, 3), "version": 3, "stream": None}
    assert "kernel" in FakeCuda.awaited and FakeCuda.default in hardware.users_of(images)


def test_a_list_from_a_side_stream_is_read_after_it(hardware):
    side = Stream()
    side.behind.add("made")
    with hardware.cuda.stream(side):
        given = TensorListGPU([torch.tensor(image) for image in pictures()], "HWC", contiguous=False)
    pipeline(lambda: fn.flip(fn.external_source([given], device="gpu", no_copy=True)), exec_async=False).run()
    ((kernels, before_the_kernel),) = hardware.kernels
    assert "made" in before_the_kernel and kernels in hardware.users_of(given)
    # Once its batch is delivered, the data may change.
    assert "kernel" in FakeCuda.awaited


def test_pinned_memory_ignores_torchs_default_device(hardware):
    opened = cuda.Cuda(0)
    with torch.device("meta"):
        assert opened.allocate_pinned(4).is_cpu


def test_planning_stays_two_batches_ahead_of_the_gpu(hardware):
    pipe = pipeline(fn.flip, pictures(shapes=[(2, 2)]), exec_async=False)
    for _ in range(4):
        pipe.run()
    assert "kernel 2" in FakeCuda.awaited and "kernel 3" not in FakeCuda.awaited


def test_pinned_memory_is_delivered_after_its_upload(hardware, photo_folder):
    def graph():
        images = fn.decoders.image(fn.readers.file(file_root=str(photo_folder))[0])
        return images, fn.flip(images.gpu()[:2, :2])

    images, _ = pipeline(graph, exec_async=False).run()
    assert not images._batch.on_gpu and "copy 1" in FakeCuda.awaited


def lent(tensors, **options):
    return fn.external_source(tensors, device="gpu", no_copy=True, **options)


@pytest.mark.parametrize(
    "use",
    [
        lambda given: TensorListGPU(given, contiguous=False).as_tensor(),
        lambda given: pipeline(lambda: lent(given, batch=False), exec_async=False).run(),
        lambda given: pipeline(lambda: torch_python_function(lent([given]), function=abs), exec_async=False).run(),
    ],
    ids=["gathered", "samples", "function"],
)
def test_lent_memory_has_been_read_when_the_user_may_free_it(hardware, monkeypatch, use):
    def joined(parts):
        hardware.cuda.current.behind.add("read")
        return torch.cat(list(parts))

    monkeypatch.setattr(cuda.Cuda, "concatenate", staticmethod(joined))
    monkeypatch.setattr(cuda.Cuda, "holds", cuda.Device.holds)
    use([torch.tensor(image) for image in pictures(shapes=[(2, 2)] * 3)])
    assert "read" in FakeCuda.awaited


def test_the_stream_of_an_array_interface_is_waited_for(hardware, monkeypatch):
    producer, image = Stream(), torch.tensor(pictures()[1])
    producer.behind.add("made")
    interface = {"data": (image.data_ptr(), True), "stream": producer.cuda_stream}
    monkeypatch.setattr(cuda.torch, "as_tensor", lambda holder, device: image)
    given = [SimpleNamespace(__cuda_array_interface__=interface)]
    (output,) = pipeline(lambda: fn.external_source([given], device="gpu"), exec_async=False).run()
    assert "made" in FakeCuda.awaited
    np.testing.assert_array_equal(samples_of(output)[0], image)


@pytest.mark.parametrize("version", [13, 14])
def test_cupy_works_on_the_kernels_stream(hardware, monkeypatch, version):
    entered = []

    def external(handle, index=0):
        entered.append(FakeCuda.streams[handle])
        return contextlib.nullcontext()

    newer = {"from_external": lambda stream: external(stream.__cuda_stream__()[1])} if version == 14 else {}
    parts = SimpleNamespace(Device=contextlib.nullcontext, Stream=SimpleNamespace(**newer), ExternalStream=external)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=parts, from_dlpack=np.from_dlpack))
    pipe = pipeline(lambda x: fn.python_function(fn.flip(x), function=np.invert), pictures(), exec_async=False)
    np.testing.assert_array_equal(samples_of(pipe.run()[0])[1], ~pictures()[1][:, ::-1])
    assert entered == [hardware.kernels[0][0]] * 3

    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match="install CuPy"):
        pipe.run()


@pytest.mark.parametrize(("share", "offered", "refused"), [(0.5, 5, [None]), (0.5, 5, []), (0.0, 0, [])])
def test_a_share_goes_to_nvimagecodec_and_what_it_refuses_to_the_host(
    hardware, monkeypatch, photo_folder, tmp_path, share, offered, refused
):
    folder = shutil.copytree(photo_folder, tmp_path / "photos")
    (folder / "class0/02.jpg").write_bytes(encode(picture(), mode="CMYK"))
    *_, other, large = sorted(folder.glob("*/*.jpg"))  # Python supplies these two rows
    other.write_bytes(encode(picture(), "BMP"))
    os.truncate(large, 2**26)
    library, counts = nvimgcodec, []
    monkeypatch.setitem(sys.modules, "nvidia.nvimgcodec", library)
    real = library.Decoder(CPU_ONLY_DEVICE, 1, [library.Backend(library.BackendKind.CPU_ONLY)], ":fancy_upsampling=1")

    def decode(streams, params, cuda_stream):
        counts.append(len(streams))
        images = [np.array(image) for image in real.decode(streams, params=params)]
        given = [SimpleNamespace(shape=a.shape, to_dlpack=lambda stream, a=a: a.__dlpack__()) for a in images]
        return [given[0], *refused, *given[2:]]

    monkeypatch.setattr(library, "Decoder", lambda *arguments: SimpleNamespace(decode=decode))

    def graph(files, device):
        return windows(files, device, hw_decoder_load=share)

    got, expected = (
        folder_pipeline(folder, graph, d, batch_size=12, exec_async=False).run()[0] for d in ("gpu", "cpu")
    )
    assert_close(got, expected, exact=True)
    assert sum(counts) == offered


def test_nvimagecodec_is_given_up_after_one_warning_if_it_refuses_everything(hardware, monkeypatch, photo_folder):
    offers = []
    refusing = SimpleNamespace(decode=lambda streams, **options: offers.append(streams) or [None] * len(streams))
    monkeypatch.setitem(sys.modules, "nvidia.nvimgcodec", nvimgcodec)
    monkeypatch.setattr(nvimgcodec, "Decoder", lambda *arguments: refusing)
    pipes = [
        folder_pipeline(photo_folder, partial(windows, hw_decoder_load=1.0), d, exec_async=False)
        for d in ("gpu", "cpu")
    ]
    with pytest.warns(UserWarning, match="decoded on the host.*refused every file") as warned:
        for _ in range(2):
            assert_close(*(pipe.run()[0] for pipe in pipes), exact=True)
    assert len(offers) == len(warned) == 1
