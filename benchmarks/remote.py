"""A workload read from an S3 server on loopback, with a delay added to every request, against the same from a folder.

It also measures the processor time of fetching alone. It needs `minio` on the PATH. A real store runs on other
machines, so the server gets half of the cores to itself.
"""

import argparse
import asyncio
import contextlib
import io
import itertools
import multiprocessing
import os
import statistics
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pycurl
import s3fs
from workloads import WORKLOADS

import stoker
from stoker._io.remote.download import download

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support import stores

SHARDS = 4


class Relay(asyncio.Protocol):
    def __init__(self, other=None, port=None, delay=0.0):
        self.other, self.port, self.delay = other, port, delay

    def connection_made(self, transport):
        if self.port:
            transport.pause_reading()
            self.connecting = asyncio.ensure_future(self.connect(transport))

    async def connect(self, client):
        loop = asyncio.get_running_loop()
        with contextlib.suppress(ConnectionRefusedError):  # the server stops while a loader still prefetches
            self.other, _ = await loop.create_connection(lambda: Relay(client), "127.0.0.1", self.port)
            client.resume_reading()

    def data_received(self, data):
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.pass_on, data)
        else:
            self.pass_on(data)

    def pass_on(self, data):
        if not self.other.is_closing():
            self.other.write(data)

    def connection_lost(self, error):
        if self.other:
            self.other.close()


def relay(own_port, server_port, delay, cores, listening):
    async def serve():
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: Relay(None, server_port, delay), "127.0.0.1", own_port, backlog=512)
        listening.set()
        await server.serve_forever()

    os.sched_setaffinity(0, cores)
    asyncio.run(serve())


def write_data(folder, photos):
    (folder / "loose" / "0").mkdir(parents=True)
    for shard in range(SHARDS):
        with tarfile.open(folder / f"{shard}.tar", "w", dereference=True) as archive:
            for number, photo in list(enumerate(photos))[shard::SHARDS]:
                (folder / "loose" / "0" / f"{number}.jpg").write_bytes(photo.read_bytes())
                archive.add(photo, f"{number}.jpg")


def run_pipeline(root, reader, count, options, threads):
    """Yields the size of each batch."""
    with stoker.Pipeline(options.batch_size, threads, seed=1) as pipe:
        if reader == "file":
            files, _ = stoker.fn.readers.file(file_root=f"{root}/loose", random_shuffle=True)
        else:
            paths = [f"{root}/{shard}.tar" for shard in range(SHARDS)]
            files = stoker.fn.readers.webdataset(paths=paths, ext="jpg", random_shuffle=True)
        pipe.set_outputs(*WORKLOADS[options.workload](stoker, files))
    while True:
        yield len(pipe.run()[0])


def run_loader(root, reader, count, options, threads):
    from stoker import datasets, transforms

    is_training = options.workload == "train"
    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    steps = crop if is_training else [transforms.Resize(256), transforms.CenterCrop(224)]
    transform = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize([0.45] * 3, [0.225] * 3)])
    paths = [f"{root}/loose/0/{number % count}.jpg" for number in range(100_000)]
    dataset = datasets.ImageList(paths, transform=transform)
    for images, _ in stoker.DataLoader(dataset, options.batch_size, shuffle=True, num_workers=threads):
        yield len(images)


def run_fetching(count, options):
    numbers = itertools.cycle(range(count))
    while True:
        urls = {row: f"s3://data/loose/0/{next(numbers)}.jpg" for row in range(options.batch_size)}
        yield len(urls) - len(download(urls, len(urls), lambda: None).failures)


def run_libcurl(count, options):
    """The floor for `run_fetching`: libcurl with its own signing, and no check but of the status."""
    numbers, multi = itertools.cycle(range(count)), pycurl.CurlMulti()
    bodies = {pycurl.Curl(): io.BytesIO() for _ in range(options.batch_size)}
    for curl, body in bodies.items():
        curl.setopt(pycurl.AWS_SIGV4, "aws:amz:us-east-1:s3")
        curl.setopt(pycurl.USERPWD, f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}")
        curl.setopt(pycurl.BUFFERSIZE, 1 << 18)
        curl.setopt(pycurl.WRITEFUNCTION, body.write)
    while True:
        for curl, body in bodies.items():
            body.seek(0)
            curl.setopt(pycurl.URL, f"{os.environ['AWS_ENDPOINT_URL']}/data/loose/0/{next(numbers)}.jpg")
            multi.add_handle(curl)
        while multi.perform()[1]:
            multi.select(1)
        for curl in bodies:
            multi.remove_handle(curl)
        yield sum(curl.getinfo(pycurl.RESPONSE_CODE) == 200 for curl in bodies)


def rate(batches, seconds):
    """Images a second, and this process's processor time for each, in ms."""
    for _ in range(10):
        next(batches)
    start, used, images = time.perf_counter(), time.process_time(), 0
    while time.perf_counter() - start < seconds:
        images += next(batches)
    return images / (time.perf_counter() - start), 1000 * (time.process_time() - used) / images


RUNS = {"file": run_pipeline, "webdataset": run_pipeline, "ImageList": run_loader}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with JPEGs")
    parser.add_argument("--workload", choices=["train", "validate"], default="train")
    parser.add_argument("--delay", type=float, default=30, help="in ms")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each case in each round")
    parser.add_argument("--cases", nargs="+", choices=["fetching", *RUNS], default=["fetching", *RUNS])
    options = parser.parse_args()
    photos = sorted(path for path in options.photos.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))[:4096]
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or len(photos) < SHARDS:
        sys.exit(f"it takes two cores, and {SHARDS} JPEGs in {options.photos}")
    ours, theirs = cores[: len(cores) // 2], cores[len(cores) // 2 :]
    os.sched_setaffinity(0, ours)
    for name in stores.foreign_settings():
        del os.environ[name]
    os.environ.update(stores.QUIET_CLIENTS)

    pinned = ["taskset", "--cpu-list", ",".join(map(str, theirs))]
    with tempfile.TemporaryDirectory() as scratch, stores.minio(scratch, pinned) as port:
        listening, delayed = multiprocessing.Event(), stores.free_port()
        arguments = delayed, port, options.delay / 1000, theirs, listening
        multiprocessing.Process(target=relay, args=arguments, daemon=True).start()
        listening.wait()
        write_data(local := Path(scratch, "local"), photos)
        bucket = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{port}")
        bucket.mkdir("data")
        bucket.put(f"{local}/", "data/", recursive=True)

        if "fetching" in options.cases:
            os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"
            clients = {"stoker": run_fetching, "libcurl alone": run_libcurl}
            rounds = [
                [rate(run(len(photos), options), options.seconds) for run in clients.values()]
                for _ in range(options.rounds)
            ]
            size = statistics.mean(photo.stat().st_size for photo in photos) / 1000
            print(f"fetching {size:.0f} kB. A workload that is faster than this from a folder waits for MinIO")
            for name, results in zip(clients, zip(*rounds, strict=True), strict=True):
                speed, cost = map(statistics.median, zip(*results, strict=True))
                print(f"  {name:<16} {speed:6.0f} images/s  {cost:.3f} ms of processor each")

        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{delayed}"
        print(f"{options.workload}, {len(photos)} JPEGs, {len(ours)} thread(s), {options.delay:g} ms added")
        for reader in (name for name in RUNS if name in options.cases):
            given = reader, len(photos), options, len(ours)
            rounds = [
                [rate(RUNS[reader](root, *given), options.seconds) for root in (local, "s3://data")]
                for _ in range(options.rounds)
            ]
            ratios = [far[0] / near[0] for near, far in rounds]
            for place, results in zip(("local", "S3"), zip(*rounds, strict=True), strict=True):
                speed, cost = map(statistics.median, zip(*results, strict=True))
                print(f"  {reader:<10} {place:<5} {speed:6.0f} images/s  {cost:.2f} ms of processor each")
            print(f"  {statistics.median(ratios):.2f} of local ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)


if __name__ == "__main__":
    main()
