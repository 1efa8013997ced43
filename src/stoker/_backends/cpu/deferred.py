"""Runs the rows of a segment whose input Python supplies, such as a TIFF's pixels or a video's frames.

A Python thread loads one row, runs the row's program itself without the GIL, and drops the input. So the native threads
never need the GIL, and full-size pixels exist only for the rows that are on a thread.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from stoker._core.context import BatchContext, Failure
from stoker._core.errors import BadSampleError
from stoker._core.profile import record_into, this_thread
from stoker._ir.primitives.decoding import DeferredRows


def list_deferred_rows(context: BatchContext, sources: Sequence[DeferredRows]) -> list[int]:
    return sorted({row for source in sources for row in source.rows if context.active[row]})


def _load(context: BatchContext, source: DeferredRows, row: int) -> object:
    try:
        return source.load(context, row)
    except BadSampleError as error:
        context.fail(row, Failure(source.origin, str(error)))
    except MemoryError:
        context.short_of_memory = source.origin, row
        raise
    return None


def run_deferred_rows(
    context: BatchContext, sources: Sequence[DeferredRows], rows: Sequence[int], run_row: Callable[[int], None]
) -> None:
    profile = this_thread.profile

    def load_and_run(row: int) -> None:
        context.poll()
        with nullcontext() if profile is None else record_into(profile):
            inputs = [_load(context, source, row) for source in sources if row in source.rows and context.active[row]]
        run_row(row)  # of a row that has failed, it only clears the slots
        inputs.clear()

    list(context.map(load_and_run, rows))
