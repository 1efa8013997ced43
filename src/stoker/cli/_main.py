"""Reads the command line, and turns every failure into one line."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NoReturn

import stoker
from stoker.cli._bench.command import bench
from stoker.cli._bench.plan import RUNNERS, USUAL_RUNNERS
from stoker.cli._check import MAX_SHOWN, check
from stoker.cli._index import index
from stoker.cli._recipes import COMMON, RECIPES
from stoker.cli._run import MIN_IMAGES, run
from stoker.cli._terminal import say

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_MAX_SECONDS = 3600


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"stoker: error: {message} (see {self.prog} --help)", sys.stderr)
        sys.exit(2)


def _make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not minimum <= int(text) <= maximum:
            raise argparse.ArgumentTypeError(f"must be a whole number from {minimum} to {maximum}, got {text!r}")
        return int(text)

    return parse


def _parse_seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= _MAX_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above 0 and at most {_MAX_SECONDS}, got {text!r}")


def _make_names_parser(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"there is no {unknown[0]!r}: choose among {','.join(known)}")
        return text.split(",")

    return parse


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="stoker", description=stoker.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"stoker {stoker.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(function: Callable[..., int | None], summary: str) -> Callable[..., argparse.Action]:
        """Returns its `add_argument`. `function` gets the arguments by name, and may return an exit status."""
        options = commands.add_parser(function.__name__, help=summary, description=summary, allow_abbrev=False)
        options.set_defaults(command=function)
        return options.add_argument

    add = add_command(
        run, "Load and augment a folder of images, report the speed and any bad files, and draw some of the results."
    )
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="searched at any depth (default: generated pictures)")
    add("--recipe", choices=COMMON, default="two-views", help="the pipeline to run (default: %(default)s)")
    add("--batch-size", type=_make_integer_parser(1, 4096), default=32, metavar="N", help="default: %(default)s")
    add(
        "--batches",
        type=_make_integer_parser(1, 10**9),
        metavar="N",
        help=f"default: enough to read every file, and at least {MIN_IMAGES} images",
    )
    add("--threads", type=_make_integer_parser(1, 1024), metavar="N", help="default: one for each core")
    add("--seed", type=_make_integer_parser(0, 2**63 - 1), default=0, metavar="N", help="default: %(default)s")
    add(
        "--output",
        type=Path,
        default=Path("contact_sheet.png"),
        metavar="FILE.png",
        help="where the contact sheet is written (default: %(default)s)",
    )

    add = add_command(check, "Decode every image in a folder, and list the bad and the odd. Exit with 1 if any is bad.")
    add("folder", type=Path, metavar="FOLDER", help="searched at any depth")
    add("--all", action="store_true", dest="in_full", help=f"list more than {MAX_SHOWN} of each kind of oddity")
    add("--threads", type=_make_integer_parser(1, 1024), metavar="N", help="default: one for each core")

    add = add_command(index, "Write index files for tar shards or TFRecord files, so that they need not be scanned.")
    add("files", nargs="+", metavar="FILES", help="paths, URLs, folders, or patterns such as 'train-{000..127}.tar'")
    add("--output", type=Path, metavar="FOLDER", help="default: beside each file, which must then be local")

    add = add_command(bench, "Measure stoker beside whichever of DALI, torchvision and Albumentations are installed.")
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="searched at any depth (default: generated pictures)")
    for flag, kind, default, metavar, meaning in (
        ("--workloads", _make_names_parser(RECIPES), ",".join(COMMON), "A,B", f"among {', '.join(RECIPES)}"),
        ("--libraries", _make_names_parser(RUNNERS), ",".join(USUAL_RUNNERS), "A,B", f"among {', '.join(RUNNERS)}"),
        ("--batch-size", _make_integer_parser(1, 4096), "32", "N", "images in a batch"),
        ("--seconds", _parse_seconds, "1.5", "S", "how long a turn goes on after its first epoch"),
        ("--rounds", _make_integer_parser(1, 1000), "2", "N", "turns for each library and workload"),
        ("--most-files", _make_integer_parser(1, 10**9), "2048", "N", "a larger folder is sampled"),
    ):
        add(flag, type=kind, default=default, metavar=metavar, help=f"{meaning} (default: %(default)s)")
    add(
        "--threads",
        type=_make_integer_parser(1, 1024),
        metavar="N",
        help="or worker processes (default: one for each core)",
    )
    add("--chart", type=Path, default="bench.png", dest="chart_file", metavar="FILE.png", help="default: %(default)s")
    add("--json", type=Path, default="bench.json", dest="json_file", metavar="FILE.json", help="default: %(default)s")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, by default with the process's own arguments, and returns its exit status."""
    options = vars(_make_parser().parse_args(arguments))
    try:
        return options.pop("command")(**options) or 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain when it flushes the stream at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except MemoryError as error:
        advice = "a smaller --batch-size" if "batch_size" in options else "fewer --threads"
        say(f"stoker: error: out of memory{f' ({error})' if error.args else ''}. Try {advice}.", sys.stderr)
        return 1
    except (OSError, ValueError, RuntimeError) as error:
        say(f"stoker: error: {error}", sys.stderr)
        return 1
