"""`python -m stoker.accel`, which runs a program as `python` itself would."""

import argparse
import builtins
import io
import itertools
import os
import pkgutil
import runpy
import sys
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any

from stoker._accel.activation import install

# The function behind `python -m`. The public ones put `sys.argv` and `__main__` back before threads and `atexit` end.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The launcher's options, and the program with its arguments, which argparse must not see."""
    parser = argparse.ArgumentParser(
        prog="python -m stoker.accel",
        usage="%(prog)s [--report] [--verify] (script | -m module | -c code) [argument ...]",
        description="Runs a program that was written for torch, torchvision, Pillow and OpenCV on stoker.",
        allow_abbrev=False,
    )
    parser.add_argument("--report", action="store_true", help="at exit, print what was fused and what fell back")
    parser.add_argument("--verify", action="store_true", help="compare some samples with the originals' results")
    own = list(itertools.takewhile(lambda word: word.startswith("-") and word[:2] not in ("-m", "-c"), arguments))
    options, program = parser.parse_args([word for word in own if word != "--"]), arguments[len(own) :]
    if program and program[0][:2] in ("-m", "-c") and program[0][2:]:
        program[:1] = program[0][:2], program[0][2:]
    if program in ([], ["-m"], ["-c"]):
        parser.error("name a script, or a module after -m, or code after -c")
    return options, program


def _replace_first_path(path: str) -> None:
    """`python -m` has put the working directory there."""
    if not sys.flags.safe_path:
        sys.path[0] = path


def _run_file(path: str, names: dict[str, Any]) -> None:
    try:
        with io.open_code(path) as file:
            content = file.read()
    except OSError as error:
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        sys.exit(2)
    _replace_first_path(os.path.dirname(os.path.realpath(path)))
    compiled = pkgutil.read_code(io.BytesIO(content))
    loader = (SourcelessFileLoader if compiled else SourceFileLoader)("__main__", path)
    names.update(__file__=path, __cached__=None, __loader__=loader)
    exec(compiled or compile(content, path, "exec", dont_inherit=True), names)


def _run(program: list[str]) -> None:
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if "__annotations__" in vars(sys.modules["__main__"]):
        main.__annotations__ = {}
    sys.modules["__main__"] = main
    first, path = program[0], os.path.join(os.getcwd(), program[0])
    sys.argv = [first, *program[2:]] if first in ("-m", "-c") else program
    if first == "-m":
        _run_module_as_main(program[1])
    elif first == "-c":
        _replace_first_path("")
        exec(compile(program[1], "<string>", "exec", dont_inherit=True), vars(main))
    elif pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path[: not sys.flags.safe_path] = [path]
        _run_module_as_main("__main__", alter_argv=False)
    else:
        _run_file(path, vars(main))


def _hide_own_frames(traceback: TracebackType | None) -> None:
    """The interpreter still ends the process, so that the exit status is its own, also after an interrupt."""
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, whole: TracebackType | None) -> None:
        sys.excepthook, sys.last_traceback = hook, traceback
        hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = show


def main() -> None:
    options, program = _parse(sys.argv[1:])
    install(report=options.report, verify=options.verify)
    try:
        _run(program)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_own_frames(error.__traceback__)
        raise
