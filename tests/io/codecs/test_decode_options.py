import gc

import numpy as np
import pytest

from stoker import DataError, Pipeline, _native, fn, pipeline_def, types
from tests.support.images import as_array, bad_files, encode, jpeg, jpeg_files, other_files, picture


def run(graph, contents, batches=1, **options):
    """Every sample of every output, and the pipeline."""

    @pipeline_def(batch_size=len(contents), seed=1, exec_pipelined=False, enable_conditionals=True, **options)
    def define():
        return graph(fn.external_source(name="files"))

    pipe, samples = define(), []
    for _ in range(batches):
        for output in pipe.run(files=[*map(as_array, contents)]):
            samples += [output.at(row) for row in range(len(contents))]
    return samples, pipe


@pytest.fixture
def caches(monkeypatch):
    """Those that pipelines make."""
    made, real = [], _native.ContentStore
    monkeypatch.setattr(_native, "ContentStore", lambda budget: made.append(real(budget)) or made[-1])
    return made


def assert_equal(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def six_decodings(files):
    return (
        fn.decoders.image_random_crop(files),
        fn.decoders.image_random_crop(files, output_type=types.GRAY),
        fn.decoders.image(files, output_type=types.ANY_DATA),
        fn.decoders.image_random_crop(files, dtype=types.FLOAT),
        fn.decoders.image(files, adjust_orientation=False),
        fn.decoders.image(files, use_fast_idct=True),
    )


@pytest.mark.parametrize("budget", [1, 100_000, 2**26])
def test_the_cache_changes_no_byte_and_keeps_to_its_budget(caches, budget):
    contents = [*jpeg_files().values(), *other_files().values(), encode(picture(), "PNG", orientation=6)]
    contents = [content for content in contents if content[:2] not in (b"II", b"MM")]
    expected, _ = run(six_decodings, contents, 3)
    got, _ = run(six_decodings, contents, 3, image_cache_bytes=budget)
    assert_equal(got, expected)
    counts = caches[0].counts()
    if budget == 1:
        assert counts["entries"] == counts["hits"] == 0
    elif budget == 100_000:
        assert 0.9 * budget < counts["bytes"] <= budget
        assert 0 < counts["hits"] < counts["misses"]
    else:
        assert counts["misses"] == counts["entries"] <= counts["hits"] / 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_changed_file_is_decoded_anew_and_a_bad_one_fails_every_time(kind):
    before, after = (encode(picture(seed=seed), kind) for seed in (0, 1))
    _, pipe = run(fn.decoders.image, [before], image_cache_bytes=2**20)
    assert_equal([pipe.run(files=[as_array(after)])[0].at(0)], run(fn.decoders.image, [after])[0])
    for content in [*bad_files().values()] * 2:
        with pytest.raises(DataError):
            pipe.run(files=[as_array(content)])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_batch_neither_shares_the_caches_memory_nor_needs_it(kind):
    content = encode(picture(), kind)
    (expected, second), pipe = run(fn.decoders.image, [content], 2, image_cache_bytes=2**20)
    second[:] = 0
    third = pipe.run(files=[as_array(content)])[0].at(0)
    del pipe
    gc.collect()
    np.testing.assert_array_equal(third, expected)


def waves(height, width):
    """Smooth, but steep enough that half a reduced pixel of displacement shows."""
    y, x = np.mgrid[:height, :width][..., None]
    return (128 + 60 * np.sin(y / [17, 23, 29]) + 60 * np.cos(x / [31, 19, 21])).astype(np.uint8)


@pytest.fixture(scope="module")
def large():
    pixels = waves(561, 643)
    turned = [encode(pixels, quality=95, orientation=orientation) for orientation in range(1, 9)]
    return [*turned, jpeg(pixels, "444"), jpeg(pixels, "422", progressive=True)]


def two_views(files):
    image = fn.decoders.image(files)
    return fn.random_resized_crop(image, size=20, random_area=[0.5, 1]), fn.resize(image, size=50)


def in_a_branch(files):
    image = fn.decoders.image(files)
    if fn.random.coin_flip(dtype=types.BOOL):  # noqa: SIM108
        small = fn.resize(image, size=30)
    else:
        small = fn.resize(image, size=100)
    return small


SHRINKING = {
    "an eighth": lambda files: fn.resize(fn.decoders.image(files), size=32),
    "a half": lambda files: fn.resize(fn.decoders.image(files), size=120, interp_type=types.INTERP_LANCZOS3),
    "a window": lambda files: fn.resize(fn.decoders.image_random_crop(files, random_area=[0.4, 1]), size=36),
    "the centre": lambda files: fn.crop(fn.resize(fn.decoders.image(files), resize_shorter=64), crop=[40, 40]),
    "mirrored": lambda files: fn.resize_crop_mirror(fn.decoders.image(files), size=64, crop=[40, 40], mirror=1),
    "bgr": lambda files: fn.resize(fn.decoders.image(files, output_type=types.BGR), size=60),
    "planes": lambda files: fn.resize(fn.transpose(fn.decoders.image(files), perm=[2, 0, 1]), size=60),
    "two views": two_views,
    "in a branch": in_a_branch,
}


def displacement(moved, image):
    """In pixels, along the axis where it is larger."""
    if image.shape[0] == 3:
        moved, image = moved.T, image.T
    slopes = np.stack([slope[2:-2, 2:-2].ravel() for slope in np.gradient(image.astype(float), axis=(0, 1))], axis=1)
    return abs(np.linalg.lstsq(slopes, (moved.astype(float) - image)[2:-2, 2:-2].ravel())[0]).max()


@pytest.mark.parametrize("name", SHRINKING)
def test_scaled_decoding_keeps_the_geometry(large, name):
    expected, _ = run(SHRINKING[name], large)
    got, _ = run(SHRINKING[name], large, scaled_decoding=True)
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.shape == theirs.shape
        # Most for 4:2:2 at an eighth, whose chroma libjpeg does not interpolate.
        errors = np.abs(ours.astype(int) - theirs)
        assert 0 < errors.mean() < 1.5 and errors.max() <= 5
        assert displacement(ours, theirs) < 0.02


def also_kept(files):
    image = fn.decoders.image(files)
    return fn.resize(image, size=32), image


def sized_by_its_pixels(files):
    image = fn.decoders.image(files)
    return fn.resize(image, resize_x=fn.reductions.mean(image) / 4, resize_y=32)


UNCHANGED = {
    "little smaller": lambda files: fn.resize(fn.decoders.image(files), size=170),
    "along one axis": lambda files: fn.resize(fn.decoders.image(files), size=[20, 400]),
    "nearest": lambda files: fn.resize(fn.decoders.image(files), size=32, interp_type=types.INTERP_NN),
    "aliased": lambda files: fn.resize(fn.decoders.image(files), size=32, antialias=False),
    "also kept": also_kept,
    "sized by its pixels": sized_by_its_pixels,
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_scaled_decoding_leaves_the_rest_alone(large, name):
    assert_equal(run(UNCHANGED[name], large[5:7], scaled_decoding=True)[0], run(UNCHANGED[name], large[5:7])[0])


def test_scaled_decoding_leaves_other_formats_alone_and_reports_damage(large):
    contents = [encode(waves(300, 300), "BMP"), large[0]]
    got, pipe = run(SHRINKING["a window"], contents, scaled_decoding=True)
    assert_equal(got[:1], run(SHRINKING["a window"], contents)[0][:1])
    for content in [large[0][:-900], *bad_files().values()]:
        with pytest.raises(DataError):
            pipe.run(files=[as_array(content), as_array(large[0])])


def test_both_trades_together(large):
    def graph(files):
        return fn.random_resized_crop(fn.decoders.image(files), size=50)

    expected, _ = run(graph, large, 4, scaled_decoding=True)
    assert_equal(run(graph, large, 4, scaled_decoding=True, image_cache_bytes=2**26)[0], expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"image_cache_bytes": -1}, ValueError, "image_cache_bytes"),
        ({"image_cache_bytes": "4G"}, TypeError, "image_cache_bytes"),
        ({"image_cache_bytes": 2**62}, ValueError, "image_cache_bytes is .* more than"),
        ({"scaled_decoding": True, "optimize": False}, ValueError, "scaled_decoding needs optimize"),
    ],
)
def test_wrong_options(options, error, message):
    with pytest.raises(error, match=message):
        Pipeline(1, **options)
