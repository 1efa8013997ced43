"""Joins the values and the state that the two sides of a condition leave behind."""

import copy
import operator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker._frontends.dali.capture.branching import Branching, ConditionError, Unmergeable
from stoker._frontends.dali.capture.rewrite import ANY_ITEM
from stoker._frontends.dali.capture.state import Contents, Location, State

MISSING: Any = object()


@dataclass
class Merge:
    """Merges the two sides of one condition on a node."""

    branching: Branching
    predicate: Any
    where: str  # "file:line" of the condition
    true_state: State = field(default_factory=dict)
    false_state: State = field(default_factory=dict)
    _merged: dict[tuple[int, int], Any] = field(default_factory=dict)  # so that aliases stay aliases

    def merge_states(self, before: State, assigned: frozenset[str]) -> State:
        state = self.true_state | self.false_state
        for key, (place, if_true) in self.true_state.items():
            if_false = state[key][1]
            if not place.is_same(if_true, if_false):
                state[key] = place, self._merge_contents(place, if_true, if_false, before, assigned)
        return state

    def _holds_node(self, value: object) -> bool:
        if isinstance(value, list | tuple | dict):
            return any(map(self._holds_node, value.values() if isinstance(value, dict) else value))
        return self.branching.is_node(value)

    def _merge_contents(
        self, place: Location, if_true: Contents, if_false: Contents, before: State, assigned: frozenset[str]
    ) -> Contents:
        is_sequence = place.kind == "items" and not isinstance(place.owner, dict)
        if is_sequence and place.key in before:
            original = list(before[place.key][1].values())
            appended = [list(side.values()) for side in (if_true, if_false)]
            if all(len(items) >= len(original) and all(map(operator.is_, original, items)) for items in appended):
                added = [item for items in appended for item in items[len(original) :]]
                if not self._holds_node(added):  # the list is a log, so it keeps what both branches appended
                    return dict(enumerate([*original, *added]))
        if place.kind in ("array", "set") or (is_sequence and len(if_true) != len(if_false)):
            raise ConditionError(
                f"{self.where}: `{place.path}` is changed in place under a condition on a node, but one "
                f"{type(place.owner).__name__} serves all samples. Assign a value in each branch and use it afterwards."
            )
        contents = {}
        for key in if_true | if_false:
            sides = if_true.get(key, MISSING), if_false.get(key, MISSING)
            try:
                contents[key] = self.merge_values(place.path_of(key), *sides)
            except ConditionError as error:
                contents[key] = Unmergeable(str(error))
                if {"attributes": key, "items": ANY_ITEM}.get(place.kind) not in {None, *assigned}:
                    # A called function filled an empty slot: a cache, such as an operator made on first use.
                    previous = before[place.key][1].get(key) if place.key in before else None
                    if previous is None:
                        contents[key] = next((side for side in sides if side is not MISSING and side is not None), None)
        return contents

    def merge_values(self, path: str, if_true: Any, if_false: Any) -> Any:
        if if_true is if_false:
            return if_true
        key = id(if_true), id(if_false)
        if key not in self._merged:
            self._merged[key] = (
                self._merge_different(path, if_true, if_false),
                if_true,
                if_false,
            )  # keeps the ids in use
        return self._merged[key][0]

    def _merge_different(self, path: str, if_true: Any, if_false: Any) -> Any:
        sides = if_true, if_false
        for side in sides:
            if isinstance(side, Unmergeable):
                side.fail()
        if if_true is MISSING or if_false is MISSING:
            raise ConditionError(
                f"{self.where}: `{path}` is set only where this condition on a node is {if_false is MISSING}. "
                "Set it in both branches, or before the `if`."
            )
        if all(isinstance(side, tuple | list) for side in sides) or all(isinstance(side, dict) for side in sides):
            return self._merge_containers(path, if_true, if_false)
        if not any(map(self.branching.is_node, sides)) and _are_equal(if_true, if_false):
            return if_true
        if if_true is None or if_false is None:
            raise self._make_mismatch_error(path, *sides, "Give it a value in both branches.")
        try:
            return self.branching.merge(self.predicate, if_true, if_false)
        except (TypeError, ValueError) as error:
            raise self._make_mismatch_error(path, *sides, f"These cannot be merged: {error}") from None

    def _merge_containers(self, path: str, if_true: Any, if_false: Any) -> Any:
        true_items, false_items = _read_items(if_true, self.true_state), _read_items(if_false, self.false_state)
        same_fields = getattr(if_true, "_fields", None) == getattr(if_false, "_fields", None)
        if true_items.keys() != false_items.keys() or not same_fields:
            raise self._make_mismatch_error(path, if_true, if_false, "Both branches must give it the same structure.")
        items = {
            key: self.merge_values(f"{path}[{key!r}]", value, false_items[key]) for key, value in true_items.items()
        }
        if isinstance(if_true, dict):
            merged = copy.copy(if_true)
            merged.clear()
            merged.update(items)
            return merged
        return getattr(if_true, "_make", type(if_true))(items.values())

    def _make_mismatch_error(self, path: str, if_true: Any, if_false: Any, advice: str) -> ConditionError:
        subject = path.replace("<result>", "the result") if path.startswith("<") else f"`{path}`"
        return ConditionError(
            f"{self.where}: {subject} is {self._describe(if_true)} where this condition on a node is True, "
            f"and {self._describe(if_false)} where it is False. {advice}"
        )

    def _describe(self, value: Any) -> str:
        if self.branching.is_node(value):
            return "a node"
        if isinstance(value, dict):
            return f"a dict with the keys {list(value)}"
        if isinstance(value, tuple | list):
            return f"a {type(value).__name__} of {len(value)}"
        return repr(value)[:80]


def _read_items(container: Any, state: State) -> Contents:
    """Reads a container's items as they are in `state`, which is what one side left behind."""
    place = Location("items", container, "")
    return state[place.key][1] if place.key in state else place.read()


def _are_equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b)
    try:
        equal = a == b
    except (TypeError, ValueError, RuntimeError):  # the comparison met a node or an array
        return False
    return isinstance(equal, bool | np.bool_) and bool(equal)
