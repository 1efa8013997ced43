"""Captures Python's `if`, `x if c else y`, `and`, `or` and `not` when they test a graph node.

`convert` recompiles a function from its source (`source`, `rewrite`) so that it reports each condition to a `Call`.
On a node, the `Call` runs both sides from the same `state` and joins what they leave behind (`merge`). On anything
else the code does what Python does. Converted code keeps its file name and line numbers.
"""

from stoker._frontends.dali.capture.branching import Branching, ConditionError
from stoker._frontends.dali.capture.callables import convert, do_not_convert

__all__ = ["Branching", "ConditionError", "convert", "do_not_convert"]
