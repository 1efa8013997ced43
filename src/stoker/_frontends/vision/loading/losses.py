"""Tells whether an error has harmed the iterator that it came out of, so that a stream cannot go on."""

import gc
import inspect
import itertools
import traceback
from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any, NoReturn

# They take an item from each of their sources in turn.
_PAIRING = zip, map, itertools.zip_longest
_CALLS_TO_END = 3


class DeadEnd:
    """A loop that cannot go on says so three times and then ends, or code that catches errors would never get out."""

    _calls = 0

    def report(self, message: str) -> NoReturn:
        self._calls += 1
        if self._calls > _CALLS_TO_END:
            raise StopIteration
        raise RuntimeError(message + ". The next call ends this loop" * (self._calls == _CALLS_TO_END))


def _list_causes(error: BaseException | None, outside: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error is not outside and not any(error is cause for cause in causes):
        causes.append(error)
        error = error.__cause__ or error.__context__
    return [cause for cause in causes if not isinstance(cause, StopIteration | GeneratorExit)]


def _list_parts(iterator: Iterator[Any]) -> list[Any]:
    """The sources and functions that make an iterator's items. Python's own show them only to the collector."""
    if inspect.isgenerator(iterator):
        return []
    if inspect.isfunction(method := type(iterator).__next__):
        return [method]
    held = gc.get_referents(iterator)
    if isinstance(iterator, _PAIRING):
        held = [*next((value for value in held if type(value) is tuple), ()), *held]
    return [value for value in held if isinstance(value, Iterator) or (callable(value) and value is not type(iterator))]


def _get_code(function: Any) -> CodeType | None:
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def _calls(part: Any, code: CodeType | None) -> bool:
    """None stands for any function that is not written in Python."""
    if isinstance(part, Iterator):
        return any(_calls(inner, code) for inner in _list_parts(part))
    return _get_code(part) is code


def _describe_harm(iterator: Iterator[Any], raiser: CodeType | None) -> str | None:
    sources = [part for part in _list_parts(iterator) if isinstance(part, Iterator)]
    if isinstance(iterator, itertools.islice) and not sources:  # it lets go of its source when it ends
        return "ended an itertools.islice, whose other items are lost"
    ahead = sources[:-1] if isinstance(iterator, _PAIRING) else sources if isinstance(iterator, enumerate) else []
    if any(_calls(source, raiser) for source in ahead):
        return f"put {type(iterator).__name__}() out of step, so that it would pair the wrong items"
    return next(filter(None, (_describe_harm(source, raiser) for source in sources)), None)


def describe_loss(error: BaseException, outside: BaseException | None, items: Iterator[Any]) -> str | None:
    """For an error that `next(items)` has raised in the caller's frame. `outside` was being handled before that."""
    # An exception ends every generator that it passes through, though an iterator around that one may go on.
    for cause in _list_causes(error, outside):
        for frame, line in traceback.walk_tb(cause.__traceback__):
            if (code := frame.f_code).co_flags & inspect.CO_GENERATOR:
                return f"ended the generator {code.co_qualname} ({code.co_filename}:{line}), whose other items are lost"
    _, *called = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return _describe_harm(items, called[0] if called else None)
