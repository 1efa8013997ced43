# Written by scripts/write_stubs.py. Do not edit.
"""Files."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class Read(OperatorObject):
    """Gives the bytes of the files that the samples name.

    A sample is a path as uint8, such as `np.frombuffer(os.fsencode(path), np.uint8)`. It may be padded with zeros.

    Args:
        device: 'cpu'.

    Without effect: dont_use_mmap, use_o_direct.
    """

    def __init__(
        self, *, dont_use_mmap: bool = False, use_o_direct: bool = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, filepaths: DataNode | ArrayLike, /, *, dont_use_mmap: bool = False, use_o_direct: bool = False,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Read"]
