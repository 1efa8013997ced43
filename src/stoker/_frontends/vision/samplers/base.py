"""What stoker's samplers have in common: ranks, epochs, and the plan by which they tell the loader their batches.

A sampler lays an epoch out as *global batches*, which all ranks agree on, and each rank takes its part of each. A
*place* is a few whole numbers that say how far all ranks together have come. It is empty at an epoch's start.
"""

import math
import operator
import os
from collections.abc import Iterator, Sized
from typing import Any, NamedTuple, Protocol

import torch.distributed
from torch.utils.data import DistributedSampler, IterableDataset

from stoker import _native
from stoker._core.callers import annotate_call, warn_user
from stoker._runtime import options
from stoker._runtime.trainers import find_caller

Place = tuple[int, ...]


class RankBatch(NamedTuple):
    """One rank's part of a global batch.

    Attributes:
        position: That of its first sample in the epoch, across all ranks. Random numbers follow it, and it grows from
            step to step.
        image_shape: The height and width that the batch's images are to have, if the sampler chooses that.
    """

    indices: list[int]
    position: int
    image_shape: tuple[int, int] | None = None


class EpochPlan(Protocol):
    """One rank's steps, from some place to the epoch's end. They may be asked for in any order, and repeatedly."""

    def __len__(self) -> int: ...

    def get_batch(self, step: int) -> RankBatch: ...

    def list_substitutes(self, step: int, widely: bool) -> list[int]:
        """What may stand in for bad samples: the same on all ranks, and short, since it travels with each request.

        Args:
            widely: Whether the usual ones have all turned out to be bad.
        """

    def find_place(self, steps: int) -> Place:
        """Where all ranks are after so many steps."""


def check_whole_number(name: str, value: Any, least: float = -math.inf) -> int:
    """NumPy's and torch's integers count, as a checkpoint or a broadcast gives them."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, but is {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}")
    return number


def _read_variable(name: str) -> int:
    if not (text := os.environ[name].strip()).isdecimal():
        raise ValueError(f"the environment variable {name} must be a whole number, but is {text!r}")
    return int(text)


def _find_cluster() -> tuple[int, int] | None:
    """The number of ranks, and this process's."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_world_size(), torch.distributed.get_rank()
    if os.environ.get("WORLD_SIZE") and os.environ.get("RANK"):
        return _read_variable("WORLD_SIZE"), _read_variable("RANK")
    return None


class BaseElasticSampler(DistributedSampler[Any]):
    """Knows the rank, and where the next loop starts. Trainers leave a `DistributedSampler` alone, so it is one.

    Ranks are looked up on use, since a trainer may start its processes after the sampler has been made.
    """

    def __init__(
        self, dataset: Sized, num_replicas: int | None, rank: int | None, shuffle: bool, seed: int, drop_last: bool
    ) -> None:
        with annotate_call(type(self).__name__):
            if isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized):
                raise TypeError(f"the data set must have indices and a length, but is a {type(dataset).__name__}")
            self._num_replicas = (
                None if num_replicas is None else check_whole_number("num_replicas", num_replicas, least=1)
            )
            self._rank = None if rank is None else check_whole_number("rank", rank, least=0)
            self.seed = check_whole_number("seed", seed)
            self.shuffle = bool(options.check("shuffle", shuffle, bool))
            self.drop_last = bool(options.check("drop_last", drop_last, bool))
            if num_replicas is not None and rank is not None:
                self._find_ranks()
        self.dataset: Any = dataset
        self.epoch = 0
        self._known_epoch = 0  # the one that the next three are about, in case `epoch` is assigned to
        self._place: Place = ()  # where loops over this epoch start
        self._steps = 0  # how far the last loop since `set_epoch` has come
        self._has_ended = self._is_loaded = False

    def _find_ranks(self) -> tuple[int, int]:
        count, rank = self._num_replicas, self._rank
        if count is None or rank is None:
            if (cluster := _find_cluster()) is None and (count not in (None, 1) or rank):
                raise ValueError(
                    f"{type(self).__name__}: give both num_replicas and rank, since there is no process group, and "
                    "WORLD_SIZE and RANK are not set"
                )
            found = cluster or (1, 0)
            count, rank = found[0] if count is None else count, found[1] if rank is None else rank
        if rank >= count:
            raise ValueError(f"rank must be less than num_replicas, which is {count}, but is {rank}")
        return count, rank

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        """The number of ranks."""
        return self._find_ranks()[0]

    @property
    def rank(self) -> int:  # type: ignore[override]
        """This process's number among them."""
        return self._find_ranks()[1]

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next loop. Without it, a loop that follows a finished one takes the next epoch.

        If a state from that epoch has been loaded, the loop still goes on from there.
        """
        with annotate_call(f"{type(self).__name__}.set_epoch"):
            epoch = check_whole_number("epoch", epoch, least=0)
        next_epoch, place = self._find_start()
        if any(find_caller(package, "_FabricDataLoader") is not None for package in ("lightning", "lightning_fabric")):
            # Fabric numbers its loops from 0, whatever has been loaded or set. All that it means is "the next epoch".
            epoch = next_epoch + self._would_repeat
        if self._is_loaded and epoch < next_epoch:
            warn_user(
                f"{type(self).__name__}: set_epoch({epoch}) drops the state that was loaded, which is from epoch "
                f"{next_epoch}. To resume, start the loop over epochs at sampler.epoch"
            )
        is_kept = epoch == next_epoch
        self._move_to(epoch, place if is_kept else (), is_loaded=is_kept and self._is_loaded)

    def _move_to(self, epoch: int, place: Place, *, is_loaded: bool = False) -> None:
        vars(self).update(
            epoch=epoch, _known_epoch=epoch, _place=place, _steps=0, _has_ended=False, _is_loaded=is_loaded
        )

    def _find_start(self) -> tuple[int, Place]:
        """Where the next loop starts."""
        if self.epoch != self._known_epoch:
            return self.epoch, ()
        return (self.epoch + 1, ()) if self._has_ended else (self.epoch, self._place)

    @property
    def _would_repeat(self) -> bool:
        """Whether the last loop was left early, after more than a look at its first batch."""
        return self._steps > 1 and self._find_start()[0] == self._known_epoch

    def _begin_loop(self) -> tuple[int, Place]:
        # Only a finished loop moves on, or a look at a batch on one rank would put that rank into another epoch.
        start = self._find_start()
        if self.shuffle and self._would_repeat:
            warn_user(
                f"{type(self).__name__}: the last loop was left early, so this one repeats epoch {self.epoch}. Call "
                "set_epoch() before each loop"
            )
        self._move_to(*start)
        return start

    def _begin_plain_loop(self) -> tuple[int, Place]:
        """For a loader that iterates over the sampler."""
        if self.num_replicas > 1 and getattr(find_caller("accelerate", "BatchSamplerShard"), "num_processes", 1) > 1:
            raise ValueError(
                f"{type(self).__name__} gives each rank its own samples, and accelerate would share those out again. "
                "Use stoker.DataLoader, or do not pass this loader to prepare()"
            )
        return self._begin_loop()

    def _note_progress(self, epoch: int, steps: int, has_ended: bool) -> None:
        if epoch == self.epoch:
            vars(self).update(_steps=steps, _has_ended=has_ended)

    def _derive_key(self, purpose: str) -> int:
        """A key that follows the seed. Each purpose has a name of its own, of up to eight letters."""
        return _native.derive_key(self.seed % 2**64, int.from_bytes(purpose.encode()))

    def _describe(self) -> dict[str, Any]:
        """The settings that decide the order, as plain values, by the names that an error will give them."""
        return {"seed": self.seed, "shuffle": self.shuffle}


class PlannedBatches:
    """A batch sampler that the loader asks for a plan, and does not iterate over. Other loaders do that."""

    @property
    def _elastic_sampler(self) -> BaseElasticSampler:
        """The one that keeps the epoch: itself, unless it cuts another into batches."""
        assert isinstance(self, BaseElasticSampler)
        return self

    @property
    def num_processes(self) -> int:
        """The number of ranks, under the name by which accelerate finds the global batch size."""
        return self._elastic_sampler.num_replicas

    def _plan(self, epoch: int, place: Place) -> EpochPlan:
        """Raises `ValueError` for a place that none of its plans could have given."""
        raise NotImplementedError

    def __len__(self) -> int:
        """This rank's number of batches in a whole epoch."""
        return len(self._plan(self._elastic_sampler.epoch, ()))

    def __iter__(self) -> Iterator[list[int]]:
        sampler = self._elastic_sampler
        epoch, place = sampler._begin_plain_loop()
        plan = self._plan(epoch, place)
        for step in range(len(plan)):
            indices = plan.get_batch(step).indices
            sampler._note_progress(epoch, step + 1, step + 1 == len(plan))
            yield indices
        if not len(plan):
            sampler._note_progress(epoch, 0, True)
