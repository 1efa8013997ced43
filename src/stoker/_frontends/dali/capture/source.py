"""Finds the syntax tree of a running function, and tells users' code from libraries'."""

import ast
import dis
import functools
import linecache
import os
import sys
from collections import defaultdict
from types import CodeType
from typing import Any, NamedTuple

_PACKAGE = __name__.partition(".")[0]
# Converting these would be harmless, but slow, and they never test a node.
_LIBRARIES = frozenset(
    {_PACKAGE, "PIL", "_pytest", "cupy", "cv2", "fsspec", "jax", "keras", "lightning", "matplotlib", "numba", "numpy"}
    | {"nvidia", "omegaconf", "pandas", "pydantic", "pytest", "pytorch_lightning", "ray", "scipy", "skimage", "sklearn"}
    | {"tensorflow", "torch", "torchvision", "tqdm", "triton", "yaml"}
)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    class_name: str | None  # of the nearest enclosing class, which mangles `__private` names


def is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        # A user's module may be called `code` or `random`.
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(_STANDARD_LIBRARY)
    return package in _LIBRARIES


def is_installed(module: str) -> bool:
    return "-packages" + os.sep in (getattr(sys.modules.get(module), "__file__", None) or "")


def find_definition(code: CodeType, module_globals: dict[str, Any]) -> Definition | None:
    """Finds the definition of `code`, or None without source. The tree is shared: copy it before changing it."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, module_globals))
    candidates = _index_definitions(source).get((code.co_name, code.co_firstlineno), [])
    if len(candidates) < 2:
        return candidates[0] if candidates else None

    # Several lambdas start on this line. Take the innermost one whose body holds the instructions.
    spans = [((line, column), (end_line, end_column)) for line, end_line, column, end_column in code.co_positions()]
    known: list[Any] = [(start, end) for start, end in spans if None not in start + end and start != end]

    def fit(candidate: Definition) -> tuple[int, int]:
        body: Any = candidate.node.body
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return sum(first <= start and end <= last for start, end in known), candidate.node.col_offset

    return max(candidates, key=fit) if known else None


def is_same_program(compiled: CodeType, running: CodeType) -> bool:
    """Whether the source is still that of the running code. The file may have been edited since it was imported."""
    if any(name.startswith("@") for name in running.co_names + running.co_varnames):
        return True  # pytest has rewritten the assertions
    return _collect_operands(compiled) <= _collect_operands(running)


def _collect_operands(code: CodeType) -> set[str]:
    # The bytecode itself also depends on what surrounds the function.
    operands = {*code.co_names, *code.co_varnames}
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("BINARY_OP", "COMPARE_OP"):
            operands.add(instruction.argrepr)
        elif instruction.opname.endswith(("_CONST", "_SMALL_INT")) and isinstance(
            instruction.argval, int | float | str
        ):
            operands.add(repr(instruction.argval))
    return operands


@functools.lru_cache(maxsize=32)
def _index_definitions(source: str) -> dict[tuple[str, int], list[Definition]]:
    """Finds the functions in a file, by name and first line."""
    found = defaultdict(list)
    try:
        pending: list[tuple[ast.AST, str | None]] = [(ast.parse(source), None)]
    except (SyntaxError, ValueError):
        return {}
    while pending:
        node, class_name = pending.pop()
        if isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found[node.name, first_line].append(Definition(node, class_name))
        elif isinstance(node, ast.Lambda):
            found["<lambda>", node.lineno].append(Definition(node, class_name))
        elif isinstance(node, ast.ClassDef):
            class_name = node.name
        pending.extend((child, class_name) for child in ast.iter_child_nodes(node))
    return found
