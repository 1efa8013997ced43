"""Cuts a run of positions into global batches, and each of those into the ranks' parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stoker._core.batch import Array


@dataclass(frozen=True)
class Steps:
    """The steps that `num_replicas` ranks take through `count` positions, which are numbered from 0.

    Attributes:
        drop_last: Leaves an incomplete global batch out.
        pad: Keeps all ranks at the same number of steps. Positions from `count` on are then padding, which is needed
            only if a global batch cannot give each rank a sample.
    """

    count: int
    num_replicas: int
    batch_size: int
    drop_last: bool
    pad: bool = True

    @property
    def global_size(self) -> int:
        return self.num_replicas * self.batch_size

    @cached_property
    def _tail(self) -> tuple[int, list[int]]:
        """The number of full global batches, and the sizes of those after them."""
        full, rest = divmod(self.count, self.global_size)
        if not rest or self.drop_last:
            return full, []
        # Half a global batch has a sample for each rank. The rule does not look at their number, so it cuts the same
        # global batches on all clusters.
        if self.pad and full and self.batch_size > 1 and 2 * rest < self.global_size:
            both = self.global_size + rest
            return full - 1, [both - both // 2, both // 2]
        return full, [rest]

    def count_steps(self, rank: int) -> int:
        full, sizes = self._tail
        return full + sum(self.pad or rank < size for size in sizes)

    def find_start(self, step: int) -> int:
        """How many positions the steps before it have covered."""
        full, sizes = self._tail
        return min(step, full) * self.global_size + sum(sizes[: max(0, step - full)])

    def list_starts(self) -> Array:
        """`find_start` of each step, and then the end."""
        full, sizes = self._tail
        starts = np.arange(full + 1) * self.global_size
        return np.append(starts, starts[-1] + np.cumsum(sizes, dtype=np.int64))

    def find_positions(self, step: int, rank: int) -> range:
        start = self.find_start(step)
        rows, longer = divmod(max(self.find_start(step + 1) - start, self.num_replicas), self.num_replicas)
        first = start + rank * rows + min(rank, longer)
        return range(first, first + rows + (rank < longer))
