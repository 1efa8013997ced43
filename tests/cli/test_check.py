import errno
import os
import pkgutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from stoker._io.listing.file_index import index_folder
from stoker.cli import main
from stoker.cli._findings import Kind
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


def test_says_what_scientific_tiffs_need(check, caplog):
    for name, bands, dtype in ("bands", 12, "u1"), ("four", 4, "u1"), ("float", 1, "f4"), ("signed", 1, "i2"):
        layout = {"photometric": "minisblack", "planarconfig": "contig" if bands > 1 else None}
        tifffile.imwrite(f"data/{name}.tif", np.ones((9, 9, bands), dtype).squeeze(), **layout)
    assert check({"alpha.tif": images.encode(images.picture(channels=4), "TIFF")})[1] == {
        Kind.NUMBERS: ["float.tif: float32", "signed.tif: int16"],
        Kind.BANDS: ["bands.tif: 12", "four.tif: 4"],
        Kind.ALPHA: ["alpha.tif"],
    }
    assert not caplog.records


def test_lists_what_may_be_damaged_but_loads(check):
    whole = images.jpeg(images.picture(96, 128), restart_interval=2)
    files = {"padded.jpg": images.pad_restarts(whole, b"\0"), "spare.jpg": images.with_leftover(whole)}
    status, listed, last = check(files)
    assert listed == {Kind.SUSPECT: ["spare.jpg: possibly damaged JPEG: compressed data is left over after its blocks"]}
    assert (status, last) == (0, "Checked 2 images in data: 0 bad, 1 odd")


def test_damage_at_the_end_of_a_file_is_found(check):
    whole = images.png(images.picture(200, 50))
    assert [*check({"a.png": whole[:-200] + bytes(8) + whole[-192:]})[1]] == [Kind.BAD]


def test_names_the_files_that_readers_leave_out(check):
    heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64)
    files = {"cat/a.jpg": PLAIN, "cat/phone.HEIC": heic, "cat/b.jfif": PLAIN, "cat/bare": PLAIN, "cat/c.wav": b""}
    files |= {"cat/a.xml": b"", "cat/old/d.jpg": PLAIN, "loose.jpg": PLAIN, "LICENSE": b""}
    status, listed, _ = check(files)
    assert status == 0
    assert listed == {
        Kind.UNLISTED: ["cat/b.jfif: JPEG", "cat/bare: JPEG", "cat/phone.HEIC"],
        Kind.OTHER: ["cat/a.xml"],
        Kind.AUDIO: ["cat/c.wav"],
        Kind.NESTED: ["cat/old/d.jpg"],
        Kind.OUTSIDE: ["loose.jpg"],
    }
    taken = index_folder("data", file_filters=None, dir_filters=None, case_sensitive=False)
    assert [taken.name(number) for number in range(len(taken))] == ["cat/a.jpg", "cat/c.wav"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("train/cat/a val/cat/a", {}),
        ("train/a car/a", {}),
        ("train/cat/a train/cat/b/a val/a", {Kind.NESTED: ["train/cat/b/a.jpg"], Kind.OUTSIDE: ["val/a.jpg"]}),
        ("cat/images/a dog/images/a", {Kind.NESTED: ["cat/images/a.jpg", "dog/images/a.jpg"]}),
    ],
)
def test_each_split_has_class_folders_of_its_own(check, names, expected):
    assert check({f"{name}.jpg": PLAIN for name in names.split()})[:2] == (0, expected)


def test_many_files_of_one_type_hide_no_other(check):
    files = {f"cat/{number:02}.{extension}": b"" for number in range(30) for extension in ("dng", "json")}
    _, listed, _ = check(files | {"cat/a.jpg": PLAIN, "cat/z.heic": b""})
    assert listed == {
        Kind.UNLISTED: ["cat/00.dng (and 29 more with that extension)", "cat/z.heic"],
        Kind.OTHER: ["cat/00.json (and 29 more with that extension)"],
    }
    assert [len(lines) for lines in check({}, "--all")[1].values()] == [30, 31]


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


@pytest.mark.parametrize(
    ("call", "name"), [("os.scandir", "dog"), ("os.stat", "c.txt"), ("stoker.cli._inspection.read_file", "b.jpg")]
)
def test_the_machines_trouble_is_no_finding(check, monkeypatch, call, name):
    real = pkgutil.resolve_name(call)

    def fail(*arguments, **options):
        if str(arguments[-1]).endswith(name):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return real(*arguments, **options)

    monkeypatch.setattr(call, fail)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    status, listed, last = check({"cat/a.jpg": PLAIN, "dog/b.jpg": PLAIN, "dog/c.txt": b""})
    assert (status, listed) == (1, {})
    assert last.startswith("stoker: error: [Errno 24] Too many open files")
    assert name in last
