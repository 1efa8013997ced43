import contextlib
import io
import struct
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

import stoker
from stoker import fn, types
from stoker._core.errors import BadSampleError
from stoker._io.codecs import images as codecs
from tests.support import images
from tests.support.processes import python
from tests.support.single_files import dali_decode, decode, distance

LAYOUTS = {
    "strips": {"rowsperstrip": 7},
    "big-endian predicted tiles": {"tile": (16, 16), "compression": "lzw", "predictor": True, "byteorder": ">"},
    "planar BigTIFF": {"planarconfig": "separate", "compression": "zlib", "bigtiff": True, "rowsperstrip": 7},
    "planar tiles": {"planarconfig": "separate", "tile": (16, 16), "byteorder": ">", "bigtiff": True},
}


def make_samples(dtype, bands):
    values = np.random.default_rng(0).integers(0, 256, (19, 21, bands * np.dtype(dtype).itemsize), np.uint8)
    return np.nan_to_num(values.view(dtype))


def write(samples, photometric="minisblack", planarconfig="contig", **options):
    if samples.shape[2] == 1:
        samples, planarconfig = samples[..., 0], None
    file, samples = io.BytesIO(), samples.transpose(2, 0, 1) if planarconfig == "separate" else samples
    tifffile.imwrite(file, samples, photometric=photometric, planarconfig=planarconfig, **options)
    return file.getvalue()


def write_by_hand(body, **tags):
    """The directory comes first. Each tag has one value."""
    numbers = {"width": 256, "height": 257, "bits": 258, "compression": 259, "bands": 277, "tile": 322}
    tags = {259: 1, 262: 1, 273: 200, 277: 1, 278: tags["height"], 279: len(body)} | {
        numbers[name]: value for name, value in tags.items()
    }
    tags |= {323: tags[322]} if 322 in tags else {}
    entries = b"".join(struct.pack("<HHII", tag, 3 + (tags[tag] >= 2**16), 1, tags[tag]) for tag in sorted(tags))
    return (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(200, b"\0") + body


def run(content, **options):
    with stoker.Pipeline(1, 1, prefetch_queue_depth=1) as pipe:
        pipe.set_outputs(fn.decoders.image(fn.external_source(lambda: [images.as_array(content)]), **options))
    return np.array(pipe.run()[0][0])


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_every_band_has_its_exact_values(dtype, layout):
    for bands in (1, 2, 3, 13):
        samples = make_samples(dtype, bands)
        content = write(samples, **LAYOUTS[layout])
        assert codecs.peek(images.as_array(content), adjust_orientation=True) == samples.shape
        np.testing.assert_array_equal(decode(content, "stored"), samples, strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_photographs_and_single_bands_need_no_extra(layout, no_extra):
    for dtype, extra in [("u1", [0]), ("u1", [1]), ("u1", [2, 0]), ("u2", []), ("u2", [1])]:
        samples = make_samples(dtype, 3 + len(extra))
        content = write(samples, "rgb", extrasamples=extra, **LAYOUTS[layout])
        np.testing.assert_array_equal(decode(content, "stored"), samples, strict=True)
    for samples in (make_samples(dtype, 1) for dtype in ("i2", "u4", "f4")):
        np.testing.assert_array_equal(decode(write(samples, **LAYOUTS[layout]), "stored"), samples, strict=True)
    inks = make_samples("u1", 4)
    expected = np.asarray(Image.frombytes("CMYK", (21, 19), inks.tobytes()).convert("RGB"))
    np.testing.assert_array_equal(decode(write(inks, "separated", **LAYOUTS[layout])), expected)


def test_the_error_names_the_missing_extra(no_extra):
    with pytest.raises(BadSampleError, match=r"13 band.*stoker\[tiff\]"):
        decode(write(make_samples("u2", 13)))


@pytest.mark.parametrize(("dtype", "name"), [("u1", "UINT8"), ("u2", "UINT8"), ("u2", "FLOAT"), ("f4", "UINT16")])
def test_many_bands_match_dali(dtype, name):
    content = write(images.picture(channels=7, dtype=np.dtype(dtype).type))
    for color in ("ANY_DATA", "RGB"):
        ours = run(content, output_type=getattr(types, color), dtype=getattr(types, name))
        assert distance(ours, dali_decode(content, color, name)) <= 1e-7


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_samples_match_dali(bits):
    samples = np.random.default_rng(0).integers(0, 2**bits, (5, 7)).astype(">u2")
    rows = np.unpackbits(samples.view("u1")).reshape(5, 7, 16)[..., 16 - bits :].reshape(5, -1)
    content = write_by_hand(np.packbits(rows, axis=1).tobytes(), width=7, height=5, bits=bits)
    np.testing.assert_array_equal(decode(content, "stored")[..., 0] >> 16 - bits, samples)
    for name in ("UINT8", "UINT16"):
        ours = run(content, output_type=types.ANY_DATA, dtype=getattr(types, name))
        np.testing.assert_array_equal(ours, dali_decode(content, "ANY_DATA", name))


@pytest.mark.parametrize("stored", ["u4", "i4", "i2", "u8"])
def test_labels_keep_their_values_or_are_refused(stored):
    labels = np.arange(300, dtype=stored).reshape(15, 20, 1)
    for dtype in (types.UINT16, types.INT32, types.UINT32, types.FLOAT):
        np.testing.assert_array_equal(run(write(labels), output_type=types.ANY_DATA, dtype=dtype), labels)
    np.testing.assert_array_equal(run(write(labels[:12])), labels[:12].repeat(3, axis=2))
    with pytest.raises(stoker.DataError, match="from 0 to 299, which uint8 cannot hold"):
        run(write(labels))


def test_scaling_that_may_lose_labels_is_not_silent():
    deep, uint8 = images.picture(channels=1, dtype=np.uint16), np.dtype(np.uint8)
    with pytest.warns(UserWarning, match="dtype=UINT32"):
        np.testing.assert_array_equal(decode(write(deep.astype("u4") << 16), "gray", dtype=deep.dtype), deep)
    with pytest.warns(UserWarning, match="all become 0"):
        assert not decode(write(deep >> 10), dtype=uint8).any()


@pytest.mark.parametrize("large", [[2**32 - 1], [2**24 + 1], [2**24 + 1, 2**31, 2**32 - 1]])
@pytest.mark.parametrize("first", [0, 70_000])
def test_a_value_for_missing_data_does_not_make_a_picture_of_labels(large, first):
    labels = np.arange(first, first + 300, dtype="u4").reshape(15, 20, 1)
    if first and len(large) > 1:
        labels[5:] -= first
    labels[0, : len(large), 0] = large
    np.testing.assert_array_equal(run(write(labels), output_type=types.ANY_DATA, dtype=types.UINT32), labels)
    for dtype in (types.UINT8, types.UINT16, types.FLOAT):
        with pytest.raises(stoker.DataError, match="cannot hold: ask for dtype=UINT32"):
            run(write(labels), dtype=dtype)


@pytest.mark.filterwarnings("error")
def test_clipping_measurements_is_not_silent():
    picture, uint8 = np.array([[[-0.1], [0.2], [1.1], [np.nan]]], "f4"), np.dtype(np.uint8)
    assert decode(write(picture), "gray", dtype=uint8).ravel().tolist() == [0, 51, 255, 0]
    with pytest.warns(UserWarning, match="clipped.*dtype=FLOAT"):
        assert decode(write(picture * 900), "gray", dtype=uint8).ravel().tolist() == [0, 255, 255, 0]


def test_a_map_may_leave_out_tiles():
    samples, file = make_samples("i2", 1)[:16, :16], io.BytesIO()
    tifffile.imwrite(file, iter([samples[..., 0], None]), shape=(16, 32), dtype="i2", tile=(16, 16), compression="zlib")
    np.testing.assert_array_equal(decode(file.getvalue(), "stored"), np.hstack([samples, 0 * samples]))


def test_a_deep_palette():
    indices, palette = make_samples("u2", 1), np.random.default_rng(0).integers(0, 2**16, (3, 2**16), np.uint16)
    content = write(indices, "palette", colormap=palette)
    np.testing.assert_array_equal(decode(content, "indices"), indices)
    np.testing.assert_array_equal(decode(content), palette.T[indices[..., 0]] >> 8)


@pytest.mark.parametrize("bands", [1, 13])
def test_a_file_that_ends_in_its_pixels(bands):
    samples = make_samples("u2", bands)
    content = write(samples)[: -samples[-4:].nbytes]
    with pytest.raises(BadSampleError, match="truncated TIFF"):
        decode(content)
    samples[-4:] = 0
    np.testing.assert_array_equal(decode(content, "stored", allow_truncated=True), samples)


def test_a_claim_of_many_bands_is_a_bad_sample_before_the_batch_is_allocated():
    content = write_by_hand(bytes(100), width=16000, height=16000, bands=60000, bits=8, compression=8)
    with pytest.raises(stoker.DataError, match="300 bytes cannot hold"):
        run(content, output_type=types.ANY_DATA)


def test_bands_count_against_max_pixels():
    content = write(make_samples("u1", 12))
    assert decode(content, max_pixels=3 * 19 * 21).shape == (19, 21, 3)
    with pytest.raises(BadSampleError, match="with 12 bands is more than max_pixels"):
        decode(content, max_pixels=3 * 19 * 21 - 1)


@pytest.mark.slow
def test_huge_claims_take_no_memory(tmp_path):
    claims = [
        {"width": 16000, "height": 16000, "bands": 4, "bits": 16},
        {"width": 16000, "height": 16000, "bands": 4, "bits": 16, "compression": 8},
        {"width": 1000, "height": 1000, "bands": 60000, "bits": 8, "compression": 50000},
        {"width": 16, "height": 16, "bits": 8, "compression": 5, "tile": 2**16},
        {"width": 2**28, "height": 1, "bits": 1, "compression": 4},
        {"width": 1, "height": 2**28, "bits": 1, "compression": 4},
    ]
    for number, claim in enumerate(claims):
        (tmp_path / str(number)).write_bytes(write_by_hand(bytes(100), **claim))
    code = f"""
import pathlib, numpy as np
from stoker._core.errors import BadSampleError
from stoker._io.codecs.images import decode
for path in pathlib.Path({str(tmp_path)!r}).iterdir():
    try:
        decode(np.fromfile(path, "u1"), color="stored", adjust_orientation=True, max_pixels=2**28)
        raise AssertionError(path)
    except BadSampleError:
        pass
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""
    assert int(python(code, check=True).stdout) < 200_000


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_mutated_directories_fail_cleanly_or_have_the_peeked_shape(layout):
    rng = np.random.default_rng(0)
    for content in (write(make_samples(*kind), **LAYOUTS[layout]) for kind in [("u1", 1), ("u2", 3), ("f4", 7)]):
        for _ in range(40):
            data = images.as_array(content).copy()
            data[rng.integers(4, 300, 2)] = rng.integers(0, 256, 2)
            with contextlib.suppress(BadSampleError):
                assert decode(data, "stored", max_pixels=10**5).shape == codecs.peek(data, adjust_orientation=True)
