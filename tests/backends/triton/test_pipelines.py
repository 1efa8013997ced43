"""Whole pipelines: launches, transfers, decoding, bad samples and memory."""

import gc
import shutil
import weakref

import numpy as np
import pytest
import torch

from stoker import fn, math, types
from stoker._backends.triton import device
from stoker.plugin.pytorch import DALIGenericIterator, DALIRaggedIterator, LastBatchPolicy, feed_ndarray
from stoker.tensors import TensorListCPU, TensorListGPU
from tests.support.on_gpu import (
    DEVICE,
    HAS_GPU,
    assert_close,
    assert_matches_cpu,
    folder_pipeline,
    pictures,
    pipeline,
    samples_of,
)
from tests.support.random_graphs import between


def normalized(x):
    return fn.crop_mirror_normalize(x, mirror=fn.random.coin_flip(), mean=[124, 116, 104], std=[58, 57, 57])


def train(files, device):
    return normalized(fn.resize(fn.decoders.image_random_crop(files, device=device), size=[24, 24]))


def view(files, device):
    x = fn.random_resized_crop(fn.decoders.image(files, device=device), size=48, interp_type=types.INTERP_CUBIC)
    if fn.random.coin_flip(probability=0.8):
        x = fn.color_twist(x, hue=between(-36, 36), contrast=between(0.6, 1.0))
    if fn.random.coin_flip(probability=0.4):
        x = fn.cat(*[fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY)] * 3, axis=2)
    if fn.random.coin_flip():
        x = fn.gaussian_blur(x, window_size=23, sigma=between(0.1, 2.0))
    if fn.random.coin_flip(probability=0.4):
        x = math.min(x, types.Constant(255, dtype=types.UINT8) - x)
    return fn.crop_mirror_normalize(x, mirror=fn.random.coin_flip(), dtype=types.UINT8)


def test_train_is_one_launch_and_one_copy_of_bytes(photo_folder, launches, monkeypatch):
    sent, send = [], device.Device.send
    monkeypatch.setattr(device.Device, "send", lambda self, *pair: sent.append(len(pair[0])) or send(self, *pair))
    pipe = folder_pipeline(photo_folder, train, exec_async=False)
    (images, labels), (expected, _) = pipe.run(), folder_pipeline(photo_folder, train, "cpu").run()
    assert (type(images), type(labels), len(launches)) == (TensorListGPU, TensorListCPU, 1)
    np.testing.assert_allclose(images.as_cpu().as_array(), expected.as_array(), atol=1.001 / 57)
    assert images[1].source_info() == expected[1].source_info() != ""
    # The windows, and then the kernel's parameters.
    assert len(sent) == 2 and sent[1] < 2048 < sent[0] < 3 * (40 * 170 + 53 * 161 + 66 * 152)
    assert "into pinned memory, uploaded" in pipe.explain() and "in 1 launch:" in pipe.explain()


def test_a_view_with_branches_is_four_launches(photo_folder, launches):
    got, expected = (
        folder_pipeline(photo_folder, view, d, batch_size=4, exec_async=False).run()[0] for d in ("gpu", "cpu")
    )
    assert_close(got, expected)
    assert len(launches) == 4


def sixty_multiplications(x):
    x = fn.resize(x, size=[9, 9])
    for step in range(60):
        x = x * (1 + (step % 7 - 3) / 100)
    return normalized(x)


def geometry(x):
    x = fn.crop(fn.flip(x, horizontal=fn.random.coin_flip()), crop=[12, 8], out_of_bounds_policy="trim_to_shape")
    return fn.resize(fn.pad(x, axes=[0, 1], shape=[16, 16], fill_value=5), size=[10, 10])


@pytest.mark.parametrize("graph", [sixty_multiplications, geometry])
def test_fusion(graph, launches):
    assert_matches_cpu(graph, pictures(), exec_async=False)
    assert len(launches) == 1


def test_a_long_chain_of_branches_does_not_grow_exponentially(launches):
    def graph(x):
        for _ in range(14):
            if fn.random.coin_flip():
                x = fn.flip(x)
        return x

    assert_matches_cpu(graph, pictures(), exact=True)
    assert sum(map(len, launches)) < 100_000


def test_new_sizes_and_values_need_no_new_kernel(launches):
    for shapes, size, factor in (([(20, 31), (8, 8)], 12, 0.5), ([(33, 17), (40, 64), (9, 30)], 17, 1.25)):

        def graph(x, size=size, factor=factor):
            return fn.brightness(fn.resize(fn.rotate(x, angle=20 * factor), size=size), brightness=factor)

        pipeline(graph, pictures(shapes=shapes), exec_async=False).run()
    assert len(launches) == 4 and launches[:2] == launches[2:]


def test_small_tiles_cover_the_result(monkeypatch):
    monkeypatch.setattr(device.Device, "tile_shape", lambda self, wanted: wanted)
    clips = [np.stack([image, ~image]) for image in pictures(shapes=[(17, 33), (5, 70)])]
    assert_matches_cpu(lambda x: [fn.flip(x), fn.reshape(x, shape=[-1]) ^ 1], clips, exact=True, layout="FHWC")


def test_transfers_are_where_the_graph_says_and_are_explained():
    def graph(x):
        distorted = fn.jpeg_compression_distortion(fn.flip(x))
        return fn.flip(distorted), fn.flip(distorted.cpu()), fn.random.uniform().gpu(), (x + 1).cpu()

    pipe = pipeline(graph, pictures())
    assert [type(output) for output in pipe.run()] == [TensorListGPU, TensorListCPU] * 2
    lines = pipe.explain().splitlines()
    at = next(number for number, line in enumerate(lines) if "jpeg_round_trip" in line)
    assert any("is downloaded" in line for line in lines[:at]) and "uploaded" in lines[at]
    assert lines[-2:] == ["upload output 2", "download output 3"]


def test_an_operator_on_the_whole_batch_shows_both_transfers():
    pipe = assert_matches_cpu(lambda x: fn.flip(fn.normalize(fn.flip(x), batch=True)), pictures())
    assert "whole batch\n  input 0 is downloaded\n  its result is uploaded" in pipe.explain()


def test_draws_are_the_cpus(launches):
    def graph(x):
        device = x.device
        return fn.random.normal(shape=[3], device=device), fn.random.uniform(device=device) * 2

    assert_matches_cpu(graph, pictures(), exact=True)
    assert not launches


def test_mixing_samples_downloads_nothing(monkeypatch):
    def graph(x):
        x = fn.permute_batch(fn.flip(x), indices=[2, 2, 0])
        return fn.multi_paste(fn.pad(x, axes=[0, 1]), in_ids=[1])

    fetched, fetch = [], device.Device.fetch
    monkeypatch.setattr(device.Device, "fetch", lambda self, memory: fetched.append(len(memory)) or fetch(self, memory))
    (got,) = pipeline(graph, pictures(), exec_async=False).run()
    assert max(fetched) <= 12  # the collage's faults
    assert_close(got, pipeline(graph, pictures(), device="cpu").run()[0], exact=True)


def test_a_bad_file_is_replaced_as_on_the_cpu(photo_folder, tmp_path):
    shutil.copytree(photo_folder, tmp_path / "photos")
    bad = tmp_path / "photos/class0/01.jpg"
    bad.write_bytes(bad.read_bytes()[:900])

    def graph(files, device):
        return fn.flip(fn.crop(fn.decoders.image(files, device=device), crop=[30, 30]))

    with pytest.warns(UserWarning, match="01.jpg"):
        got, expected = (
            folder_pipeline(tmp_path / "photos", graph, d, on_error="skip").run()[0] for d in ("gpu", "cpu")
        )
    assert_close(got, expected, exact=True)
    assert torch.equal(torch.from_dlpack(got).cpu(), torch.from_dlpack(expected))


@pytest.mark.skipif(not HAS_GPU, reason="test_hardware.py has a stand-in")
def test_nvimagecodec_decodes_nearly_the_same_pixels(photo_folder):
    def graph(files, device):
        return fn.decoders.image_random_crop(files, device=device, hw_decoder_load=1.0)

    got, expected = (folder_pipeline(photo_folder, graph, d, batch_size=12).run()[0] for d in ("gpu", "cpu"))
    assert len(got._batch.parts) == 2, "nvImageCodec has decoded nothing"
    for ours, theirs in zip(samples_of(got), samples_of(expected), strict=True):
        assert np.abs(ours.astype(int) - theirs).mean() < 1


def test_iterators_give_tensors_on_the_device(photo_folder):
    def graph(files, device):
        return fn.flip(fn.decoders.image_crop(files, crop=[8, 8], device=device))

    options = {"reader_name": "files", "last_batch_policy": LastBatchPolicy.PARTIAL}
    epochs = [
        [
            step[0]["x"]
            for step in DALIGenericIterator(
                folder_pipeline(photo_folder, graph, d, batch_size=7), ["x", "y"], **options
            )
        ]
        for d in ("gpu", "cpu")
    ]
    assert [(len(x), x.device.type) for x in epochs[0]] == [(7, DEVICE), (5, DEVICE)]
    assert torch.equal(torch.cat(epochs[0]).cpu(), torch.cat(epochs[1]))

    pipe = pipeline(lambda x: [fn.flip(x)] * 2, pictures())
    forms = [DALIRaggedIterator.SPARSE_LIST_TAG, DALIRaggedIterator.SPARSE_COO_TAG]
    (step,) = next(DALIRaggedIterator(pipe, ["list", "sparse"], output_types=forms))
    assert torch.equal(step["list"][1], step["sparse"].to_dense()[1, :19, :37])


def test_feed_ndarray():
    (output,) = pipeline(fn.flip, pictures(shapes=[(5, 6)] * 2)).run()
    target = feed_ndarray(output, torch.empty(2, 5, 6, 3, dtype=torch.uint8, device=DEVICE))
    np.testing.assert_array_equal(target.cpu(), samples_of(output))


def test_memory_is_bounded_and_goes_with_the_pipeline(monkeypatch):
    alive, empty = weakref.WeakValueDictionary(), device.Device.empty

    def counted(self, size):
        memory = empty(self, size)
        alive[id(memory)] = memory
        return memory

    monkeypatch.setattr(device.Device, "empty", counted)
    pipe = pipeline(lambda x: fn.flip(x), pictures(), exec_async=False)
    kept = pipe.run()[0]
    before = samples_of(kept)
    for _ in range(5):
        pipe.run()
        assert len(alive) <= 2
    assert all(map(np.array_equal, before, samples_of(kept)))
    opened = weakref.ref(kept._batch.device)
    del pipe, kept
    gc.collect()
    assert not alive and opened() is None


def test_running_out_of_memory_says_what_to_lower(monkeypatch):
    def full(self, size):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has")

    monkeypatch.setattr(device.Device, "empty", full)
    with pytest.raises(MemoryError, match=r"lower batch_size, prefetch_queue_depth.*2\.00 GiB"):
        pipeline(fn.flip, pictures()).run()
