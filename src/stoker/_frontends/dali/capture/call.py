"""One running call of a converted function: the conditions that are open in it, and what it has returned so far."""

import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import FunctionType, TracebackType
from typing import Any

from stoker._frontends.dali.capture.branching import Branching, ConditionError, Unmergeable
from stoker._frontends.dali.capture.merge import Merge
from stoker._frontends.dali.capture.returns import (
    Outcome,
    Returned,
    Split,
    collapse,
    is_running,
    keep_returned,
    make_running_flag,
)
from stoker._frontends.dali.capture.state import Location, State, StateFinder, read_state, write_state


@dataclass
class _Fork:
    """An open condition on a node."""

    site: int
    predicate: Any
    where: str
    before: State
    branch: ExitStack = field(default_factory=ExitStack)
    true_outcome: Outcome = None
    true_state: State = field(default_factory=dict)


@dataclass
class _Remainder(_Fork):
    """Some samples have returned. Until the enclosing branch or the function ends, code runs for the others."""

    taken: bool = True
    returned: Outcome = None


class Call:
    """Converted code reports to this (see `rewrite`). The closure of `variables` holds the cells of its variables."""

    def __init__(
        self,
        branching: Branching,
        callee: Callable[[Any], Any],
        finder: StateFinder,
        free_names: Collection[str],
        variables: FunctionType,
    ) -> None:
        self.callee = callee
        self.value: Any = None
        self._branching = branching
        self._finder = finder
        self._open: list[_Fork] = []
        self._tests: dict[int, tuple[Any, bool | None]] = {}  # the value at each site, and its truth unless a node
        self._outcome: Outcome = None  # set once every sample on the current path has returned
        self._last_returned: State = {}

        cells = zip(variables.__closure__ or (), variables.__code__.co_freevars, strict=True)
        self._variables = [Location("variable", cell, name) for cell, name in cells]
        self._globals = Location("globals", variables.__globals__, "", finder.names.__contains__)
        # What the caller can see after the call: the arguments' contents, and the variables of enclosing functions.
        self._arguments = [(place.path, value) for place in self._variables for value in place.read().values()]
        self._shared = [self._globals, *(place for place in self._variables if place.path in free_names)]

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        while self._open:
            self._open.pop().branch.close()

    @property
    def live(self) -> bool:
        return self._outcome is None

    def use(self, value: Any) -> Any:
        if type(value) is Unmergeable:
            raise ConditionError(f"{value.reason} It is used at {_find_user_line()}.")
        return value

    def to_bool(self, value: Any) -> Any:
        return self._branching.condition(value) if self._branching.is_node(value) else bool(value)

    def negate(self, value: Any) -> Any:
        return self._branching.negate(value) if self._branching.is_node(value) else not value

    def plain(self, value: Any, construct: str) -> Any:
        if self._branching.is_node(value):
            raise ConditionError(
                f"{_find_user_line()}: {construct} cannot test a node, whose value differs from sample to sample. "
                "Loop a fixed number of times, with an `if` statement inside."
            )
        return value

    def jump(self, keyword: str, sites_in_loop: tuple[int, ...]) -> None:
        if any(fork.site in sites_in_loop for fork in self._open):
            raise ConditionError(
                f"{_find_user_line()}: `{keyword}` cannot depend on a node, whose value differs from sample to sample. "
                "Put the rest of the loop's body under the `if` instead."
            )

    def suspend(self, value: Any, keyword: str) -> Any:
        if self._open:
            raise ConditionError(
                f"{_find_user_line()}: a generator's `{keyword}` cannot depend on a node. "
                "Assign a value in each branch, and yield it after the `if`."
            )
        return value

    def begin(self, site: int, test: Any) -> bool:
        """Opens a condition, and tells whether to run its true side."""
        if not self._branching.is_node(test):
            truth = bool(test)
            self._tests[site] = test, truth
            return truth
        if not self.live:
            raise ConditionError(
                f"{_find_user_line()}: `finally` cannot test a node after a `return` that depends on one."
            )
        self._tests[site] = test, None
        before = self._finder.snapshot([*self._variables, self._globals])
        self._enter(_Fork(site, self._branching.condition(test), _find_user_line(), before), True)
        return True

    def test(self, site: int) -> Any:
        return self._tests[site][0]

    def otherwise(self, site: int) -> bool:
        """Ends the true side, and tells whether to run the false side."""
        truth = self._tests[site][1]
        if truth is not None:
            return not truth
        fork, fork_outcome = self._close(site)
        fork.true_outcome, fork.true_state = fork_outcome, _read_again(fork.before)
        write_state(fork.before)
        self._enter(fork, False)
        return True

    def end(self, site: int) -> None:
        if self._tests.pop(site)[1] is None:
            self._join(site)

    def choose(self, site: int, if_true: Any, if_false: Any) -> Any:
        """Ends a conditional expression, and gives its value."""
        truth = self._tests.pop(site)[1]
        if truth is not None:
            return if_true if truth else if_false
        return self._join(site).merge_values("<result>", if_true, if_false)

    def leave(self, value: Any) -> bool:
        """Records a `return`. True if it holds for all samples, so that the function can return `self.value` now."""
        if not self._open:
            self.value = value
            return True
        visible = self._finder.snapshot(self._shared, [*self._arguments, ("<result>", value)])
        watched = {key for fork in self._open for key in fork.before}
        self._last_returned = {key: entry for key, entry in visible.items() if key in watched}
        self._outcome = Returned(value, self._last_returned)
        return False

    def finish(self) -> Any:
        """Merges and returns the function's result, once its last statement has run."""
        if self.live and self.leave(None):
            return None
        outcome = self._close_remainders()
        self._expect(None)
        result = collapse(outcome, self._branching, self._finder.assigned)
        # Write only what merging changed: `finally` and `with` blocks have run since the last `return`.
        for key, (place, merged) in result.state.items():
            if key not in self._last_returned:
                place.write(merged)
            elif not place.is_same(merged, then := self._last_returned[key][1]):
                place.write(place.read() | {k: v for k, v in merged.items() if k not in then or then[k] is not v})
        return result.value

    def _enter(self, fork: _Fork, taken: bool) -> None:
        fork.branch.enter_context(self._branching.branch(fork.predicate, taken))
        self._open.append(fork)

    def _close(self, site: int) -> tuple[_Fork, Outcome]:
        outcome = self._close_remainders()
        self._expect(site)
        fork = self._open.pop()
        fork.branch.close()
        return fork, outcome

    def _close_remainders(self) -> Outcome:
        outcome, self._outcome = self._outcome, None
        while self._open and isinstance(rest := self._open[-1], _Remainder):
            self._open.pop().branch.close()
            sides = (outcome, rest.returned) if rest.taken else (rest.returned, outcome)
            outcome = Split(rest.predicate, rest.where, rest.before, *sides)
        return outcome

    def _expect(self, site: int | None) -> None:
        if self._open and self._open[-1].site != site:
            raise ConditionError(
                f"{self._open[-1].where}: an exception left this condition on a node and was caught outside it. "
                "Both branches run once for all samples, so catch it inside the branch."
            )

    def _join(self, site: int) -> Merge:
        fork, false_outcome = self._close(site)
        merge = Merge(self._branching, fork.predicate, fork.where, fork.true_state, _read_again(fork.before))
        outcome = Split(fork.predicate, fork.where, fork.before, fork.true_outcome, false_outcome)
        true_runs_on, false_runs_on = is_running(outcome.if_true), is_running(outcome.if_false)
        if not (true_runs_on or false_runs_on):
            self._outcome = outcome
            return merge
        if returned := keep_returned(outcome):
            if true_runs_on != false_runs_on and (outcome.if_true is None or outcome.if_false is None):
                predicate, taken = fork.predicate, true_runs_on
            else:
                predicate, taken = self._branching.condition(make_running_flag(outcome, self._branching)), True
            self._enter(_Remainder(0, predicate, fork.where, fork.before, taken=taken, returned=returned), taken)
        if true_runs_on:
            write_state(merge.merge_states(fork.before, self._finder.assigned) if false_runs_on else fork.true_state)
        return merge


def _read_again(state: State) -> State:
    return read_state(place for place, _ in state.values())


def _find_user_line() -> str:
    """Gives the file and line that the converted function is at, for messages. Only `Call`'s methods may call it."""
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
