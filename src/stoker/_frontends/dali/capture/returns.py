"""Which samples have returned what, as a tree over predicates.

Values are merged only when the function ends, and each merge lies in the branches that lead to it. No sample then
picks a side that was never computed for it.
"""

from dataclasses import dataclass, replace
from typing import Any

from stoker._frontends.dali.capture.branching import Branching
from stoker._frontends.dali.capture.merge import Merge
from stoker._frontends.dali.capture.state import State


@dataclass(frozen=True, eq=False)
class Returned:
    value: Any
    state: State  # the contents of the places that outlive the call


@dataclass(frozen=True, eq=False)
class Split:
    predicate: Any
    where: str
    before: State
    if_true: "Outcome"
    if_false: "Outcome"


Outcome = Returned | Split | None  # None: these samples have not returned


def is_running(outcome: Outcome) -> bool:
    """Whether any sample has yet to return."""
    if isinstance(outcome, Split):
        return is_running(outcome.if_true) or is_running(outcome.if_false)
    return outcome is None


def keep_returned(outcome: Outcome) -> Outcome:
    """Keeps only the part of the tree in which the samples have returned."""
    if not isinstance(outcome, Split):
        return outcome
    if_true, if_false = keep_returned(outcome.if_true), keep_returned(outcome.if_false)
    return replace(outcome, if_true=if_true, if_false=if_false) if if_true and if_false else if_true or if_false


def make_running_flag(outcome: Outcome, branching: Branching) -> Any:
    """Makes a node, or one bool for all samples, that is true for the samples that have yet to return."""
    if not isinstance(outcome, Split) or not is_running(outcome):
        return outcome is None
    with branching.branch(outcome.predicate, True):
        if_true = make_running_flag(outcome.if_true, branching)
    with branching.branch(outcome.predicate, False):
        if_false = make_running_flag(outcome.if_false, branching)
    return branching.merge(outcome.predicate, if_true, if_false)


def collapse(outcome: Outcome, branching: Branching, assigned: frozenset[str]) -> Returned:
    """Merges a tree in which every sample has returned into one result."""
    assert outcome is not None
    if isinstance(outcome, Returned):
        return outcome
    with branching.branch(outcome.predicate, True):
        if_true = collapse(outcome.if_true, branching, assigned)
    with branching.branch(outcome.predicate, False):
        if_false = collapse(outcome.if_false, branching, assigned)
    merge = Merge(branching, outcome.predicate, outcome.where, if_true.state, if_false.state)
    return Returned(
        merge.merge_values("<result>", if_true.value, if_false.value), merge.merge_states(outcome.before, assigned)
    )
