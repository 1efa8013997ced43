"""Converts any callable: functions, methods, partials, classes and objects with `__call__`."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, TypeVar, cast

from stoker._frontends.dali.capture.branching import Branching
from stoker._frontends.dali.capture.call import Call
from stoker._frontends.dali.capture.rewrite import CALL, NEW_CALL, Rewritten, rewrite
from stoker._frontends.dali.capture.source import is_library
from stoker._frontends.dali.capture.state import StateFinder

F = TypeVar("F", bound=Callable[..., Any])

_UNCONVERTED = "_stoker_do_not_convert"
_rewrite_cache: dict[tuple[str, CodeType], Rewritten | None] = {}


def convert(function: F, branching: Branching) -> F:
    """Returns `function` with its conditions on nodes, and those of all that it calls, routed to `branching`."""
    converter = _Converter(branching)
    if isinstance(function, FunctionType):
        return cast(F, converter.convert_function(function, even_library=True))
    return cast(F, converter.convert_callee(function))


def do_not_convert(func: F) -> F:
    """Keeps a function, and all that it calls, as plain Python in a pipeline with `enable_conditionals=True`.

    Such a function cannot use `if`, `and`, `or` or `not` on a node.
    """
    marked: Any = func
    if isinstance(func, FunctionType):
        marked = _rebuild(func, func.__code__, {})
    elif not isinstance(func, type):
        marked = functools.update_wrapper(functools.partial(func), func)
    setattr(marked, _UNCONVERTED, True)
    return cast(F, marked)


class _Converter:
    def __init__(self, branching: Branching) -> None:
        self._branching = branching

    def convert_callee(self, target: Any) -> Any:
        """Returns what converted code calls in place of `target`."""
        cls = type(target)
        if cls is FunctionType:
            return self.convert_function(target)
        if cls is MethodType:
            if hasattr(type(target.__self__), _UNCONVERTED):
                return target
            return MethodType(self.convert_callee(target.__func__), target.__self__)
        if cls is functools.partial:
            if hasattr(target, _UNCONVERTED):
                return target
            return functools.partial(self.convert_callee(target.func), *target.args, **target.keywords)
        if target is locals or target is vars or target is dir:
            return functools.partial(_introspect, target)
        call = next((vars(base)["__call__"] for base in cls.__mro__ if "__call__" in vars(base)), None)
        if isinstance(call, FunctionType | staticmethod | classmethod):
            return self.convert_callee(call.__get__(target, cls)) if not hasattr(cls, _UNCONVERTED) else target
        if issubclass(cls, type) and not hasattr(target, _UNCONVERTED):
            initializer = target.__init__
            if isinstance(initializer, FunctionType) and self.convert_function(initializer) is not initializer:
                return functools.partial(self._construct, target)
        return target

    def _construct(self, cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        instance = cls.__new__(cls, *args, **kwargs)
        if cls in type(instance).__mro__:
            self.convert_callee(type(instance).__init__)(instance, *args, **kwargs)
        return instance

    def convert_function(self, function: FunctionType, even_library: bool = False) -> FunctionType:
        code, module = function.__code__, function.__globals__.get("__name__", "")
        if hasattr(function, _UNCONVERTED) or NEW_CALL in code.co_freevars:
            return function
        if is_library(module) and (hasattr(function, "__wrapped__") or not even_library):
            return self._convert_decorated(function)
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return function
        key = code.co_filename, code
        if key not in _rewrite_cache:
            _rewrite_cache[key] = rewrite(code, function.__globals__)
        rewritten = _rewrite_cache[key]
        if rewritten is None:
            return function
        finder = StateFinder(module.partition(".")[0], frozenset(code.co_names), rewritten.assigned, self._is_opaque)
        new_call = functools.partial(Call, self._branching, self.convert_callee, finder, rewritten.code.co_freevars)
        return _rebuild(function, rewritten.code, {NEW_CALL: CellType(new_call)})

    def _convert_decorated(self, wrapper: FunctionType) -> FunctionType:
        """A library's decorator, such as `torch.no_grad()`, stays as it is but gets the converted function to call."""
        wrapped = getattr(wrapper, "__wrapped__", None)
        if not isinstance(wrapped, FunctionType) or (converted := self.convert_function(wrapped)) is wrapped:
            return wrapper
        cells = zip(wrapper.__code__.co_freevars, wrapper.__closure__ or (), strict=True)
        replaced = {name: CellType(converted) for name, cell in cells if _holds(cell, wrapped)}
        return _rebuild(wrapper, wrapper.__code__, replaced)

    def _is_opaque(self, value: object) -> bool:
        return value is self._branching or self._branching.is_node(value)


def _holds(cell: CellType, value: object) -> bool:
    try:
        return cell.cell_contents is value
    except ValueError:
        return False


def _rebuild(function: FunctionType, code: CodeType, new_cells: dict[str, CellType]) -> FunctionType:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)) | new_cells
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    for name in ("__kwdefaults__", *functools.WRAPPER_ASSIGNMENTS):
        setattr(result, name, getattr(function, name))
    vars(result).update(vars(function))
    return result


def _introspect(builtin: Callable[..., Any], *args: Any) -> Any:
    """Does what `locals()`, `vars()` or `dir()` does, but hides the variables that conversion adds."""
    if args:
        return builtin(*args)
    variables = {name: value for name, value in sys._getframe(1).f_locals.items() if name not in (CALL, NEW_CALL)}
    return sorted(variables) if builtin is dir else variables
