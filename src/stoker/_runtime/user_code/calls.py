"""Calls of user code, and their outcomes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from stoker._core.stored import stored_as
from stoker._runtime.user_code.context import Place, SampleKey, current

Call = tuple[SampleKey, tuple[Any, ...]]  # the sample's identity for `sample_rng`, and the arguments


class Raised(NamedTuple):
    """The outcome of a call that raised."""

    error: BaseException


@stored_as("pipeline/worker-died-error")
class WorkerDiedError(RuntimeError):
    """A worker process ended without answering."""


def call_each(function: Callable[..., Any], calls: Iterable[Call], poll: Callable[[], None] | None = None) -> list[Any]:
    """Makes the calls in order and returns their results. The first exception ends the list, as a `Raised`.

    `poll` comes before each call, and raises to give up.
    """
    outcomes = []
    outer = current.place  # user code may run a pipeline of its own
    try:
        for identity, arguments in calls:
            if poll is not None:
                poll()
            current.place = Place(identity)
            outcomes.append(function(*arguments))
    except BaseException as error:
        outcomes.append(Raised(error))
    finally:
        current.place = outer
    return outcomes


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # as in a partial
    return str(getattr(function, "__name__", type(function).__name__))
