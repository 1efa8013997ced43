"""What lies between a JPEG's blocks and its markers, and files that end too soon."""

import io
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageFile

from stoker._core.errors import BadSampleError
from stoker._io.codecs import native
from stoker._io.codecs.jpeg import is_known_sound
from tests.support.images import as_array, encode, jpeg, pad_restarts, picture

PIXELS = picture(96, 128)
END = b"\xff\xd9"
FILES = {
    "baseline": jpeg(PIXELS),
    "restarts": jpeg(PIXELS, "422", restart_interval=3),
    # At 4:2:0, versions of libjpeg-turbo differ in how they smooth a file that lacks scans.
    "progressive": jpeg(PIXELS, "422", progressive=True),
    "progressive restarts": jpeg(PIXELS, "444", progressive=True, restart_interval=7),
    "grey": encode(PIXELS, mode="L", optimize=True, quality=95),
    "small": jpeg(PIXELS[:9, :17]),
}
PLAIN = [b"\0", b"\x55\x12", b"\xff", b"\xff\0", b"\xff\0\0" * 20, bytes(7), bytes(5000), b"\xff" * 300, b" " * 40]
DATA = [bytes(range(1, 66)), b"\1\xff\x02", bytes(range(1, 66)) + b"\xff\xc4\0\5abcd\xff\xc0\xff\xd8\xff\xe1\xff\xff"]


def decode(content, **options):
    return native.decode(content, "rgb", **options)


def with_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def assert_whole(content, clean, warns):
    for _ in range(2):  # the seek index may know it by the second time
        pixels, warning = decode(content)
        np.testing.assert_array_equal(pixels, with_pillow(clean))
        assert bool(warning) == warns
    assert not (warns and is_known_sound(as_array(content)))


def find_scan_ends(content):
    marker = re.compile(rb"\xff[^\0\xd0-\xd7]")
    return [marker.search(content, found.end()).start() for found in re.finditer(b"\xff\xda", content)]


@pytest.mark.parametrize("end", [END, b""], ids=["ended", "unended"])
@pytest.mark.parametrize("kind", FILES)
def test_whatever_follows_the_last_block(kind, end):
    clean = FILES[kind]
    for tail in [*PLAIN, b"\xff\xd3", b"\xff\xfe\0\x20" + bytes(range(30))]:
        assert_whole(clean[:-2] + tail + end, clean, warns=False)
    for tail in [*DATA, FILES["small"][:-2], clean[-700:-2], *(random.Random(n).randbytes(2000) for n in range(8))]:
        assert_whole(clean[:-2] + tail + end, clean, warns=True)


@pytest.mark.parametrize("kind", ["restarts", "progressive restarts"])
def test_whatever_pads_restart_intervals(kind):
    clean, rng = FILES[kind], random.Random(0)
    for padding in [*PLAIN, lambda: bytes(rng.choices(range(255), k=rng.randrange(4)))]:
        assert_whole(pad_restarts(clean, padding), clean, warns=False)
    for padding in [*DATA, b"\1\2\3\4\5"]:
        assert_whole(pad_restarts(clean, padding), clean, warns=True)
    assert_whole(clean.replace(b"\xff\xd1", b"\xff\xd0\xff\xd1", 1), clean, warns=True)


@pytest.mark.parametrize("kind", ["progressive", "progressive restarts"])
def test_whatever_lies_between_scans(kind):
    clean = FILES[kind]
    for at in find_scan_ends(clean)[:-1]:
        for gap in [*PLAIN[::2], *DATA]:
            assert_whole(clean[:at] + gap + clean[at:], clean, warns=gap in DATA)


@pytest.mark.parametrize("progressive", [False, True])
def test_flat_blocks_may_be_zeros_like_the_padding_after_them(progressive):
    for width in range(1024, 1152, 16):  # some end without a one bit
        clean = encode(np.full((64, width, 1), 128, np.uint8), optimize=True, progressive=progressive)
        for count in (2, 100):
            pixels, warning = decode(clean[:-2] + bytes(count) + END)
            assert (pixels == 128).all()
            assert count == 100 or not warning


@pytest.mark.parametrize("kind", ["baseline", "restarts", "progressive", "grey"])
def test_damage_in_mid_scan_never_passes_in_silence(kind):
    clean = FILES[kind]
    for at in range(len(clean) - 1500, len(clean) - 600, 100):
        filled = [clean[:at] + filler * 20000 + end for filler in (b"\0", b" ") for end in (END, b"")]
        for damaged in [*filled, clean[:at] + clean[at - 400 :]]:
            try:
                warning = decode(damaged)[1]
            except BadSampleError:
                continue
            assert "possibly damaged" in warning


def test_missing_blocks_are_still_an_error():
    restarts, progressive = FILES["restarts"], FILES["progressive"]
    last_scan = progressive.rindex(b"\xff\xda")
    for damaged, cause in [
        (restarts.replace(b"\xff\xd2", b"\xff\x52", 1), "restart marker is missing"),
        (restarts.replace(b"\xff\xd2", b"\xff\xd1", 1), "restart marker is missing"),
        (progressive[:last_scan] + progressive[last_scan + 1 :], "scan is missing"),
        (progressive[:last_scan] + bytes(50), "truncated"),
        (progressive[: last_scan - 5] + bytes(500) + END, "scan is missing"),
        (FILES["baseline"][:-900] + bytes(20000), "zeroed"),
        (progressive[:-900] + bytes(20000), "zeroed"),
    ]:
        with pytest.raises(BadSampleError, match=cause):
            decode(damaged)


@pytest.mark.parametrize("end", [END, b""], ids=["ended", "unended"])
@pytest.mark.parametrize("kind", [*FILES][:-1])
def test_a_truncated_file_is_filled_in_as_by_pillow(kind, end, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    clean = FILES[kind]
    scans = zip((found.end() + 12 for found in re.finditer(b"\xff\xda", clean)), find_scan_ends(clean), strict=True)
    for at in [at for start, stop in scans for at in range(start, stop - 4, 211)]:
        content = clean[:at] + end
        pixels, warning = decode(content, allow_truncated=True)
        np.testing.assert_array_equal(pixels, with_pillow(content))
        assert not warning
        with pytest.raises(BadSampleError, match=r"truncated|damaged"):  # so the index has not taken it for sound
            decode(content)


def test_a_file_that_ends_between_scans_gives_those_that_it_has():
    clean = FILES["progressive"]
    at = find_scan_ends(clean)[-2]
    for more in range(clean.rindex(b"\xff\xda") + 10 - at):
        pixels, _ = decode(clean[: at + more], allow_truncated=True)
        np.testing.assert_array_equal(pixels, decode(clean[:at] + END)[0])
        with pytest.raises(BadSampleError, match="truncated"):
            decode(clean[: at + more])


def test_allowing_truncation_allows_no_other_damage():
    with pytest.raises(BadSampleError, match="restart marker"):
        decode(FILES["restarts"].replace(b"\xff\xd2", b"\xff\xd4", 1)[:-500], allow_truncated=True)


@pytest.mark.skipif(not shutil.which("jpegtran"), reason="no other encoder at hand writes arithmetic codes")
def test_only_a_marker_shows_that_arithmetic_codes_are_complete():
    clean = FILES["baseline"]
    content = subprocess.run(["jpegtran", "-arithmetic"], input=clean, capture_output=True, check=True).stdout
    assert_whole(content[:-2] + bytes(100) + END, clean, warns=False)
    assert_whole(content[:-2] + bytes(100), clean, warns=False)
    assert_whole(content[:-2], clean, warns=True)
    with pytest.raises(BadSampleError, match="truncated"):
        decode(content[: len(content) // 2])
