"""Lets a batch hold objects of the classes that an actor cannot import, such as those of the driver's script.

Ray's pickler sends such a class by value. If it came back that way, it would replace the methods of the original with
copies, whose globals no longer follow the program's. So it comes back as a number.
"""

import io
import pickle
import weakref
from typing import Any

import ray.cloudpickle

from stoker._runtime.workers.parcels import Reducer

_sent: "weakref.WeakValueDictionary[int, type]" = weakref.WeakValueDictionary()


class _Pickler(ray.cloudpickle.CloudPickler):  # type: ignore[misc]
    classes: dict[int, type]

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if reduced is not NotImplemented and isinstance(value, type):
            self.classes[id(value)] = _sent[id(value)] = value
        return reduced


def _find_class(number: int) -> type:
    return _sent[number]


def pickle_for_actor(value: object) -> bytes:
    """All in one piece. Ray's own way would make the arrays of a data set read-only."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.classes = {}
    for part in (value, pickler.classes):
        pickler.dump(part)
    return file.getvalue()


def unpickle_in_actor(pickled: bytes) -> tuple[Any, Reducer]:
    """The value, and the reducer with which its classes go back."""
    unpickler = pickle.Unpickler(io.BytesIO(pickled))
    value = unpickler.load()
    numbers = {cls: number for number, cls in unpickler.load().items()}

    def reduce(part: Any) -> Any:
        return (_find_class, (numbers[part],)) if isinstance(part, type) and part in numbers else NotImplemented

    return value, reduce
