"""Every reader gives the same bytes from a URL as from a disk, and no fault of the network passes for a bad sample."""

import collections
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import stoker
from stoker import fn
from tests.support import stores
from tests.support.answers import hang_up, stall
from tests.support.parity import require
from tests.support.reader_files import coco_files, numpy_files, write
from tests.support.records import described, example, pipeline, read_all, strings, tar, tfrecord
from tests.support.videos import write_video

ODD_NAME = "b/a b+c%20#?é.jpg"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def cases(folder):
    """By name, a reader and its arguments, whose paths are in the folder."""
    for number, name in enumerate(["a/1.jpg", "a/2.jpg", "a/._2.jpg", "a/x.txt", ODD_NAME, "b/deep/3.jpg", ".c/4.jpg"]):
        (folder / "loose" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "loose" / name).write_bytes(bytes([number]) * number * 30_000)
    (folder / "loose/list.txt").write_text(f'a/2.jpg, 5\r\n./a/1.jpg 6\r\n"{ODD_NAME}"\t7\r\n', "utf-16")
    for name in ("coco", "arrays"):
        (folder / name).mkdir()
    coco, arrays = coco_files(folder / "coco"), numpy_files(folder / "arrays")
    pipeline("coco", **coco, save_preprocessed_annotations=True, save_preprocessed_annotations_dir=folder / "saved")
    (folder / "large.tar").write_bytes(tar([(f"{i}.bin", bytes([i]) * 2**i) for i in range(22)]))
    for name in ("a/1.mp4", "a/2 é.mkv", "b/3.ts"):
        write_video(folder / "videos" / name, 6)
    (folder / "videos/list.txt").write_text("a/1.mp4 4 0.1 0.5\nb/3.ts 5\n")
    found = {
        "video folder": ("video", {"file_root": folder / "videos", "sequence_length": 2}),
        "video list": ("video", {"file_list": folder / "videos/list.txt", "sequence_length": 2}),
        "folder": ("file", {"file_root": folder / "loose"}),
        "list": ("file", {"file_list": folder / "loose/list.txt"}),
        "files": ("file", {"file_root": folder / "loose", "files": ["a/2.jpg", ODD_NAME]}),
        "coco": ("coco", coco),
        "saved coco": ("coco", {"file_root": coco["file_root"], "preprocessed_annotations": folder / "saved"}),
        "numpy": ("numpy", arrays),
        "numpy folder": ("numpy", {"file_root": arrays["file_root"]}),
        "large members": ("webdataset", {"paths": folder / "large.tar", "ext": "bin"}),
    }
    for reader in ("tfrecord", "webdataset", "mxnet"):
        for indexed, arguments in write(reader, folder / reader, range(9)).arguments.items():
            found[f"{reader}, indexed={indexed}"] = reader, arguments
    return found


def at(base, folder, value):
    if isinstance(value, dict):
        return {name: at(base, folder, item) for name, item in value.items()}
    return str(value).replace(str(folder), base) if str(value).startswith(str(folder)) else value


@pytest.fixture
def s3(minio, folder, cases):
    if "data" not in [bucket["Name"] for bucket in minio.list_buckets()["Buckets"]]:
        minio.create_bucket(Bucket="data")
        for path in filter(Path.is_file, folder.rglob("*")):
            minio.put_object(Bucket="data", Key=str(path.relative_to(folder)), Body=path.read_bytes())
    return "s3://data"


@pytest.fixture
def web(folder, cases):
    with stores.WebServer(folder) as server:
        yield server


@pytest.fixture
def gs(web, monkeypatch):
    require("gcsfs")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", web.url)
    return "gs://data"


@pytest.fixture
def http(web):
    return web.url


def everything(pipe):
    outputs = pipe.run()
    return described([[np.array(output.at(i)) for i in range(len(output))] for output in outputs])


@pytest.mark.parametrize("store", ["http", *(pytest.param(name, marks=pytest.mark.slow) for name in ("s3", "gs"))])
def test_every_reader_gives_what_it_gives_from_a_disk(store, request, folder, cases):
    base = request.getfixturevalue(store)
    for name, (reader, arguments) in cases.items():
        local, remote = (
            pipeline(reader, 12, options={"exec_async": False}, random_shuffle=True, **where)
            for where in (arguments, at(base, folder, arguments))
        )
        assert remote.epoch_size() == local.epoch_size(), name
        for _ in range(2):
            assert everything(remote) == everything(local), name
        if name != "files":
            remote.load_state_dict(local.state_dict())


@pytest.mark.parametrize("store", ["http", *(pytest.param(name, marks=pytest.mark.slow) for name in ("s3", "gs"))])
def test_what_is_missing_is_named(store, request, folder):
    base = request.getfixturevalue(store)
    names = [f"{base}/loose/a/2.jpg", f"{base}/loose/none.jpg", str(folder / "loose/a/2.jpg")]
    remote, missing, local = read_all("file", files=names)
    assert remote[0].tobytes() == local[0].tobytes() == b"\1" * 30_000
    assert (missing.source, missing.cause) == (names[1], "the file cannot be read: No such file or directory")
    with pytest.warns(UserWarning, match="Skipped .*none.jpg"):
        assert len(everything(pipeline("file", 3, options={"on_error": "skip"}, files=names))[0]) == 3
    for reader, arguments in [
        ("file", {"file_root": f"{base}/none"}),
        ("file", {"file_list": f"{base}/none"}),
        ("mxnet", {"path": f"{base}/none"}),
        ("coco", {"file_root": base, "annotations_file": f"{base}/none"}),
    ]:
        with pytest.raises(FileNotFoundError, match=f"{base}/none"):
            pipeline(reader, **arguments)


@pytest.mark.slow
def test_wrong_credentials_are_no_bad_sample_for_any_reader(s3, folder, cases, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-dummy")
    video = "video", {"filenames": folder / "videos/a/1.mp4", "sequence_length": 2}
    for reader, arguments in [*cases.values(), video]:
        with pytest.raises(ConnectionError, match="SignatureDoesNotMatch"):
            pipeline(reader, options={"on_error": "skip"}, **at(s3, folder, arguments)).run()


@pytest.mark.slow
def test_https_checks_certificates_and_the_exit_is_silent(folder, cases, certificate):
    with stores.WebServer(folder, certificate) as server:
        code = f"""
import os, stoker
make = stoker.pipeline_def(lambda: stoker.fn.readers.file(file_root="{server.url}/loose"), batch_size=3)
pipe = make()
print(pipe.run()[0].at(2).sum(), flush=True)
if os.fork() == 0:
    print(pipe.run()[0].at(2).sum(), make().run()[0].at(2).sum())
else:
    os.wait()
    print(pipe.run()[0].at(2).sum())"""
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code]
        done = subprocess.run(
            command, env=os.environ | {"SSL_CERT_FILE": str(certificate)}, capture_output=True, text=True, timeout=120
        )
        assert (done.stdout.split(), done.stderr) == (["480000"] * 4, "")
        with pytest.raises(ConnectionError, match="certificate"):
            read_all("file", files=[f"{server.url}/loose/a/2.jpg"])


def cut_short(handler):
    handler.answer(200, b"\1" * 100, Content_Length=30_000)
    hang_up(handler)


FAULTS = {"503": lambda handler: handler.answer(503), "hang up": hang_up, "cut short": cut_short}


def one_file(web, **options):
    return pipeline("file", options={"exec_async": False, **options}, files=[f"{web.url}/loose/a/2.jpg"])


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_retried_and_never_skipped(web, fault, monkeypatch):
    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "2")
    faulty = 1
    web.interfere = lambda handler: len(web.requests) <= faulty and not FAULTS[fault](handler)
    pipe = one_file(web, on_error="skip")
    assert pipe.run()[0].at(0).tobytes() == b"\1" * 30_000
    faulty = 99
    with pytest.raises(ConnectionError, match=r"2\.jpg could not be fetched in 2 attempts"):
        pipe.run()
    assert pipe.skipped == []
    with pytest.raises(ConnectionError):
        pipeline("numpy", files=[f"{web.url}/a.npy"]) if fault == "503" else pipe.run()


@pytest.mark.slow
def test_a_file_that_google_forbids_is_a_bad_sample(gs, folder, cases, monkeypatch):
    with stores.WebServer(folder) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        pipe = pipeline("file", options={"exec_async": False}, files=[f"{gs}/loose/a/2.jpg"])
        server.interfere = lambda handler: not handler.answer(403)
        with pytest.raises(stoker.DataError, match="Permission denied"):
            pipe.run()


def test_a_client_that_refuses_a_range_in_its_own_words(monkeypatch):
    from stoker._io.remote import files

    def refuse(self, path, **bounds):
        raise RuntimeError("no")

    memory = require("fsspec").filesystem("memory")
    memory.pipe("/stoker-test/short", b"1234")
    monkeypatch.setattr(type(memory), "cat_file", refuse)
    try:
        with pytest.raises(OSError, match="truncated"):
            files.RemoteFile("memory://stoker-test/short", size=8).at(0, 8)
        with pytest.raises(ConnectionError, match="could not be fetched"):
            files.RemoteFile("memory://stoker-test/short").at(0, 4)
    finally:
        memory.rm("/stoker-test/short")


def test_a_store_that_is_down_is_not_a_missing_file(monkeypatch):
    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "1")
    with stores.WebServer(Path()) as server:
        server.interfere = lambda handler: not hang_up(handler)
        for reader, argument in (("mxnet", "path"), ("file", "file_root"), ("file", "file_list")):
            with pytest.raises(ConnectionError, match="could not be fetched"):
                pipeline(reader, **{argument: f"{server.url}/x"})


@pytest.mark.parametrize(
    "answer",
    [
        lambda handler: handler.answer(302, Location="/loose/a/2.jpg?moved"),
        lambda handler: handler.answer(
            200, b"7530\r\n" + b"\1" * 30_000 + b"\r\n0\r\n\r\n", Content_Length=None, Transfer_Encoding="chunked"
        ),
        lambda handler: handler.answer(200, b"\1" * 30_000, Connection="close"),
        lambda handler: handler.answer(200, b"\1" * 30_000) or hang_up(handler),
    ],
)
def test_unusual_answers_are_understood(web, answer):
    web.interfere = lambda handler: "moved" not in handler.path and not answer(handler)
    pipe = one_file(web)
    for _ in range(10):
        assert pipe.run()[0].at(0).tobytes() == b"\1" * 30_000


def test_requests_wait_together_and_neighbours_share_one(web, folder, cases):
    reader, arguments = cases["webdataset, indexed=True"]
    pipe = pipeline(reader, 9, options={"exec_async": False}, **at(web.url, folder, arguments))
    web.requests.clear()
    pipe.run()
    assert len(web.requests) == 1
    together = threading.Barrier(40, timeout=60)
    web.interfere = lambda handler: together.wait() < 0
    pipeline("file", 40, options={"exec_async": False}, files=[f"{web.url}/coco/{i}.jpg" for i in range(40)]).run()
    assert not together.broken


def test_a_dropped_pipeline_stops_asking(web):
    arrived, left = threading.Event(), collections.deque()
    web.interfere = lambda handler: not (arrived.set() or left.append(stall(handler)))
    pipe = pipeline("file", files=[f"{web.url}/loose/a/2.jpg"])
    pipe.schedule_run()
    assert arrived.wait(30)
    del pipe
    deadline = time.monotonic() + 30
    while len(left) < len(web.requests):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_ranges_that_a_server_does_not_give(web, folder):
    record = tfrecord(example(x=strings(bytes(40_000))))
    (path := folder / "changing.tfrecord").write_bytes(record * 4)
    features = {"x": stoker.tfrecord.FixedLenFeature((), stoker.tfrecord.string)}
    arguments = {"path": f"{web.url}/{path.name}", "features": features, "options": {"exec_async": False}}
    pipe = pipeline("tfrecord", **arguments)
    path.write_bytes(record + record[:100])
    pipe.run()
    for _ in range(2):
        with pytest.raises(stoker.DataError, match=r"changing\.tfrecord at offset .* truncated"):
            pipe.run()
    path.write_bytes((record * 4)[:-9])
    assert "the file is truncated: it has" in read_all("tfrecord", **arguments)[3].cause
    web.interfere = lambda handler: not handler.answer(200, record * 4)
    with pytest.raises(ConnectionError, match="ignores range requests"):
        pipeline("tfrecord", **arguments)


@pytest.fixture
def long_video(web, folder):
    """The reader's arguments. It takes several requests, and each frame is a key frame."""
    noise = np.random.default_rng(0).integers(0, 256, (20, 128, 128, 3), np.uint8)
    write_video(folder / "long.avi", noise, "mjpeg", pix_fmt="yuvj444p", qmax=2)
    return {"filenames": f"{web.url}/long.avi", "sequence_length": 1}


def test_a_network_fault_neither_shortens_a_video_nor_passes_for_damage(web, long_video, monkeypatch, capfd):
    def refuse_the_rest(handler):
        return not handler.headers.get("Range", "bytes=0-").startswith("bytes=0-") and not handler.answer(503)

    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "1")
    options = {"on_error": "skip", "exec_async": False}
    web.interfere = refuse_the_rest
    with pytest.raises(ConnectionError, match=r"long\.avi could not be fetched"):
        pipeline("video", **long_video)
    web.interfere = lambda handler: False
    pipe = pipeline("video", options=options, **long_video)
    assert pipe.epoch_size("reader") == 20
    web.interfere = refuse_the_rest
    with pytest.raises(ConnectionError, match=r"long\.avi could not be fetched"):
        pipe.run()
    assert (pipe.skipped, capfd.readouterr().err) == ([], "")
    with pytest.raises(stoker.DataError, match=r"none\.mp4: it cannot be read: No such file"):
        pipeline("video", filenames=f"{web.url}/none.mp4", sequence_length=1).run()


def test_a_remote_videos_index_is_kept_for_as_long_as_its_version(web, folder, long_video):
    def downloads(version):
        about = {"Content_Length": (folder / "long.avi").stat().st_size, "ETag": version}
        web.interfere = lambda handler: handler.command == "HEAD" and not handler.answer(200, **about)
        web.requests.clear()
        pipeline("video", **long_video)
        return len(web.requests) > 1

    assert [downloads(version) for version in "aab"] == [True, False, True]


def test_other_file_systems_and_paths_that_are_data():
    require("fsspec").filesystem("memory").pipe("/stoker-test/x", b"abc")
    url = np.frombuffer(b"memory://stoker-test/x", np.uint8)
    assert stoker.pipeline_def(lambda: fn.io.file.read(url))(batch_size=1).run()[0].at(0).tobytes() == b"abc"
    with pytest.raises(ValueError, match="no file system for nothing://"):
        pipeline("file", file_root="nothing://x")


@pytest.mark.slow
@pytest.mark.parametrize("hidden", ["fsspec", "s3fs"])
def test_missing_packages_name_their_extra(hidden):
    code = f"""
import importlib, sys, stoker
sys.modules.update(dict.fromkeys(["{hidden}", "jax", "tensorflow", "ray", "torch"]))
plugins = "jax", "tf", "ray", "pytorch"
attempts = [lambda name=name: importlib.import_module("stoker.plugin." + name) for name in plugins]
for attempt in [*attempts, stoker.pipeline_def(lambda: stoker.fn.readers.file(file_root="s3://x"))(batch_size=1).build]:
    try:
        attempt()
    except ModuleNotFoundError as error:
        print(str(error).split()[-1])"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert printed == [f"'stoker[{extra}]'" for extra in ("jax", "tf", "ray", "torch", "remote")]
