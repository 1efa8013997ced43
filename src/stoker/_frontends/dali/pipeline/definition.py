"""Pipelines from functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from stoker._frontends.dali.capture import convert
from stoker._frontends.dali.graph.conditionals import GraphBranching
from stoker._frontends.dali.pipeline.graph import as_tuple
from stoker._frontends.dali.pipeline.pipeline import Pipeline

_PIPELINE_ARGUMENTS = frozenset(inspect.signature(Pipeline).parameters) | {"enable_conditionals", "debug"}

_Definition = Callable[..., Any]
_Factory = Callable[..., Pipeline]


@overload
def pipeline_def(
    fn: _Definition, *, enable_conditionals: bool = False, debug: bool = False, **pipeline_kwargs: Any
) -> _Factory: ...
@overload
def pipeline_def(
    fn: None = None, *, enable_conditionals: bool = False, debug: bool = False, **pipeline_kwargs: Any
) -> Callable[[_Definition], _Factory]: ...
def pipeline_def(
    fn: _Definition | None = None, *, enable_conditionals: bool = False, debug: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that returns nodes into one that returns a `Pipeline`.

    The new function takes the old one's arguments, and `Pipeline`'s by keyword. One that both have goes to both.

    Args:
        fn: The function that defines the graph.
        enable_conditionals: Lets `if`, `and`, `or` and `not` test nodes, here and in all that the function calls.
            Each sample then takes its own branch.
        debug: Runs the function for every batch, and each operator as it is called, so that `node.get()`, `print`
            and breakpoints show data. The results are those of the compiled pipeline.
        **pipeline_kwargs: Defaults for `Pipeline`'s arguments.
    """
    defaults = {"enable_conditionals": enable_conditionals, "debug": debug, **pipeline_kwargs}
    if fn is None:
        return functools.partial(pipeline_def, **defaults)
    own_names = inspect.signature(fn).parameters

    @functools.wraps(fn)
    def create(*args: Any, **kwargs: Any) -> Pipeline:
        options = defaults | {name: value for name, value in kwargs.items() if name in _PIPELINE_ARGUMENTS}
        kwargs = {name: value for name, value in kwargs.items() if name in own_names or name not in _PIPELINE_ARGUMENTS}
        define = convert(fn, GraphBranching()) if options.pop("enable_conditionals") else fn
        debugging = options.pop("debug")
        pipeline = Pipeline(**options)
        if debugging:
            pipeline._enable_debug(functools.partial(define, *args, **kwargs))
        else:
            with pipeline:
                pipeline.set_outputs(*as_tuple(define(*args, **kwargs)))
        return pipeline

    return create
