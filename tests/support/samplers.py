"""Samplers that draw in the ways that people write them. Each gives indices below `SIZE`."""

import itertools
import random
from collections import defaultdict

import numpy as np
import torch
from torch.utils import data

SIZE = 10
MODULES_GENERATOR = np.random.default_rng(0)

# How to make a generator, and how to draw a number below `n` from it.
GENERATORS = {
    "torch": (lambda: None, lambda own, n: int(torch.randint(n, ()))),
    "random": (lambda: None, lambda own, n: random.randrange(n)),
    "numpy": (lambda: None, lambda own, n: int(np.random.randint(n))),
    "Generator": (
        lambda: torch.Generator().manual_seed(random.getrandbits(32)),
        lambda own, n: int(torch.randint(n, (), generator=own)),
    ),
    "Random": (lambda: random.Random(random.random()), lambda own, n: own.randrange(n)),
    "RandomState": (lambda: np.random.RandomState(random.getrandbits(32)), lambda own, n: int(own.randint(n))),
    "default_rng": (lambda: np.random.default_rng(random.getrandbits(32)), lambda own, n: int(own.integers(n))),
}


def seed_all(seed):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    MODULES_GENERATOR.bit_generator.state = np.random.PCG64(seed).state


class Lazy:
    """Takes each index once, and draws which only when it is asked."""

    def __init__(self, kind, size=SIZE):
        make, self.draw = GENERATORS[kind]
        self.rng, self.size = make(), size

    def __iter__(self):
        left = list(range(self.size))
        while left:
            yield left.pop(self.draw(self.rng, len(left)))


class Eager(Lazy):
    def __iter__(self):
        return iter(list(super().__iter__()))


class Endless(Lazy):
    def __iter__(self):
        while True:
            yield from super().__iter__()


class FromModule:
    def __iter__(self):
        return (int(MODULES_GENERATOR.integers(SIZE)) for _ in range(SIZE))


class CountsFirst:
    def __init__(self):
        self.seed, self._calls = random.getrandbits(32), 0

    def __iter__(self):
        self._calls += 1
        return iter(random.Random(self.seed + self._calls).sample(range(SIZE), SIZE))


class CountsLast:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        yield from random.Random(self.epoch).sample(range(SIZE), SIZE)
        self.epoch += 1


class MakesItsGenerator:
    def __iter__(self):
        if not hasattr(self, "rng"):
            self.rng = np.random.default_rng(random.getrandbits(32))
        return (int(self.rng.integers(SIZE)) for _ in range(SIZE))


class ShufflesInPlace:
    def __init__(self, size=SIZE):
        self.indices = list(range(size))

    def __iter__(self):
        random.shuffle(self.indices)
        return iter(self.indices)


class DrawsLate:
    """It starts in order, and first draws in the middle of its second epoch."""

    def __init__(self):
        self.calls = 0

    def __iter__(self):
        self.calls += 1
        yield from range(SIZE - 4)
        yield from np.random.permutation(SIZE)[:4].tolist() if self.calls > 1 else range(4)


class KeepsItsPlace:
    __slots__ = "at", "order"

    def __iter__(self):
        self.order, self.at = np.random.permutation(SIZE), 0
        return iter(self.take, None)

    def take(self):
        self.at += 1
        return self.order[self.at - 1] if self.at <= SIZE else None


class Interleaves:
    def __init__(self):
        self.parts = [Lazy("Random", SIZE // 2), data.RandomSampler(range(SIZE // 2), True, None, torch.Generator())]

    def __iter__(self):
        return itertools.chain.from_iterable(zip(*self.parts, strict=True))


class Balanced:
    """A batch sampler that takes one index of each class, and shuffles a class when that is used up."""

    def __init__(self):
        self.classes = {label: np.arange(label, SIZE, 2) for label in (0, 1)}
        self.used = defaultdict(int)

    def __iter__(self):
        for _ in range(4):
            for label, members in self.classes.items():
                self.used[label] = (self.used[label] + 1) % len(members)
                if not self.used[label]:
                    np.random.shuffle(members)
            yield [members[self.used[label]] for label, members in self.classes.items()]


class Grouped(data.BatchSampler):
    """Holds indices back until their group has a batch, as detection recipes do for aspect ratios."""

    def __iter__(self):
        waiting = defaultdict(list)
        for index in self.sampler:
            waiting[index % 2].append(index)
            if len(waiting[index % 2]) == self.batch_size:
                yield waiting.pop(index % 2)
        yield from waiting.values()
