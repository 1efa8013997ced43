"""An operator is declared once, as a function from tensors and arguments to tensors.

Its positional parameters are the inputs, and its keyword-only parameters are the arguments (see `arguments`). A
parameter annotated with a dataclass stands for that class's fields, so that operators can share arguments; the class's
docstring holds their entries for `Args:`. A parameter called `given` gets the names that the user passed.
"""

import dataclasses
import difflib
import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from stoker._ir.nodes import Port
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import transpose_view
from stoker._ops.arguments import ArgumentKind, kind_of

REQUIRED: Any = inspect.Parameter.empty
_INTERLEAVED = {"CHW": "HWC", "FCHW": "FHWC", "CFHW": "FHWC"}


def default(value: object) -> Any:
    """Writes a default as users would pass it, where the body gets another type (a `Vector`, a NumPy type)."""
    return value


def _to_layout(images: Tensor, layout: str) -> Tensor:
    return transpose_view(images, [images.layout.index(name) for name in layout]) if layout else images


class Argument(NamedTuple):
    kind: ArgumentKind
    default: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Operator:
    """An operator's declaration.

    Attributes:
        name: Its dotted path, such as "decoders.image". Errors, fingerprints and random keys use it.
        outputs: A number, or a function of the checked arguments that the user gave.
        output_per_input: Whether it has one more output for each input.
        outputs_named_by: An argument that is a dict. A call then returns the outputs as a dict with the same keys.
        random: Whether it draws random numbers, and so has a use for `seed`.
        hosted: Whether its body returns something that the runtime runs between programs, instead of tensors.
        is_source: Whether it is hosted and brings samples in, as readers do.
        has_effects: Whether it runs even if nothing reads its outputs.
        mixes_samples: Tells from the checked arguments whether it reads other samples of its first input.
        channels_last: Whether its body needs interleaved images. Planar ones are then transposed before and after it.
        framewise_from: If an input at this position or later has an F axis, the operator runs on each frame by itself.
            Any operator does so when an argument has a value for each frame.
        positional: The arguments that may be given by position, where there are no inputs to take their place.
        hints: Arguments that only tune a peer's speed or memory, with their defaults. They are accepted and unused.
        renamed: Old names of arguments.
        devices: The values that `device` may have.
        variant: Gives the operator to run instead for some checked arguments, such as a hosted one, or None.
        sequel: Gives the operator to run after this one for some checked arguments, or None. The sequel takes all of
            this one's outputs and gives those that users get, which lets a reader end in compiled work. Arguments that
            are nodes go only to the sequel.
    """

    name: str
    body: Callable[..., Any]
    outputs: int | Callable[[Mapping[str, Any]], int] = 1
    output_per_input: bool = False
    outputs_named_by: str | None = None
    random: bool = False
    hosted: bool = False
    is_source: bool = False
    has_effects: bool = False
    mixes_samples: Callable[[Mapping[str, Any]], bool] | None = None
    channels_last: bool = False
    framewise_from: int | None = None
    positional: tuple[str, ...] = ()
    hints: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    renamed: Mapping[str, str] = dataclasses.field(default_factory=dict)
    devices: tuple[str, ...] = ("cpu", "gpu")
    variant: Callable[[Mapping[str, Any]], "Operator | None"] = lambda arguments: None
    sequel: Callable[[Mapping[str, Any]], "Operator | None"] = lambda arguments: None

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.body).parameters.values())

    @cached_property
    def inputs(self) -> list[inspect.Parameter]:
        return [parameter for parameter in self._parameters if parameter.kind is not parameter.KEYWORD_ONLY]

    @cached_property
    def _groups(self) -> dict[str, Any]:
        keywords = self._parameters[len(self.inputs) :]
        return {
            keyword.name: keyword.annotation for keyword in keywords if dataclasses.is_dataclass(keyword.annotation)
        }

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        parameters: list[inspect.Parameter] = []
        for keyword in self._parameters[len(self.inputs) :]:
            if keyword.name in self._groups:
                parameters += inspect.signature(keyword.annotation).parameters.values()
            elif keyword.name != "given":
                parameters.append(keyword)
        return {parameter.name: Argument(kind_of(parameter.annotation), parameter.default) for parameter in parameters}

    @cached_property
    def documentation(self) -> str:
        """The body's docstring, which ends with its `Args:` section if it has one, and the shared arguments'."""
        text = inspect.getdoc(self.body) or ""
        if "\nArgs:\n" not in text:
            text += "\n\nArgs:"
        shared = [(inspect.getdoc(group) or "").partition("\nArgs:\n")[2] for group in self._groups.values()]
        return "\n".join([text, *(textwrap.indent(textwrap.dedent(entries), "    ") for entries in shared)])

    def check_input_count(self, count: int) -> None:
        least = sum(p.default is REQUIRED and p.kind is not p.VAR_POSITIONAL for p in self.inputs)
        most = None if any(p.kind is p.VAR_POSITIONAL for p in self.inputs) else len(self.inputs)
        if count < least or (most is not None and count > most):
            expected = f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
            raise TypeError(f"it takes {expected} positional input(s), but got {count}")

    def check_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Drops hints and Nones, and checks the rest. A `Port` is a value that varies by sample."""
        checked: dict[str, Any] = {}
        for written, value in arguments.items():
            name = self.renamed.get(written, written)
            if name not in self.arguments and name not in self.hints:
                similar = difflib.get_close_matches(name, [*self.arguments, *self.hints], n=1)
                advice = (
                    f"Did you mean {similar[0]}?" if similar else f"It takes: {', '.join(self.arguments) or 'none'}"
                )
                raise TypeError(f"it has no argument {name!r}. {advice}")
            if value is None or name in self.hints:
                continue
            if name in checked:
                raise TypeError(f"{name} was given twice, once under its old name")
            kind = self.arguments[name].kind
            if isinstance(value, Port) and kind.column_type is None:
                raise TypeError(f"{name} must be a constant: it cannot vary by sample, but a node was given")
            checked[name] = value if isinstance(value, Port) else kind.check(name, value)
        return checked

    def check_complete(self, arguments: Mapping[str, Any]) -> None:
        for name, argument in self.arguments.items():
            if argument.default is REQUIRED and name not in arguments:
                raise TypeError(f"the argument {name} is required")

    def lower(self, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any:
        """Calls the body with the inputs, and with the checked arguments completed by their defaults."""
        values: dict[str, Any] = {}
        for name, (kind, value) in self.arguments.items():
            if name in arguments:
                value = arguments[name]
            elif value is not None:
                value = kind.check(name, value)
            values[name] = kind.plan(name, value)
        for name, group in self._groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        if any(parameter.name == "given" for parameter in self._parameters):
            values["given"] = frozenset(arguments)
        if self.channels_last and (layout := inputs[0].layout) in _INTERLEAVED:
            images = (_to_layout(image, _INTERLEAVED.get(image.layout, image.layout)) for image in inputs)
            return _to_layout(self.body(*images, **values), layout)
        return self.body(*inputs, **values)


def operator(name: str, **options: Any) -> Callable[[Callable[..., Any]], Operator]:
    """Declares an operator. The options are `Operator`'s attributes."""
    return lambda body: Operator(name, body, **options)
