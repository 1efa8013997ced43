"""An external source's callback or iterable."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._core.tensors import TensorCPU
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.user_code.arrays import import_batch, import_sample, split_outputs

Cycle = Literal["no", "quiet", "raise"]
# For each output: a sample or a batch, and the layout that came with it.
SourceOutputs = list[tuple[Array | list[Array], str]]


class Iteration:
    """An iterable or a generator function, as a callback."""

    def __init__(self, source: Any, cycle: Cycle) -> None:
        self.func = source
        self._cycle = cycle
        self._iterator: Iterator[Any] | None = None
        self._was_killed = False

    def __call__(self) -> Any:
        if self._was_killed:
            report = RuntimeError(
                "an interrupt landed inside the source's generator, which Python has ended, so the rest of its data is "
                "lost. Prefetching runs generators where no interrupt lands"
            )
            self._was_killed = False
            raise report
        while True:
            fresh = self._iterator is None
            if self._iterator is None:
                self._iterator = iter(self.func() if inspect.isgeneratorfunction(self.func) else self.func)
            # Not in the handler below, where an interrupt could land in the call and replace the source's own error.
            items, is_generator = map(next, [self._iterator]), inspect.isgenerator(self._iterator)
            try:
                for item in items:  # unlike a call, a loop hands over its value before an interrupt can land
                    return item
            except BaseException as error:
                self._was_killed = is_generator and is_interrupt(error)
                raise
            if self._cycle != "no":
                self._iterator = None
            if self._cycle != "quiet" or fresh:
                raise StopIteration


@dataclass(frozen=True)
class UserSource:
    """Where an `external_source` gets its data, and what that must look like.

    Attributes:
        callback: None if the data is fed.
        takes: The argument that the callback takes.
        several: Whether it gives a tuple with an item for each output.
        layouts: One for each output, as are `dtypes` and `ndims`. Empty or None leaves it open.
        depth: How many batches a parallel source should be ahead.
        stream: The CUDA stream that produces data on a GPU. None is torch's current stream.
    """

    callback: Callable[..., Any] | None
    takes: Literal["nothing", "sample_info", "batch_info", "iteration"]
    batched: bool
    several: bool
    layouts: tuple[str, ...]
    dtypes: tuple[DType | None, ...]
    ndims: tuple[int | None, ...]
    copy: bool
    parallel: bool
    depth: int
    repeat_last: bool
    blocking: bool
    stream: Any = None

    @property
    def keeps_place(self) -> bool:
        """Whether it gives each batch only once, unlike a function of its argument."""
        return self.takes == "nothing"

    def import_outputs(self, data: Any) -> SourceOutputs:
        if not self.several:
            return [self._import_output(data)]
        return [self._import_output(output) for output in split_outputs(data, len(self.layouts))]

    def _import_output(self, value: Any) -> tuple[Any, str]:
        if self.batched:
            return import_batch(value, copy=self.copy)
        return import_sample(value, copy=self.copy), value.layout() if isinstance(value, TensorCPU) else ""

    def pull(self, *info: Any) -> SourceOutputs:
        assert self.callback is not None
        return self.import_outputs(self.callback(*info))
