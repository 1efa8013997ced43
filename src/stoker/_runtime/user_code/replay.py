"""Lets a batch be made again although its source, such as an iterator, gives everything only once."""

import operator
from typing import Any, Literal

from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.user_code.sources import SourceOutputs, UserSource


class Replay:
    """Stands in for a source's `pull` during one batch, on the thread that interrupts land on.

    It records each outcome before an interrupt can lose it. After `rewind`, the calls give those outcomes again.
    """

    def __init__(self, source: UserSource) -> None:
        self._source = source
        self._records: list[tuple[Literal["returned", "imported", "raised"], Any]] = []
        self._calls = 0

    def rewind(self) -> None:
        self._calls = 0

    def _record(self) -> None:
        assert self._source.callback is not None
        try:
            for value in map(operator.call, [self._source.callback]):  # unlike a call, a loop hands over its value
                self._records += [("returned", value)]
                return
            self._records += [("raised", StopIteration)]
        except BaseException as error:
            self._records += [("raised", error)]

    def __call__(self) -> SourceOutputs:
        records, index = self._records, self._calls
        self._calls += 1
        if index == len(records):
            self._record()
        kind, value = records[index]
        if kind == "raised":
            if value is not StopIteration and is_interrupt(value):
                del records[index]
            raise value
        if kind == "returned":
            value = self._source.import_outputs(value)
            records[index] = "imported", value
        outputs: SourceOutputs = value
        return outputs
