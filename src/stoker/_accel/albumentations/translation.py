"""Makes the twin of an object of Albumentations': stoker's class with the same attributes.

A twin takes a few microseconds to make, and serves for one call. So every change to the original is followed, and
nothing is stored on it. Programs are cached by their steps, apart from any object.
"""

import importlib
import sys
from typing import Any, NamedTuple

from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.peer import PeerProcessor, list_peer_classes
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.targets import BboxParams, BboxProcessor, KeypointParams, KeypointsProcessor
from stoker._frontends.vision.twins.names import get_home

_TRUSTED = ("albumentations", "albucore", "stoker")
_CONTAINERS = ("Compose", "OneOf", "OneOrOther", "RandomOrder", "Sequential", "SomeOf")
_PROCESSORS = {"bboxes": (BboxProcessor, BboxParams), "keypoints": (KeypointsProcessor, KeypointParams)}
_NO_TWIN = "stoker has no twin of it"
_new = object.__new__


class Untranslatable(Exception):
    """The message says why."""


class _Known(NamedTuple):
    """What was found out about a class while it had these `attributes`. Without a `twin`, there is a `reason`."""

    attributes: dict[str, Any]
    twin: Any = None
    reason: str = ""
    methods: frozenset[str] = frozenset()
    is_container: bool = False


_known: dict[type, _Known] = {}


def _inspect(cls: type) -> _Known:
    name, attributes = cls.__name__, dict(vars(cls))
    if not cls.__module__.startswith("albumentations."):
        base = next((base for base in cls.__mro__ if base.__module__.startswith("albumentations.")), None)
        return _Known(attributes, reason=f"it is a subclass of {base.__name__}" if base else "it is the user's code")
    is_container = issubclass(cls, sys.modules["albumentations"].BaseCompose)
    home = "stoker.albumentations.pytorch" if name == "ToTensorV2" else "stoker.albumentations"
    ours = importlib.import_module(home)
    if name not in ours.__all__ or name == "Lambda" or (is_container and name not in _CONTAINERS):
        return _Known(attributes, reason=_NO_TWIN)
    members = {key: (base, value) for base in cls.__mro__[::-1] for key, value in vars(base).items()}
    methods = {key: member for key, member in members.items() if get_home(member[1])}
    for key, (base, value) in methods.items():
        if get_home(value) not in _TRUSTED:
            return _Known(attributes, reason=f"{base.__name__}.{key} is patched")
    return _Known(attributes, getattr(ours, name), "", frozenset(methods), is_container)


def _copy_as(cls: Any, original: Any) -> Any:
    twin = _new(cls)
    twin.__dict__.update(original.__dict__)
    return twin


class Translation:
    """The twin of a transform, or of a container, in which whatever has no twin stays as it is.

    Attributes:
        pairs: Each transform inside that has a twin, and that twin.
        is_whole: Whether all have one.
    """

    def __init__(self, original: Any) -> None:
        self.pairs: list[tuple[Any, Any]] = []
        self.is_whole = True
        self._needs_real_processors = False
        self.twin = self._translate(original)
        self.twin._random_source = RandomSource(original.seed, original.py_random)

    def _translate(self, original: Any) -> Any:
        cls = type(original)
        if (known := _known.get(cls)) is None or cls.__dict__ != known.attributes:
            known = _inspect(cls)
            if cls.__module__.startswith("albumentations."):  # a user's class may be made for each sample
                _known[cls] = known
        if known.twin is None:
            raise Untranslatable(known.reason)
        if not known.methods.isdisjoint(settings := original.__dict__):
            raise Untranslatable(f"its {min(known.methods.intersection(settings))} is patched")
        if original.replay_mode or settings.get("deterministic"):
            raise Untranslatable("it records or replays its draws")
        twin = _copy_as(known.twin, original)
        twin.__dict__.pop("params", None)  # they may hold the last twin, and that the one before
        if not settings["_additional_targets"]:
            del twin._additional_targets  # which opens the short way through a call
        if known.is_container:
            self._fill(twin, original)
        else:
            self.pairs.append((original, twin))
        return twin

    def _fill(self, twin: Any, original: Any) -> None:
        twin.transforms, twin.check_each_transform, twin.processors = [], (), {}
        for part in original.transforms:
            try:
                twin.transforms.append(self._translate(part))
            except Untranslatable:
                twin.transforms.append(part)
                self.is_whole = False
                # Like Mosaic, it may read and extend a processor's codes for labels.
                self._needs_real_processors |= "ImageOnlyTransform" not in list_peer_classes(part)
        if type(twin) is Compose and original.main_compose:
            twin._is_strict = original.strict
            for kind, processor in original.processors.items():
                processor_class, params_class = _PROCESSORS[kind]
                if not type(processor).__module__.startswith("albumentations."):
                    raise Untranslatable(f"its processor for {kind} is the user's code")
                if self._needs_real_processors:
                    twin.processors[kind] = PeerProcessor(processor)
                else:
                    twin.processors[kind] = processor_class(_copy_as(params_class, processor.params))
