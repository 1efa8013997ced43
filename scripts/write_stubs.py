"""Writes a .pyi file beside each module that makes functions or classes from operators' declarations.

Editors and type checkers read these. Run `python scripts/write_stubs.py` after changing a declaration.
"""

import ast
import enum
import importlib
import inspect
import math
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stoker._ops.arguments import ArgumentKind
from stoker._ops.declaration import Operator

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "stoker"
NOTICE = "# Written by scripts/write_stubs.py. Do not edit."
WIDTH = 120

# Ruff removes those that a stub does not use.
IMPORTS = """
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Literal
from numpy.typing import ArrayLike, NDArray
from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode
from stoker.types import DALIDataType, DALIImageType, DALIInterpType
"""
COMMON_TYPES = {"device": "str", "name": "str", "bytes_per_sample_hint": "int | Sequence[int]"}


class Export(NamedTuple):
    """An operator's function or class, under one of its names."""

    module: str
    name: str
    value: Any

    @property
    def operator(self) -> Operator:
        operator: Operator = self.value._operator
        return operator

    @property
    def has_current_name(self) -> bool:
        return f"{self.module}.{self.name}".replace("_", "").lower().endswith("." + self.operator.name.replace("_", ""))


def find_operator_modules() -> dict[str, Path]:
    """Searches the source, since importing every module would need every optional dependency."""
    return {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in sorted(PACKAGE.rglob("*.py"))
        if re.search(r"^__all__ \+?= export_(functions|classes)\(", path.read_text(), re.MULTILINE)
    }


def list_exports() -> list[Export]:
    return [
        Export(module.__name__, name, value)
        for module in map(importlib.import_module, find_operator_modules())
        for name, value in vars(module).items()
        if name in module.__all__ and hasattr(value, "_operator")
    ]


def _format_argument_type(kind: ArgumentKind) -> str:
    options = [kind.shown]
    if kind.many:
        options += [f"Sequence[{kind.shown}]", *["NDArray[Any]"] * (kind.shown in ("int", "float"))]
    return " | ".join(options + ["DataNode"] * (kind.column_type is not None))


def _format_keyword_type(operator: Operator, parameter: inspect.Parameter) -> str:
    name = operator.renamed.get(parameter.name, parameter.name)
    if name in operator.arguments:
        return _format_argument_type(operator.arguments[name].kind)
    value = operator.hints.get(name, parameter.default)
    return COMMON_TYPES.get(name, type(value).__name__ if isinstance(value, int | float | str) else "Any")


def _format_literal(value: object) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, tuple):
        return f"({', '.join(map(_format_literal, value))}{',' * (len(value) == 1)})"
    return "..." if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _format_parameter(name: str, annotation: str, default: object) -> str:
    if default is None and annotation != "Any":
        annotation += " | None"
    return f"{name}: {annotation}" + ("" if default is inspect.Parameter.empty else f" = {_format_literal(default)}")


def _format_inputs(operator: Operator) -> list[str]:
    single = [p for p in operator.inputs if p.kind is not p.VAR_POSITIONAL]
    rest = [f"*{p.name}: DataNode | ArrayLike" for p in operator.inputs if p.kind is p.VAR_POSITIONAL]
    return (
        [_format_parameter(p.name, "DataNode | ArrayLike", p.default) for p in single]
        + ["/"] * bool(single)
        + (rest or ["*"])
    )


def _format_arguments(export: Export, kind: object) -> list[str]:
    parameters = inspect.signature(export.value).parameters.values()
    return [
        _format_parameter(p.name, _format_keyword_type(export.operator, p).replace("'", '"'), p.default)
        for p in parameters
        if p.kind is kind
    ]


def _format_result(operator: Operator) -> str:
    varies = callable(operator.outputs) or operator.output_per_input or operator.sequel is not Operator.sequel
    return "Any" if varies else {0: "None", 1: "DataNode"}.get(operator.outputs, "list[DataNode]")


def _format_signature(name: str, parameters: Sequence[str], result: str, indent: str = "") -> str:
    """Packs the parameters into full lines. A formatter would give each one its own line."""
    room = WIDTH - len(f"{indent}    ,")
    lines = [""]
    for piece in (piece for whole in parameters for piece in (whole.split(", ") if len(whole) > room else [whole])):
        if lines[-1] and len(f"{lines[-1]} {piece}") > room:
            lines.append("")
        lines[-1] = f"{lines[-1]} {piece},".lstrip()
    return textwrap.indent("\n    ".join([f"def {name}(", *lines]) + f"\n) -> {result}:", indent)


def _format_definition(export: Export) -> str:
    text = export.value.__doc__.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    docstring = textwrap.indent(f'"""{text}\n"""', "    ")
    inputs, result = _format_inputs(export.operator), _format_result(export.operator)
    first = _format_arguments(export, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    keywords = _format_arguments(export, inspect.Parameter.KEYWORD_ONLY)
    if not isinstance(export.value, type):
        return f"{_format_signature(export.name, first + inputs + keywords, result)}\n{docstring}"
    return (
        f"class {export.name}(OperatorObject):\n{docstring}\n\n"
        f"{_format_signature('__init__', ['self', *first, '*', *keywords], 'None', '    ')} ...\n"
        f"{_format_signature('__call__', ['self', *inputs, *first, *keywords], result, '    ')} ..."
    )


def _find_original(export: Export, everything: Sequence[Export]) -> Export:
    """Finds the export that gets the definition. The operator's other names become aliases of it."""
    alike = [e for e in everything if e.operator is export.operator and type(e.value) is type(export.value)]
    return next((other for other in alike if other.has_current_name), alike[0])


def _run_ruff(command: str, text: str, path: Path) -> str:
    arguments = [sys.executable, "-m", "ruff", *command.split(), "--quiet", "--stdin-filename", str(path), "-"]
    done = subprocess.run(arguments, input=text, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise RuntimeError(f"ruff does not accept the stub for {path}:\n{done.stderr}")
    return done.stdout


def _make_stub(module: str, path: Path, everything: Sequence[Export]) -> str:
    tree = ast.parse(path.read_text())
    imports = [IMPORTS, *(ast.unparse(s) for s in tree.body if isinstance(s, ast.Import | ast.ImportFrom))]
    definitions, others = [], []
    for export in (export for export in everything if export.module == module):
        original = _find_original(export, everything)
        if original is export:
            definitions.append(_format_definition(export))
        elif original.module == module:
            others.append(f"{export.name} = {original.name}")
        else:
            imports.append(f"from {original.module} import {original.name} as {export.name}")
    # The module's `__getattr__` is left out, so that editors flag the operators that only raise.
    names = importlib.import_module(module).__all__
    others.append(f"__all__ = {names!r}")
    if "Sequence" in names:  # the class of that name hides the type
        imports[0] = IMPORTS.replace(", Sequence", ", Sequence as _Sequence")
        definitions = [definition.replace("Sequence[", "_Sequence[") for definition in definitions]
    docstring = ast.get_docstring(tree) or module
    parts = [
        f'{NOTICE}\n"""{docstring}"""',
        "\n".join(imports),
        *(["# fmt: off", *definitions, "# fmt: on"] if definitions else []),
        "\n".join(others),
    ]
    stub_path = path.with_suffix(".pyi")
    # Lines that are too long are the formatter's to break.
    return _run_ruff("format", _run_ruff("check --fix --ignore E501", "\n\n".join(parts) + "\n", stub_path), stub_path)


def make_stubs() -> Iterator[tuple[Path, str]]:
    everything = list_exports()
    for module, path in find_operator_modules().items():
        yield path.with_suffix(".pyi"), _make_stub(module, path, everything)


def find_written_stubs() -> list[Path]:
    return sorted(path for path in PACKAGE.rglob("*.pyi") if path.read_text().startswith(NOTICE))


def main() -> None:
    texts = dict(make_stubs())
    for path in set(find_written_stubs()) - texts.keys():
        path.unlink()
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
