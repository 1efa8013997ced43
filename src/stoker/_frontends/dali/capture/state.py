"""The mutable things that a branch can reach, so that its changes can be seen, undone and merged."""

import argparse
import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np

from stoker._frontends.dali.capture.rewrite import ANY_ITEM
from stoker._frontends.dali.capture.source import is_installed, is_library

Contents = dict[Any, Any]
Kind = Literal["variable", "globals", "attributes", "items", "array", "set"]

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
# A list of a million file names must not be searched at every `if`. The nearest objects are found first.
_MAX_CONTAINER_SIZE = 4096
_MAX_OBJECTS = 10_000


@dataclass(frozen=True, eq=False)
class Location:
    """An object seen as a mapping: a variable's cell, attributes by name, items by key."""

    kind: Kind
    owner: Any
    path: str  # how the user would write it
    watches: Callable[[str], bool] = bool  # which attributes or globals count

    @property
    def key(self) -> tuple[int, str]:
        return id(self.owner), self.kind

    def path_of(self, key: Any) -> str:
        if self.kind == "globals":
            return str(key)
        return {"attributes": f"{self.path}.{key}", "items": f"{self.path}[{key!r}]"}.get(self.kind, self.path)

    def read(self) -> Contents:
        owner = self.owner
        if self.kind == "variable":
            try:
                return {0: owner.cell_contents}
            except ValueError:
                return {}
        if self.kind == "array":
            return {0: owner.tobytes()}
        if self.kind == "set":
            return dict.fromkeys(owner)
        if self.kind == "items":
            return dict(owner) if isinstance(owner, dict) else dict(enumerate(owner))
        everything = owner if self.kind == "globals" else _read_attributes(owner)
        return {name: value for name, value in everything.items() if self.watches(str(name))}

    def write(self, contents: Contents) -> None:
        owner, current = self.owner, self.read()
        if self.is_same(current, contents):
            return
        if self.kind == "variable" and contents:
            owner.cell_contents = contents[0]
        elif self.kind == "variable":
            del owner.cell_contents
        elif self.kind == "array":
            owner[...] = np.frombuffer(contents[0], owner.dtype).reshape(owner.shape)
        elif self.kind == "set":
            owner.clear()
            owner.update(contents)
        elif isinstance(owner, list | deque) and self.kind == "items":
            owner.clear()
            owner.extend(contents.values())
        else:
            base: Any = type if isinstance(owner, type) else object  # past the user's own __setattr__
            is_object = self.kind == "attributes"
            for key in current.keys() - contents.keys():
                (base.__delattr__ if is_object else type(owner).__delitem__)(owner, key)
            for key, value in contents.items():
                if key not in current or current[key] is not value:
                    (base.__setattr__ if is_object else type(owner).__setitem__)(owner, key, value)

    def is_same(self, a: Contents, b: Contents) -> bool:
        if self.kind == "array":
            return a == b
        return a.keys() == b.keys() and all(value is b[key] for key, value in a.items())


State = dict[tuple[int, str], tuple[Location, Contents]]


def read_state(places: Iterable[Location]) -> State:
    return {place.key: (place, place.read()) for place in places}


def write_state(state: State) -> None:
    for place, contents in state.values():
        place.write(contents)


def _read_attributes(owner: Any) -> Contents:
    """Reads stored attributes without running any of the owner's code."""
    if isinstance(owner, type):
        return dict(vars(owner))
    found = {}
    for cls in type(owner).__mro__:
        for name, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
            if isinstance(slot, MemberDescriptorType):
                try:
                    found[name] = slot.__get__(owner)
                except AttributeError:
                    continue
    if type(owner).__dictoffset__:
        found.update(object.__getattribute__(owner, "__dict__"))
    return found


@dataclass(frozen=True)
class StateFinder:
    """Finds the places that one function can change, itself or through what it calls."""

    package: str
    names: frozenset[str]  # the globals and attributes that the function mentions
    assigned: frozenset[str]
    is_opaque: Callable[[object], bool]

    def snapshot(self, roots: Iterable[Location], values: Iterable[tuple[str, Any]] = ()) -> State:
        state: State = {}
        seen: set[int] = set()
        queue: deque[Any] = deque([*roots, *values])
        while queue:
            item = queue.popleft()
            if not isinstance(item, Location):
                path, value = item
                if id(value) not in seen and len(seen) < _MAX_OBJECTS and not self.is_opaque(value):
                    seen.add(id(value))
                    queue += self._find_parts(path, value)
            elif item.key not in state:
                contents = item.read()
                state[item.key] = item, contents
                if len(contents) <= _MAX_CONTAINER_SIZE:
                    queue += ((item.path_of(k), v) for k, v in contents.items() if type(v) not in _ATOMS)
        return state

    def _find_parts(self, path: str, value: Any) -> Iterator[Location | tuple[str, Any]]:
        cls = type(value)
        if issubclass(cls, list | dict | deque | set):
            if len(value) <= _MAX_CONTAINER_SIZE or ANY_ITEM in self.assigned:
                yield Location("set" if issubclass(cls, set) else "items", value, path)
        elif issubclass(cls, tuple):
            yield from ((f"{path}[{i}]", item) for i, item in enumerate(value[:_MAX_CONTAINER_SIZE]))
        elif cls is np.ndarray:
            if value.flags.writeable and not value.dtype.hasobject and value.size <= _MAX_CONTAINER_SIZE:
                yield Location("array", value, path)
        elif cls is MethodType:
            yield f"{path}.__self__", value.__self__
        elif cls is functools.partial:
            yield path, (value.func, value.args, value.keywords)
        elif cls is FunctionType and self._is_users(value.__globals__.get("__name__", "")):
            cells: tuple[CellType, ...] = value.__closure__ or ()
            yield from (Location("variable", *pair) for pair in zip(cells, value.__code__.co_freevars, strict=True))
        if cls.__dictoffset__ or hasattr(cls, "__slots__"):
            yield Location("attributes", value, path, self._choose_attributes(cls))

    def _choose_attributes(self, cls: type) -> Callable[[str], bool]:
        if issubclass(cls, ModuleType):
            return self.assigned.__contains__  # an import inside a branch must not be undone
        # A library's own bookkeeping (a logger's cache, a pipeline's nodes) is not per sample.
        if cls in (SimpleNamespace, argparse.Namespace) or all(self._is_users(c.__module__) for c in cls.__mro__[:-1]):
            return bool
        if self._is_users(cls.__module__):
            return lambda name: name in self.names or not name.startswith("_")
        return self.names.__contains__

    def _is_users(self, module: str) -> bool:
        return not is_library(module) and (module.partition(".")[0] == self.package or not is_installed(module))
