"""Carries an exception out of a worker process, with its type and its traceback."""

import contextlib
import pickle
import traceback
from collections.abc import Callable
from typing import NamedTuple

import cloudpickle

# They are not among an OSError's `vars`, and tell the machine's trouble from a file's faults.
_SYSTEM_FIELDS = ("errno", "strerror", "filename")


class WorkerTracebackError(Exception):
    """Shows, as the cause of an exception, where a worker process raised it."""


def _rebuild_error(kind: type[BaseException], arguments: tuple[object, ...], state: dict[str, object]) -> object:
    error = kind.__new__(kind)
    error.args = arguments
    vars(error).update(state)
    for name in state.keys() & _SYSTEM_FIELDS if isinstance(error, OSError) else ():
        setattr(error, name, vars(error).pop(name))
    return error


class _ErrorWithoutInit(NamedTuple):
    """Pickles an exception without a call of its constructor, which in many classes does not accept `args`."""

    kind: type[BaseException]
    arguments: tuple[object, ...]
    state: dict[str, object]

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return _rebuild_error, tuple(self)


class PickledError(NamedTuple):
    pickled: bytes
    traceback: str

    @classmethod
    def from_error(cls, error: BaseException, dumps: Callable[[object], bytes] = cloudpickle.dumps) -> "PickledError":
        text = "".join(traceback.format_exception(error))
        kind = type(error)
        names = _SYSTEM_FIELDS if isinstance(error, OSError) else ()
        system = {name: value for name in names if (value := getattr(error, name)) is not None}
        for form in (
            error,
            _ErrorWithoutInit(kind, error.args, vars(error) | system),
            _ErrorWithoutInit(kind, (str(error),), system),
        ):
            with contextlib.suppress(Exception):
                pickled = dumps(form)
                if str(pickle.loads(pickled)) == str(error):
                    return cls(pickled, text)
        return cls(pickle.dumps(RuntimeError(f"{kind.__qualname__}: {error}")), text)

    def unpickle(self) -> BaseException:
        error: BaseException = pickle.loads(self.pickled)
        error.__cause__ = WorkerTracebackError(f"in a worker process\n\n{self.traceback.rstrip()}")
        return error
