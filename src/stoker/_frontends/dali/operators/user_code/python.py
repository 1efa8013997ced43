"""Operators that call the user's Python function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from stoker._core.batch import Array
from stoker._ir.nodes import Port
from stoker._ops.arguments import ArgumentKind, at_least
from stoker._ops.declaration import Operator, operator
from stoker._runtime.user_code.functions import GpuForm, Parallel, UserFunction, as_capsule, as_is


def _to_function(value: Any) -> Any:
    if not callable(value):
        raise TypeError("callable")
    return value


def _to_parallel(value: Any) -> Any:
    if value is not False and not (isinstance(value, str) and value in ("threads", "processes")):
        raise ValueError('"threads", "processes" or False')
    return value


def _to_layouts(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if not isinstance(value, list | tuple) or not all(isinstance(item, str | None) for item in value):
        raise TypeError("a layout or a list of layouts")
    return tuple(item or "" for item in value)


def expand_layouts(count: int, layouts: str | tuple[str, ...] | None, name: str) -> tuple[str, ...]:
    """Gives each output a layout. A single one is for all outputs, and a short list is for the first ones."""
    if not isinstance(layouts, tuple):
        return (layouts or "",) * count
    if len(layouts) > count:
        raise ValueError(f"{name}={list(layouts)} has more entries than the {count} output(s)")
    return layouts + ("",) * (count - len(layouts))


Layouts = Annotated[Any, ArgumentKind(_to_layouts, "str | Sequence[str]", opaque=True)]


@dataclass(frozen=True)
class CallOptions:
    """The arguments that every Python operator takes.

    Args:
        function: Gets a value for each input, and returns one for each output: a tuple if there are several. Inputs
            are views that stay valid if it keeps them. It must not change one that another operator or the caller
            also gets. `stoker.sample_rng()` gives it random numbers.
        num_outputs: How many values it returns.
        output_layouts: One layout for all outputs, or a list.
        parallel: False calls it in order, on one thread, so it may keep state. "threads" suits code that releases
            the GIL, as NumPy and OpenCV do. "processes" suits code that holds it; the function is then pickled.
    """

    function: Annotated[Callable[..., Any], ArgumentKind(_to_function, "Callable[..., Any]", opaque=True)]
    num_outputs: Annotated[int, at_least(0)] = 1
    output_layouts: Layouts | None = None
    parallel: Annotated[Parallel, ArgumentKind(_to_parallel, "Literal['threads', 'processes', False]", opaque=True)] = (
        False
    )

    def make_function(self, present: Callable[[Array], Any], batched: bool, gpu_form: GpuForm = None) -> UserFunction:
        layouts = expand_layouts(self.num_outputs, self.output_layouts, "output_layouts")
        return UserFunction(self.function, present, layouts, batched, self.parallel, gpu_form)


def python_operator(name: str, **options: Any) -> Callable[[Callable[..., Any]], Operator]:
    """Declares a Python operator. It runs even if nothing reads its outputs, because the function may have effects."""
    options["positional"] = ("function", "num_outputs", "device", *options.get("hints", ()), "batch_processing")
    return operator(name, outputs=lambda given: given.get("num_outputs", 1), hosted=True, has_effects=True, **options)


@python_operator("python_function")
def python_function(*inputs: Port, calling: CallOptions, batch_processing: bool = False) -> UserFunction:
    """Calls a Python function on NumPy arrays.

    Args:
        batch_processing: Calls it once a batch, with a list of arrays for each input and output.
    """
    return calling.make_function(as_is, batch_processing, "array")


@python_operator("dl_tensor_python_function", hints={"synchronize_stream": True})
def dl_tensor_python_function(*inputs: Port, calling: CallOptions, batch_processing: bool = True) -> UserFunction:
    """Calls a Python function on DLPack capsules, whose memory is aligned to 64 bytes.

    PyTorch and TensorFlow take a capsule as it is. For NumPy and JAX, wrap it in `stoker.tensors.TensorCPU`. The
    function returns capsules, or any array.

    Args:
        batch_processing: Calls it once a batch, with a list of capsules for each input and output.
    """
    return calling.make_function(as_capsule, batch_processing, "dlpack")
