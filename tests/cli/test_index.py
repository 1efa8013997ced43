import numpy as np
import pytest

from stoker import datasets
from stoker._frontends.vision.datasets.records import indexing
from stoker.cli import main
from tests.support.record_sets import make_samples, write_records
from tests.support.records import tar, tfrecord
from tests.support.stores import WebServer

SAMPLES = make_samples(4)
each_format = pytest.mark.parametrize("format", ["WebDataset", "TFRecord"])


def test_the_formats_are_dalis(tmp_path):
    (tmp_path / "a.tar").write_bytes(tar([("k.jpg", b"abc"), ("k.cls", b"1"), ("l.jpg", b"")]))
    (tmp_path / "b").write_bytes(tfrecord(b"abc") + tfrecord(b""))
    assert main(["index", str(tmp_path / "a.tar"), str(tmp_path / "b")]) == 0
    assert (tmp_path / "a.tar.idx").read_text() == "v1.2 2\njpg 512 3 k.jpg cls 1536 1 k.cls\njpg 2560 0 l.jpg\n"
    assert (tmp_path / "b.idx").read_text() == "0 19\n19 16\n"


@each_format
def test_indexes_beside_the_files_are_found(format, tmp_path, capsys):
    assert main(["index", str(write_records(tmp_path, format, SAMPLES))]) == 0
    assert capsys.readouterr().out == "Wrote 2 index files beside the data.\n"
    first, second = sorted(tmp_path.glob("*.idx"))
    second.unlink()
    dataset = getattr(datasets, format)(tmp_path / "part-*", target="json.width")
    assert [width for _, width in dataset] == [32, 33, 34, 35]
    first.write_text("nonsense")
    with pytest.raises(ValueError, match=f"{first.name}', line 1"):
        getattr(datasets, format)(tmp_path)
    assert len(getattr(datasets, format)(tmp_path, index=False)) == 4


@pytest.mark.slow
def test_with_an_index_a_remote_shard_is_not_downloaded(tmp_path):
    image = SAMPLES[0]["png"] + np.random.default_rng(0).bytes(100000)
    members = [(f"my key {n}.{name}", data) for n in range(100) for name, data in [("png", image), ("cls", b"%d" % n)]]
    (tmp_path / "a.tar").write_bytes(tar([("README", b"a"), *members]))
    sent = []

    def count(handler):
        first, _, last = handler.headers.get("Range", "bytes=0-0").removeprefix("bytes=").partition("-")
        sent.append(int(last) - int(first))

    with WebServer(tmp_path) as server:
        assert main(["index", f"{server.url}/a.tar"]) == 1
        assert main(["index", f"{server.url}/a.tar", "--output", str(tmp_path / "indexes")]) == 0
        server.interfere = count
        for index in tmp_path / "indexes", f"{server.url}/indexes/{{a,a}}.tar.idx":
            sent.clear()
            dataset = datasets.WebDataset([f"{server.url}/a.tar"] * 2, target=["__key__", "cls"], index=index)
            assert sum(sent) < 5e6 and len(dataset) == 200 and dataset[57][1] == ("my key 57", 57)


def test_of_many_remote_shards_only_some_are_probed_all_over(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_MAX_PROBED_FILES", 1)
    members = [(f"{number}.png", SAMPLES[0]["png"] + bytes([1]) * 120000) for number in range(10)]
    for name in "ab":
        (tmp_path / f"{name}.tar").write_bytes(content := tar(members))
    assert main(["index", str(tmp_path)]) == 0
    with WebServer(tmp_path) as server:
        pattern = f"{server.url}/{{a,b}}.tar"
        datasets.WebDataset(pattern)
        assert server.requests.count("/b.tar") <= 6 < server.requests.count("/a.tar")
        # A damaged end and records that have moved are bad samples. An end that has moved is refused.
        (tmp_path / "b.tar").write_bytes(content.replace(b"9.png", b"9.pnx"))
        assert len(datasets.WebDataset(pattern)) == 20
        moved = [("0.png", members[0][1] + bytes(512)), ("1.png", members[1][1][:-512]), *members[2:]]
        (tmp_path / "b.tar").write_bytes(tar(moved))
        assert datasets.WebDataset(pattern).read_field("png:bytes")[10:13] == [None, None, members[2][1]]
        (tmp_path / "b.tar").write_bytes(tar([("0.png", b"a"), *members[1:]]))
        with pytest.raises(ValueError, match=r"b\.tar\.idx' is out of date"):
            datasets.WebDataset(pattern)


def test_parquet_needs_no_index(tmp_path, capsys):
    assert main(["index", str(write_records(tmp_path, "Parquet", SAMPLES) / "*")]) == 1
    assert "which needs no index" in capsys.readouterr().out


@each_format
def test_a_cut_file_gets_no_index(format, tmp_path, capsys):
    first, second = sorted(write_records(tmp_path, format, SAMPLES).iterdir())
    first.write_bytes(first.read_bytes()[:1500])
    assert main(["index", str(tmp_path)]) == 1
    assert f"{first.name}' is damaged or cut at offset 0" in capsys.readouterr().out
    assert [path.name for path in tmp_path.glob("*.idx")] == [f"{second.name}.idx"]
