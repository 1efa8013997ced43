"""What is going on while a user's code builds a graph: the pipeline, the branch, and the line of that code."""

import itertools
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from stoker._graph.nodes import Branch, Node, Port, describe_call
from stoker._operators.declaration import Operator

_PACKAGE = str(Path(__file__).parent) + "/"


@dataclass
class Draft:
    """The graph of one pipeline, while it is being written."""

    pipeline: Any
    ordinals: Iterator[int] = field(default_factory=itertools.count)
    sinks: list[Node] = field(default_factory=list)  # run although no output needs them


class _State(threading.local):
    def __init__(self) -> None:
        self.drafts: list[Draft | None] = []
        self.branch: Branch | None = None


state = _State()


def current_draft() -> Draft | None:
    return state.drafts[-1] if state.drafts else None


def _users_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_PACKAGE) or frame.f_globals.get("__name__") == "contextlib"
    ):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def users_line() -> str:
    frame, _ = _users_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, stacklevel=_users_frame()[1])


@contextmanager
def blaming(operator: str) -> Iterator[None]:
    """Adds the operator and the user's line to a complaint about a call."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(describe_call(operator, users_line(), error)) from None


def add_node(
    operator: Operator,
    inputs: Sequence[Port],
    arguments: Mapping[str, Any],
    *,
    name: str | None = None,
    device: str = "cpu",
    seed: int | None = None,
    preserve: bool = False,
) -> Node:
    """`arguments` have been checked."""
    draft = current_draft()
    # A source gives a whole batch wherever it is called, and a constant is the same in every branch.
    unconditional = not inputs and (operator.hosted or not operator.random)
    unconditional = unconditional and not any(isinstance(value, Port) for value in arguments.values())
    node = Node(
        operator,
        tuple(inputs),
        arguments,
        outputs=operator.outputs if isinstance(operator.outputs, int) else operator.outputs(arguments),
        branch=None if unconditional else state.branch,
        name=name,
        device=device,
        seed=seed,
        ordinal=next(draft.ordinals) if draft and operator.random else None,
        location=users_line(),
    )
    if preserve and draft:
        draft.sinks.append(node)
    return node
