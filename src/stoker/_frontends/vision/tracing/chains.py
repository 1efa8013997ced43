"""Runs a list of transforms: each run of our own as one program, and whatever lies between on real values."""

import functools
import re
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import PIL.Image
import torch

from stoker._compiler.cache import ProgramCache
from stoker._core.profile import Activity, call_timed
from stoker._frontends.vision.tracing import fallback
from stoker._frontends.vision.tracing.foreign import call_outside_torch_compile
from stoker._frontends.vision.tracing.inputs import as_plain_tensor, signature_of
from stoker._frontends.vision.tracing.limits import ANY_SIZE, choose_size_test
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tracing.overrides import find_override, warn_of_unused_overrides
from stoker._frontends.vision.tracing.programs import CompiledFunction, choose_rows, is_batch
from stoker._lazy.guards import Guard
from stoker._lazy.image.image import LazyImage
from stoker._lazy.kinds import PIXELS, Kind
from stoker._lazy.programs import Signature
from stoker._lazy.trace import Rows, current_trace, prefix_errors
from stoker._lazy.tracers import GraphBreak, kind_of
from stoker._lazy.trees import flatten, unflatten

# Of a module's own attributes, only the hooks and the submodules decide what a call does.
_MODULE_INTERNALS = vars(torch.nn.Module()).keys() - {"_forward_hooks", "_forward_pre_hooks", "_modules"}
_LONE = (PIL.Image.Image, np.ndarray, torch.Tensor)
_is_compiling = torch.compiler.is_dynamo_compiling


class Fusable:
    """The base of our transforms, of either version. It needs no constructor, since subclasses often skip that."""

    # Whether `_run` takes a batch whole even under per_sample=True.
    _mixes_samples = False
    # Whether it only flips, crops or pads, which torch and Pillow do as fast step by step.
    _only_moves = False

    if TYPE_CHECKING:

        @property
        def _direct_size(self) -> float: ...
        @property
        def _parameter_draws(self) -> int | None: ...

    else:
        # Up to this many elements, a lone image that is not lazy goes to `_run_directly`.
        _direct_size = 0
        # The uniform numbers that its parameters take, if that is known.
        _parameter_draws = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        warn_of_unused_overrides(cls)

    def _run(self, sample: Any, several: bool) -> Any:
        """Transforms real values or tracers. `several` tells that the sample is a tuple of separate arguments."""
        raise NotImplementedError

    def _parts(self) -> Sequence[Any]:
        """The transforms inside this one."""
        return ()

    def _in_sequence(self) -> bool:
        """Whether all that it does is to apply its parts in order."""
        return False

    def _graph_break(self) -> str | None:
        """Why it can never be part of a program, whatever the sample."""
        return None

    def _run_directly(self, sample: Any) -> Any:
        """Transforms one real image, with no program of its own."""
        return self._run(sample, False)

    def _skips_first_program(self, sample: Any) -> bool:
        """Data sets often make a transform for a single call, and the functional's program is compiled already."""
        if not isinstance(sample, LazyImage) or self._parts() or self._direct_size != ANY_SIZE:
            return False
        vars(self)["_chain"] = _Holder()
        return True

    def _count_draws(self) -> int | None:
        """How many uniform numbers its program takes, if that is known without tracing."""
        return self._parameter_draws

    def _compiled_call(self, sample: Any, several: bool = False) -> Any:
        if _is_compiling():
            return _run_in_compiler(self, sample, several)
        if suits := choose_size_test(type(sample)):
            is_direct = (limit := self._direct_size) == ANY_SIZE or (limit and suits(sample, limit))
        else:
            is_direct = "_chain" not in vars(self) and self._skips_first_program(sample)
        if is_direct:
            try:
                return self._run_directly(sample)
            except Exception as error:
                _blame(error, self)
                raise
        if current_trace() is None and find_override(type(self)) is None:
            return get_chain(self).run(sample, several)
        return self._run(sample, several)

    def __prepare_scriptable__(self) -> Any:
        ours = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("stoker."))
        if find_override(type(self)) or not ours.__module__.startswith("stoker.transforms"):
            fallback.refuse_scripting(type(self).__name__, "this class has code of its own")
        return fallback.make_scriptable_twin(self, ours.__module__.removeprefix("stoker."), ours.__name__)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_chain", "_compiled_call_impl")}


def _blame(error: Exception, step: Fusable) -> None:
    """Names the transform in place of its functional, as a program would."""
    if step._parts() or _find_own_break(step):
        return
    vars(error).pop("transform", None)
    if len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (re.sub(r"^\w+: ", "", error.args[0]),)
    with prefix_errors(type(step).__name__):
        raise error


def _run_in_compiler(step: Fusable, sample: Any, several: bool) -> Any:
    """`torch.compile` can follow a plain tensor to torchvision's functionals, but cannot follow our draws."""
    if type(sample) is torch.Tensor and fallback.HAS_PEER:
        if step._in_sequence():
            for part in step._parts():
                sample = part(sample)
            return sample
        if step._count_draws() == 0:
            return step._run_directly(sample)
    return call_outside_torch_compile(step._compiled_call, sample, several)


def _find_own_break(step: Any) -> str | None:
    if not isinstance(step, Fusable):
        return "it is the user's code"
    methods = (name for name, value in vars(step).items() if callable(value) and hasattr(type(step), name))
    if name := find_override(type(step)) or next(methods, None):
        return f"the user's code overrides {name}"
    return step._graph_break()


def find_graph_break(step: Any) -> str | None:
    """Why a step cannot be traced from outside, not counting its parts."""
    hooked = getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None)
    return _find_own_break(step) or ("it has hooks" if hooked else None)


def name_of(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def _find_inner_break(step: Fusable) -> str | None:
    found = ((part, find_nested_graph_break(part)) for part in step._parts())
    return next((f"{name_of(part)} is inside it, and {reason}" for part, reason in found if reason), None)


def find_nested_graph_break(step: Any) -> str | None:
    return find_graph_break(step) or _find_inner_break(step)


def apply(step: Any, sample: Any, several: bool = False) -> Any:
    """How a container calls one of its parts."""
    if current_trace() is None:
        return step(*sample) if several else step(sample)
    if reason := find_graph_break(step):
        raise GraphBreak(f"{name_of(step)} is inside it, and {reason}")
    return _trace_step(step, sample, several)


def _trace_step(step: Fusable, sample: Any, several: bool) -> Any:
    trace = current_trace()
    assert trace is not None
    with trace.attribute_to(type(step).__name__):
        return step._run(sample, several)


def flatten_steps(transforms: Sequence[Any]) -> Iterator[Any]:
    """Replaces each nested `Compose` by its steps, so that they fuse with their neighbours."""
    for step in transforms:
        if find_graph_break(step) is None and step._in_sequence():
            yield from flatten_steps(step._parts())
        else:
            yield step


def _walk(step: Any) -> Iterator[Any]:
    if isinstance(step, Fusable):
        yield step
        for part in step._parts():
            yield from _walk(part)


def make_guard(*steps: Any) -> Guard:
    members = [member for step in steps for member in _walk(step)]
    for member in members:
        vars(member).setdefault("_chain", _Holder())
    lists = [value for member in members for value in vars(member).get("_modules", {}).values()]
    classes = {type(member) for member in members}
    find_override.cache_clear()  # type: ignore[attr-defined]
    return Guard([*members, *lists, *classes], shallow=_MODULE_INTERNALS)


def _copy_settings(value: Any) -> Any:
    """Copies our transforms, and the containers and arrays in them. All else is shared."""
    if isinstance(value, Fusable | torch.nn.ModuleList):
        twin = object.__new__(type(value))
        vars(twin).update({name: _copy_settings(item) for name, item in vars(value).items() if name != "_chain"})
        return twin
    if type(value) in (dict, OrderedDict):
        return type(value)((key, _copy_settings(item)) for key, item in value.items())
    if type(value) in (list, tuple):
        return type(value)(map(_copy_settings, value))
    return value.clone() if isinstance(value, torch.Tensor) else value.copy() if type(value) is np.ndarray else value


class FusedRange(NamedTuple):
    """The program for the steps up to `end`, or None if there are none. `reason` says why step `end` breaks it."""

    program: CompiledFunction | None
    end: int
    reason: str = ""


class _Holder:
    """Lets a transform keep its chain without a change to its attributes."""

    chain: "Chain | None" = None


def get_chain(owner: Fusable) -> "Chain":
    holder = vars(owner).get("_chain")
    chain: Chain | None = holder and holder.chain
    if chain is None or not chain.guard.holds():
        chain = vars(owner)["_chain"].chain = Chain(owner, make_guard(owner))
    return chain


class Chain:
    """What a call of `owner` does: its parts if it is a sequence of them, or else itself."""

    def __init__(self, owner: Fusable, guard: Guard) -> None:
        self.guard, self._owner = guard, owner
        self._per_sample = bool(getattr(owner, "per_sample", False))
        self._steps = list(flatten_steps(owner._parts())) if self._per_sample or owner._in_sequence() else [owner]
        self._graph_breaks = [
            (_find_own_break(step) or _find_inner_break(step)) if step is owner else find_nested_graph_break(step)
            for step in self._steps
        ]
        self._activities = [Activity("user code", name_of(step), mode="data set") for step in self._steps]
        self._ranges: ProgramCache[FusedRange] = ProgramCache()

    def _compile(self, start: int, structure: Hashable, signatures: Any, rows: Rows, several: bool) -> FusedRange:
        end = next((at for at in range(start, len(self._steps)) if self._graph_breaks[at]), len(self._steps))
        reached, reason = start, ""
        # A lazy image traces its steps again when it needs its pixels, and the user may have changed them by then.
        is_lazy = any(signature.type is LazyImage for signature in signatures)
        steps = _copy_settings(self._steps) if is_lazy else self._steps

        def define(leaves: list[Any]) -> Any:
            nonlocal reached
            sample = unflatten(leaves, structure)
            for reached in range(start, end):
                sample = _trace_step(steps[reached], sample, several)
            return sample

        while end > start:
            try:
                return FusedRange(CompiledFunction(define, signatures, rows), end, reason)
            except GraphBreak as error:
                end, reason = reached, str(error)
        return FusedRange(None, start, reason)

    def _call_for_each(self, step: Any, sample: Any, several: bool) -> Any:
        leaves, structure = flatten(sample)
        signatures = [signature_of(leaf) for leaf in leaves]
        if choose_rows(leaves, signatures, True) != "each" or any(member._mixes_samples for member in _walk(step)):
            return apply(step, sample, several)
        split = [is_batch(kind) or kind_of(leaf) is Kind.MASK for leaf, kind in zip(leaves, signatures, strict=True)]
        results = []
        for row in range(len(as_plain_tensor(leaves[split.index(True)]))):
            one = [
                wrap_like(as_plain_tensor(leaf)[row], type(leaf), leaf) if cut else leaf
                for leaf, cut in zip(leaves, split, strict=True)
            ]
            results.append(flatten(apply(step, unflatten(one, structure), several)))
        passed_on = {id(leaf) for leaf in leaves}
        joined = [
            wrap_like(torch.stack([*map(as_plain_tensor, column)]), type(column[0]), column[0])
            if kind_of(column[0]) in PIXELS & ~Kind.PIL and id(column[0]) not in passed_on
            else column[0]
            if all(item is column[0] for item in column)
            else list(column)
            for column in zip(*(leaves for leaves, _ in results), strict=True)
        ]
        return unflatten(joined, results[0][1])

    def _find_range(self, at: int, sample: Any, several: bool) -> tuple[FusedRange, list[Any]]:
        """The program that starts at a step, and the leaves to call it with."""
        signatures: tuple[Signature, ...]
        structure: Hashable = None
        if isinstance(sample, _LONE):
            leaves, signatures = [sample], (signature_of(sample),)
            rows = choose_rows(leaves, signatures, self._per_sample) if signatures[0].ndim > 3 else "sample"
        else:
            leaves, structure = flatten(sample, packing=True)
            signatures = tuple(map(signature_of, leaves))
            rows = choose_rows(leaves, signatures, self._per_sample)
        key = at, structure, signatures, rows, several
        return self._ranges.get((key, torch.get_default_dtype()), functools.partial(self._compile, *key)), leaves

    def run(self, sample: Any, several: bool) -> Any:
        at, steps, count = 0, self._steps, len(self._steps)
        while at < count:
            if not self._graph_breaks[at]:
                (program, at, _), leaves = self._find_range(at, sample, several)
                if program is not None:
                    sample = program(leaves)
                if at == count:
                    break
            if steps[at] is self._owner:
                try:
                    sample = self._owner._run(sample, several)
                except Exception as error:
                    _blame(error, self._owner)
                    raise
            else:
                call = self._call_for_each if self._per_sample else apply
                sample = call_timed(self._activities[at], call, steps[at], sample, several)
            at += 1
        return sample
