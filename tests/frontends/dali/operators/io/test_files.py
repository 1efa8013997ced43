import os

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import fn, types
from tests.support.parity import assert_matches_dali, random_images, real_dali, require, run
from tests.support.reading import assert_reads_like_dali, batch_of, pipeline, read

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")


def as_bytes(data):
    return np.frombuffer(data if isinstance(data, bytes) else os.fsencode(data), np.uint8).copy()


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a", "é b", str(tmp_path / "c")]
    for size, name in enumerate(names):
        (tmp_path / name).write_bytes(np.random.default_rng(size).bytes(1 + 5000 * size))
    return names


def test_read_matches_dali(names):
    paths = [as_bytes(name) for name in [*names, "a\0\0\0"]]
    assert_matches_dali(lambda lib, path: lib.fn.io.file.read(path), paths, exact=True)


@pytest.mark.parametrize(("name", "message"), [("absent", "absent"), ("", "not a path"), ("a\0b", "not a path")])
def test_an_unreadable_path_is_one_bad_sample(names, name, message):
    paths = [as_bytes(name), as_bytes("a")]
    with pytest.raises(stoker.DataError, match=message):
        run(lambda lib, path: fn.io.file.read(path), paths)
    (contents,) = run(lambda lib, path: fn.io.file.read(path), paths, on_error="skip")
    assert [sample.shape for sample in contents.samples] == [(1,), (1,)]


def test_read_leaves_other_branches_alone(names):
    def graph(lib):
        path, exists = fn.external_source(lambda: (paths, np.array([False, True])), num_outputs=2)
        if exists:
            path = fn.io.file.read(path)
        return path

    paths = [as_bytes("absent"), as_bytes("a")]
    pipe = stoker.pipeline_def(graph, enable_conditionals=True)(stoker, batch_size=2, num_threads=1, device_id=None)
    assert [len(sample) for sample in batch_of(pipe)[0].samples] == [6, 1]


def test_read_needs_bytes():
    with pytest.raises(TypeError, match="must be bytes"):
        run(lambda lib, path: fn.io.file.read(path), [np.zeros(3, np.int32)])


def test_properties_match_dali(names):
    def graph(lib):
        files, _ = lib.fn.readers.file(files=names)
        images = lib.fn.external_source(lambda: random_images()[:3], layout="HWC")
        layouts = [images.property("layout"), lib.fn.get_property(files, key="layout")]
        return [files, files.source_info(), images.source_info(), *layouts]

    assert [os.fsdecode(name.tobytes()) for name in assert_reads_like_dali(graph, 3)[1].samples] == names


def test_source_info_follows_a_substitute(names):
    Image.new("L", (2, 2)).save("good.png")

    def graph(lib):
        files, _ = fn.readers.file(files=["a", "good.png"])
        return files.source_info(), fn.decoders.image(files)

    assert [name.tobytes() for name in read(graph, 2, on_error="skip")[0].samples] == [b"good.png"] * 2


def test_an_unknown_property_is_refused():
    with pytest.raises(ValueError, match="key must be one of"):
        run(lambda lib, images: images.property("size"), random_images())


@pytest.mark.parametrize("channels", [1, 3])
def test_dump_image_matches_dali(tmp_path, monkeypatch, channels):
    images = random_images(channels=channels)[:7]
    dumped = []
    for lib in (stoker, real_dali()):
        (tmp_path / lib.__name__).mkdir()
        monkeypatch.chdir(tmp_path / lib.__name__)
        pipe = pipeline(
            lambda lib: lib.fn.dump_image(lib.fn.external_source([images], layout="HWC"), suffix="x"), 7, lib
        )
        (passed,) = batch_of(pipe)
        assert passed.layout == "HWC" and all(map(np.array_equal, passed.samples, images))
        dumped.append({name: np.array(Image.open(name)).tolist() for name in os.listdir()})
    assert len(dumped[0]) == 7 and dumped[0] == dumped[1]


def test_dump_image_refuses_what_ppm_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TypeError, match="must be uint8"):
        run(lambda lib, images: fn.dump_image(images), random_images(np.float32))
    with pytest.raises(stoker.DataError, match="1 or 3 channels"):
        run(lambda lib, images: fn.dump_image(images), random_images(channels=2))


def deflated(array, **options):
    return require("lz4.block").compress(array.tobytes(), store_size=False, **options)


def patterns(dtype, shape, count):
    """Noise, constants, and repeats of many periods."""
    rng = np.random.default_rng(0)
    periods = [10**6, 1, 2, 3, 7, 15, 16, 17, 300]
    noise = [rng.integers(0, 2 + 40 * (i % 3), min(periods[i % 9], np.prod(shape, dtype=int))) for i in range(count)]
    return [np.resize(values, shape).astype(dtype) for values in noise]


@pytest.mark.parametrize("dtype", ["UINT8", "INT16", "FLOAT", "BOOL"])
def test_inflate_restores_arrays(dtype):
    kind = getattr(types, dtype)
    arrays = [a for shape in [(1, 1), (3, 5), (120, 161)] for a in patterns(types.to_numpy_type(kind), shape, 18)]
    blocks = [as_bytes(deflated(a, mode=("default", "high_compression")[i % 2])) for i, a in enumerate(arrays)]
    (result,) = run(
        lambda lib, data, shape: fn.decoders.inflate(data, shape=shape, dtype=kind, layout="HW"),
        blocks,
        [np.array(array.shape) for array in arrays],
    )
    assert result.layout == "HW"
    for sample, array in zip(result.samples, arrays, strict=True):
        np.testing.assert_array_equal(sample, array, strict=True)


def test_inflate_makes_sequences_of_chunks():
    sequences = [patterns(np.uint8, (9, 11), count) for count in (3, 1, 8)]
    chunks = [[deflated(frame) for frame in frames] for frames in sequences]
    sizes = [np.array([len(chunk) for chunk in own], np.int32) for own in chunks]

    def graph(lib, data, offsets, sizes):
        return [
            fn.decoders.inflate(data, shape=(9, 11), layout="HW", **arguments)
            for arguments in (
                {"chunk_offsets": offsets},
                {"chunk_sizes": sizes, "sequence_axis_name": "D"},
                {"chunk_offsets": offsets[::-1], "chunk_sizes": sizes[::-1]},
                {"chunk_sizes": [len(chunks[0][0])]},
            )
        ]

    results = run(graph, [as_bytes(b"".join(own)) for own in chunks], [own.cumsum() - own for own in sizes], sizes)
    assert [result.layout for result in results] == ["FHW", "DHW", "FHW", "FHW"]
    for result, part in zip(results, (slice(None), slice(None), slice(None, None, -1), slice(1)), strict=True):
        for sample, frames in zip(result.samples, sequences, strict=True):
            np.testing.assert_array_equal(sample, frames[part])


def test_inflate_refuses_what_does_not_fit():
    array = np.arange(200, dtype=np.uint8) % 7
    block = deflated(array)
    for data, arguments, message in (
        (block[:-1], {}, "offset 0 .*cut short"),
        (b"\x10a\x09\x00" + block, {}, "before its start"),
        (require("lz4.frame").compress(array.tobytes()), {}, "LZ4 frame"),
        (block, {"shape": 199}, "more than the 199"),
        (block, {"shape": 201}, "holds 200 bytes"),
        (block, {"chunk_sizes": [len(block) + 1]}, "does not lie inside"),
        (block, {"chunk_offsets": [-1]}, "does not lie inside"),
        (block, {"chunk_offsets": [0], "chunk_sizes": [1, 2]}, "as many numbers"),
        (block, {"algorithm": "zip"}, "must be 'LZ4'"),
        (block, {"layout": "HW"}, "a letter for each"),
    ):
        with pytest.raises((stoker.DataError, ValueError), match=message):
            run(lambda lib, x, given=arguments: fn.decoders.inflate(x, **{"shape": 200} | given), [as_bytes(data)])


def test_inflate_allocates_nothing_for_an_impossible_shape():
    block, shapes = as_bytes(deflated(np.zeros(6, np.uint8))), [np.array([2**40, 2**40]), np.array([2, 3])]
    for count in (1, 2):
        with pytest.raises(stoker.DataError, match="cannot hold"):
            run(lambda lib, data, shape: fn.decoders.inflate(data, shape=shape), [block] * count, shapes[:count])


def test_inflate_agrees_with_lz4_on_damaged_blocks():
    rng, lz4 = np.random.default_rng(0), require("lz4.block")
    block = as_bytes(deflated(rng.integers(0, 3, 300, np.uint8)))
    damaged = [np.where(np.arange(len(block)) == at, rng.integers(1, 256), block).astype(np.uint8) for at in range(150)]
    (result, used) = run(
        lambda lib, data: (fn.decoders.inflate(data, shape=300), data), [*damaged, block], on_error="skip"
    )
    assert 1 < len({data.tobytes() for data in used.samples}) < len(damaged)
    for sample, data in zip(result.samples, used.samples, strict=True):
        assert sample.tobytes() == lz4.decompress(data.tobytes(), uncompressed_size=300)
