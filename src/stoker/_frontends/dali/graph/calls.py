"""Turns an operator's declaration into its function under `fn` and its class under `ops`."""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from stoker._frontends.dali.graph.building import add_node, annotate_errors
from stoker._frontends.dali.graph.data_node import DataNode, as_node, is_debug_batch
from stoker._frontends.dali.operators.tensor.mixing import settle
from stoker._ir.nodes import Port
from stoker._ops.arguments import kind_of
from stoker._ops.declaration import Operator

# The arguments that every operator takes.
_COMMON = {"device": None, "name": None, "seed": -1, "preserve": False, "bytes_per_sample_hint": (0,)}
_Parameter = inspect.Parameter


def _as_argument(value: Any) -> Any:
    if isinstance(value, list | tuple) and any(isinstance(item, DataNode) for item in value):
        raise TypeError("an argument cannot be a list that holds nodes: join them with fn.stack")
    return value._port if isinstance(value, DataNode) else value


def _check_keywords(operator: Operator, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Checks a call's keywords, and splits them into the operator's own arguments and the options of its node."""
    options: dict[str, Any] = {
        name: kind_of(kind).check(name, given[name])
        for name, kind in (("device", str), ("name", str), ("seed", int), ("preserve", bool))
        if given.get(name) is not None
    }
    if options.get("device", "cpu") not in operator.devices:
        raise ValueError(f"device must be {' or '.join(map(repr, operator.devices))}, but device={options['device']!r}")
    if options.get("seed", 0) < 0:
        del options["seed"]
    arguments = {name: value for name, value in given.items() if name not in _COMMON}
    for name, value in arguments.items():
        if name in operator.arguments and operator.arguments[name].kind.column_type and is_debug_batch(value):
            arguments[name] = as_node(value)
    return operator.check_arguments({name: _as_argument(value) for name, value in arguments.items()}), options


def _bind_positional(operator: Operator, values: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    if len(values) > len(operator.positional):
        raise TypeError(f"it takes {len(operator.positional)} argument(s) by position, but got {len(values)}")
    named = dict(zip(operator.positional, values, strict=False))
    if twice := sorted(named.keys() & keywords.keys()):
        raise TypeError(f"{twice[0]} was given both by position and by name")
    return named | dict(keywords)


def _split_input_sets(inputs: Sequence[Any]) -> list[Sequence[Any]] | None:
    """If some inputs are lists of nodes, gives a set of inputs for each entry. The operator is called once a set."""
    listed = [isinstance(value, list) and any(isinstance(item, DataNode) for item in value) for value in inputs]
    lengths = {len(value) for value, is_list in zip(inputs, listed, strict=True) if is_list}
    if len(lengths) > 1:
        raise ValueError(f"lists of inputs must have one length, but have {sorted(lengths)}")
    if not lengths:
        return None
    return [[v[i] if is_list else v for v, is_list in zip(inputs, listed, strict=True)] for i in range(lengths.pop())]


def _call(operator: Operator, inputs: Sequence[Any], arguments: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
    if (sets := _split_input_sets(inputs)) is not None:
        results = [_call(operator, one_set, arguments, options) for one_set in sets]
        if len(results) == 1:
            return results[0]
        return results if isinstance(results[0], DataNode) else [list(column) for column in zip(*results, strict=True)]
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    operator.check_input_count(len(inputs))
    operator.check_complete(arguments)
    nodes = [as_node(value) for value in inputs]
    on_gpu = "gpu" in operator.devices and any(node.device == "gpu" for node in nodes)
    sequel = operator.sequel(arguments)
    own = {name: value for name, value in arguments.items() if not (sequel and isinstance(value, Port))}
    ports = [node._port for node in nodes]
    if operator.mixes_samples and operator.mixes_samples(arguments):
        ports[0] = Port(add_node(settle, ports[:1], {}))
    node = add_node(operator, ports, own, **{"device": "gpu" if on_gpu else "cpu", **options})
    if sequel:
        later = {name: value for name, value in arguments.items() if name in sequel.arguments}
        node = add_node(sequel, node.ports(), later, device=node.device)
    outputs = [DataNode(Port(node, i), "cpu" if node.device == "cpu" else "gpu") for i in range(node.outputs)]
    if operator.outputs_named_by:
        return dict(zip(arguments[operator.outputs_named_by], outputs, strict=True))
    always_a_list = operator.is_source and "num_outputs" in arguments
    return outputs[0] if len(outputs) == 1 and not always_a_list else outputs or None


def _list_input_parameters(operator: Operator) -> list[_Parameter]:
    return [parameter.replace(annotation=_Parameter.empty) for parameter in operator.inputs]


def _list_keyword_parameters(operator: Operator, positional: Sequence[str]) -> list[_Parameter]:
    defaults = {name: argument.default for name, argument in operator.arguments.items()}
    defaults |= {**operator.hints, **dict.fromkeys(operator.renamed), **_COMMON}
    first = [_Parameter(name, _Parameter.POSITIONAL_OR_KEYWORD, default=defaults.pop(name)) for name in positional]
    return first + [_Parameter(name, _Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]


def _make_docstring(operator: Operator) -> str:
    lines = [operator.documentation]
    if operator.random or operator.has_effects:
        lines.append("    seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.")
    lines.append(f"    device: {' or '.join(map(repr, operator.devices))}.")
    varying = [name for name, argument in operator.arguments.items() if argument.kind.column_type]
    for title, names in (("Can be nodes, with a value for each sample", varying), ("Without effect", operator.hints)):
        if names:
            lines.append("\n" + textwrap.fill(f"{title}: {', '.join(names)}.", 112))
    return "\n".join(lines)


def make_function(operator: Operator) -> Any:
    """Makes the function that adds the operator to a graph. `export_functions` gives it its public name."""
    positional = operator.positional if operator.is_source and not operator.name.startswith("readers.") else ()

    def call(*inputs: Any, **arguments: Any) -> Any:
        with annotate_errors(operator.name):
            if positional:
                inputs, arguments = (), _bind_positional(operator, inputs, arguments)
            return _call(operator, inputs, *_check_keywords(operator, arguments))

    call.__name__ = call.__qualname__ = operator.name.rpartition(".")[2]
    call.__doc__ = _make_docstring(operator)
    keywords = _list_keyword_parameters(operator, positional)
    signature = inspect.Signature([*_list_input_parameters(operator), *keywords])
    call.__dict__.update(__signature__=signature, _operator=operator)
    return call


class OperatorObject:
    """An operator and some of its arguments. Each call adds a node, with random numbers of its own."""

    _operator: ClassVar[Operator]

    def __init__(self, *positional: Any, **arguments: Any) -> None:
        with annotate_errors(self._operator.name):
            arguments = _bind_positional(self._operator, positional, arguments)
            self._arguments, self._options = _check_keywords(self._operator, arguments)

    @property
    def device(self) -> str:
        return str(self._options.get("device", "cpu"))

    @property
    def preserve(self) -> bool:
        return bool(self._options.get("preserve", False))

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        """Applies the operator to the inputs. More arguments may be given here, nodes among them."""
        with annotate_errors(self._operator.name):
            more_arguments, more_options = _check_keywords(self._operator, arguments)
            if twice := sorted(more_arguments.keys() & self._arguments.keys()):
                raise ValueError(f"{twice[0]} was already given when the operator was made")
            return _call(self._operator, inputs, self._arguments | more_arguments, self._options | more_options)


def make_class(operator: Operator, module: str, name: str) -> type[OperatorObject]:
    """Makes the operator's class, which takes arguments in its constructor and inputs in its call."""
    parameters = _list_keyword_parameters(operator, operator.positional)
    keywords = [p.replace(default=None) if p.default is p.empty else p for p in parameters]
    members = {
        "_operator": operator,
        "__doc__": _make_docstring(operator),
        "__module__": module,
        "__signature__": inspect.Signature(keywords),
    }
    return type(name, (OperatorObject,), members)
