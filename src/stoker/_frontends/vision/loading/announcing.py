"""Decides which samples a data set is told of before their turn, so that it can read ahead."""

from typing import Any, NamedTuple

from stoker._frontends.vision.datasets.base import VisionDataset
from stoker._frontends.vision.loading.indices import list_members
from stoker._frontends.vision.samplers.windows import find_layout

_ENOUGH_FOR_BLOCKS = 64


class Notice(NamedTuple):
    """What a data set asks for.

    Attributes:
        positions: How early it wants to know a sample, or 0 if it does not.
        is_for_blocks: Whether it loads the sample's whole block then.
    """

    positions: int = 0
    is_for_blocks: bool = False

    def count_steps(self, rows: int, ranks: int = 1) -> int:
        """How early a batch is announced. It is 0 for one so large that it would push out what is being read."""
        if not 0 < rows <= self.positions:
            return 0
        return max(1, self.positions // (rows * ranks if self.is_for_blocks else rows))

    def select(self, indices: list[int]) -> list[int]:
        """Of a later batch."""
        return indices[:: max(1, -(-len(indices) // _ENOUGH_FOR_BLOCKS))] if self.is_for_blocks else indices


def find_notice(dataset: Any) -> Notice:
    if (layout := find_layout(dataset)) is not None:
        return Notice(layout.blocks.lookahead, is_for_blocks=True)
    members = (member for member in list_members(dataset) if isinstance(member, VisionDataset))
    return Notice(max((member._lookahead for member in members if hasattr(type(member), "_lookahead")), default=0))
