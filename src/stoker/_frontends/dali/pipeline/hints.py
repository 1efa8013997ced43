"""Values of `Pipeline`'s arguments that tune DALI's executor. They have no effect here."""

import enum


class StreamPolicy(enum.Enum):
    """For `stream_policy`."""

    UNSPECIFIED = enum.auto()
    SINGLE = enum.auto()
    PER_BACKEND = enum.auto()
    PER_OPERATOR = enum.auto()


class OperatorConcurrency(enum.Enum):
    """For `concurrency`."""

    UNSPECIFIED = enum.auto()
    NONE = enum.auto()
    BACKEND = enum.auto()
    FULL = enum.auto()
