"""Pipelines from functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from stoker._capture import convert
from stoker._conditionals import GraphBranching
from stoker.pipeline._pipeline import Pipeline

_PIPELINE_ARGUMENTS = frozenset(inspect.signature(Pipeline).parameters) | {"enable_conditionals"}

_Factory = Callable[..., Pipeline]


@overload
def pipeline_def(fn: Callable[..., Any], *, enable_conditionals: bool = False, **pipeline_kwargs: Any) -> _Factory: ...
@overload
def pipeline_def(
    fn: None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Callable[[Callable[..., Any]], _Factory]: ...
def pipeline_def(
    fn: Callable[..., Any] | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that returns nodes into one that returns a `Pipeline`.

    The new function takes the old one's arguments, and `Pipeline`'s by keyword. One that both have goes to both.

    Args:
        fn: The function that defines the graph.
        enable_conditionals: Lets `if`, `and`, `or` and `not` test nodes, here and in all that the function calls.
            Each sample then takes its own branch.
        **pipeline_kwargs: Defaults for `Pipeline`'s arguments.
    """
    if fn is None:
        return functools.partial(pipeline_def, enable_conditionals=enable_conditionals, **pipeline_kwargs)
    own_names = inspect.signature(fn).parameters

    @functools.wraps(fn)
    def create(*args: Any, **kwargs: Any) -> Pipeline:
        options = pipeline_kwargs | {name: value for name, value in kwargs.items() if name in _PIPELINE_ARGUMENTS}
        kwargs = {name: value for name, value in kwargs.items() if name in own_names or name not in _PIPELINE_ARGUMENTS}
        define = convert(fn, GraphBranching()) if options.pop("enable_conditionals", enable_conditionals) else fn
        pipeline = Pipeline(**options)
        with pipeline:
            outputs = define(*args, **kwargs)
            pipeline.set_outputs(*outputs if isinstance(outputs, tuple) else () if outputs is None else (outputs,))
        return pipeline

    return create
