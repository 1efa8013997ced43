"""tests/native/fuzz_progressive.cpp tries other scan scripts, which no library here can write from Python."""

import io
import random
import re
import struct

import numpy as np
import pytest
from PIL import Image

from stoker import DataError, _native, fn, pipeline_def
from stoker._core.errors import BadSampleError
from stoker._io.codecs import native
from stoker._io.codecs.jpeg import is_known_sound
from tests.support.images import as_array, encode, jpeg, picture
from tests.support.lazy_images import assert_same, is_pending, open_both
from tests.support.processes import python
from tests.support.seek_index import use_index

HEIGHT, WIDTH = 197, 259
PIXELS = picture(HEIGHT, WIDTH)
PIXELS[60:130] = 200  # end-of-band runs that cross entry points
USUAL = jpeg(PIXELS, progressive=True)
END = b"\xff\xd9"


def rearrange(order, between=b""):
    """The usual file's ten scans, each with its tables, in another order."""
    starts = [match.start() for match in re.finditer(b"\xff[\xc4\xda]", USUAL)]
    parts = [USUAL[start:end] for start, end in zip(starts, [*starts[1:], -2], strict=True)]
    scans = [b""]
    for part in parts:
        scans[-1] += part
        scans += [b""] * part.startswith(b"\xff\xda")
    return USUAL[: starts[0]] + between.join(scans[number] for number in order) + END


REGULAR = {
    **{sampling: jpeg(PIXELS, sampling, progressive=True) for sampling in ("444", "422", "420", "440", "411")},
    "finest": jpeg(PIXELS, quality=100, progressive=True),
    "coarse": jpeg(PIXELS, "444", quality=25, progressive=True),
    "restarts": jpeg(PIXELS, progressive=True, restart_interval=7),
    "restarts that differ by scan": encode(PIXELS, progressive=True, restart_marker_rows=2),
    "grey": encode(PIXELS, mode="L", progressive=True),
    "coded as RGB": encode(PIXELS, keep_rgb=True, progressive=True),
    "luma first": rearrange([0, 6, 4, 1, 5, 9, 3, 8, 2, 7]),
    "comments and fill bytes": rearrange(range(10), b"\xff\xff\xff\xfe\x00\x03!"),
    "trailer": USUAL + b"trailer",
}

pytestmark = pytest.mark.usefixtures("own_index")


def count(name):
    return _native.seek_index_counts()[name]


def pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.fixture(scope="module")
def decode():
    @pipeline_def(batch_size=1, num_threads=1, exec_pipelined=False)
    def cropping():
        file, start, end = (fn.external_source(name=name) for name in ("file", "start", "end"))
        return fn.slice(fn.decoders.image(file), start=start, end=end, axes=[0, 1])

    pipe = cropping()
    return lambda content, start, end: pipe.run(file=[as_array(content)], start=[np.int32(start)], end=[np.int32(end)])[
        0
    ].at(0)


def judge(content, **options):
    try:
        pixels, warning = native.decode(content, "rgb", **options)
    except BadSampleError as error:
        return str(error)
    return pixels.tobytes(), warning


@pytest.mark.parametrize("name", REGULAR)
def test_windows_have_pillows_pixels_on_first_and_later_visits(decode, name, instruction_set):
    content, rng, expected = REGULAR[name], random.Random(name), pillow(REGULAR[name])
    for _ in range(2):
        use_index()
        before = count("bytes")
        for _ in range(6):
            (top, bottom), (left, right) = (sorted(rng.sample(range(side + 1), 2)) for side in (HEIGHT, WIDTH))
            window = decode(content, (top, left), (bottom, right))
            np.testing.assert_array_equal(window, expected[top:bottom, left:right])
        assert (count("hits"), count("entries")) == (5, 1)
        assert count("bytes") - before <= len(content) * 0.02


@pytest.mark.parametrize(("mode", "color"), [("CMYK", "rgb"), ("RGB", "gray"), ("L", "stored")])
def test_other_colours_are_as_without_an_index(mode, color, instruction_set):
    content = encode(PIXELS, mode=mode, progressive=True)
    indexed = native.decode(content, color)[0]
    assert count("entries") == 1
    use_index(0)
    np.testing.assert_array_equal(indexed, native.decode(content, color)[0])


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(rearrange(range(9)), id="never fully refined"),
        pytest.param(rearrange([0, 1, 2, 3, 4, 9, 5, 6, 7, 8]), id="refinements out of order"),
        pytest.param(rearrange([1, 0, *range(2, 10)]), id="AC before DC"),
        pytest.param(rearrange([*range(10), 2]), id="a scan repeated"),
        pytest.param(rearrange(range(10), bytes(2)), id="padding"),
        pytest.param(USUAL[:-2] + bytes(range(99)) + END, id="leftover data"),
        pytest.param(USUAL[:-2], id="no end marker"),
        pytest.param(USUAL[:-900], id="truncated"),
        pytest.param(USUAL[:-900] + END, id="short last scan"),
    ],
)
@pytest.mark.parametrize("allow_truncated", [False, True])
def test_an_irregular_file_gets_libjpegs_verdict(content, allow_truncated):
    verdict = judge(content, allow_truncated=allow_truncated)
    assert not is_known_sound(as_array(content)) and count("entries") == 0
    use_index(0)
    assert judge(content, allow_truncated=allow_truncated) == verdict


def test_damage_below_the_window_is_found(decode):
    with pytest.raises(DataError, match="damaged JPEG"):
        decode(USUAL[:-300] + USUAL[-200:], (0, 0), (8, 8))


def test_a_lazy_image_stays_lazy():
    lazy, plain = (image.convert("RGB").crop((30, 100, 90, 170)) for image in open_both(USUAL))
    assert is_pending(lazy) and count("entries") == 1
    assert_same(lazy, plain)


def test_a_later_run_finds_the_entry_in_the_folder(decode, tmp_path):
    for hits in (0, 1):
        use_index(folder=tmp_path)
        np.testing.assert_array_equal(decode(USUAL, (150, 9), (190, 99)), pillow(USUAL)[150:190, 9:99])
        assert count("hits") == hits


@pytest.mark.slow
def test_a_short_file_that_claims_a_huge_image_takes_little_memory(tmp_path):
    """libjpeg would fill in what the file lacks, and for arithmetic codes it would not even notice."""
    frame = USUAL.index(b"\xff\xc2")
    for name, marker in {"huffman": 0xC2, "arithmetic": 0xCA}.items():
        header = struct.pack(">BBHBHH", 0xFF, marker, 17, 8, 16000, 16000)
        (tmp_path / name).write_bytes(USUAL[:frame] + header + USUAL[frame + len(header) :])
    code = """
        import pathlib, re, sys
        from stoker._core.errors import BadSampleError
        from stoker._io.codecs import native
        # getrusage would start from the parent's peak.
        measure = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
        before = measure()
        for path in pathlib.Path(sys.argv[1]).iterdir():
            for allow_truncated in (False, True):
                try:
                    native.decode(path.read_bytes(), "rgb", allow_truncated=allow_truncated)
                except BadSampleError as error:
                    print(error)
        print(measure() - before)
    """
    *errors, mib = python(code, tmp_path).stdout.splitlines()
    assert errors == ["truncated JPEG: the file is far too short for the image that its header claims"] * 4
    assert int(mib) < 32
