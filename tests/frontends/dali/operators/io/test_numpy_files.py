import os
import pickle

import numpy as np
import pytest

import stoker
from stoker import fn, types
from tests.support.parity import assert_matches_dali, run
from tests.support.reader_files import encoded, saved
from tests.support.reading import assert_reads_like_dali, batch_of, pipeline, read

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")

TYPES = ["bool", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
SHAPES = [(5, 7, 3), (10, 10, 10), (4, 33, 6), (9, 4, 5), (15, 5, 25), (6, 6, 3)]


def arrays(dtype="i2", shapes=SHAPES):
    """Every other one is in Fortran order."""
    rng = np.random.default_rng(0)
    return [np.array(rng.integers(0, 99, shape), order="CF"[i % 2]).astype(dtype) for i, shape in enumerate(shapes)]


def as_bytes(data):
    return np.frombuffer(data, np.uint8).copy()


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_matches_dali(tmp_path, dtype):
    root = saved(tmp_path, arrays(dtype))
    padded = {"roi_start": [-1, 2, 0], "roi_shape": [3, 9, 4], "out_of_bounds_policy": "pad", "fill_value": 2.5}
    assert_reads_like_dali(lambda lib: [lib.fn.readers.numpy(file_root=root, **roi) for roi in ({}, padded)], 7)


@pytest.mark.parametrize("shapes", [[(), ()], [(3,), (0,), (40,)], [(2, 1, 3, 2, 2), (3, 2, 1, 4, 2)]], ids=str)
def test_any_number_of_axes(tmp_path, shapes):
    root = saved(tmp_path, arrays("f4", shapes))
    assert_reads_like_dali(lambda lib: lib.fn.readers.numpy(file_root=root), len(shapes))


@pytest.mark.parametrize(
    "roi",
    [
        {"roi_start": [1, 2, 0]},
        {"roi_start": 1, "roi_end": 3},
        {"roi_shape": [2, 3], "roi_axes": [-1, 0]},
        {"rel_roi_start": [0.3, 0.5, 0.1], "rel_roi_shape": [0.5, 0.3, 0.7]},
        {"rel_roi_start": [0.25, 0.1], "rel_roi_end": [0.75, 0.9], "roi_axes": [1, 2]},
        {"rel_roi_start": [0.3], "roi_shape": [2], "roi_axes": [1]},
        {"roi_start": [1], "rel_roi_end": [0.85], "roi_axes": [0]},
        {"roi_start": [1], "rel_roi_shape": [0.5], "roi_axes": [0]},
        {"roi_start": -2, "roi_end": 8, "out_of_bounds_policy": "trim_to_shape"},
        {"roi_start": -2, "roi_end": 8, "out_of_bounds_policy": "pad", "fill_value": 1e6},
        {"roi_start": [], "roi_shape": []},
    ],
    ids=str,
)
def test_regions_match_dali(tmp_path, roi):
    root = saved(tmp_path, arrays())
    assert_reads_like_dali(lambda lib: lib.fn.readers.numpy(file_root=root, **roi), len(SHAPES))


def test_regions_can_vary_by_sample(tmp_path):
    root, rng = saved(tmp_path, arrays()), np.random.default_rng(0)
    starts, shares = list(rng.integers(0, 2, (6, 3), np.int32)), list(rng.uniform(0.5, 1, (6, 3)).astype(np.float32))

    def graph(lib):
        start, end = lib.fn.external_source(lambda: (starts, shares), num_outputs=2)
        return lib.fn.readers.numpy(file_root=root, roi_start=start, rel_roi_end=end, name="arrays")

    (expected,) = assert_reads_like_dali(graph, 6)
    assert pipeline(graph, 6).epoch_size("arrays") == 6
    for ours, theirs in zip(read(graph, 6, debug=True)[0].samples, expected.samples, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_region_outside_names_the_file(tmp_path):
    root = saved(tmp_path, arrays())
    with pytest.raises(stoker.DataError, match=r"2\.npy.*out of bounds"):
        read(lambda lib: fn.readers.numpy(file_root=root, roi_shape=[5], roi_axes=[0]), 6)


def test_finds_files_like_dali(tmp_path):
    names = ["b.npy", "a b.npy", "s/c.npy", "s/deep/d.npy", "A/e.npy", "-/f.npy", "G.NPY", "h.txt"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded([number]))
    (tmp_path / "list").write_text("s/c.npy\na b.npy\n")
    root, listed = str(tmp_path), str(tmp_path / "list")
    for arguments in (
        {"file_root": root},
        {"file_root": root, "file_filter": "[ch].*"},
        {"file_list": listed},
        {"file_root": root, "files": ["h.txt", "b.npy"]},
    ):
        assert_reads_like_dali(lambda lib, arguments=arguments: lib.fn.readers.numpy(**arguments), 7)
    (tmp_path / "list").write_text("s/c.npy \n\na b.npy", "utf-16", newline="\r\n")
    assert read(lambda lib: fn.readers.numpy(file_list=listed), 2)[0].names == ["s/c.npy", "a b.npy"]


def test_reads_other_versions_and_byte_orders(tmp_path):
    array = arrays("i4")[1]
    unaligned = encoded(array).replace(b"\x76\x00{", b"\x75\x00{").replace(b" \n", b"\n", 1)
    forms = [encoded(array.astype(">i4")), encoded(array, version=(2, 0)), encoded(array, version=(3, 0)), unaligned]
    root = saved(tmp_path, forms)
    for sample in read(lambda lib: fn.readers.numpy(file_root=root) + 0, 4)[0].samples:
        np.testing.assert_array_equal(sample, array, strict=True)


def with_shape(text):
    good = encoded(np.zeros((2, 3), "f4"))
    return good[:128].replace(b"(2, 3), }" + b" " * (len(text) - 6), text.encode() + b", }") + good[128:]


GOOD = encoded(np.ones((2, 3), "f4"))
BAD = {
    "empty": b"",
    "ends at offset 7": GOOD[:7],
    "ends at offset 60": GOOD[:60],
    "ends at offset 151": GOOD[:-1],
    "needs 4000000000128": with_shape("(1000000, 1000000)"),
    "no array has the shape": with_shape(f"(0, {2**62})"),
    "header .* is damaged": with_shape("(-2, 3)"),
    "9 axes": with_shape("(1,1,1,1,1,1,1,1,1)"),
    "offset 8": GOOD[:6] + b"\2\0\xff\xff\xff\xff" + GOOD[12:],
    "version 9": GOOD[:6] + b"\x09" + GOOD[7:],
    "not an .npy": pickle.dumps([1]),
    "npz": b"PK\3\4" + GOOD,
    "pickled objects": encoded(np.array([[{}]], object)),
    "records": encoded(np.zeros((2, 3), "i4,f4")),
    "<c8": encoded(np.zeros((2, 3), "c8")),
}
ODD = {"float64 of shape": encoded(np.zeros((2, 3))), r"shape \(6,\)": encoded(np.zeros(6, "f4"))}


@pytest.mark.parametrize("message", ODD)
def test_decoder_refuses_the_odd_type_in_a_batch(message):
    with pytest.raises(stoker.DataError, match=f"sample 0 .*{message}"):
        run(lambda lib, data: fn.decoders.numpy(data), [as_bytes(data) for data in (ODD[message], GOOD, GOOD)])


@pytest.mark.parametrize(("message", "decoder"), [*((m, False) for m in BAD | ODD), *((m, True) for m in BAD)])
def test_a_bad_file_is_one_bad_sample(tmp_path, message, decoder):
    root = saved(tmp_path, [(BAD | ODD)[message], GOOD, GOOD])
    files = [f"{root}/{number}.npy" for number in range(3)]

    def graph(lib):
        return 2 * (fn.decoders.numpy(fn.readers.file(files=files)[0]) if decoder else fn.readers.numpy(files=files))

    with pytest.raises(stoker.DataError, match=rf"0\.npy.*{message}"):
        read(graph, 3)
    pipe = pipeline(graph, 3, on_error="skip")
    for _ in range(8):
        np.testing.assert_array_equal(batch_of(pipe)[0].samples, np.full((3, 2, 3), 2))
    assert pipe.skipped == files[:1]


@pytest.mark.parametrize("decoder", [False, True])
def test_a_batch_of_only_bad_files_is_replaced(tmp_path, decoder):
    root = saved(tmp_path, [GOOD[:-1], GOOD])
    files = [f"{root}/{name}.npy" for name in ("0", "absent", "1")]

    def graph(lib):
        return 2 * (fn.decoders.numpy(fn.readers.file(files=files)[0]) if decoder else fn.readers.numpy(files=files))

    np.testing.assert_array_equal(read(graph, 2, on_error="skip")[0].samples, np.full((2, 2, 3), 2))


def test_wrong_arguments(tmp_path):
    root = saved(tmp_path, arrays())
    os.mkfifo(tmp_path / "pipe")
    for arguments, message in (
        ({}, "one of file_root"),
        ({"files": ["a"], "file_list": "b"}, "cannot both"),
        ({"files": [f"{root}/absent.npy", f"{root}/pipe"]}, "absent.npy.*No such file"),
        ({"file_root": root, "file_filter": "*.bin"}, "no samples"),
        ({"file_root": root, "roi_end": 1, "roi_shape": 1}, "roi_end and roi_shape"),
        ({"file_root": root, "roi_start": [1, 2]}, "roi_start must have 1 or 3"),
        ({"file_root": root, "roi_start": 1, "roi_axes": [3]}, "roi_axes"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            read(lambda lib, arguments=arguments: fn.readers.numpy(**arguments), 1)


@pytest.mark.parametrize("dtype", [None, "UINT8", "INT16", "FLOAT"])
def test_decoder_matches_dali(dtype):
    # DALI needs a GPU's driver for Fortran order.
    values = [np.ascontiguousarray(array) * np.float32(4.5) - 100 for array in arrays("f4")]
    assert_matches_dali(
        lambda lib, data: lib.fn.decoders.numpy(data, dtype=dtype and getattr(lib.types, dtype)),
        [as_bytes(encoded(array)) for array in values],
        exact=True,
    )


def test_decoder_converts_a_mix_of_types_and_orders():
    mixed = [arrays(dtype)[number % 2] for number, dtype in enumerate(TYPES)]
    (result,) = run(lambda lib, data: fn.decoders.numpy(data, dtype=types.FLOAT), [as_bytes(encoded(a)) for a in mixed])
    for sample, array in zip(result.samples, mixed, strict=True):
        np.testing.assert_array_equal(sample, array.astype("f4"), strict=True)
