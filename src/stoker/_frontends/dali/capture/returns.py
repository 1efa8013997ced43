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
    state: State  # of what outlives the call


@dataclass(frozen=True, eq=False)
class Split:
    predicate: Any
    where: str
    before: State
    if_true: "Outcome"
    if_false: "Outcome"


Outcome = Returned | Split | None  # None: these samples have not returned


def still_running(outcome: Outcome) -> bool:
    """Whether any sample has yet to return."""
    if isinstance(outcome, Split):
        return still_running(outcome.if_true) or still_running(outcome.if_false)
    return outcome is None


def only_returned(outcome: Outcome) -> Outcome:
    """The tree for just those samples that have returned."""
    if not isinstance(outcome, Split):
        return outcome
    if_true, if_false = only_returned(outcome.if_true), only_returned(outcome.if_false)
    return replace(outcome, if_true=if_true, if_false=if_false) if if_true and if_false else if_true or if_false


def running_flag(outcome: Outcome, branching: Branching) -> Any:
    """A node, or a bool for all samples, that is true for the samples that have yet to return."""
    if not isinstance(outcome, Split) or not still_running(outcome):
        return outcome is None
    with branching.branch(outcome.predicate, True):
        if_true = running_flag(outcome.if_true, branching)
    with branching.branch(outcome.predicate, False):
        if_false = running_flag(outcome.if_false, branching)
    return branching.merge(outcome.predicate, if_true, if_false)


def collapse(outcome: Outcome, branching: Branching, assigned: frozenset[str]) -> Returned:
    """The one result of a tree in which every sample has returned."""
    assert outcome is not None
    if isinstance(outcome, Returned):
        return outcome
    with branching.branch(outcome.predicate, True):
        if_true = collapse(outcome.if_true, branching, assigned)
    with branching.branch(outcome.predicate, False):
        if_false = collapse(outcome.if_false, branching, assigned)
    merge = Merge(branching, outcome.predicate, outcome.where, if_true.state, if_false.state)
    return Returned(merge.values("<result>", if_true.value, if_false.value), merge.states(outcome.before, assigned))
