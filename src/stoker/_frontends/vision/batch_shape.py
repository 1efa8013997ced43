"""The shape that a bucket sampler has chosen for the batch, as the user's code sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ImageShape = tuple[int, int]  # a height and a width

_current: ContextVar[ImageShape | None] = ContextVar("batch_shape", default=None)


@contextmanager
def use_batch_shape(shape: ImageShape | None) -> Iterator[None]:
    token = _current.set(shape)
    try:
        yield
    finally:
        _current.reset(token)


def get_batch_shape() -> ImageShape | None:
    """The height and the width that a `BucketSampler` has chosen for the batch that is being made.

    Call it in a data set's `__getitem__`, a transform or a `collate_fn`, on the thread on which `stoker.DataLoader`
    has called that. Anywhere else, and with any other sampler, it gives None.
    """
    return _current.get()
