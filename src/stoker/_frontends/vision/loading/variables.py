"""Finds, reads and sets what a sampler's order depends on: random generators, and the attributes that it changes."""

import contextlib
import inspect
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any
from weakref import ProxyTypes

import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from stoker._frontends.vision.loading.attributes import DATA_TYPES, dump_attribute, has_type, load_attribute
from stoker._frontends.vision.loading.generators import (
    dump_generator,
    is_generator,
    list_global_generators,
    load_generator,
    make_stand_in,
)
from stoker._frontends.vision.loading.samplers import (
    get_index_sampler,
    has_unknown_samplers,
    list_generators,
    list_samplers,
)
from stoker._runtime.interrupts import is_interrupt

ABSENT = "value:"  # the text of an attribute that the sampler has yet to make

_MAX_DEPTH = 8
_MAX_SAMPLERS = 256
_MAX_MEMBERS = 64  # of a container that is searched for samplers and generators


def is_whole_number(text: str) -> bool:
    return text.removeprefix("value:").isdigit()


def is_generator_text(text: str) -> bool:
    return not text.startswith(("value:", "digest:", "iterator:"))


@dataclass
class History:
    """What a loader has seen its sampler do, in all epochs. Variables are known by their names.

    Attributes:
        epochs: How many it has started.
        drawn: The generators that it has drawn from.
        changed: The attributes that it has changed, each with its first value.
        in_place: Those of them that it changes without an assignment.
        carried: Those that one epoch hands to the next for sure: it is shuffled in place, or is a running iterator.
        rebuilt: Those that are too large to be stored, and that it replaces at an epoch's start.
        deferred: Loaded states of other code's generators that it has not drawn from so far. Each comes with what
            `watch_generator` gave at the time, and is set only if the sampler turns out to need it.
        has_warned: Of a state that cannot be resumed.
    """

    epochs: int = 0
    drawn: set[str] = field(default_factory=set)
    changed: dict[str, str] = field(default_factory=dict)
    in_place: set[str] = field(default_factory=set)
    carried: set[str] = field(default_factory=set)
    rebuilt: set[str] = field(default_factory=set)
    deferred: dict[str, tuple[str, object]] = field(default_factory=dict)
    has_warned: bool = False


def _is_sampler(value: Any) -> bool:
    """Any iterable may be one, but for collections such as data frames, and for loaders and files."""
    is_iterable = hasattr(type(value), "__iter__") and not hasattr(type(value), "__getitem__")
    is_other = has_type(value, (*DATA_TYPES, Dataset, DataLoader, torch.nn.Module, io.IOBase))
    return (is_iterable and not is_other) or has_type(value, Sampler)


def _get_dict(owner: Any) -> dict[str, Any]:
    """Without a call of its `__getattr__`."""
    try:
        return dict(object.__getattribute__(owner, "__dict__"))
    except Exception as error:  # a proxy may have it as a property
        if not isinstance(error, AttributeError) and is_interrupt(error):
            raise
        return {}


def _list_attributes(owner: Any) -> dict[str, Any]:
    slots: dict[str, Any] = {}
    for cls in type(owner).__mro__:
        for name, member in vars(cls).items() if "__slots__" in vars(cls) else ():
            if type(member) is MemberDescriptorType:
                slots[name] = None
                with contextlib.suppress(AttributeError):  # not assigned yet
                    slots[name] = member.__get__(owner)
    return slots | _get_dict(owner)


def _can_set(owner: Any, name: str) -> bool:
    """A state must not replace a method or call a property."""
    member = type(inspect.getattr_static(owner, name, None))
    return name.isidentifier() and (member is MemberDescriptorType or not hasattr(member, "__get__"))


def _list_outer_variables(sampler: Any) -> Iterator[tuple[str, Any]]:
    """What its methods take from their class, their module or a closure."""
    for cls in type(sampler).__mro__:
        for name, member in () if cls.__module__.startswith(("torch.", "builtins", "typing")) else vars(cls).items():
            yield name, member
            if type(member) is FunctionType:
                code = member.__code__
                names = [name for c in (code, *code.co_consts) if inspect.iscode(c) for name in c.co_names]
                yield from ((name, member.__globals__.get(name)) for name in names)
                for name, cell in zip(code.co_freevars, member.__closure__ or (), strict=True):
                    try:
                        yield name, cell.cell_contents
                    except ValueError:  # not assigned yet
                        continue


class Variables:
    """A loader's generators and its samplers' attributes, under names such as "numpy" and "sampler.sampler.rng".

    Attributes:
        generators: Each is listed once.
        foreign: The names of those that belong to other code, and that the sampler may or may not draw from.
        attributes: Those that hold plain data or an iterator.
    """

    def __init__(self, loader: Any, history: History) -> None:
        self._history, self._dataset = history, loader.dataset
        self._owners: dict[str, Any] = {}
        self._seen: set[int] = set()
        self._chain = {id(sampler) for sampler in list_samplers(loader) if not has_type(sampler, DATA_TYPES)}
        self.generators: dict[str, Any] = {}
        self.foreign: set[str] = set()
        self.attributes: dict[str, Any] = {}
        is_unknown, known = has_unknown_samplers(loader), list_generators(loader)
        for name, generator in list_global_generators().items():
            if generator in known or is_unknown:
                self._add_generator(name, generator, is_foreign=generator not in known)
        self._add_generator("generator", loader.generator, is_foreign=False)
        if is_unknown:
            self._search("sampler", get_index_sampler(loader), 0, is_foreign=False)
        for depth, sampler in enumerate(list_samplers(loader)):
            self._add_generator(f"generator {depth}", getattr(sampler, "generator", None), is_foreign=False)

    def _add_generator(self, name: str, value: Any, *, is_foreign: bool) -> None:
        if is_generator(value) and id(value) not in self._seen:
            self._seen.add(id(value))
            self.generators[name] = value
            self.foreign |= {name} if is_foreign else set()

    def _search(self, name: str, value: Any, depth: int, *, is_foreign: bool) -> None:
        self._add_generator(name, value, is_foreign=is_foreign)
        is_in_chain = id(value) in self._chain
        if depth > _MAX_DEPTH or id(value) in self._seen or (len(self._owners) > _MAX_SAMPLERS and not is_in_chain):
            return
        if base := next((cls for cls in (list, tuple, dict) if has_type(value, cls)), None):
            members = dict.items(value) if base is dict else enumerate(base.__iter__(value))
            for key, item in list(members) if base.__len__(value) <= _MAX_MEMBERS else ():
                if has_type(key, (int, str)) and not has_type(item, DATA_TYPES):
                    self._search(f"{name}[{key!r}]", item, depth + 1, is_foreign=is_foreign)
        elif (is_in_chain or _is_sampler(value)) and value is not self._dataset:
            self._seen.add(id(value))
            self._owners[name] = value
            for key, item in _list_attributes(value).items():
                if item is not self._dataset and (has_type(item, DATA_TYPES) or self._is_opaque(item)):
                    self.attributes[f"{name}.{key}"] = item
                self._search(f"{name}.{key}", item, depth + 1, is_foreign=False)
            for key, item in _list_outer_variables(value):
                self._add_generator(f"{name}/{key}", item, is_foreign=True)
        elif not has_type(value, (*DATA_TYPES, ModuleType)):
            # Any other object may be a trainer or a model, whose counters are not the loader's to set.
            for key, item in _get_dict(value).items():
                if is_generator(item) or has_type(item, Sampler) or str(key).endswith("sampler"):
                    self._search(f"{name}.{key}", item, depth + 1, is_foreign=True)

    @staticmethod
    def _is_opaque(value: Any) -> bool:
        """An iterator that does not show its place. A file is left out, as it is likely to be a log."""
        is_iterator = has_type(value, Iterator) and not has_type(value, (io.IOBase, *ProxyTypes))
        return is_iterator and not inspect.isfunction(type(value).__next__)

    def _dump_attribute(self, value: Any) -> str:
        # Nothing shows how far an iterator has come, except the number of epochs that have used it.
        return f"iterator:{self._history.epochs}" if self._is_opaque(value) else dump_attribute(value)

    def read_attributes(self) -> dict[str, str]:
        return {name: self._dump_attribute(value) for name, value in self.attributes.items()}

    def read_generators(self) -> dict[str, str]:
        return {name: dump_generator(generator) for name, generator in self.generators.items()}

    def read(self) -> dict[str, str]:
        return self.read_attributes() | self.read_generators()

    def write(self, texts: Mapping[str, str]) -> None:
        """Leaves out what has no place in this sampler, and what only a digest is known of."""
        for name, text in texts.items():
            path, _, key = name.rpartition(".")
            if name in self.generators and is_generator_text(text):
                load_generator(text, self.generators[name])
            elif path not in self._owners or not _can_set(self._owners[path], key):
                continue
            elif text == ABSENT:
                getattr(self._owners[path], "__dict__", {}).pop(key, None)
            elif is_generator_text(text):  # which the sampler makes when it is first asked
                if _list_attributes(self._owners[path]).get(key) is None:
                    object.__setattr__(self._owners[path], key, load_generator(text))
            elif text.startswith("value:") and self._differs(name, text):
                value = load_attribute(text, self.attributes.get(name), in_place=name in self._history.in_place)
                object.__setattr__(self._owners[path], key, value)

    def can_write(self, texts: Any) -> bool:
        try:
            for name, text in texts.items():
                if text.startswith("value:") and text != ABSENT:
                    load_attribute(text)
                elif is_generator_text(text):
                    load_generator(text, make_stand_in(self.generators[name]) if name in self.generators else None)
        except (TypeError, ValueError, RuntimeError, LookupError, AttributeError, OverflowError):
            return False
        return True

    def _differs(self, name: str, text: str) -> bool:
        return name not in self.attributes or self._dump_attribute(self.attributes[name]) != text

    def note_changes(self, before: Mapping[str, str], objects: Mapping[str, Any]) -> None:
        """Adds to the history the attributes that differ from `before`, at which time they were those objects."""
        for name, text in self.read_attributes().items():
            if before.get(name) != text and name not in self._history.changed:
                if name in objects and objects[name] is self.attributes[name]:
                    self._history.in_place.add(name)
                self._history.changed[name] = before.get(name, ABSENT)
        for name in self.generators:
            if not is_generator_text(first := before.get(name, ABSENT)):
                self._history.changed.setdefault(name, first)

    def note_carried(self, earlier: "Variables", before: Mapping[str, str]) -> None:
        """For an epoch's first batch. `earlier` was made before that, and has read `before`."""
        for name, text in self.read_attributes().items():
            if before.get(name) != text and not text.startswith("value:"):
                is_same_object = earlier.attributes.get(name) is self.attributes[name]
                (self._history.carried if is_same_object else self._history.rebuilt).add(name)

    def select(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Those that a state needs. A sampler's other attributes are its settings, which stay the program's."""
        history = self._history
        wanted = {*history.drawn, *history.changed} - (history.rebuilt - history.carried)
        return {
            name: text
            for name, text in sorted(texts.items())
            if name in wanted or (name not in self.foreign if is_generator_text(text) else _is_seed(name, text))
        }


def _is_seed(name: str, text: str) -> bool:
    """A sampler may have drawn its seed when it was made."""
    return "seed" in name.rpartition(".")[2] and is_whole_number(text)
