"""A pipeline, an iterator and a loader behind one interface. Each picks its options at random.

A batch is a list of parts, one for each pipeline. A part has four arrays with a row for each sample: the image, whose
pixels are its file's number; the label, which is that number too; a random draw; and the process that made it.
"""

import copy
import os
import random

import numpy as np
import PIL.Image
import torch

import stoker
from stoker import datasets, fn
from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy
from stoker.transforms import v2

_OUTPUTS = ["image", "label", "draw", "process"]


class Subject:
    """`start` makes a new object, as a restarted job would, with any number of workers."""

    has_epochs = True
    is_exact = True  # whether no sample is dropped or repeated to make whole batches
    opens_files = False  # in the user's code

    def __init__(self, rng, with_processes):
        self.on_error = rng.choice(["raise", "skip"])
        self.batch_size = rng.choice([1, 3, 4, 8])
        self.with_processes = with_processes

    def __repr__(self):
        return str({name: value for name, value in vars(self).items() if isinstance(value, str | int)})

    def save(self):
        return self.target.state_dict()

    def restore(self, state):
        self.target.load_state_dict(state)

    def enter(self, seed, is_at_end):
        """What a `for` loop does first."""

    def seed(self, seed):
        """Only a loader's script can."""

    def run_undisturbed(self, paths, seed):
        """Gives None after each epoch."""
        (subject := copy.copy(self)).start(paths, 0)
        subject.seed(seed)
        while True:
            subject.enter(seed, is_at_end=False)
            yield from iter(subject.take, None)
            yield None


def _get_process(label):
    return np.int64(os.getpid())


class PipelineSubject(Subject):
    has_epochs = False

    def __init__(self, rng, with_processes):
        super().__init__(rng, with_processes)
        self.order = rng.choice(["", "random_shuffle", "shuffle_after_epoch"])
        self.has_function = with_processes or rng.random() < 0.3

    def make_pipeline(self, paths, workers, **shard):
        with stoker.Pipeline(
            self.batch_size, workers + 1, seed=1, on_error=self.on_error, prefetch_queue_depth=workers + 1,
            exec_async=bool(workers), exec_pipelined=bool(workers), py_num_workers=2,
        ) as pipe:  # fmt: skip
            order = {self.order: True} if self.order else {}
            files, labels = fn.readers.file(files=paths, name="reader", **order, **shard)
            parallel = "processes" if self.with_processes and workers else False
            process = (
                fn.python_function(labels, function=_get_process, parallel=parallel) if self.has_function else None
            )
            draws = fn.random.uniform(range=(0, 1))
            pipe.set_outputs(fn.decoders.image(files), labels, draws, labels * 0 if process is None else process)
        return pipe

    def start(self, paths, workers):
        self.target = self.make_pipeline(paths, workers)

    def take(self):
        return self.target.run()

    def to_parts(self, batch):
        return [[output.as_array() for output in batch]]


class IteratorSubject(PipelineSubject):
    has_epochs = True

    def __init__(self, rng, with_processes):
        super().__init__(rng, with_processes)
        self.shards = 1 if with_processes else rng.choice([1, 2, 3])
        self.policy = rng.choice(["FILL", "DROP", "PARTIAL"])
        self.auto_reset, self.prepare_first_batch = rng.random() < 0.5, rng.random() < 0.5
        self.batch_size = min(self.batch_size, 4)

    def start(self, paths, workers):
        pipes = [self.make_pipeline(paths, workers, shard_id=n, num_shards=self.shards) for n in range(self.shards)]
        self.target = DALIGenericIterator(
            pipes,
            _OUTPUTS,
            reader_name="reader",
            auto_reset=self.auto_reset,
            last_batch_policy=LastBatchPolicy[self.policy],
            prepare_first_batch=self.prepare_first_batch,
        )

    @property
    def is_exact(self):
        return self.policy == "PARTIAL"

    def enter(self, seed, is_at_end):
        if not is_at_end:  # where a new loop would start the next epoch
            iter(self.target)

    def take(self):
        return next(self.target)

    def to_parts(self, batch):
        return [[part[name].numpy() for name in _OUTPUTS] for part in batch]

    def leave(self, epoch, has_begun):
        self.target.reset()
        return epoch[0], epoch[1] + has_begun


class _Photos(torch.utils.data.Dataset):
    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with PIL.Image.open(self.paths[index]) as image:
            pixels = np.array(image.convert("RGB"))
        return pixels, index, random.random() + np.random.rand() + float(torch.rand(())), os.getpid()


class _DrawingSampler(torch.utils.data.Sampler):
    """Draws each index when it is asked for it."""

    def __init__(self, size):
        self.size, self.rng = size, random.Random(0)

    def __len__(self):
        return self.size

    def __iter__(self):
        left = list(range(self.size))
        while left:
            yield left.pop(self.rng.randrange(len(left)))


def _collate_with_process(samples):
    return *torch.utils.data.default_collate(samples), torch.full((len(samples),), os.getpid())


class LoaderSubject(Subject):
    def __init__(self, rng, with_processes):
        super().__init__(rng, with_processes)
        self.way = rng.choice(["called", "collated" if with_processes else "compiled"])
        self.order = rng.choice(["listed", "shuffled", "distributed", "drawn"])
        self.drop_last, self.is_persistent = rng.random() < 0.3, rng.random() < 0.5
        self.opens_files = self.way == "called"
        self._seeds = iter(range(1, 2**30))

    @property
    def is_exact(self):
        return not self.drop_last

    def _make_dataset(self, paths):
        if self.way == "called":
            return _Photos(paths)
        # The left half of each image is black, so the flip shows its draw.
        transform = v2.Compose([v2.Pad((4, 0, 0, 0)), v2.RandomHorizontalFlip(), v2.PILToTensor()])
        dataset = datasets.ImageFolder(os.path.dirname(os.path.dirname(paths[0])), transform)
        dataset.samples = [(path, number) for number, path in enumerate(paths)]
        return dataset

    def start(self, paths, workers):
        dataset = self._make_dataset(paths)
        workers = workers if self.with_processes or self.way == "compiled" else 0
        sampler = {
            "distributed": torch.utils.data.DistributedSampler(dataset, 1, 0),
            "drawn": _DrawingSampler(len(dataset)),
        }
        self.batches = None
        self.target = stoker.DataLoader(
            dataset,
            self.batch_size,
            shuffle=self.order == "shuffled",
            sampler=sampler.get(self.order),
            num_workers=workers,
            collate_fn=_collate_with_process if self.way == "collated" else None,
            drop_last=self.drop_last,
            generator=torch.Generator(),
            persistent_workers=self.is_persistent and workers > 0,
            on_error=self.on_error,
        )
        self.seed(0)

    def seed(self, seed):
        self.target.generator.manual_seed(seed)
        if self.order == "drawn":
            self.target.sampler.rng.seed(seed)

    def restore(self, state):
        self.batches = None
        super().restore(state)

    def enter(self, seed, is_at_end):
        if self.order == "distributed":
            self.target.sampler.set_epoch(seed)
        self.batches = iter(self.target)

    def take(self):
        return next(self.batches)

    def to_parts(self, batch):
        arrays = [tensor.numpy() for tensor in batch]
        if self.way == "called":
            return [arrays]
        images, labels, *processes = arrays
        return [[images.max(axis=3), labels, images[:, 0, 0, 0] > 0, *(processes or [labels * 0])]]

    def leave(self, epoch, has_begun):
        """How far a sampler has drawn at a `break` depends on prefetching, in torch too. So it is seeded again."""
        self.batches = None
        self.seed(seed := next(self._seeds))
        return seed, 0
