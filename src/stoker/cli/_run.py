"""`stoker run`."""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import stoker
from stoker import DataError, Pipeline
from stoker._core.batch import Array
from stoker.cli._folder import find_images
from stoker.cli._pictures import write_pictures
from stoker.cli._recipes import make_pipeline
from stoker.cli._sheet import draw_contact_sheet
from stoker.cli._terminal import format_count, progress_bar, say

# A shorter run would time little but the start of the threads.
MIN_IMAGES = 2000


def run(
    folder: Path | None, recipe: str, batch_size: int, batches: int | None, threads: int | None, seed: int, output: Path
) -> None:
    check_output(output, "--output", ".png")
    with tempfile.TemporaryDirectory(prefix="stoker-") as scratch:
        files, origin = choose_files(folder, Path(scratch), output, "--output")
        pipe = make_pipeline(
            stoker, recipe, files, batch_size=batch_size, num_threads=threads, seed=seed, on_error="skip"
        )
        pipe.build()
        say(f"Running {recipe} on {origin}")
        batches = batches or -(-max(len(files), MIN_IMAGES) // batch_size)
        with _print_warnings():
            views, seconds = _time_batches(pipe, batches)

    images = batches * batch_size
    each = f", {len(views)} views of each" if len(views) > 1 else ""
    say(f"{format_count(images, 'image')} in {seconds:.2f} s on {format_count(pipe.num_threads, 'thread')}{each}")
    say(f"{images / seconds:,.0f} images a second")
    if pipe.skipped:
        say(f"Skipped {format_count(len(pipe.skipped), 'bad file')}; other images took their places")
    with report_write_errors(output):
        draw_contact_sheet([view[: len(files)] for view in views]).save(output, "PNG")
    say(f"Wrote {output}")


def check_output(output: Path, flag: str, suffix: str) -> None:
    """Finds the likely mistakes before the run, which may be long."""
    if output.suffix.lower() != suffix or output.is_dir():
        raise ValueError(f"{flag} must name a {suffix} file, got {output}")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise ValueError(f"cannot write {output}: permission denied. Choose another place with {flag}.")


@contextmanager
def report_write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot write {output}: {error.strerror or error}") from None


def choose_files(folder: Path | None, scratch: Path, output: Path, flag: str) -> tuple[list[str], str]:
    """Returns the folder's images, or without a folder pictures generated in `scratch`, and a description of them."""
    if folder is None:
        files = write_pictures(scratch)
        return files, f"{format_count(len(files), 'generated picture')} (name a folder to use your own)"
    found, unreadable = find_images(folder)
    # After `stoker run .`, the last contact sheet lies among the images.
    files = [file for file in found if not (file.endswith(output.name) and Path(file).resolve() == output.resolve())]
    if not files:
        raise ValueError(f"the only image is {output}, which {flag} would overwrite")
    for line in unreadable:
        say(f"Skipped {line}", sys.stderr)
    return files, f"{format_count(len(files), 'file')} in {folder}"


@contextmanager
def _print_warnings() -> Iterator[None]:
    """Prints each warning as one line afterwards. The pipeline warns once of each skipped file, with the cause."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        yield
    for warning in caught:
        say(str(warning.message), sys.stderr)


def _time_batches(pipe: Pipeline, batches: int) -> tuple[list[Array], float]:
    """The first batch, and the seconds that all took. Nothing is read or prefetched before the clock starts."""
    with progress_bar(batches * pipe.max_batch_size) as show:
        start = time.perf_counter()
        try:
            first = pipe.run()
            for done in range(1, batches):
                show(done * pipe.max_batch_size)
                pipe.run()
        except DataError as error:
            raise ValueError(f"too few files can be decoded. For example, {error}") from None
        seconds = time.perf_counter() - start
    return [output.as_array() for output in first], seconds
