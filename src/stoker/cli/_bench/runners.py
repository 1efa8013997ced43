"""The workloads in each library. Only a trial's process imports this. Peers are imported on demand."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from stoker.cli._bench.plan import RUNNERS, Trial
from stoker.cli._recipes import MEAN, SIZE, STD, make_pipeline

_UNIT_MEAN, _UNIT_STD = ([value / 255 for value in values] for values in (MEAN, STD))
_INTER_CUBIC = 2


class _TwoViews:
    def __init__(self, view: Callable[[Any], Any]) -> None:
        self.view = view

    def __call__(self, image: Any) -> list[Any]:
        return [self.view(image), self.view(image)]


class _EndlessSampler:
    """Shuffles epoch after epoch, so that no loader pays for restarting its workers."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __iter__(self) -> Iterator[int]:
        generator = random.Random(0)
        while True:
            yield from generator.sample(range(self._size), self._size)


def _make_transform(v2: Any, workload: str) -> Any:
    crop, flip = v2.RandomResizedCrop(SIZE), v2.RandomHorizontalFlip()
    finish = [v2.ToImage(), v2.ToDtype(import_module("torch").float32, scale=True), v2.Normalize(_UNIT_MEAN, _UNIT_STD)]
    steps = {
        "train": [crop, flip, *finish],
        "validate": [v2.Resize(256), v2.CenterCrop(SIZE), *finish],
        "auto-augment": [crop, v2.AutoAugment(), flip, *finish, v2.RandomErasing(1.0)],
        "two-views": [
            v2.RandomResizedCrop(SIZE, (0.2, 1.0), interpolation=v2.InterpolationMode.BICUBIC),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(23, (0.1, 2.0))], 0.5),
            v2.RandomSolarize(128, 0.1),
            flip,
            *finish,
        ],
    }
    transform = v2.Compose(steps[workload])
    return _TwoViews(transform) if workload == "two-views" else transform


def _make_compose(lib: Any, workload: str) -> Any:
    """For Albumentations, or stoker's front end of that name."""
    steps = {
        "train": [lib.RandomResizedCrop((SIZE, SIZE)), lib.HorizontalFlip()],
        "validate": [lib.SmallestMaxSize(256), lib.CenterCrop(SIZE, SIZE)],
        "two-views": [
            lib.RandomResizedCrop((SIZE, SIZE), (0.2, 1.0), interpolation=_INTER_CUBIC),
            lib.ColorJitter(0.4, 0.4, 0.2, 0.1, p=0.8),
            lib.ToGray(p=0.2),
            lib.GaussianBlur((23, 23), (0.1, 2.0), p=0.5),
            lib.Solarize(p=0.1),
            lib.HorizontalFlip(),
        ],
    }
    return lib.Compose([*steps[workload], lib.Normalize(_UNIT_MEAN, _UNIT_STD), lib.pytorch.ToTensorV2()])


def _make_views(compose: Any, count: int, image: Any) -> list[Any]:
    pixels = np.asarray(image)
    return [compose(image=pixels)["image"] for _ in range(count)]


class _AlbumentationsDataset:
    """A data set that decodes with OpenCV."""

    def __init__(self, files: list[str], workload: str) -> None:
        import_module("cv2").setNumThreads(0)
        self._files, self._transform = files, _make_compose(import_module("albumentations"), workload)
        self._views = 2 if workload == "two-views" else 1

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> tuple[list[Any], int]:
        cv2 = import_module("cv2")
        image = cv2.imread(self._files[index], cv2.IMREAD_COLOR_RGB)
        return _make_views(self._transform, self._views, image), 0


def _choose_transform(trial: Trial, library: str) -> Any:
    """For the library's `ImageFolder`."""
    if trial.runner != "stoker-albumentations":
        return _make_transform(import_module(f"{library}.transforms.v2"), trial.workload)
    compose = _make_compose(import_module("stoker.albumentations"), trial.workload)
    return partial(_make_views, compose, 2) if trial.workload == "two-views" else compose


def iterate_batches(trial: Trial, files: list[str]) -> Iterator[list[Any]]:
    """The views of each batch, without end."""
    library = RUNNERS[trial.runner].modules[0]
    if trial.runner in ("stoker", "dali"):
        options = {"batch_size": trial.batch_size, "num_threads": trial.threads, "device_id": None, "seed": 1}
        pipe = make_pipeline(import_module(library), trial.workload, files, **options)
        pipe.build()
        while True:
            yield list(pipe.run())
    if library == "albumentations":
        dataset: Any = _AlbumentationsDataset(files, trial.workload)
    else:
        transform = _choose_transform(trial, library)
        folder = import_module(f"{library}.datasets").ImageFolder
        dataset = folder(Path(trial.root), transform, is_valid_file=bool)
    loader = import_module("stoker" if library == "stoker" else "torch.utils.data").DataLoader
    for views, _ in loader(dataset, trial.batch_size, sampler=_EndlessSampler(len(files)), num_workers=trial.threads):
        yield views if isinstance(views, list) else [views]
