"""The pipelines, loaders and commands whose states and files are kept. Only public names are used.

A sample that a release has recorded must not change. Add one under a new name instead.
"""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import ConcatDataset, DistributedSampler

import stoker
from stoker import datasets, fn, math, pipeline_def, tfrecord, transforms, types
from stoker.auto_aug import auto_augment, rand_augment, trivial_augment
from stoker.plugin import pytorch
from stoker.transforms import v2
from tests.released import sample_objects
from tests.released.sample_objects import pixels
from tests.support import records

BEFORE, AFTER = 2, 4  # the steps on either side of a stored state


def write_files():
    sample_objects.write_files()
    examples = (records.example(number=records.int64s(n), name=records.strings(b"a")) for n in range(7))
    Path("records.tfrecord").write_bytes(b"".join(map(records.tfrecord, examples)))
    Path("shard.tar").write_bytes(records.tar((f"{n}.cls", bytes([n])) for n in range(7)))
    Path("arrays").mkdir()
    for number in range(7):
        np.save(f"arrays/{number}.npy", np.full((2, 2), number))


def photos(**options):
    files, labels = fn.readers.file(file_root="photos", random_shuffle=True, name="Reader", **options)
    return labels, fn.decoders.image(files)


def training(**options):
    labels, images = photos(**options)
    images = fn.random_resized_crop(images, size=8, interp_type=types.INTERP_CUBIC, seed=11)
    mirror = fn.random.coin_flip()
    return labels, mirror, fn.crop_mirror_normalize(images, mean=[1, 2, 3], mirror=mirror, dtype=types.FLOAT16)


def expressions():
    labels, images = photos()
    x = fn.random.uniform(range=(0.1, 0.9))
    n = labels + np.int32([1]) * types.Constant(2).int16()
    unary = "abs fabs sqrt rsqrt cbrt exp log log2 log10 floor ceil sin cos tan asin acos atan sinh cosh tanh asinh"
    floats = [getattr(math, name)(x) for name in unary.split()] + [math.acosh(x + 1), math.atanh(x), -x, x / 2, x**2]
    floats += [getattr(math, name)(x, 0.5) for name in ("pow", "fpow", "min", "max", "atan2")] + [math.clamp(x, 0, 1)]
    whole = [
        n - 1,
        n // 2,
        n % 2,
        n & 1,
        n | 1,
        n ^ 1,
        n << 1,
        n >> 1,
        ~n,
        n < 3,
        n <= 3,
        n > 3,
        n >= 3,
        n == 3,
        n != 3,
    ]
    window = images[labels[0] :, ::2, ...][stoker.newaxis("F"), :, 1][None]
    return labels, images.shape(), window, *floats, *whole


def conditions():
    labels, images = photos()
    flips = fn.random.coin_flip()
    if flips and not labels[0] > 3:
        images = fn.flip(images)
    elif flips or labels[0] == 0:
        images = fn.rotate(images, angle=fn.random.uniform(range=(0, 9)), keep_size=True)
    return labels, flips, images


def policies():
    labels, images = photos()
    shape = images.shape()
    return (
        labels,
        auto_augment.auto_augment(images, shape=shape),
        rand_augment.rand_augment(images, n=1, m=5),
        trivial_augment.trivial_augment_wide(images),
    )


def across_samples():
    labels, images = photos()
    return fn.permute_batch(labels, indices=fn.batch_permutation()), fn.normalize(images, batch=True)


def numbered(info):
    return np.int64([info.epoch_idx, info.idx_in_epoch])


def added(numbers, more):
    return numbers + more + stoker.sample_rng().integers(99)


def users_code():
    numbers = fn.external_source(numbered, batch=False, dtype=types.INT64)
    changed = fn.python_function(numbers, function=functools.partial(added, more=1))
    return numbers, changed, pytorch.fn.torch_python_function(numbers, function=torch.neg)


def tfrecords():
    features = {
        "number": tfrecord.VarLenFeature(tfrecord.int64, 0),
        "name": tfrecord.FixedLenFeature((), tfrecord.string, ""),
    }
    return tuple(fn.readers.tfrecord(path="records.tfrecord", features=features, random_shuffle=True).values())


def clips():
    frames, labels, first = fn.readers.video(
        file_root="videos", sequence_length=2, enable_frame_num=True, random_shuffle=True
    )
    return first, labels, frames


def coco():
    *rest, ids = fn.readers.coco(file_root="photos", annotations_file="coco.json", image_ids=True, random_shuffle=True)
    return ids, *rest[1:]


# The first output of each is whole numbers that tell the samples apart.
GRAPHS = {
    "training": training,
    "a shard": lambda: training(num_shards=2, shard_id=1, pad_last_batch=True),
    "expressions": expressions,
    "conditions": conditions,
    "policies": policies,
    "across samples": across_samples,
    "the user's code": users_code,
    "tfrecord": tfrecords,
    "webdataset": lambda: fn.readers.webdataset(paths="shard.tar", ext=["cls"], random_shuffle=True),
    "numpy": lambda: fn.readers.numpy(file_root="arrays", random_shuffle=True, roi_start=[1, 0]),
    "video": clips,
    "coco": coco,
}


def pipeline(name, checkpoint=None):
    options = {"enable_conditionals": name == "conditions", "checkpoint": checkpoint}
    return pipeline_def(GRAPHS[name], batch_size=3, num_threads=1, seed=4, **options)()


def batches(pipe, count):
    return [[[np.array(sample).tolist() for sample in output] for output in pipe.run()] for _ in range(count)]


ITERATORS = {
    "by its reader": {"reader_name": "Reader", "last_batch_policy": pytorch.LastBatchPolicy.PARTIAL},
    "dropping": {"reader_name": "Reader", "last_batch_policy": pytorch.LastBatchPolicy.DROP},
    "by size": {"size": 20},
}


def iterator(name, checkpoints=(None, None)):
    def graph(shard):
        return lambda: training(num_shards=2, shard_id=shard)

    pipes = [
        pipeline_def(graph(i), batch_size=2, num_threads=1, seed=i, checkpoint=c)() for i, c in enumerate(checkpoints)
    ]
    return pytorch.DALIGenericIterator(pipes, ["label", "mirror", "image"], auto_reset=True, **ITERATORS[name])


def steps(iterator, count):
    """An epoch's end is a step without outputs."""
    taken = (next(iterator, ()) for _ in range(count))
    return [[[part[key].tolist() for part in step] for key in ("label", "mirror", "image")] for step in taken]


class Squares(torch.utils.data.Dataset):
    """A user's data set, which draws from torch's generator."""

    def __len__(self):
        return 12

    def __getitem__(self, index):
        return torch.from_numpy(pixels(index)) + torch.randint(4, ()), index


def recipe(library):
    last = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)] if library is v2 else [transforms.ToTensor()]
    steps = [library.RandomResizedCrop(8), library.RandomHorizontalFlip(), library.ColorJitter(0.2), *last]
    return library.Compose([*steps, library.Normalize([0.5], [0.25])])


def distributed():
    dataset = ConcatDataset([datasets.ImageFolder("photos", recipe(v2))] * 2)
    (sampler := DistributedSampler(dataset, 2, 1, seed=3)).set_epoch(5)
    return stoker.DataLoader(dataset, 2, sampler=sampler)


LOADERS = {
    "compiled": lambda: stoker.DataLoader(datasets.ImageFolder("photos", recipe(v2)), 2, True),
    "compiled, v1": lambda: stoker.DataLoader(
        datasets.ImageFolder("photos", recipe(transforms)), 2, True, generator=torch.Generator().manual_seed(2)
    ),
    "distributed": distributed,
    "the user's data set": lambda: stoker.DataLoader(Squares(), 2, True),
    "with workers": lambda: stoker.DataLoader(Squares(), 2, True, num_workers=2),
    "video": lambda: stoker.DataLoader(
        datasets.VideoFolder("videos", v2.RandomCrop(4), sequence_length=2, sampling="all", step=1), 3, True
    ),
    "the user's loader": lambda: stoker.DataLoader(
        datasets.ImageFolder("photos", target_transform=v2.Identity(), loader=len), 2, True
    ),
}


def loaded(batches, count):
    """The labels come first."""
    return [[tensor.tolist() for tensor in reversed(next(batches))] for _ in range(count)]


def python(*arguments, **variables):
    paths = [*variables.pop("paths", ()), str(Path(stoker.__file__).parents[1])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | variables
    done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


CROPPING = """
import sys, numpy as np, stoker
from stoker import fn
read = lambda: fn.readers.file(files=[sys.argv[1]])[0]
graph = lambda: fn.decoders.image_slice(read(), start=[70, 40], shape=[40, 60], axes=[0, 1])
np.save("window.npy", stoker.pipeline_def(graph, batch_size=1, num_threads=1, exec_pipelined=False)().run()[0].at(0))
"""


def decode_window(photo, seek_folder, then=""):
    """In a new process, since the folder is chosen on import. Gives the pixels and what was printed."""
    printed = python("-c", CROPPING + then, photo, STOKER_SEEK_INDEX_DIR=str(seek_folder))
    return np.load("window.npy"), printed


def read_clip(video):
    """Frames 5, 7 and 9."""

    def graph():
        return fn.readers.video(filenames=[str(video)], sequence_length=3, stride=2, step=5)

    pipe = pipeline_def(graph, batch_size=2, num_threads=1, exec_pipelined=False)()
    return np.array(pipe.run()[0][1])


def run_bench():
    """Writes bench.json, with one library measured and one missing."""
    Path("peers").mkdir()
    Path("peers/nvidia.py").touch()
    options = "--workloads train --libraries stoker,dali --batch-size 2 --threads 1 --seconds 0.01 --rounds 1"
    python("-m", "stoker", "bench", "photos", *options.split(), paths=[os.path.abspath("peers")])
