"""The cache of compiled programs, for pipelines' stages and for traced functions alike."""

from collections.abc import Callable, Hashable
from typing import ClassVar, Generic, TypeVar

T = TypeVar("T")

_MAX_PROGRAMS = 128


class ProgramCache(Generic[T]):
    """Maps what a program was compiled for to the program, and evicts the oldest.

    It takes no lock, so a hit costs one look-up and a fork is safe. Threads that miss at once each compile.
    """

    _current_generation: ClassVar[int] = 0

    def __init__(self) -> None:
        self._programs: dict[Hashable, T] = {}
        self._generation = ProgramCache._current_generation

    @staticmethod
    def invalidate_all() -> None:
        ProgramCache._current_generation += 1

    def find(self, key: Hashable) -> T | None:
        """For callers that would spend longer on making `get`'s function than on the look-up."""
        return self._programs.get(key) if self._generation == ProgramCache._current_generation else None

    def get(self, key: Hashable, compile: Callable[[], T]) -> T:
        if self._generation != ProgramCache._current_generation:
            self._programs, self._generation = {}, ProgramCache._current_generation
        if (program := self._programs.get(key)) is None:
            program = compile()
            self._programs = dict([*self._programs.items(), (key, program)][-_MAX_PROGRAMS:])
        return program
