"""Compares stoker with the installed DALI, torchvision and Albumentations, and writes a page of docs/ for each."""

import enum
import functools
import importlib
import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import stoker
from stoker._frontends.dali.graph.unsupported import REASONS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "operators.md"
INTRODUCTION = """\
# Operators

<!-- Written by scripts/write_support_table.py. Do not edit. -->

This page compares stoker with DALI {version}. Each function under `fn` has a class under `ops`, and `help()` on either
describes its arguments. [Migrating](migrating.md) lists the differences in behaviour.
"""
TRANSFORMS_PAGE = PAGE.with_name("transform-list.md")
TRANSFORMS_INTRODUCTION = """\
# List of transforms

<!-- Written by scripts/write_support_table.py. Do not edit. -->

This page compares names, arguments and defaults with those of torchvision {version}. `help()` describes each.
"""
VISION_MODULES = ("transforms.v2", "transforms.v2.functional", "transforms", "transforms.functional")
ALBUMENTATIONS_PAGE = PAGE.with_name("albumentations-list.md")
ALBUMENTATIONS_INTRODUCTION = """\
# List of Albumentations' transforms

<!-- Written by scripts/write_support_table.py. Do not edit. -->

This page lists each transform and container of Albumentations {version}, and who runs it in `stoker.albumentations`.
stoker's own have the same arguments and defaults, and need neither Albumentations nor OpenCV. A borrowed one is the
installed Albumentations' class. It works inside stoker's containers at its own speed, and `explain()` reports it.
"""


def _list_functions(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in sorted(vars(module).items()):
        if name.startswith("_") or name == "hidden":
            continue
        if inspect.ismodule(value) and value.__name__.startswith(f"{module.__name__}."):
            yield from _list_functions(value, f"{prefix}{name}.")
        elif inspect.isfunction(value) and not value.__module__.startswith("stoker._"):
            yield prefix + name, value


@functools.cache
def list_dali_functions() -> dict[str, Any]:
    return dict(_list_functions(importlib.import_module("nvidia.dali.fn")))


def _format_names(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _summarize(documented: Any) -> str:
    return " ".join(documented.__doc__.partition("\n\n")[0].split())


def _describe_gaps(ours: Any, theirs: Any) -> str:
    """DALI's arguments that are missing, or that cannot vary by sample."""
    operator, accepted = ours._operator, inspect.signature(ours).parameters
    expected = [p.name for p in inspect.signature(theirs).parameters.values() if p.kind is p.KEYWORD_ONLY]
    schema = importlib.import_module("nvidia.dali.backend").TryGetSchema(getattr(theirs, "_schema_name", ""))
    per_sample = [name for name in expected if schema and schema.HasArgument(name) and schema.IsTensorArgument(name)]
    constant = [n for n in per_sample if n in operator.arguments and not operator.arguments[n].kind.column_type]
    gaps = {"missing": [name for name in expected if name not in accepted], "constant only": constant}
    return "; ".join(f"{kind}: {_format_names(names)}" for kind, names in gaps.items() if names) or "all"


def make_operators_page() -> str:
    ours, theirs = dict(_list_functions(stoker.fn)), list_dali_functions()
    lines = [INTRODUCTION.format(version=importlib.import_module("nvidia.dali").__version__)]

    lines += ["## DALI's operators\n", "Tuning hints are accepted and have no effect.\n"]
    lines += ["| operator | other names | DALI's arguments | tuning hints |", "| --- | --- | --- | --- |"]
    for name, function in ours.items():
        operator = function._operator
        if name in theirs and name == operator.name:
            others = [other for other, value in ours.items() if value._operator is operator and other != name]
            gaps = _describe_gaps(function, theirs[name])
            lines.append(f"| `{name}` | {_format_names(others)} | {gaps} | {_format_names(operator.hints)} |")

    lines += ["\n## Only in stoker\n", "| operator | what it does |", "| --- | --- |"]
    for name in sorted(ours.keys() - theirs.keys()):
        lines.append(f"| `{name}` | {_summarize(ours[name])} |")

    lines += [
        "\n## Not supported\n",
        "Calling one raises `NotImplementedError`.\n",
        "| reason | operators |",
        "| --- | --- |",
    ]
    absent = sorted(theirs.keys() - ours.keys())
    for reason in dict.fromkeys(REASONS[name] for name in absent):
        lines.append(f"| {reason} | {_format_names(name for name in absent if REASONS[name] == reason)} |")

    functions = [name for name, _ in _list_functions(importlib.import_module("nvidia.dali.math"))]
    missing = [name for name in functions if not hasattr(stoker.math, name)]
    lines += ["\n## `math`\n", _format_names(name for name in functions if name not in missing) + "."]
    lines += [f"\nMissing: {_format_names(missing)}."] if missing else []
    return "\n".join(lines) + "\n"


def list_members(package: str, module: str) -> dict[str, Any]:
    """The public classes and functions."""
    found = importlib.import_module(f"{package}.{module}")
    values = {name: getattr(found, name) for name in sorted(getattr(found, "__all__", dir(found))) if name[0] != "_"}
    return {name: v for name, v in values.items() if callable(v) and v.__module__.startswith(f"{package}.transforms")}


def _describe_parameters(value: Any) -> dict[str, str]:
    if isinstance(value, enum.EnumType):
        return {member.name: f"{member.name}={member.value!r}" for member in value}
    plain = {name: p.replace(annotation=p.empty) for name, p in inspect.signature(value).parameters.items()}
    # 1 and 1.0 are the same default.
    return {
        name: "*, " * (p.kind is p.KEYWORD_ONLY)
        + (f"{name}={p.default.name}" if isinstance(p.default, enum.Enum) else str(p).removesuffix(".0"))
        for name, p in plain.items()
    }


def describe_differences(ours: Any, theirs: Any) -> str:
    mine, expected = _describe_parameters(ours), _describe_parameters(theirs)
    found = [f"no `{name}`" for name in expected if name not in mine]
    for name, text in mine.items():
        if text != expected.get(name):
            found.append(f"`{text}`, not `{expected[name]}`" if name in expected else f"also `{text}`")
    if not found and list(mine) != list(expected):
        found.append("another order")
    return "; ".join(found)


def make_transforms_page() -> str:
    version = importlib.import_module("torchvision").__version__.partition("+")[0]
    lines = [TRANSFORMS_INTRODUCTION.format(version=version)]
    for module in VISION_MODULES:
        ours, theirs = list_members("stoker", module), list_members("torchvision", module)
        shared = {name: describe_differences(ours[name], theirs[name]) for name in theirs if name in ours}
        lines += [
            f"## `stoker.{module}`\n",
            f"As in torchvision: {_format_names(n for n in shared if not shared[n])}.\n",
        ]
        if missing := [name for name in theirs if name not in ours]:
            lines.append(f"Missing: {_format_names(missing)}.\n")
        # torchvision defines a base class there without exporting it.
        hidden = importlib.import_module("torchvision.transforms.transforms") if module == "transforms" else None
        own = {name: _summarize(ours[name]) for name in ours if name not in theirs and not hasattr(hidden, name)}
        for heading, rows in (("with other arguments | difference", shared), ("only in stoker | what it does", own)):
            if listed := [f"| `{name}` | {text} |" for name, text in rows.items() if text]:
                lines += [f"| {heading} |", "| --- | --- |", *listed, ""]
    return "\n".join(lines)


def list_parts(package: ModuleType) -> dict[str, Any]:
    """The transforms and containers that the package itself has."""
    values = vars(package) | {"ToTensorV2": package.ToTensorV2}
    return {name: v for name, v in sorted(values.items()) if isinstance(v, type) and hasattr(v, "get_dict_with_id")}


def make_albumentations_page() -> str:
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
    peer = importlib.import_module("albumentations")
    ours, theirs = list_parts(stoker.albumentations), list_parts(peer)
    lines = [ALBUMENTATIONS_INTRODUCTION.format(version=peer.__version__)]
    lines += ["| family | stoker's own | borrowed |", "| --- | --- | --- |"]
    families = {name: cls.__module__.replace(".augmentations", "").split(".")[1] for name, cls in theirs.items()}
    for family in sorted(set(families.values())):
        names = [name for name in theirs if families[name] == family]
        own, borrowed = ([name for name in names if (name in ours) == is_own] for is_own in (True, False))
        lines.append(f"| {family} | {_format_names(own)} | {_format_names(borrowed)} |")
    lines.append(f"\nstoker also has these of version 1.3.1: {_format_names(n for n in ours if n not in theirs)}.")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(make_operators_page())
    TRANSFORMS_PAGE.write_text(make_transforms_page())
    ALBUMENTATIONS_PAGE.write_text(make_albumentations_page())
