"""Compares stoker's operators and arguments with the installed DALI's, and writes docs/operators.md."""

import functools
import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import stoker
from stoker._unsupported import REASONS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "operators.md"
INTRODUCTION = """\
# Operators

<!-- Written by scripts/write_support_table.py. Do not edit. -->

This page compares stoker with DALI {version}. Each function under `fn` has a class under `ops`, and `help()` on either
describes its arguments. [Migrating](migrating.md) lists the differences in behaviour.
"""


def _functions(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in sorted(vars(module).items()):
        if name.startswith("_") or name == "hidden":
            continue
        if inspect.ismodule(value) and value.__name__.startswith(f"{module.__name__}."):
            yield from _functions(value, f"{prefix}{name}.")
        elif inspect.isfunction(value) and name not in ("function", "refusing"):
            yield prefix + name, value


@functools.cache
def dali_functions() -> dict[str, Any]:
    return dict(_functions(importlib.import_module("nvidia.dali.fn")))


def _names(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _gaps(ours: Any, theirs: Any) -> str:
    """DALI's arguments that are missing, or that cannot vary by sample."""
    operator, accepted = ours._operator, inspect.signature(ours).parameters
    expected = [p.name for p in inspect.signature(theirs).parameters.values() if p.kind is p.KEYWORD_ONLY]
    schema = importlib.import_module("nvidia.dali.backend").TryGetSchema(getattr(theirs, "_schema_name", ""))
    per_sample = [name for name in expected if schema and schema.HasArgument(name) and schema.IsTensorArgument(name)]
    constant = [n for n in per_sample if n in operator.arguments and not operator.arguments[n].kind.column_type]
    gaps = {"missing": [name for name in expected if name not in accepted], "constant only": constant}
    return "; ".join(f"{kind}: {_names(names)}" for kind, names in gaps.items() if names) or "all"


def page() -> str:
    ours, theirs = dict(_functions(stoker.fn)), dali_functions()
    lines = [INTRODUCTION.format(version=importlib.import_module("nvidia.dali").__version__)]

    lines += ["## DALI's operators\n", "Tuning hints are accepted and have no effect.\n"]
    lines += ["| operator | other names | DALI's arguments | tuning hints |", "| --- | --- | --- | --- |"]
    for name, function in ours.items():
        operator = function._operator
        if name in theirs and name == operator.name:
            others = [other for other, value in ours.items() if value._operator is operator and other != name]
            lines.append(
                f"| `{name}` | {_names(others)} | {_gaps(function, theirs[name])} | {_names(operator.hints)} |"
            )

    lines += ["\n## Only in stoker\n", "| operator | what it does |", "| --- | --- |"]
    for name in sorted(ours.keys() - theirs.keys()):
        summary = " ".join(ours[name].__doc__.partition("\n\n")[0].split())
        lines.append(f"| `{name}` | {summary} |")

    lines += [
        "\n## Not supported\n",
        "Calling one raises `NotImplementedError`.\n",
        "| reason | operators |",
        "| --- | --- |",
    ]
    absent = sorted(theirs.keys() - ours.keys())
    for reason in dict.fromkeys(REASONS[name] for name in absent):
        lines.append(f"| {reason} | {_names(name for name in absent if REASONS[name] == reason)} |")

    functions = [name for name, _ in _functions(importlib.import_module("nvidia.dali.math"))]
    missing = [name for name in functions if not hasattr(stoker.math, name)]
    lines += ["\n## `math`\n", _names(name for name in functions if name not in missing) + "."]
    lines += [f"\nMissing: {_names(missing)}."] if missing else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
