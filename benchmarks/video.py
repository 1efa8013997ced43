"""Clips of 16 frames with stride 2 from 720p H.264, with a random resized crop to 224, a flip and normalizing.

Every contender reads the same clips in a random order, with as many threads or processes. The peers are run by a torch
DataLoader with torchvision's transforms. TorchCodec must be installed, with FFmpeg's shared libraries.
With --starts, it instead times the start of a reader of that many files, before and after their indexes are kept.
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av
import numpy as np
from PIL import Image

import stoker
from stoker import fn

LENGTH, STRIDE, SIDE, BATCH_SIZE = 16, 2, 224, 8
SPAN = (LENGTH - 1) * STRIDE + 1
FRAMES, RATE, STEP = 300, 30, 17
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def write_video(path, size, gop):
    """Ten seconds of a slow pan, with objects that move across it and a little grain, in x264's default settings."""
    rng, (width, height) = np.random.default_rng(0), size

    def texture(width, height):
        layers = [rng.normal(0, cell**0.6, (height // cell + 2, width // cell + 2, 3)) for cell in (3, 12, 48, 160)]
        scaled = [Image.fromarray(np.uint8(np.clip(128 + 2 * x, 0, 255))).resize((width, height)) for x in layers]
        return Image.fromarray(np.uint8(np.clip(sum(np.int16(x) - 128 for x in scaled) + 128, 0, 255)))

    scene, objects = texture(width + FRAMES, height + FRAMES), [texture(height // 3, height // 3) for _ in range(4)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, options={"g": str(gop)}, width=width, height=height)
        for t in range(FRAMES):
            picture = scene.resize(size, Image.BILINEAR, (0.9 * t, 0.4 * t, 0.9 * t + width, 0.4 * t + height))
            for k, thing in enumerate(objects, 1):
                place = int(width * (0.4 + 0.4 * np.sin(t / (25 * k)))), int(height * (0.35 + 0.3 * np.cos(t * k / 90)))
                picture.paste(thing.rotate(t * k / 3, Image.BILINEAR), place)
            grain = rng.integers(-3, 4, (height, width, 1), np.int16)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.uint8(np.clip(picture + grain, 0, 255)))))
        container.mux(stream.encode())


def opened(path):
    container = av.open(path)
    container.streams.video[0].thread_count = 1
    return container


def clip_frames(container, start):
    stream = container.streams.video[0]
    ticks = round(1 / (RATE * stream.time_base))
    container.seek(start * ticks, stream=stream)
    wanted = range(start, start + SPAN, STRIDE)
    for frame in container.decode(stream):
        if frame.pts // ticks in wanted:
            yield frame
            if frame.pts // ticks == wanted[-1]:
                return


def with_pyav(path, start):
    with opened(path) as container:
        frames = [frame.to_ndarray(format="rgb24", threads=1) for frame in clip_frames(container, start)]
    return np.stack(frames).transpose(0, 3, 1, 2)


def with_opencv(path, start):
    import cv2

    cv2.setNumThreads(0)
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    capture.set(cv2.CAP_PROP_POS_FRAMES, start)
    frames = [capture.retrieve()[1] for i in range(SPAN) if capture.grab() and i % STRIDE == 0]
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames]).transpose(0, 3, 1, 2)


def with_torchcodec(path, start):
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(path, num_ffmpeg_threads=1, seek_mode="approximate")
    return decoder.get_frames_in_range(start, start + SPAN, STRIDE).data


def augmentation(v2):
    import torch

    crop, scale = v2.RandomResizedCrop(SIDE), v2.ToDtype(torch.float32, scale=True)
    return v2.Compose([crop, v2.RandomHorizontalFlip(), scale, v2.Normalize(MEAN.tolist(), STD.tolist())])


class PeerClips:
    def __init__(self, clips, read):
        from torchvision.transforms import v2

        self.clips, self.read, self.transform = clips, read, augmentation(v2)

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, index):
        import torch

        return self.transform(torch.as_tensor(self.read(*self.clips[index]))), 0


def loaded(loader_class, dataset, threads):
    """Each contender is a function that warms up with a batch a thread, and returns one that goes through the clips."""
    order = random.choices(range(len(dataset)), k=threads * BATCH_SIZE)
    loader = loader_class(dataset, BATCH_SIZE, sampler=order, num_workers=threads, persistent_workers=True)
    list(loader)
    order[:] = random.sample(range(len(dataset)), len(dataset))
    return lambda: sum(len(clips) for clips, _ in loader if clips.shape[1:] == (LENGTH, 3, SIDE, SIDE))


def peer(read, root, clips, threads):
    import torch

    return loaded(torch.utils.data.DataLoader, PeerClips(clips, read), threads)


def stoker_loader(root, clips, threads):
    from stoker.datasets import VideoFolder
    from stoker.transforms import v2

    options = {"sequence_length": LENGTH, "stride": STRIDE, "sampling": "all", "step": STEP}
    return loaded(stoker.DataLoader, VideoFolder(root, augmentation(v2), **options), threads)


def stoker_pipeline(root, clips, threads):
    with stoker.Pipeline(BATCH_SIZE, threads, seed=1) as pipe:
        video, _ = fn.readers.video(
            file_root=root, sequence_length=LENGTH, stride=STRIDE, step=STEP, random_shuffle=True
        )
        video = fn.random_resized_crop(video, size=SIDE)
        normal = {"mean": 255 * MEAN, "std": 255 * STD, "output_layout": "FCHW"}
        pipe.set_outputs(fn.crop_mirror_normalize(video, mirror=fn.random.coin_flip(), **normal))
    for _ in range(threads):
        pipe.run()
    return lambda: sum(len(pipe.run()[0]) for _ in range(len(clips) // BATCH_SIZE))


def decoding_alone(root, clips, threads):
    """FFmpeg seeks and decodes in a file that stays open. All the files are copies of one."""
    own = threading.local()

    def decode(clip):
        own.container = getattr(own, "container", None) or opened(clip[0])
        return sum(1 for _ in clip_frames(own.container, clip[1])) == LENGTH

    return lambda: sum(ThreadPoolExecutor(threads).map(decode, random.sample(clips, len(clips))))


PEERS = {"PyAV": with_pyav, "OpenCV": with_opencv, "TorchCodec": with_torchcodec}


def contenders(peers):
    found = {"stoker fn": stoker_pipeline, "stoker DataLoader": stoker_loader, "decoding alone": decoding_alone}
    return found | {name: partial(peer, PEERS[name]) for name in peers}


def compare(root, paths, options):
    clips = [(str(path), start) for path in paths for start in range(0, FRAMES - SPAN + 1, STEP)]
    cases = contenders(options.peers)
    rates = {name: [] for name in cases}
    for _ in range(options.rounds):
        for name, prepare in cases.items():
            run = prepare(root, clips, options.threads)
            start = time.perf_counter()
            count = run()
            rates[name].append(count / (time.perf_counter() - start))
            assert count == len(clips), f"{name} gave {count} clips of {len(clips)}"
            del run
            print(f"  {name}: {rates[name][-1]:.1f} clips/s", file=sys.stderr)
    rate = {name: statistics.median(values) for name, values in rates.items()}
    fastest = max(list(rate)[3:], key=rate.get)
    for name, value in rate.items():
        ratios = (
            f"{value / rate[fastest]:.2f}x {fastest}, in {rate['decoding alone'] / value:.2f}x the time of decoding"
        )
        print(f"{name:<18} {value:6.1f} clips/s  {ratios}")


def time_starts(root):
    for name in ("first", "second"):
        start = time.perf_counter()
        with stoker.Pipeline(BATCH_SIZE) as pipe:
            pipe.set_outputs(*fn.readers.video(file_root=root, sequence_length=LENGTH, stride=STRIDE))
        pipe.build()
        print(f"{name} start: {time.perf_counter() - start:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gop", type=int, default=60, help="the most frames from one key frame to the next")
    parser.add_argument("--files", type=int, default=4, help="each gives 16 clips")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--starts", type=int, metavar="FILES")
    parser.add_argument("--keep", type=Path, help="a folder in which the made-up video stays for later runs")
    options = parser.parse_args()
    size = (64, 48) if options.starts else (1280, 720)
    with tempfile.TemporaryDirectory() as name:
        os.environ["STOKER_CACHE_DIR"] = os.path.join(name, "cache")
        video, root = (options.keep or Path(name)) / f"{size[1]}p-{options.gop}.mp4", Path(name, "videos")
        if not video.exists():
            write_video(video, size, options.gop)
        (root / "class").mkdir(parents=True)
        paths = [shutil.copy(video, root / "class" / f"{i}.mp4") for i in range(options.starts or options.files)]
        print(f"{len(paths)} videos of {video.stat().st_size * 8 * RATE / FRAMES / 1e6:.2f} Mbit/s, GOP {options.gop}")
        if options.starts:
            time_starts(root)
        elif options.rounds:
            compare(root, paths, options)


if __name__ == "__main__":
    main()
