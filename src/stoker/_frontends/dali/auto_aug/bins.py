"""Magnitude bins, and their signs."""

import numbers
from dataclasses import dataclass
from typing import Any

from stoker._frontends.dali.auto_aug import fn
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.data_node import DataNode


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> int:
    rule = f"an integer of at least {least}" if most is None else f"an integer from {least} to {most}"
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be {rule}, but {name}={value!r}")
    if int(value) < least or (most is not None and int(value) > most):
        raise ValueError(f"{name} must be {rule}, but {name}={value!r}")
    return int(value)


@dataclass(frozen=True, eq=False)
class SignedBin:
    """What `signed_bin` gives. If it has several signs for each sample, a subscript picks one."""

    bin: int | DataNode
    random_sign: DataNode

    @property
    def signed_magnitude_idx(self) -> DataNode:
        """The position among magnitudes that are each followed by their negative."""
        return self.random_sign + 2 * self.bin

    def __getitem__(self, index: Any) -> "SignedBin":
        return SignedBin(self.bin[index] if isinstance(self.bin, DataNode) else self.bin, self.random_sign[index])


@do_not_convert
def signed_bin(
    magnitude_bin: int | DataNode,
    random_sign: DataNode | None = None,
    seed: int | None = None,
    shape: tuple[int, ...] | None = None,
) -> SignedBin:
    """Pairs a magnitude bin with a sign, which the augmentations that have `randomly_negate` follow.

    Args:
        magnitude_bin: One bin for all samples, or a node.
        random_sign: 1 for the samples whose magnitude is negated, and 0 for the others. By default it is drawn.
        seed: For that draw.
        shape: The shape of each sample's drawn signs. By default there is a single one.
    """
    if not isinstance(magnitude_bin, DataNode):
        magnitude_bin = check_integer("magnitude_bin", magnitude_bin, 0)
    if random_sign is None:
        return SignedBin(magnitude_bin, fn.coin_flip(seed=-1 if seed is None else seed, shape=shape))
    if not isinstance(random_sign, DataNode):
        raise TypeError(f"random_sign must be a node, but random_sign={random_sign!r}")
    if seed is not None or shape is not None:
        raise ValueError("seed and shape are for drawing the sign, so they cannot be given together with random_sign")
    return SignedBin(magnitude_bin, random_sign)
