"""Rows whose input Python supplies: images of its formats, clips, and files that the reader has left unread."""

import os
import threading
import time
import weakref

import numpy as np
import pytest
from PIL import Image, ImageFile

import stoker
from stoker import fn, types
from stoker._io.codecs.opened import OpenedImage
from stoker._io.readers import files as file_readers
from stoker._io.video.videos import Video
from stoker._ops import decoding
from stoker.datasets import ImageList
from stoker.transforms import v2
from tests.support.videos import samples_of, video_pipeline, write_video

FORMATS = "bmp", "jpg", "tiff", "png", "gif", "ppm"
ON_CALLER = {"num_threads": 1, "exec_async": False, "exec_pipelined": False}


@pytest.fixture
def paths(tmp_path):
    rng = np.random.default_rng(0)
    names = [str(tmp_path / f"{number}.{extension}") for number, extension in enumerate(FORMATS * 2)]
    for number, name in enumerate(names):
        Image.fromarray(rng.integers(0, 256, (80 + number, 90 - number, 3), np.uint8)).save(name)
    return names


@pytest.fixture(params=[False, True], ids=["read", "unread"])
def are_large(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(file_readers, "compute_size_limit", lambda rows: 64)
    return request.param


def pixels_of(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def decoded(paths, **options):
    return video_pipeline(
        lambda fn: fn.decoders.image(fn.readers.file(files=paths)[0])[2:9, 3:8], len(paths), **options
    )


def count_alive(monkeypatch, owner, name):
    """For each call of the method, how many of its results are alive when it returns."""
    function, results, counts = getattr(owner, name), [], []

    def call(*arguments, **options):
        results.append(weakref.ref(result := function(*arguments, **options)))
        counts.append(sum(reference() is not None for reference in results))
        return result

    monkeypatch.setattr(owner, name, call)
    return counts


@pytest.mark.parametrize("options", [{}, ON_CALLER, {"optimize": False}, {"image_cache_bytes": 2**20}])
def test_a_mixed_batch_has_each_files_pixels(paths, are_large, options):
    def graph(fn):
        files = fn.readers.file(files=paths)[0]
        return fn.decoders.image(files)[2:9, 3:8], fn.decoders.image(files), fn.peek_image_shape(files)

    pipe = video_pipeline(graph, len(paths), **options)
    for _ in range(3):
        for path, window, whole, shape in zip(paths, *samples_of(pipe), strict=True):
            np.testing.assert_array_equal(whole, pixels_of(path))
            np.testing.assert_array_equal(window, whole[2:9, 3:8])
            assert tuple(shape) == whole.shape


def test_only_the_threads_hold_images(paths, are_large, monkeypatch):
    alive, read = count_alive(monkeypatch, OpenedImage, "decode"), count_alive(monkeypatch, decoding, "read_file")
    decoded(paths * 3).run()
    assert len(alive) >= 24 and max(alive) <= 2
    assert bool(read) == are_large and max(read, default=0) <= 2


@pytest.mark.parametrize("loads_truncated", [False, True])
def test_the_loader_and_its_data_set(paths, are_large, loads_truncated, tmp_path, monkeypatch):
    """Only Pillow knows the added format. With the switch, the decoder checks each file on the threads."""
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", loads_truncated)
    Image.fromarray(pixels_of(paths[0])).save(other := str(tmp_path / "a.tga"))
    dataset = ImageList([*paths, other], transform=v2.Compose([v2.CenterCrop(70), v2.PILToTensor()]))
    alive = count_alive(monkeypatch, OpenedImage, "decode")
    loader = stoker.DataLoader(dataset, batch_size=len(dataset), num_workers=2)
    ((images, _),) = loader
    assert "not compiled" not in loader.explain() and max(alive) <= 2
    for index, path in enumerate([*paths, other]):
        expected = dataset.transform(Image.fromarray(pixels_of(path)))
        np.testing.assert_array_equal(images[index], expected)
        np.testing.assert_array_equal(dataset[index][0], expected)


def test_only_the_threads_hold_clips(tmp_path, monkeypatch):
    path, alive = write_video(tmp_path / "a.mp4"), count_alive(monkeypatch, Video, "clip")
    video_pipeline(lambda fn: fn.resize(fn.readers.video(filenames=path, sequence_length=3, step=1), size=8), 10).run()
    assert len(alive) >= 10 and max(alive) <= 2


def test_bytes_that_anything_else_looks_at_are_the_files_own(paths, are_large):
    def graph(fn):
        files = fn.readers.file(files=paths)[0]
        return fn.decoders.image(files), files[:]

    for pipe in video_pipeline(graph, 2), video_pipeline(lambda fn: fn.readers.file(files=paths)[0], 2):
        assert [sample.tobytes() for sample in samples_of(pipe)[-1]] == [
            np.fromfile(p, "u1").tobytes() for p in paths[:2]
        ]


def test_a_bad_row_is_named_or_replaced(paths, are_large):
    os.truncate(paths[0], 5000)
    with open(paths[3], "wb") as file:
        file.write(b"junk" * 2000)
    with pytest.raises(stoker.DataError, match="truncated BMP") as caught:
        decoded(paths).run()
    assert caught.value.source == paths[0]
    assert "not an image in a known format" in caught.value.__notes__[0]

    sound = {path: pixels_of(path)[2:9, 3:8].tobytes() for path in paths if path not in (paths[0], paths[3])}
    with pytest.warns(UserWarning):
        (windows,) = samples_of(decoded(paths, on_error="skip", prefetch_queue_depth=1))
    for path, window in zip(paths, windows, strict=True):
        assert window.tobytes() in ([sound[path]] if path in sound else sound.values())


@pytest.mark.parametrize("number", [0, 3], ids=["bmp", "png"])
def test_a_file_that_changes_after_planning_is_a_bad_sample(paths, number, monkeypatch):
    monkeypatch.setattr(file_readers, "compute_size_limit", lambda rows: 64)
    load = decoding._Images.load
    monkeypatch.setattr(
        decoding._Images, "load", lambda *all: Image.new("RGB", (3, 2)).save(paths[number]) or load(*all)
    )
    with pytest.raises(stoker.DataError, match="changed while it was being read"):
        decoded([paths[number]], **ON_CALLER).run()


def test_the_cache_does_not_give_a_changed_files_pixels_for_its_old_bytes(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(file_readers, "compute_size_limit", lambda rows: 64)
    with Image.open(paths[0]) as image:
        image.save(twin := str(tmp_path / "twin.bmp"))
    load = decoding._Images.load
    monkeypatch.setattr(
        decoding._Images, "load", lambda *all: Image.new("RGB", image.size).save(paths[0]) or load(*all)
    )
    pipe = video_pipeline(
        lambda fn: fn.decoders.image(fn.readers.file(files=[paths[0], twin])[0]), image_cache_bytes=2**20, **ON_CALLER
    )
    assert not samples_of(pipe)[0][0].any()
    np.testing.assert_array_equal(samples_of(pipe)[0][0], pixels_of(twin))


@pytest.mark.parametrize(
    "start",
    [b"BMW,Audi\n", b"P5 is a plan\n", b"\x89HDF\r\n\x1a\n", b"\0\0\1\xb3\x14\0\xf0\x13", b"\n"],
    ids=["like BMP", "like PNM", "HDF5", "MPEG", "like PCX"],
)
def test_a_large_file_that_only_starts_like_an_image_is_not_read(start, tmp_path, monkeypatch):
    (path := tmp_path / "a.jpg").write_bytes(start)
    os.truncate(path, 2**27)
    read = count_alive(monkeypatch, decoding, "read_file")
    with pytest.raises(stoker.DataError, match=r"a\.jpg"):
        decoded([str(path)]).run()
    with pytest.raises(OSError, match=r"a\.jpg"):
        ImageList([str(path)])[0]
    with pytest.raises(OSError, match=r"a\.jpg"):
        list(stoker.DataLoader(ImageList([str(path)], transform=v2.PILToTensor())))
    assert not read


def test_a_header_that_is_longer_than_the_start_is_read_on(tmp_path, monkeypatch):
    monkeypatch.setattr(file_readers, "compute_size_limit", lambda rows: 64)
    (path := tmp_path / "a.pgm").write_bytes(b"P5\n#" + b"x" * 2**21 + b"\n10 10 255\n" + b"\7" * 100)
    assert (samples_of(decoded([str(path)]))[0][0] == 7).all()


def test_a_row_that_outlives_its_batch_does_nothing(paths, monkeypatch):
    """The first row raises, which ends the launch while the second is still being decoded."""
    started, abandoned, finished = threading.Event(), threading.Event(), threading.Event()
    load = decoding._Images.load

    def load_or_raise(self, context, row):
        if row == 0:
            started.wait(10)
            raise ZeroDivisionError
        started.set()
        abandoned.wait(10)
        weakref.finalize(pixels := load(self, context, row), finished.set)
        return pixels

    monkeypatch.setattr(decoding._Images, "load", load_or_raise)
    pipe = decoded([paths[0]] * 2, exec_async=False, exec_pipelined=False)
    with pytest.raises(ZeroDivisionError):
        pipe.run()
    abandoned.set()
    assert finished.wait(10)
    monkeypatch.undo()
    np.testing.assert_array_equal(samples_of(pipe)[0][1], pixels_of(paths[0])[2:9, 3:8])


@pytest.mark.parametrize("options", [{"prefetch_queue_depth": 1}, ON_CALLER])
def test_the_time_counts_once_as_decoding(paths, options, monkeypatch):
    decode = OpenedImage.decode
    monkeypatch.setattr(OpenedImage, "decode", lambda *all, **named: time.sleep(0.02) or decode(*all, **named))
    pipe = decoded([paths[0]] * 2, **options)
    pipe.run()
    seconds = pipe.stats().seconds
    assert seconds["decoding"] >= 0.04 and seconds["operators"] > 0 and min(seconds.values()) >= 0


@pytest.mark.parametrize("extension", ["png", "gif"])
def test_indices_are_widened_and_not_scaled(extension, tmp_path):
    labels = np.arange(48, dtype=np.uint8).reshape(6, 8)
    image = Image.fromarray(labels, "P")
    image.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    image.save(path := str(tmp_path / f"a.{extension}"), optimize=False)
    pipe = video_pipeline(
        lambda _: fn.decoders.image(fn.readers.file(files=[path])[0], palette_indices=True, dtype=types.INT64)
    )
    np.testing.assert_array_equal(samples_of(pipe)[0][0], labels[..., None].astype(np.int64), strict=True)
