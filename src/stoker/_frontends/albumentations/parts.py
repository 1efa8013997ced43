"""What transforms and containers have in common: seeds, additional targets, names in files, and overridden methods."""

import abc
import functools
import inspect
import random
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from stoker._core.callers import warn_user
from stoker._frontends.albumentations.arguments import to_choice
from stoker._frontends.albumentations.construction import wrap_constructor
from stoker._frontends.albumentations.peer import VERSION, list_peer_classes, register_with_peer
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.sample import NOTHING, Sample, calling_sample

# The user's subclasses, by the names that files have for them.
USER_CLASSES: dict[str, type] = {}
_SHARED_BASES = ("BasicTransform", "DualTransform", "ImageOnlyTransform", "BaseCompose")


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("stoker.")


def is_overridden(cls: type, name: str) -> bool:
    """Whether the user has defined the attribute, in a subclass or by patching a class."""
    owner = next((base for base in cls.__mro__ if name in vars(base)), None)
    if owner is None:
        return False
    return not is_built_in(owner) or vars(owner).get("_shipped", vars(owner)).get(name) is not vars(owner)[name]


def _find_overrides(cls: Any) -> None:
    cls._overridden = frozenset(name for name in cls._HOOKS if name in cls._UNFUSED or is_overridden(cls, name))
    cls._has_hooks = bool(cls._overridden)
    cls._has_own_call = "__call__" in cls._UNFUSED or is_overridden(cls, "__call__")
    cls._is_fused = not (cls._has_hooks or cls._has_own_call)
    for subclass in cls.__subclasses__():
        _find_overrides(subclass)


def _validate_with(schema: Any, constructor: Callable[..., None]) -> Callable[..., None]:
    """A subclass may declare a pydantic model, which checks and converts its constructor's arguments."""
    signature = inspect.signature(constructor)

    @functools.wraps(constructor)
    def construct(*arguments: Any, strict: bool = False, **keywords: Any) -> None:
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        checked = schema.model_validate({**bound.arguments, "strict": strict}).model_dump()
        bound.arguments.update({name: checked[name] for name in bound.arguments if name in checked})
        constructor(*bound.args, **bound.kwargs)

    return construct


class PartType(abc.ABCMeta):
    """Works out which classes can be fused when they are defined or patched, so that calls need not."""

    def __init__(cls: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        cls._built_in = next(filter(is_built_in, cls.__mro__))
        if is_built_in(cls):
            if "__init__" in vars(cls):
                cls.__init__ = wrap_constructor(cls, cls.__init__)
            cls._shipped = {
                name: value for name, value in vars(cls).items() if name in cls._HOOKS or name == "__call__"
            }
        else:
            USER_CLASSES[cls.get_class_fullname()] = cls
            if "__init__" in vars(cls) and hasattr(schema := vars(cls).get("InitSchema"), "model_validate"):
                cls.__init__ = _validate_with(schema, cls.__init__)
        _find_overrides(cls)

    def __setattr__(cls: Any, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in cls._HOOKS or name == "__call__":
            _find_overrides(cls)

    def __delattr__(cls, name: str) -> None:
        super().__delattr__(name)
        _find_overrides(cls)

    def __instancecheck__(cls, instance: Any) -> bool:
        """Users tell spatial transforms from others by these bases, which must then also know the borrowed ones."""
        if cls in type(instance).__mro__:
            return True
        return cls.__name__ in _SHARED_BASES and is_built_in(cls) and cls.__name__ in list_peer_classes(instance)


def format_arguments(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={repr(value) if isinstance(value, str) else value}" for name, value in arguments.items())


def refuse_positional(part: object) -> KeyError:
    return KeyError(f"{type(part).__name__} takes its targets by name, as in transform(image=image, mask=mask)")


class Part(metaclass=PartType):
    """A part of a pipeline. The defaults are the class's, since data sets may construct their parts for each sample.

    Attributes:
        _HOOKS: The methods that make a part the user's code if they are overridden.
        _UNFUSED: The methods of a built-in class that count as overridden.
        _built_in: The nearest class of stoker's. A user's subclass may use our private names for purposes of its own.
        _has_own_seed: Whether it keeps to its own generator inside a pipeline.
    """

    _HOOKS: ClassVar[frozenset[str]] = frozenset()
    _UNFUSED: ClassVar[tuple[str, ...]] = ()
    _built_in: ClassVar[Any]
    _overridden: ClassVar[frozenset[str]]
    _has_hooks: ClassVar[bool]
    _has_own_call: ClassVar[bool]
    _is_fused: ClassVar[bool]

    p: float
    processors = NOTHING
    replay_mode = False
    applied_in_replay = False
    seed: int | None = None
    _additional_targets: Mapping[str, str] = NOTHING
    _random_source = RandomSource()
    _has_own_seed = False

    def _run(self, sample: Sample, force: bool = False) -> None:
        raise NotImplementedError

    def _call_quickly(self, data: dict[str, Any], owner: "Part", force: bool) -> bool:
        """Puts a call's results into `data`, if it is a plain one. `owner` is this part, or a `Compose` of only it."""
        return False

    def _list_keys(self) -> set[str]:
        raise NotImplementedError

    def to_dict_private(self) -> dict[str, Any]:
        raise NotImplementedError

    def _share_source(self, source: RandomSource) -> None:
        """A container's seed replaces that of its parts."""
        self._random_source, self._has_own_seed, self.seed = source, False, source.seed
        vars(self).pop("random_generator", None)

    def _own_source(self, source: RandomSource, is_seeded: bool) -> None:
        self._share_source(source)
        self._has_own_seed = is_seeded

    def set_random_seed(self, seed: int | None) -> None:
        """Starts the draws anew from a seed. With None they follow Python's `random`, which loaders seed."""
        self._own_source(RandomSource().restart(seed), seed is not None)

    def set_random_state(self, random_generator: "np.random.Generator", py_random: random.Random) -> None:
        """Built-in transforms then draw from `py_random`, and subclasses have both."""
        self._own_source(RandomSource().adopt(py_random, random_generator), True)

    def _begin_call(self) -> random.Random:
        outer = calling_sample.get()
        return self._random_source.begin_call() if outer is None or self._has_own_seed else outer.rng

    @property
    def py_random(self) -> random.Random:
        return self._begin_call()

    @py_random.setter
    def py_random(self, generator: random.Random) -> None:
        self._own_source(RandomSource().adopt(generator, vars(self).get("random_generator")), True)

    @property
    def random_generator(self) -> "np.random.Generator":
        generator: np.random.Generator | None = vars(self).get("random_generator")
        if generator is not None:
            return generator
        if (outer := calling_sample.get()) is None or self._has_own_seed:
            return self._random_source.get_numpy()
        if outer.generator is None:
            outer.generator = np.random.default_rng(outer.rng.getrandbits(128))
        return outer.generator

    @random_generator.setter
    def random_generator(self, generator: "np.random.Generator") -> None:
        vars(self)["random_generator"] = generator

    @property
    def available_keys(self) -> set[str]:
        """The keys of a call that it knows."""
        register_with_peer(self)  # this is the first thing that a container of Albumentations' asks its parts
        return self._list_keys()

    def add_targets(self, additional_targets: Mapping[str, str] | None) -> None:
        """Lets more keys be changed as a known target is, as in `{"depth": "image"}`."""
        known = self._additional_targets
        for key, name in (additional_targets or NOTHING).items():
            if known.get(key, name) != name:
                raise ValueError(f"the additional target {key!r} is already a {known[key]!r}, and cannot be a {name!r}")
        if additional_targets:
            self._additional_targets = {**known, **additional_targets}

    @classmethod
    def get_class_fullname(cls) -> str:
        return cls.__name__ if is_built_in(cls) else f"{cls.__module__}.{cls.__name__}"

    @classmethod
    def is_serializable(cls) -> bool:
        return True

    def to_dict(self, on_not_implemented_error: str = "raise") -> dict[str, Any]:
        """What `save` writes. With "warn", a subclass that cannot describe itself gives an empty description."""
        to_choice("on_not_implemented_error", on_not_implemented_error, ("raise", "warn"))
        try:
            description = self.to_dict_private()
        except NotImplementedError as error:
            if on_not_implemented_error == "raise":
                raise
            warn_user(f"{type(self).__name__} is saved without its arguments, since it cannot list them: {error}")
            description = {}
        return {"__version__": VERSION, "transform": description}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not NOTHING}
