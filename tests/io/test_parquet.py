"""The source of Parquet rows: Python's values, damage, changes, remote files and other processes."""

import multiprocessing
import os
import pickle
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stoker
from stoker._io.readers.parquet import window
from stoker._io.readers.parquet.files import CHANGED, make_context
from tests.support.parquet_files import (
    LARGE,
    PLAIN,
    SMALL_PAGES,
    content,
    fetch_numbers,
    make_table,
    open_source,
    write,
)
from tests.support.reader_files import overwrite
from tests.support.stores import WebServer

INDEXED = PLAIN | SMALL_PAGES | {"write_page_index": True}


def test_cells_come_as_pythons_values_and_as_whole_columns(tmp_path):
    cells = {"text": ["é", None], "meta": [{"a": [1, 2], "b": b"x"}, None], "width": [None, 5]}
    for number in 0, 1:
        row = {name: [both[number]] for name, both in cells.items()}
        write(tmp_path / f"{number}.parquet", pa.table({"image": [content(number)], **row}))
    source = open_source(tmp_path, ["image"], list(cells))
    assert source.fetch_values(make_context(), np.arange(2)) == (list(cells.values()), {})
    assert source.fetch_values(make_context(), np.array([1]), ["image"]) == ([[content(1)]], {})
    assert source.fetch_starts(make_context(), np.array([1]), "image", 5)[0].sample(0).tobytes() == content(1)[:5]
    assert open_source(tmp_path, [], ["width"]).fetch_values(make_context(), np.arange(2)) == ([[None, 5]], {})


def test_only_lent_outputs_share_the_windows_memory(tmp_path):
    source = open_source(write(tmp_path / "a.parquet", make_table(range(4))))

    def fetch_address():
        (images, _), _ = source.fetch(make_context(), np.array([2]))
        kept.append(images)
        return images.addresses[0]

    kept = []
    assert fetch_address() != fetch_address()
    source.lend([0])
    assert fetch_address() == fetch_address()
    source.release(0)
    assert fetch_address() != kept[2].addresses[0]
    assert {images.sample(0).tobytes() for images in kept} == {content(2)}


def find_bad(numbers, cause="column 'image': the file is damaged"):
    bad = [row for row, number in enumerate(numbers) if number != row]
    assert all(numbers[row].startswith(cause) for row in bad)
    return bad


@pytest.mark.parametrize("size", [100, LARGE])
def test_a_length_that_leaps_over_a_cell_shifts_no_row(tmp_path, size):
    path = write(tmp_path / "a.parquet", make_table(range(12), size), write_statistics=False, **INDEXED)
    leap = len(content(4, size)) + 4 + len(content(5, size))
    overwrite(path, path.read_bytes().index(content(4, size)) - 4, leap.to_bytes(4, "little"))
    assert find_bad(fetch_numbers(open_source(path), size=size)) == [4, 5, 6, 7]


@pytest.mark.parametrize("indices", [b"\x10\x32\x14\x76", b"\x10\x32\x74\x76"])
def test_a_wrong_index_into_a_dictionary_gives_no_other_image(tmp_path, indices):
    path = write(tmp_path / "a.parquet", make_table(range(16)), row_group_size=16, compression="none")
    overwrite(path, path.read_bytes().index(b"\x10\x32\x54\x76\x98\xba"), indices)
    assert find_bad(fetch_numbers(open_source(path))) == list(range(16))


def test_a_footer_with_an_unknown_codec_does_not_abort_the_process(tmp_path):
    path = write(tmp_path / "a.parquet", make_table(range(2)), write_statistics=False)
    overwrite(path, path.read_bytes().rindex(b"bytes\x15\x02") + 6, b"\x70")
    assert find_bad(fetch_numbers(open_source(path))) == [0, 1]


@pytest.mark.parametrize("options", [PLAIN, {"use_dictionary": False}])
def test_checksums_are_verified(tmp_path, options):
    options = options | SMALL_PAGES | {"write_page_checksum": True}
    path = write(tmp_path / "a.parquet", make_table(range(12), LARGE), **options)
    overwrite(path, path.read_bytes().index(content(5, LARGE)[500:520]), b"wrong")
    assert find_bad(fetch_numbers(open_source(path), size=LARGE)) == [4, 5, 6, 7]
    labels = pq.read_metadata(path).row_group(0).column(2)
    overwrite(path, labels.data_page_offset + labels.total_compressed_size - 2, b"\x55")
    assert all(fetch_numbers(open_source(path), [0, 11])[row].startswith("column 'label'") for row in (0, 1))


@pytest.mark.parametrize("options", [INDEXED, PLAIN | SMALL_PAGES, {"compression": "zstd", "use_dictionary": False}])
def test_damage_never_gives_another_rows_bytes(tmp_path, options):
    path = write(tmp_path / "a.parquet", make_table(range(12), 8).select([0]), write_statistics=False, **options)
    sound, rng, failed = path.read_bytes(), np.random.default_rng(0), 0
    owners = {content(number, 8): number for number in range(12)}
    for offset in [*range(4, 60, 4), *rng.integers(0, len(sound), 15).tolist()]:
        path.write_bytes(sound[:offset] + rng.bytes(1) + sound[offset + 1 :])
        try:
            (images,), failures = open_source(path, ["image"]).fetch(make_context(), np.arange(12))
        except ValueError as error:
            assert str(path) in str(error)
            continue
        failed += bool(failures)
        assert all(owners.get(images.sample(row).tobytes(), row) == row for row in range(12) if row not in failures)
    assert failed


@pytest.mark.parametrize("options", [INDEXED, {}])
def test_a_changed_file_fails_until_it_is_put_back(tmp_path, options):
    path = write(tmp_path / "a.parquet", make_table(range(28)), row_group_size=14, **options)
    source = open_source(path)
    assert fetch_numbers(source, [0]) == [0]
    path.rename(tmp_path / "kept")
    assert "No such file" in fetch_numbers(source, [20])[0]
    write(path, make_table([*range(7, 28), *range(7)]), row_group_size=14, **options)
    changed = f"column 'image': {CHANGED}"
    assert fetch_numbers(source, [1, 20]) == [changed if options else 1, changed]
    (tmp_path / "kept").rename(path)
    os.chmod(path, 0o600)
    with pytest.warns(stoker.DataWarning, match="modified or touched"):
        assert fetch_numbers(source) == list(range(28))


def test_scattered_samples_stay_within_the_window_and_are_reported(tmp_path):
    source = open_source(write(tmp_path / "a.parquet", make_table(range(60)), row_group_size=3), window_bytes=12_000)
    with pytest.warns(UserWarning, match="more row groups than window_bytes holds"):
        assert fetch_numbers(source, range(59, 0, -2)) == list(range(59, 0, -2))


@pytest.mark.slow
def test_threads_forks_and_pickles_read_alike(tmp_path):
    path = write(tmp_path / "a.parquet", make_table(range(60)), row_group_size=3)
    source, batches = open_source(path, window_bytes=12_000), np.arange(60).reshape(-1, 4).tolist()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda batch: fetch_numbers(source, batch), batches * 3)) == batches * 3
    assert fetch_numbers(pickle.loads(pickle.dumps(source)), [7]) == [7]
    source.read_ahead(np.arange(12))
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(fetch_numbers(source, [7, 30])[0]))
    child.start()
    child.join()
    assert child.exitcode == 7


@pytest.fixture
def server(tmp_path):
    """It counts the bytes that are asked for."""

    def count(handler):
        if found := re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers.get("Range", "")):
            server.lengths.append(int(found[2]) + 1 - int(found[1]))

    with WebServer(tmp_path) as server:
        server.lengths, server.interfere = [], count
        yield server


@pytest.mark.parametrize(
    "options", [INDEXED, PLAIN | {"row_group_size": 10}, {"compression": "none", "row_group_size": 10}]
)
def test_a_plain_remote_cell_is_fetched_by_its_range(tmp_path, server, options):
    write(tmp_path / "a.parquet", make_table(range(100), LARGE), **options)
    source = open_source(f"{server.url}/a.parquet?signature=secret")
    assert sum(server.lengths) < 4 * LARGE
    server.lengths.clear()
    assert fetch_numbers(source, [97, 5, 42], LARGE) == [97, 5, 42]
    assert sum(server.lengths) < 6 * LARGE
    server.lengths.clear()
    assert fetch_numbers(source, [43], LARGE) == [43]
    assert server.lengths == [4 + len(content(43, LARGE))]
    assert source.path(43) == f"{server.url}/a.parquet at row 43"


def test_announced_cells_are_found_in_the_background(tmp_path, server):
    write(tmp_path / "a.parquet", make_table(range(12), LARGE), **INDEXED)
    source = open_source(f"{server.url}/a.parquet")
    source.read_ahead(np.array([6]))
    assert fetch_numbers(source, [0], LARGE) == [0]
    assert server.lengths.count(4) == 3  # nothing holds up the first batch
    server.lengths.clear()
    source.read_ahead(np.array([1]))
    deadline = time.monotonic() + 30
    while server.lengths.count(4) < 3:  # the page's first length comes with its header
        assert time.monotonic() < deadline
        time.sleep(0.001)
    assert fetch_numbers(source, [6], LARGE) == [6]
    assert server.lengths.count(4) == 3


def test_a_long_remote_page_is_downloaded_once_with_a_warning(tmp_path, server, monkeypatch):
    monkeypatch.setattr(window, "_MAX_QUIET_DOWNLOAD", 1 << 20)
    write(tmp_path / "a.parquet", make_table(range(150), LARGE), **PLAIN)
    source = open_source(f"{server.url}/a.parquet")
    with pytest.warns(UserWarning, match="downloaded whole"):
        assert fetch_numbers(source, [140, 3], LARGE) + fetch_numbers(source, [70], LARGE) == [140, 3, 70]
    assert len(server.lengths) < 15
    assert sum(server.lengths) < 165 * LARGE


def test_a_remote_folder_is_read_by_row_groups_and_a_change_is_noticed(tmp_path, server):
    for number in 0, 1:
        write(tmp_path / f"{number}.parquet", make_table(range(20 * number, 20 * number + 20)), row_group_size=5)
    source = open_source(f"{server.url}/")
    assert fetch_numbers(source, range(20)) == list(range(20))
    write(tmp_path / "1.parquet", make_table(range(39, 19, -1)), row_group_size=5)
    assert "changed" in (cause := fetch_numbers(source, [25])[0]) or "truncated" in cause
