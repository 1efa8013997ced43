"""The machine's trouble is retried or raised as such, and never makes a sound sample bad."""

import contextlib
import errno
import io
import mmap
import os
import sys
import urllib.error
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import stoker
from stoker import DataError, fn, pipeline_def
from stoker._core import trouble
from stoker._core.errors import BadSampleError
from stoker._io.codecs import opened, pillow_formats
from stoker._io.codecs.seek_index import start_seek_index
from tests.support.images import jpeg
from tests.support.processes import python
from tests.support.seek_index import use_index
from tests.support.trouble import leave_descriptors, make_failing_environment

ROOT = Path(__file__).parents[2]
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "class").mkdir()
    paths = [tmp_path / "class" / f"{number}.jpg" for number in range(8)]
    for number, path in enumerate(paths):
        path.write_bytes(jpeg(np.full((24, 32, 3), 10 * number, np.uint8)))
    return paths


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(trouble, "_PAUSES", (0,))


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(opened, "_has_ample_memory", lambda: False)


@pipeline_def(batch_size=8, num_threads=8, on_error="skip")
def reading(paths):
    encoded, labels = fn.readers.file(files=paths)
    return fn.decoders.image(encoded), labels


def run_script(code, *arguments, **options):
    done = python(code, *arguments, cwd=ROOT, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_threads_take_turns_with_the_last_descriptor(files):
    pipe = reading(files)
    pipe.run()
    with leave_descriptors(1):
        labels = [pipe.run()[1].as_array().ravel().tolist() for _ in range(30)]
    assert labels == [list(range(8))] * 30
    assert not pipe.skipped


def test_a_pipeline_without_descriptors_says_so_and_loses_nothing(files):
    pipe = reading(files, batch_size=1)
    outputs = [pipe.run()]
    with leave_descriptors(0), pytest.raises(OSError, match=r"\d\.jpg") as caught:
        outputs.extend(pipe.run() for _ in range(20))
    assert caught.value.errno == errno.EMFILE
    outputs.extend(pipe.run() for _ in range(8))
    assert [labels.as_array().item() for _, labels in outputs] == [number % 8 for number in range(len(outputs))]
    assert not pipe.skipped


def test_a_data_set_without_descriptors_says_so(files):
    dataset = stoker.datasets.ImageFolder(files[0].parents[1])
    dataset[0]
    with leave_descriptors(0), pytest.raises(OSError, match=r"1\.jpg") as caught:
        dataset[1]
    assert (type(caught.value), caught.value.errno) == (OSError, errno.EMFILE)


@needs_linux
@pytest.mark.parametrize(
    "read",
    [
        lambda path: stoker.io.imread(path),
        lambda path: stoker.io.read_image(path),
        lambda path: pipeline_def(lambda: fn.readers.numpy(files=[path]))(batch_size=1).build(),
    ],
    ids=["imread", "read_image", "numpy"],
)
def test_an_io_error_keeps_its_number(read):
    with pytest.raises(OSError, match="/proc/self/mem") as caught:
        read("/proc/self/mem")
    assert (type(caught.value), caught.value.errno) == (OSError, errno.EIO)


class Failing:
    def __init__(self, error):
        self.error = error

    def __len__(self):
        return 4

    def __getitem__(self, index):
        if index == 1:
            raise self.error
        return index


class FailingTogether(Failing):
    def __getitems__(self, indices):
        return [self[index] for index in indices]


@pytest.mark.parametrize("kind", [Failing, FailingTogether])
@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EMFILE, "Too many open files"),
        OSError("decoder error -9"),  # Pillow's, without memory for a TIFF
        ConnectionResetError(),
        urllib.error.URLError(TimeoutError()),
        urllib.error.HTTPError("", 503, "", None, None),
    ],
    ids=repr,
)
def test_trouble_in_the_users_data_set_is_never_skipped(kind, error, little_memory):
    loader = stoker.DataLoader(kind(error), batch_size=2, on_error="skip")
    batches = iter(loader)
    with pytest.raises(type(error)):
        next(batches)
    assert next(batches).tolist() == [2, 3]
    assert not loader.skipped


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")], ids=repr)
def test_a_decoder_without_memory_names_the_file_and_skips_nothing(tmp_path, monkeypatch, error, little_memory):
    def fail(*arguments):
        raise error

    PIL.Image.new("RGB", (8, 8)).save(path := tmp_path / "sound.gif")
    monkeypatch.setattr(pillow_formats, "load_image", fail)
    pipe = reading([path])
    with pytest.raises(MemoryError, match=r"sound\.gif: there is not enough memory"):
        pipe.run()
    assert not pipe.skipped


def test_a_size_that_overflows_is_no_lack_of_memory(files):
    PIL.Image.new("RGB", (32, 24)).save(files[1], "TIFF", compression="tiff_lzw")
    rows_per_strip = bytes([22, 1, 3, 0, 1, 0, 0, 0, 24, 0, 0, 0]), bytes([22, 1, 4, 0, 1, 0, 0, 0, 0, 0, 0, 129])
    files[1].write_bytes(files[1].read_bytes().replace(*rows_per_strip))
    pipe = reading(files)
    with pytest.warns(UserWarning, match="decoder error -9"):
        pipe.run()
    assert list(pipe.skipped) == [str(files[1])]


def test_an_earlier_failed_allocation_does_not_excuse_a_damaged_file():
    class Greedy(Failing):
        def __getitem__(self, index):
            with contextlib.suppress(OSError):
                mmap.mmap(-1, 2**60)
            return super().__getitem__(index)

    loader = stoker.DataLoader(Greedy(OSError("image file is truncated")), batch_size=2, on_error="skip")
    with pytest.warns(UserWarning, match="truncated"):
        assert len(list(loader)) == 2


def test_a_jpeg_2000_that_claims_too_much_is_to_blame_for_a_lack_of_memory(monkeypatch):
    def fail(image):
        raise MemoryError

    PIL.Image.new("L", (8, 8)).save(file := io.BytesIO(), "JPEG2000", no_jp2=True)
    content = np.frombuffer(file.getvalue(), np.uint8).copy()
    content[8:16].view(">u4")[:] = 15000
    monkeypatch.setattr(pillow_formats, "prepare_to_load", fail)
    with pytest.raises(BadSampleError, match="claims 15000 x 15000"):
        pillow_formats.open_jpeg2000(content).load("rgb", False)


def test_avif_loads_although_its_library_once_could_not(monkeypatch):
    plugin = pytest.importorskip("PIL.AvifImagePlugin")
    PIL.Image.new("RGB", (8, 6)).save(file := io.BytesIO(), "AVIF")
    monkeypatch.setattr(plugin, "SUPPORTED", False)
    assert pillow_formats.open_avif(np.frombuffer(file.getvalue(), np.uint8)).width == 8


def test_a_full_disk_leaves_the_seek_index_in_memory(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="No space left.*stays in memory"):
        patch.setattr(os, "makedirs", fail)
        start_seek_index({"STOKER_SEEK_INDEX_DIR": str(tmp_path / "seek")})
    use_index(64)


def test_an_external_source_with_only_bad_samples_says_why_skipping_ends():
    define = pipeline_def(lambda: fn.decoders.image(fn.external_source(lambda: [np.zeros(9, np.uint8)] * 2)))
    with pytest.raises(DataError, match="an external source has no others"):
        define(batch_size=2, on_error="skip").run()


@needs_linux
@pytest.mark.slow
def test_an_io_error_is_retried_and_then_raised(files, tmp_path):
    code = """
        import errno, sys
        from stoker import fn, pipeline_def
        from tests.support.trouble import fail_reads

        files = sys.argv[1:]
        define = pipeline_def(lambda: fn.readers.file(files=files)[1], batch_size=4, on_error="skip")
        fail_reads(files[2], 3)
        assert define().run()[0].as_array().ravel().tolist() == [0, 1, 2, 3]
        fail_reads(files[2], 1000)
        try:
            define().run()
        except OSError as error:
            sys.exit((type(error), error.errno, error.filename) != (OSError, errno.EIO, files[2]))
        sys.exit("nothing was raised")
    """
    run_script(code, *files, env=make_failing_environment(tmp_path))


@needs_linux
@pytest.mark.slow
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer aborts without memory")
def test_a_lack_of_memory_blames_only_a_file_with_an_absurd_claim(tmp_path):
    y, x = np.mgrid[:1000, :1000] // 4
    image = PIL.Image.fromarray(np.dstack([x, y, x]).astype(np.uint8))
    image.save(tmp_path / "1.png", compress_level=1)
    image.save(tmp_path / "2.jpg", progressive=True)
    image.save(tmp_path / "3.webp", lossless=True, method=0)
    image.save(tmp_path / "4.tif", compression="tiff_lzw", strip_size=2**30)
    image.convert("L").save(tmp_path / "5.jp2")
    PIL.Image.new("L", (8, 8)).save(absurd := tmp_path / "6.jpg")
    absurd.write_bytes(absurd.read_bytes().replace(bytes([8, 0, 8, 0, 8, 1]), bytes([8, 60, 0, 60, 0, 1])))
    code = """
        import contextlib, sys
        import numpy as np
        from stoker._core.errors import BadSampleError
        from stoker._io.codecs import images, native
        from tests.support.trouble import leave_memory

        *sound, absurd = [np.fromfile(path, np.uint8) for path in sys.argv[1:]]
        for file in sound:
            images.open_image(file)
            for failures in range(100):
                with contextlib.suppress(MemoryError), leave_memory((failures + 1) << 19):
                    images.decode(file, color="rgb", adjust_orientation=False, max_pixels=2**28)
                    break
            assert 0 < failures < 99, (images.format_of(file), failures)
        try:
            with leave_memory(2**24):
                native.decode(absurd, "rgb", allow_truncated=True)
        except BadSampleError as error:
            sys.exit("15360 x 15360 pixels that a file of" not in str(error))
        sys.exit("nothing was raised")
    """
    # So that malloc keeps no memory in reserve, and libjpeg decodes the JPEG.
    settings = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_TRIM_THRESHOLD_": "65536", "STOKER_SEEK_INDEX_MIB": "0"}
    run_script(code, *sorted(tmp_path.iterdir()), env=os.environ | settings)
