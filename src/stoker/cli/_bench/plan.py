"""The data that the command exchanges with its trial processes."""

from dataclasses import dataclass
from typing import NamedTuple

from stoker.cli._recipes import COMMON, RECIPES


class Runner(NamedTuple):
    """A library and a way to use it.

    Attributes:
        modules: Imported before the clock starts. The first has the version.
    """

    title: str
    modules: tuple[str, ...]
    workloads: tuple[str, ...]

    @property
    def is_peer(self) -> bool:
        return self.modules[0] != "stoker"


_IN_TRANSFORMS = (*COMMON, "auto-augment")
_LOADER = "stoker", "torch", "stoker.datasets", "stoker._frontends.vision.loading.loader"

RUNNERS = {
    "stoker": Runner("stoker Pipeline", ("stoker",), tuple(RECIPES)),
    "stoker-loader": Runner("stoker DataLoader", (*_LOADER, "stoker.transforms.v2"), _IN_TRANSFORMS),
    "stoker-albumentations": Runner("stoker Albumentations", (*_LOADER, "stoker.albumentations.pytorch"), COMMON),
    "dali": Runner("DALI", ("nvidia.dali", "nvidia.dali.fn", "nvidia.dali.math"), tuple(RECIPES)),
    "torchvision": Runner("torchvision", ("torchvision", "torch", "torchvision.transforms.v2"), _IN_TRANSFORMS),
    "albumentations": Runner("Albumentations", ("albumentations", "torch", "cv2", "albumentations.pytorch"), COMMON),
}
# Scripts read the rows of a run without --libraries, so later runners are not added here.
USUAL_RUNNERS = "stoker", "stoker-loader", "dali", "torchvision", "albumentations"


@dataclass(frozen=True)
class Trial:
    """One process's work. `root` has one class folder, which holds the files."""

    runner: str
    workload: str
    root: str
    batch_size: int
    threads: int
    seconds: float


@dataclass(frozen=True)
class Timings:
    """A trial's measurements, in seconds and bytes.

    Attributes:
        first_batch: Like `first_epoch`, it counts from the start of building the pipeline.
        batches: The wait for each batch after the first epoch.
        cpu: For those batches. Like `memory`, it includes child processes, and is None if the system does not tell.
    """

    version: str
    first_batch: float
    first_epoch: float
    first_epoch_images: int
    batches: list[float]
    cpu: float | None
    memory: int | None


class NotMeasuredError(Exception):
    """Says why a trial has no timings."""


class NotInstalledError(NotMeasuredError):
    pass
