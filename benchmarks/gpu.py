"""The GPU back end against its targets, on a folder of class folders. scripts/check-gpu runs this."""

import argparse
import importlib.util
import itertools
import os
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gpu_peers
import numpy as np
import torch
import torchvision
import triton
from PIL import Image
from workloads import WORKLOADS

import stoker
from stoker import datasets, fn
from stoker.transforms import v2

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# The peers' batches need images of one size.
SHAPE = 375, 500


def _like(module, **replaced):
    return SimpleNamespace(**vars(module) | replaced)


def _random_crop(images):
    start, shape = fn.random_crop_generator(images.shape())
    return fn.slice(images, start=start, shape=shape, axes=[0, 1])


def _coin_flip(**options):
    return fn.random.coin_flip(device="gpu" if "shape" in options else "cpu", **options)


def _library(whole, cropped):
    """stoker as the workloads see it, with other decoders, and with masks that are drawn on the GPU."""
    decoders = SimpleNamespace(image=whole, image_random_crop=cropped)
    return _like(stoker, fn=_like(fn, decoders=decoders, random=_like(fn.random, coin_flip=_coin_flip)))


def from_files(workload, args, **options):
    decoders = fn.decoders.image, fn.decoders.image_random_crop
    lib = _library(*(partial(decode, device="mixed", **options) for decode in decoders))

    @stoker.pipeline_def(
        batch_size=args.batch_size, seed=1, enable_conditionals=True, require_gpu=True, prefetch_queue_depth=3
    )
    def define():
        files, labels = fn.readers.file(file_root=args.folder, random_shuffle=True)
        return *WORKLOADS[workload](lib, files), labels.gpu()

    return define()


def from_memory(workload, images, **options):
    """Also gives the shape of each random crop, if the workload has one."""
    shapes = []

    def cropped(source):
        crop = _random_crop(source)
        shapes.append(crop.shape())
        return crop

    @stoker.pipeline_def(batch_size=len(images), seed=1, enable_conditionals=True, require_gpu=True, **options)
    def define():
        source = fn.external_source([images], cycle=True, device="gpu", layout="HWC", no_copy=True)
        return *WORKLOADS[workload](_library(lambda source: source, cropped), source), *shapes

    return define()


def synchronize():
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def seconds_a_call(function, seconds, warm_up=3):
    for _ in range(warm_up if seconds else 0):
        function()
    synchronize()
    start = time.perf_counter()
    for count in itertools.count(1):
        function()
        if time.perf_counter() - start >= seconds:
            synchronize()
            return (time.perf_counter() - start) / count


def report(what, figure, target, is_met):
    print(f"| {what} | {figure} | {target} | {'met' if is_met else 'MISSED'} |", flush=True)


def kernels_of_train(images, args):
    large = torch.randint(255, (2**29,), dtype=torch.uint8, device=DEVICE)
    bandwidth = 2 * len(large) / seconds_a_call(partial(torch.empty_like(large).copy_, large), args.seconds / 4)
    pipe, runs, moved = from_memory("train", images, exec_async=False), 30, 0
    pipe.run()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(runs):
            result, shapes = pipe.run()
            moved += shapes.as_array().prod(axis=1).sum() + torch.from_dlpack(result).nbytes
        synchronize()
    spent = sum(event.device_time_total for event in profile.key_averages() if event.key == "kernel") / 1e6
    ratio, figure = spent / (moved / bandwidth), f"{1e3 * spent / runs:.3f} ms"
    report(
        "kernels of `train`", f"{figure}, {ratio:.1f}x the floor at {bandwidth / 1e12:.2f} TB/s", "2x", 0 < ratio <= 2
    )


def against_peers(workload, images, args):
    planes = images.permute(0, 3, 1, 2).contiguous()
    ours = seconds_a_call(from_memory(workload, images).run, args.seconds)
    for peer, target in (("torchvision", 10), ("kornia", 5)):
        if importlib.util.find_spec(peer) is None:
            print(f"| `{workload}` against {peer} | not installed | {target}x | |")
            continue
        theirs = seconds_a_call(partial(gpu_peers.PEERS[peer](workload), planes), args.seconds, warm_up=1)
        figure = f"{1e3 * ours:.2f} ms against {1e3 * theirs:.1f}: {theirs / ours:.1f}x"
        report(f"`{workload}` against {peer}", figure, f"{target}x", theirs >= target * ours)


def from_jpeg(args):
    for share in (0.0, 0.65):
        pipe = from_files("train", args, hw_decoder_load=share)
        rate = args.batch_size / seconds_a_call(pipe.run, args.seconds, warm_up=20)
        decodes = (
            "nvImageCodec" if share and pipe._get_runner().executor.settings.gpu.device.decodes else "the host alone"
        )
        report(f"`train` from JPEG files, decoded by {decodes}", f"{rate:.0f} images/s", "20,000", rate >= 20000)


def _loaded(args, loader, folders, transforms, **options):
    dataset = folders.ImageFolder(args.folder, gpu_peers.train(transforms))
    # Longer than the run by what the workers make ahead, so that they are busy until the last step.
    workers = len(os.sched_getaffinity(0))
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=args.batch_size * 2 * (args.steps + workers))
    options |= {"num_workers": workers, "pin_memory": DEVICE == "cuda"}
    for batch in loader(dataset, args.batch_size, sampler=sampler, **options):
        yield [tensor.to(DEVICE, non_blocking=True) for tensor in batch]


def training(args):
    model = torchvision.models.resnet18().to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    print("\n| ResNet-18 fed by | ms a step | of which waiting |\n| --- | ---: | ---: |")
    for name, batches in (
        ("torch's DataLoader", _loaded(args, torch.utils.data.DataLoader, torchvision.datasets, gpu_peers.v2)),
        ("stoker's on the CPU", _loaded(args, stoker.DataLoader, datasets, v2)),
        ("stoker's on the GPU", _loaded(args, stoker.DataLoader, datasets, v2, device="cuda", require_gpu=True)),
    ):
        times = []
        for _ in range(2 * args.steps):
            start = time.perf_counter()
            images, labels = next(batches)
            synchronize_this_stream()
            arrived = time.perf_counter()
            with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
                loss = torch.nn.functional.cross_entropy(model(images), labels % 1000)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            synchronize_this_stream()
            times.append((time.perf_counter() - start, arrived - start))
        batches.close()
        # The first half warms up, and uses up what the workers made meanwhile.
        step, waiting = 1e3 * np.mean(times[args.steps :], axis=0)
        print(f"| {name} | {step:.1f} | {waiting:.1f} |", flush=True)


def synchronize_this_stream():
    if DEVICE == "cuda":
        torch.cuda.current_stream().synchronize()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--steps", type=int, default=64)
    args = parser.parse_args()

    paths = sorted(path for path in Path(args.folder).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    chosen = itertools.islice(itertools.cycle(paths), args.batch_size)
    images = torch.tensor(np.stack([Image.open(path).convert("RGB").resize(SHAPE[::-1]) for path in chosen])).to(DEVICE)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU: these figures mean nothing.")
    versions = ", ".join(f"{module.__name__} {module.__version__}" for module in (torch, torchvision, triton))
    print(f"{len(os.sched_getaffinity(0))} cores, {versions}")
    print("\n| measure | figure | target | |\n| --- | --- | ---: | --- |")
    parts = [partial(kernels_of_train, images)] if DEVICE == "cuda" else []
    parts += [partial(against_peers, workload, images) for workload in ("two_views", "pixel_chain")]
    status = 0
    for part in (*parts, from_jpeg, training):
        try:
            part(args)
        except Exception:  # time on a GPU is scarce, and the other figures may still be had
            traceback.print_exc()
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
