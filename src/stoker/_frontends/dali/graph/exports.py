"""Completes the modules under `fn`, and derives those under `ops` from them.

A module under `fn` has one assignment for each operator. The operator's public path, its entry in `__all__` and its
class under `ops` all follow from that. `scripts/write_stubs.py` writes the result down for editors and type checkers.
"""

import sys
from functools import partial
from types import FunctionType, ModuleType

from stoker._core.public import publish_as
from stoker._frontends.dali.graph.calls import make_class
from stoker._frontends.dali.graph.unsupported import find_unsupported
from stoker._ops.declaration import Operator

# The words that DALI's class names do not simply capitalize.
_SPELLINGS = {word.lower(): word for word in ("BBox", "COCO", "DL", "MXNet", "RMS", "ROI", "SSD", "TFRecord")}


def _to_class_name(function_name: str) -> str:
    return "".join(_SPELLINGS.get(word, word.capitalize()) for word in function_name.split("_"))


def _find_operators(module: ModuleType) -> dict[str, Operator]:
    functions = {name: vars(value) for name, value in vars(module).items() if isinstance(value, FunctionType)}
    return {name: attributes["_operator"] for name, attributes in functions.items() if "_operator" in attributes}


def export_functions(module_name: str) -> list[str]:
    """Names each operator function in the module after its variable, and returns the names for `__all__`.

    It also sets the module's `__getattr__`, so that DALI's unsupported operators say that they are.
    """
    module = sys.modules[module_name]
    names = sorted(_find_operators(module))
    for name in names:
        publish_as(module_name, name, getattr(module, name)).__name__ = name
    vars(module)["__getattr__"] = partial(find_unsupported, module_name)
    return names


def export_classes(module_name: str, functions: ModuleType) -> list[str]:
    """Gives the module a class for each operator function in `functions`, and returns the names for `__all__`.

    It sets the module's `__getattr__` as `export_functions` does.
    """
    operators = {_to_class_name(name): operator for name, operator in _find_operators(functions).items()}
    namespace = vars(sys.modules[module_name])
    namespace.update({name: make_class(operator, module_name, name) for name, operator in operators.items()})
    namespace["__getattr__"] = partial(find_unsupported, module_name)
    return sorted(operators)
