"""Record files that change after they were indexed, and indexes that cover only part of a file."""

import errno
import importlib
import os
import resource
import shutil

import pytest

import stoker
from stoker._io.formats import record_indexes
from tests.support import stores
from tests.support.reader_files import RECORD_COUNT, content, overwrite, write
from tests.support.records import pipeline, read_all
from tests.support.trouble import leave_descriptors

pytestmark = pytest.mark.filterwarnings("error::stoker.DataWarning")
every_reader = pytest.mark.parametrize("reader", ["tfrecord", "webdataset", "mxnet"])
every_way = pytest.mark.parametrize("way", ["walked", "indexed", "probed"])
ALL = list(range(RECORD_COUNT))
LONG = 5000  # a digest covers only the ends of such a record


@pytest.fixture
def start(way, monkeypatch):
    if way == "probed":  # as for a large file
        monkeypatch.setattr(record_indexes, "_MAX_WALKED_BYTES", 0)

    def start(data, base=None):
        arguments = data.arguments[way != "walked"]
        if base:
            arguments = arguments | {name: f"{base}/data" for name in ("path", "paths") if name in arguments}
        return pipeline(data.reader, options={"exec_async": False, "exec_pipelined": False}, **arguments)

    return start


def epoch(pipe, extra=0):
    """Each sample's number, or its cause."""
    found = []
    for _ in range(pipe.epoch_size("reader")):
        try:
            image, label = (output.at(0) for output in pipe.run())
            assert image.tobytes() == content(int(label[0]), extra)
            found.append(int(label[0]))
        except stoker.DataError as error:
            assert "/data at offset" in error.source
            found.append("changed" if "has changed since it was indexed" in error.cause else error.cause)
    return found


def reversed_copy(data, extra):
    other = write(data.reader, data.path.parent / "other", ALL[::-1], extra).path
    assert other.stat().st_size == data.path.stat().st_size
    return other


@every_reader
@every_way
@pytest.mark.parametrize(("extra", "in_place"), [(0, True), (LONG, False)])
def test_a_replaced_file_gives_nothing_until_it_is_back(reader, start, tmp_path, extra, in_place, recwarn):
    data = write(reader, tmp_path, extra=extra)
    pipe, original, before = start(data), data.path.read_bytes(), data.path.stat()
    (shutil.copyfile if in_place else os.replace)(reversed_copy(data, extra), data.path)
    os.utime(data.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert epoch(pipe, extra) == ["changed"] * RECORD_COUNT
    data.path.write_bytes(original)
    assert epoch(pipe, extra) == ALL


@every_reader
@every_way
def test_one_rewritten_record_fails_alone_in_a_later_epoch(reader, start, tmp_path):
    data = write(reader, tmp_path)
    pipe = start(data)
    assert epoch(pipe) == ALL
    overwrite(data.path, data.starts[3] + (560 if reader == "webdataset" else 60), b"!")
    assert epoch(pipe) == [0, 1, 2, "changed", 4, 5, 6, 7]


@every_reader
@pytest.mark.parametrize("way", ["walked", "indexed"])
def test_touching_growing_and_cutting(reader, start, tmp_path):
    data = write(reader, tmp_path)
    pipe = start(data)
    os.replace(shutil.copyfile(data.path, tmp_path / "copy"), data.path)
    assert epoch(pipe) == ALL
    data.path.write_bytes(data.path.read_bytes() * 2)
    assert epoch(pipe) == ALL
    os.truncate(data.path, data.starts[6])
    assert epoch(pipe) == [*range(6), "changed", "changed"]


@pytest.mark.parametrize("reader", ["webdataset", "mxnet"])
@every_way
def test_touching_a_file_of_long_records_warns_once_and_goes_on(reader, start, tmp_path):
    data = write(reader, tmp_path, extra=LONG)
    pipe = start(data)
    data.path.chmod(0o400)
    assert epoch(pipe, LONG) == ALL
    os.utime(data.path, (1, 1))
    with pytest.warns(stoker.DataWarning, match="data: it was modified or touched.*samples may now differ") as said:
        assert epoch(pipe, LONG) + epoch(pipe, LONG) == ALL * 2
    assert len(said) == 1


@pytest.mark.parametrize("reader", ["webdataset", "mxnet"])
def test_each_rewritten_file_is_named_even_if_its_time_is_set_back(reader, tmp_path):
    shards = [write(reader, tmp_path / name, extra=LONG) for name in "ab"]
    paths = {"paths" if reader == "webdataset" else "path": [shard.path for shard in shards]}
    options = {"exec_async": False, "exec_pipelined": False}
    pipe = pipeline(reader, options=options, **shards[0].arguments[False] | paths)
    for shard in shards:
        before = shard.path.stat()
        while shard.path.stat().st_ctime_ns == before.st_ctime_ns:  # the clock is coarse
            overwrite(shard.path, shard.starts[3] + LONG // 2, b"!")
            os.utime(shard.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.warns(stoker.DataWarning, match="samples may now differ") as said:
        for _ in range(4 * RECORD_COUNT):
            pipe.run()
    assert [warning.message.source for warning in said] == [str(shard.path) for shard in shards]


@every_reader
@pytest.mark.parametrize("way", ["walked", "indexed"])
def test_resuming_over_a_changed_file_warns(reader, start, tmp_path):
    data = write(reader, tmp_path)
    (pipe := start(data)).run()
    state = pipe.state_dict()
    data.path.touch()
    start(data).load_state_dict(state)
    overwrite(data.path, data.starts[3] + (560 if reader == "webdataset" else 60), b"!")
    with pytest.warns(stoker.DataWarning, match="data: the file has changed since the checkpoint"):
        start(data).load_state_dict(state)


@every_way
def test_a_replaced_remote_file(start, tmp_path):
    data = write("webdataset", tmp_path, extra=LONG)
    with stores.WebServer(tmp_path) as server:

        def tag(handler):
            if not hasattr(handler, "plain"):
                handler.plain = handler.answer
                handler.answer = lambda *given, **more: handler.plain(*given, ETag=data.path.stat().st_ino, **more)

        server.interfere = tag
        pipe = start(data, server.url)
        os.replace(reversed_copy(data, LONG), data.path)
        assert epoch(pipe, LONG) == ["changed"] * RECORD_COUNT


@every_reader
@pytest.mark.parametrize("dropped", [0, 3])
def test_an_index_with_a_gap_warns(reader, tmp_path, dropped):
    data = write(reader, tmp_path)
    lines = data.index.read_text().replace("v1.2 8", "v1.2 7").splitlines()
    del lines[dropped + (reader == "webdataset")]
    data.index.write_text("\n".join(lines))
    with pytest.warns(stoker.DataWarning, match=f"covers only part.* at offset {data.starts[dropped]} is not") as said:
        assert len(read_all(reader, **data.arguments[True])) == RECORD_COUNT - 1
    assert len(said) == 1


@every_reader
@pytest.mark.parametrize("indexed", [False, True])
def test_a_hole_that_starts_inside_a_record_fails_that_too(reader, tmp_path, indexed):
    data = write(reader, tmp_path)
    first = data.starts[3] + (540 if reader == "webdataset" else 60)
    overwrite(data.path, first, bytes(data.starts[4] + 30 - first))
    samples = read_all(reader, **data.arguments[indexed])
    assert [int(sample[1][0]) for sample in samples if isinstance(sample, list)] == [0, 1, 2, 5, 6, 7]
    assert isinstance(samples[3], stoker.DataError)


def test_a_member_is_not_given_with_a_zeroed_end(tmp_path):
    data = write("webdataset", tmp_path)
    overwrite(data.path, data.starts[3] + 540, bytes(520))
    for indexed in (False, True):
        assert "ends in zeros" in read_all("webdataset", **data.arguments[indexed] | {"ext": "x"})[3].cause


@every_reader
def test_an_empty_shard_is_named(reader, tmp_path):
    data, name = write(reader, tmp_path), "paths" if reader == "webdataset" else "path"
    (tmp_path / "empty").touch()
    with pytest.warns(stoker.DataWarning, match="empty: the file is empty"):
        assert len(read_all(reader, **data.arguments[False] | {name: [tmp_path / "empty", data.path]})) == RECORD_COUNT


@pytest.mark.slow
def test_a_lack_of_descriptors_is_raised_as_such(tmp_path):
    data = write("tfrecord", tmp_path)
    pipeline("tfrecord", **data.arguments[False])
    with leave_descriptors(0), pytest.raises(OSError, match="data") as caught:
        pipeline("tfrecord", **data.arguments[False])
    assert caught.value.errno == errno.EMFILE


@pytest.mark.slow
def test_a_lack_of_sockets_is_neither_a_missing_file_nor_the_network(tmp_path, monkeypatch):
    importlib.import_module("stoker._io.remote.download")  # which takes a descriptor too
    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "1")
    data = write("mxnet", tmp_path)
    with stores.WebServer(tmp_path) as server:
        server.interfere = lambda handler: setattr(handler, "close_connection", True)
        options = {"exec_async": False, "exec_pipelined": False, "on_error": "skip"}
        pipe = pipeline("mxnet", options=options, path=f"{server.url}/{data.path.name}")
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            with pytest.raises(OSError, match="/data") as caught:
                pipe.run()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert (caught.value.errno, pipe.skipped) == (errno.EMFILE, [])
        assert pipe.run()[0].at(0).tobytes() in (content(0), content(1))
