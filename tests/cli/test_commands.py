import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stoker.cli import main
from stoker.cli._folder import find_images

COMMAND = [sys.executable, "-m", "stoker", "run"]
SHORT = ["--batch-size", "4", "--batches", "3"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def call(*arguments):
        try:
            status = main(["run", *arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def write_images(*paths, colour=(200, 100, 30)):
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        Image.new("RGB", (40, 30), colour).save(path)


def sheet(path="contact_sheet.png"):
    with Image.open(path, formats=["PNG"]) as image:
        return np.asarray(image)


@pytest.mark.parametrize("recipe", ["two-views", "train", "validate"])
def test_runs_on_generated_pictures(run, recipe):
    status, out, err = run("--recipe", recipe, *SHORT)
    assert (status, err) == (0, "")
    assert "generated pictures" in out
    assert "12 images in" in out
    assert os.listdir() == ["contact_sheet.png"]
    assert sheet()[16:240, 16:240].std() > 5


def test_the_sheet_shows_the_true_colours(run):
    write_images("data/only.png")
    assert run("data", "--recipe", "validate", "--output", "out.png", *SHORT)[0] == 0
    assert sheet("out.png").shape == (256, 256, 3)
    assert (sheet("out.png")[16:240, 16:240] == (200, 100, 30)).all()


@pytest.mark.slow
def test_the_seed_decides_the_sheet_and_threads_do_not(run):
    sheets = []
    for seed, threads in ("11", "13", "21"):
        run("--seed", seed, "--threads", threads, *SHORT)
        sheets.append(sheet())
    assert np.array_equal(sheets[0], sheets[1])
    assert not np.array_equal(sheets[0], sheets[2])
    assert not np.array_equal(sheets[0][16:240, 16:240], sheets[0][16:240, 242:466])  # the two views


def test_the_rate_counts_images_not_views(run, monkeypatch):
    write_images("data/a.jpg")
    clock = iter([10.0, 12.0])
    monkeypatch.setattr("stoker.cli._run.time", type("Clock", (), {"perf_counter": clock.__next__}))
    assert "\n6 images a second\n" in run("data", *SHORT)[1]


def test_finds_images_at_any_depth_once():
    write_images("data/top.JPG", "data/cat/a.png", "data/deep/er/b.webp", "data/.hidden/c.png", "data/.d.png")
    write_images("elsewhere/e.bmp")
    Path("data/notes.txt").write_bytes(b"")
    os.symlink("..", "data/deep/loop")
    os.symlink("../elsewhere", "data/linked")

    expected = ["data/top.JPG", "data/cat/a.png", "data/deep/er/b.webp", "data/linked/e.bmp"]
    assert find_images(Path("data")) == (expected, [])


def test_by_default_reads_every_file_and_lists_the_bad_ones(run, monkeypatch):
    monkeypatch.setattr("stoker.cli._run.MIN_IMAGES", 1)
    write_images(*(f"data/{index}.jpg" for index in range(9)))
    Path("data/empty.jpg").write_bytes(b"")
    Path("data/a\x1b[2J\n\udcff.jpg").write_bytes(b"not an image")
    os.mkfifo("data/pipe.png")
    os.symlink("nowhere", "data/link.png")
    status, out, err = run("data", "--batch-size", "4", "--recipe", "train")
    assert status == 0
    assert "16 images in" in out
    assert "Skipped 4 bad files" in out
    names = {re.fullmatch(r"Skipped .*/data/(.+?): .+", line)[1] for line in err.splitlines()}
    assert names == {"empty.jpg", r"a\x1b[2J\n\udcff.jpg", "pipe.png", "link.png"}


def test_does_not_read_its_own_sheet(run):
    write_images("a.jpg")
    for _ in range(2):
        assert "on 1 file in ." in run(".", *SHORT)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing\n\x1b"], r"missing\n\x1b does not exist"),
        (["good/a.png"], "good/a.png is not a folder"),
        (["empty"], "found no images in empty"),
        (["bad"], "too few files can be decoded"),
        (["good", "--output", "a.jpg"], "must name a .png file"),
        (["good", "--output", "missing/a.png"], "there is no folder missing"),
        (["good", "--output", "good/a.png"], "would overwrite"),
        (["--batch-size", "0"], "--batch-size: must be a whole number from 1"),
        (["--threads", "many"], "--threads: must be a whole number"),
        (["--recipe", "other"], "invalid choice"),
        (["--unknown"], "unrecognized arguments"),
    ],
)
def test_an_error_is_one_line(run, arguments, message):
    write_images("good/a.png")
    os.mkdir("empty")
    os.mkdir("bad")
    Path("bad/a.jpg").write_bytes(b"not an image")
    status, _, err = run(*arguments)
    assert status in (1, 2)
    (line,) = err.splitlines()
    assert line.startswith("stoker: error: ")
    assert message in line
    assert not os.path.exists("contact_sheet.png")


@pytest.mark.slow
def test_draws_a_progress_bar_on_a_terminal():
    write_images("data/a.jpg")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([*COMMAND, "data", *SHORT], stderr=terminal, env=environment, check=True, timeout=60)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert re.search(rb"\[#+\.+\] 4/12 .* images/s", shown)
    assert shown.endswith(b"\r\x1b[K")


@pytest.mark.slow
def test_ctrl_c_is_quiet_and_leaves_nothing(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "--batches", "1000000"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A shell starts its background jobs with the signal ignored, and that is inherited.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"Running")
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == 130
    assert os.listdir() == []


@pytest.mark.slow
def test_a_closed_pipe_is_quiet():
    write_images("data/a.jpg")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "data", *SHORT], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
