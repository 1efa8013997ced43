import os
from pathlib import Path

import pytest
from PIL import Image

from stoker.cli import main
from stoker.cli._inspection import Kind
from tests.support import images

PLAIN = images.jpeg(images.picture())


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes the files, and gives the status, the lines under each kind's heading, and the last line."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("data")

    def call(files, *options):
        for name, content in files.items():
            Path("data", name).parent.mkdir(parents=True, exist_ok=True)
            Path("data", name).write_bytes(content)
        status = main(["check", "data", *options])
        out, err = capsys.readouterr()
        *lines, last = (out + err).splitlines()
        listed = {}
        for line in lines:
            if line.startswith("  "):
                next(reversed(listed.values())).append(line[2:].removeprefix("data/"))
            else:
                listed[Kind(line.rpartition(" (")[0])] = []
        return status, listed, last

    return call


def test_a_clean_folder_takes_one_line(check):
    files = {"cat/a.jpg": PLAIN, "dog/b.PNG": images.png(images.picture()), "notes.txt": b"BMW and other cars"}
    assert check(files) == (0, {}, "Checked 2 images in data: 0 bad, 0 odd")


def test_lists_every_bad_file_with_its_cause(check):
    huge = images.png(images.picture(), claimed_size=(20000, 20000))
    os.mkfifo("data/pipe.png")
    os.mkfifo("data/pipe")
    os.symlink("nowhere", "data/link.png")
    status, listed, last = check(images.bad_files() | {"huge.png": huge, "good.jpg": PLAIN})
    causes = dict(line.split(": ", 1) for line in listed.pop(Kind.BAD))
    assert set(causes) == {*images.bad_files(), "huge.png", "pipe.png", "link.png"}
    assert "too many pixels" in causes["huge.png"]
    assert "truncated" in causes["truncated.jpg"]
    assert (status, listed, last) == (1, {}, "Checked 12 images in data: 11 bad, 0 odd")


def test_lists_odd_files_and_succeeds(check, monkeypatch):
    monkeypatch.setattr("stoker.cli._inspection._MANY_PIXELS", 5000)
    jpegs, others = images.jpeg_files(), images.other_files()
    files = {name: (jpegs | others)[name] for name in ("cmyk.jpg", "cmyk.tiff", "rotated.jpg", "deep1.png")}
    files |= {name: others[name] for name in ("alpha.webp", "animated.png", "rgb.avif", "rgb.jp2", "grey.ppm")}
    files |= {"png.jpg": others["rgb.png"], "unended.jpg": PLAIN[:-2], "padded.jpg": PLAIN + bytes(9)}
    files |= {"turned.png": images.encode(images.picture(), "PNG", orientation=3), "._a.jpg": b"", ".git/a.jpg": b""}
    files |= {"big.jpg": images.jpeg(images.picture(80, 90)), "dot.png": images.png(images.picture(1, 1))}
    os.makedirs("data/empty/inside")
    status, listed, _ = check({f"class/{name}": content for name, content in files.items()})
    assert status == 0
    assert {kind: [line.removeprefix("class/") for line in lines] for kind, lines in listed.items()} == {
        Kind.UNLISTED: ["rgb.avif: AVIF"],
        Kind.EMPTY: ["empty"],
        Kind.HIDDEN: ["._a.jpg", ".git"],
        Kind.MISNAMED: ["png.jpg: PNG"],
        Kind.ROTATED: ["rotated.jpg: orientation 6", "turned.png: orientation 3"],
        Kind.CMYK: ["cmyk.jpg", "cmyk.tiff"],
        Kind.DEEP: ["deep1.png: uint16"],
        Kind.ALPHA: ["alpha.webp"],
        Kind.ANIMATED: ["animated.png"],
        Kind.UNENDED: ["unended.jpg"],
        Kind.HUGE: ["big.jpg: 90 x 80"],
        Kind.TINY: ["dot.png: 1 x 1"],
    }


def test_pillows_own_limit_changes_nothing(check, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1500)
    assert check({"a.jpg": PLAIN})[:2] == (0, {})


def test_names_stay_text(check):
    _, listed, _ = check({"a\x1b[2J\n\udcff\u202e.jpg": b""})
    assert listed == {Kind.BAD: [r"a\x1b[2J\n\udcff\u202e.jpg: the file is empty"]}


def test_long_lists_of_odd_files_are_cut(check):
    files = {f"{number:03}.png": PLAIN for number in range(150)}
    assert check(files, "--threads", "1")[1][Kind.MISNAMED][-2:] == ["009.png: JPEG", "and 140 more, which --all lists"]
    assert check({}, "--all")[1][Kind.MISNAMED] == [f"{name}: JPEG" for name in files]


def test_a_folder_without_images_is_an_error(check):
    status, _, last = check({"notes.txt": b""})
    assert status == 1
    assert last.startswith("stoker: error: found no images in data")
