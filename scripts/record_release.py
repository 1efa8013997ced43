"""Records a release in tests/released/VERSION: its public interface, and a sample of everything that it stores.

Run it once for each release, with that release's `stoker` on the path: `python scripts/record_release.py`.
"""

import contextlib
import importlib
import io
import json
import lzma
import os
import pickle
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import torch

import stoker

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS.parent)]
images, videos, surface, objects, runs = (
    importlib.import_module(f"tests.{name}")
    for name in (
        "support.images",
        "support.videos",
        "released.public_surface",
        "released.sample_objects",
        "released.sample_runs",
    )
)


def record_pickles(file: Path) -> None:
    with tarfile.open(file, "w:xz") as archive:
        for name, sample in objects.SAMPLES.items():
            value, saved = objects.seeded(sample.make), io.BytesIO()
            torch.save(value, saved)
            for suffix, content in (("pickle", pickle.dumps(value)), ("pt", saved.getvalue())):
                header = tarfile.TarInfo(f"{name}.{suffix}")
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))


def record_states(file: Path) -> None:
    """Each state comes with the first output of the steps that followed it."""
    states: dict[str, Any] = {}
    for name in runs.GRAPHS:
        runs.batches(pipe := runs.pipeline(name), runs.BEFORE)
        stored = {"checkpoint": pipe.checkpoint().decode(), "state": pipe.state_dict()}
        states[f"pipeline: {name}"] = stored | {"next": [batch[0] for batch in runs.batches(pipe, runs.AFTER)]}
    for name in runs.ITERATORS:
        runs.steps(iterator := runs.iterator(name), runs.BEFORE)
        stored = {"checkpoints": [part.decode() for part in iterator.checkpoints()], "state": iterator.state_dict()}
        states[f"iterator: {name}"] = stored | {"next": [step[0] for step in runs.steps(iterator, runs.AFTER)]}
    for name, make in runs.LOADERS.items():
        torch.manual_seed(0)
        runs.loaded(batches := iter(loader := make()), runs.BEFORE)
        stored = {"state": loader.state_dict()}
        states[f"loader: {name}"] = stored | {"next": [batch[0] for batch in runs.loaded(batches, runs.AFTER)]}
    # A loader's state holds torch's generator, at several kilobytes that compress well.
    with lzma.open(file, "wt") as text:
        json.dump(states, text, indent=1)


def record_indexes(folder: Path) -> None:
    (photo := folder / "photo.jpg").write_bytes(images.jpeg(images.picture(120, 160)))
    runs.decode_window(photo, folder / "seek")
    os.environ["STOKER_CACHE_DIR"] = "one video"
    runs.read_clip(videos.write_video(folder / "video.mp4", 12, options={"g": "4"}))
    (index,) = Path("one video").glob("video/*/*")
    shutil.copyfile(index, folder / "video.index")


def main() -> None:
    target = TESTS / "released" / stoker.__version__
    if target.exists():
        sys.exit(f"{target} exists, and what a release has stored never changes")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["STOKER_CACHE_DIR"] = "cache"
        (folder := Path(scratch, "release")).mkdir()
        runs.write_files()
        (folder / "surface.txt").write_text(surface.as_text(surface.describe_python() | surface.describe_the_rest()))
        record_pickles(folder / "pickles.tar.xz")
        record_states(folder / "states.json.xz")
        record_indexes(folder)
        runs.run_bench()
        shutil.copy("bench.json", folder)
        shutil.copytree(folder, target)


if __name__ == "__main__":
    main()
