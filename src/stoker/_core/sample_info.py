"""The arguments of an external source's callback."""

from dataclasses import dataclass


@dataclass
class SampleInfo:
    """The sample that a source is asked for. The counters start from 0 in each epoch."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


@dataclass
class BatchInfo:
    """The batch that a source is asked for. `iteration` starts from 0 in each epoch."""

    iteration: int
    epoch_idx: int
