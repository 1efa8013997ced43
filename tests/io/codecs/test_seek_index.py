import functools
import io
import os
import random
import re
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from PIL import Image

from stoker import DataError, _native, fn, pipeline_def
from tests.support.images import as_array, jpeg, jpeg_files, picture
from tests.support.seek_index import use_index

FILES = jpeg_files(200, 264)
PHOTOS = [jpeg(picture(120, 160, seed=seed)) for seed in range(16)]

pytestmark = pytest.mark.usefixtures("own_index")


def lookups():
    counts = _native.seek_index_counts()
    return counts["hits"], counts["misses"]


@pipeline_def(batch_size=1, num_threads=1, exec_pipelined=False)
def slicing():
    file, anchor, shape = (fn.external_source(name=name) for name in ("file", "anchor", "shape"))
    return fn.decoders.image_slice(file, anchor, shape, axes=[0, 1], adjust_orientation=False)


@pytest.fixture(scope="module")
def decode():
    pipe = slicing()

    def run(content, y=5, x=40, height=50, width=60):
        window = {"anchor": [np.int32([y, x])], "shape": [np.int32([height, width])]}
        return pipe.run(file=[as_array(content)], **window)[0].at(0)

    return run


def pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def check_all(decode, contents=PHOTOS):
    for content in contents:
        np.testing.assert_array_equal(decode(content), pillow(content)[5:55, 40:100])


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"cmyk.jpg"}))
def test_every_window_has_pillows_pixels(decode, name, instruction_set):
    rng, expected = random.Random(0), pillow(FILES[name])
    for _ in range(40):
        (top, bottom), (left, right) = (sorted(rng.sample(range(side + 1), 2)) for side in (200, 264))
        window = decode(FILES[name], top, left, bottom - top, right - left)
        np.testing.assert_array_equal(window, expected[top:bottom, left:right])
    assert lookups() == (39, 1)


@pytest.mark.parametrize("restart_interval", [0, 1, 700])
def test_a_large_file_with_flat_parts_has_pillows_pixels(decode, restart_interval, instruction_set):
    """Its first pass takes several rounds of streams, and its blocks several bands."""
    pixels = picture(900, 1100)
    pixels[300:500] = 255
    content = jpeg(pixels, quality=98, restart_interval=restart_interval)
    expected, before = pillow(content), _native.seek_index_counts()["bytes"]
    np.testing.assert_array_equal(decode(content, 0, 0, 900, 1100), expected)
    np.testing.assert_array_equal(decode(content, 251, 333, 600, 401), expected[251:851, 333:734])
    assert _native.seek_index_counts()["bytes"] - before > 1000  # it was not left to libjpeg-turbo


def test_real_files_decode_as_without_an_index(shared):
    paths = sorted(path for path in (shared / "formats").rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    contents = [path.read_bytes() for path in [*paths, *sorted(shared.glob("photos/group0/*"))]]

    @pipeline_def(batch_size=1, seed=1, exec_pipelined=False, max_pixels=10**6)
    def cropping():
        return fn.decoders.image_random_crop(fn.external_source(name="file"))

    def outcomes():
        pipe = cropping()
        for content in contents * 2:
            try:
                yield hash(pipe.run(file=[as_array(content)])[0].at(0).tobytes())
            except DataError as error:
                yield error.cause

    indexed = list(outcomes())
    assert lookups()[0] > 32
    use_index(0)
    assert list(outcomes()) == indexed


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"progressive.jpg"}))
def test_an_entry_takes_a_small_share_of_its_file(decode, name):
    before = _native.seek_index_counts()["bytes"]
    decode(FILES[name])
    assert 40 < _native.seek_index_counts()["bytes"] - before <= len(FILES[name]) * 0.015


def test_changed_bytes_are_a_new_file(decode):
    content = PHOTOS[0]
    decode(content)
    with pytest.raises(DataError, match="damaged"):
        decode(content[:-1500] + bytes(1000) + content[-500:])
    assert lookups() == (0, 2)


def test_a_sound_but_irregular_file_is_remembered_too(decode):
    with_comment = PHOTOS[0][:-2] + b"\xff\xfe\x00\x04ok\xff\xd9"
    for _ in range(2):
        np.testing.assert_array_equal(decode(with_comment), pillow(PHOTOS[0])[5:55, 40:100])
    assert lookups() == (1, 1)


@pytest.mark.parametrize("padding", [b"", b"\x00", b"\x12\x34", b"\xff\xff", b"\xff\x00" * 5, b"\xaa" * 40])
@pytest.mark.parametrize("end", [b"\xff\xd9", b"", b"\xff\xd3\xff\xd9"])
@pytest.mark.filterwarnings("error")
def test_a_padded_file_gets_entry_points(decode, padding, end, instruction_set):
    content = jpeg(picture(200, 264), quality=98, restart_interval=11)
    padded = re.sub(rb"(?=\xff[\xd0-\xd7])", lambda _: padding, content[:-2]) + padding + end
    before = _native.seek_index_counts()["bytes"]
    for _ in range(2):
        np.testing.assert_array_equal(decode(padded, 90, 30, 110, 234), pillow(content)[90:, 30:])
    assert lookups() == (1, 1)
    assert _native.seek_index_counts()["bytes"] - before > 200


def test_the_entropy_hook_passes_its_check_for_known_versions_only():
    assert _native.check_entropy_hook() == ""
    versions = (0, 2000002, 2000003, 3002001, 3002090, 3003000)
    assert [version for version in versions if not _native.check_entropy_hook(version=version)] == [2000003, 3002001]


@pytest.mark.parametrize(
    ("library", "cause"),
    [({"version": 3003000}, "libjpeg-turbo 3.3.0 is not one of"), ({"slot": 0}, "layout"), ({"slot": 2}, "layout")],
)
def test_an_unknown_library_decodes_alone_with_a_warning(decode, monkeypatch, tmp_path, library, cause):
    damaged = [PHOTOS[0][:-1500], PHOTOS[0][:-1500] + bytes(1000) + PHOTOS[0][-500:]]

    def catch(content):
        with pytest.raises(DataError) as caught:
            decode(content)
        return caught.value.cause

    errors = [*map(catch, damaged)]
    monkeypatch.setattr(_native, "check_entropy_hook", functools.partial(_native.check_entropy_hook, **library))
    with pytest.warns(RuntimeWarning, match=f"seek index is off.*{cause}"):
        use_index(folder=tmp_path)
    monkeypatch.undo()
    check_all(decode, PHOTOS * 2)
    assert [*map(catch, damaged)] == errors
    assert lookups() == (0, 0) and not os.listdir(tmp_path)


def test_past_the_budget_nothing_is_admitted(decode):
    _native.start_seek_index(1000, b"")
    check_all(decode, PHOTOS * 2)
    counts = _native.seek_index_counts()
    assert 0 < counts["entries"] == counts["hits"] < len(PHOTOS)
    assert counts["bytes"] <= 1000


def test_records_and_folders_share_entries(decode, tmp_path):
    with tarfile.open(tmp_path / "photos.tar", "w") as archive:
        for number, content in enumerate(PHOTOS):
            member = tarfile.TarInfo(f"{number}.jpg")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    define = pipeline_def(lambda: fn.decoders.image(fn.readers.webdataset(paths=tmp_path / "photos.tar", ext="jpg")))
    define(batch_size=len(PHOTOS), exec_pipelined=False).run()
    check_all(decode)
    assert lookups() == (16, 16)
    assert os.listdir(tmp_path) == ["photos.tar"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_what_a_forked_worker_learns_outlives_it(decode):
    if (child := os.fork()) == 0:
        try:
            pipe = pipeline_def(lambda: fn.decoders.image(fn.external_source(name="file")))
            pipe(batch_size=16, exec_pipelined=False).run(file=[*map(as_array, PHOTOS)])
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    check_all(decode)
    assert lookups() == (16, 16)


def test_a_later_run_finds_the_folder(decode, tmp_path):
    for expected in [(0, 16), (16, 0)]:
        use_index(folder=tmp_path / "new" / "index")
        check_all(decode)
        assert lookups() == expected
    assert all(path.name.startswith("seek-v1-") for path in (tmp_path / "new" / "index").iterdir())


def test_a_running_rank_finds_what_another_adds_piece_by_piece(decode, tmp_path):
    use_index(folder=tmp_path)
    decode(PHOTOS[0])
    (log,) = tmp_path.iterdir()
    entry = log.read_bytes()
    log.write_bytes(entry[:40])
    use_index(folder=tmp_path)
    # Damaged files are looked up and never entered. One of these belongs to the same log.
    for number in range(1500):
        with pytest.raises(DataError):
            decode(PHOTOS[0][:4200] + number.to_bytes(2))
    log.write_bytes(entry)
    check_all(decode, PHOTOS[:1])
    assert lookups() == (1, 1500)


@pytest.mark.parametrize(
    ("spoil", "hits"),
    [
        (lambda log: log[:-1], 0),
        (lambda log: log[:30] + bytes([log[30] ^ 1]) + log[31:], 0),
        (lambda log: b"junk" + log, 1),
        (lambda log: log[:40] + log, 1),
        (lambda log: b"SEEK\0\0\1\0" + bytes(16) + log, 1),
    ],
)
def test_a_damaged_log_costs_only_its_damaged_entries(decode, tmp_path, spoil, hits):
    use_index(folder=tmp_path)
    decode(PHOTOS[0])
    (log,) = tmp_path.iterdir()
    log.write_bytes(spoil(log.read_bytes()))
    for expected in [(hits, 1 - hits), (1, 0)]:
        use_index(folder=tmp_path)
        check_all(decode, PHOTOS[:1])
        assert lookups() == expected


def test_the_folder_may_vanish(decode, tmp_path):
    use_index(folder=tmp_path / "index")
    (tmp_path / "index").rmdir()
    check_all(decode, PHOTOS * 2)
    assert lookups() == (16, 16)


@pytest.mark.parametrize("mib", ["-1", "2G", "1.5", "9" * 30])
def test_a_wrong_budget(mib):
    with pytest.raises(ValueError, match="STOKER_SEEK_INDEX_MIB must be a whole number"):
        use_index(mib)


@pytest.mark.slow
def test_the_environment_is_read_on_import(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"STOKER_SEEK_INDEX_DIR": str(tmp_path / "file")}
    done = subprocess.run([sys.executable, "-c", "import stoker"], env=environment, capture_output=True, text=True)
    assert "STOKER_SEEK_INDEX_DIR: the folder" in done.stderr
