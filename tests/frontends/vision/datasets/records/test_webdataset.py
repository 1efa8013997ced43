import io
import json

import numpy as np
import PIL.Image
import pytest

import stoker
from stoker import datasets
from stoker._frontends.vision.datasets.records import indexing
from tests.support.images import encode
from tests.support.parity import require
from tests.support.record_sets import make_meta, make_samples, write_records
from tests.support.records import tar
from tests.support.stores import WebServer

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
JPEG, PNG = encode(PIXELS, "JPEG"), encode(PIXELS[:10], "PNG")


def make_shard(folder, members, **arguments):
    (folder / "a.tar").write_bytes(tar(members.items()))
    return datasets.WebDataset(folder / "a.tar", **arguments)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_it_reads_what_the_webdataset_package_writes_as_that_does(tmp_path):
    wds = require("webdataset")
    with wds.ShardWriter(str(tmp_path / "s-%03d.tar"), maxcount=3, verbose=0) as writer:
        for number in range(8):
            image = {"jpg": JPEG} if number % 3 else {"png": PNG}
            beside = {"cls": number, "txt": f" naïve {number}\n", "json": make_meta(number), "v.npy": np.arange(number)}
            writer.write({"__key__": f"dir.x/{'long' * 30}{number}", **image, **beside})
    pattern, names = str(tmp_path / "s-{000..002}.tar"), ["__key__", "__url__", "cls", "txt", "json", "v.npy"]
    expected = wds.WebDataset(pattern, shardshuffle=False).decode("pil").to_tuple("jpg;png", *names)
    for (image, target), (wanted, *fields) in zip(datasets.WebDataset(pattern, target=names), expected, strict=True):
        np.testing.assert_equal([np.asarray(image), *target], [np.asarray(wanted), *fields])


def test_the_image_is_found_in_any_format_and_case(tmp_path):
    dataset = make_shard(
        tmp_path, {"0.JPEG": JPEG, "0.mask.png": PNG, "1.png": PNG, "1.mask.png": JPEG}, target="mask.png"
    )
    assert [(image.height, mask) for image, mask in dataset] == [(20, PNG), (10, JPEG)]
    assert make_shard(tmp_path, {"0.input.jpg": JPEG, "0.cls": b"-3\r\n"})[0][1] == -3


def test_shards_without_samples_may_come_first_and_last(tmp_path):
    for name, members in ("0", []), ("1", [("k.jpg", JPEG), ("k.cls", b"3")]), ("2", []):
        (tmp_path / f"{name}.tar").write_bytes(tar(members))
    dataset = datasets.WebDataset(tmp_path)
    assert [label for _, label in dataset] == [3] and "Image: jpg\n" in repr(dataset)


@pytest.mark.parametrize("others", [{}, {"1.png": PNG}], ids=["alike", "mixed"])
def test_alternatives_are_preferred_in_the_order_given(others, tmp_path):
    for image, height in ("jpg;png", 20), (["png", "jpg"], 10):
        assert (
            make_shard(tmp_path, {"0.png": PNG, "0.jpg": JPEG, **others}, image=image, target="__key__")[0][0].height
            == height
        )


def test_a_key_without_an_image_is_left_out_with_a_warning(tmp_path):
    members = {"README": b"", "0.jpg": JPEG, "0.cls": b"0", "1.cls": b"1", "2.cls": b"2", "2.jpg": JPEG}
    with pytest.warns(stoker.DataWarning, match=r"a\.tar: 1 key\(s\) in it have no image.*'1\.cls'"):
        assert [label for _, label in make_shard(tmp_path, members)] == [0, 2]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *(("cls", text, "is not an integer") for text in (b"", b"cat", b"1.5", b"1_0", b"9" * 19)),
        ("json", b"[" * 100000, "is not valid JSON"),
        ("json", b"null", "is missing or null"),
        ("npy", b"\x93NUMPY", r"is not an \.npy array"),
    ],
    ids=lambda value: value[:8] if isinstance(value, str) else repr(value[:8]),
)
def test_a_member_that_cannot_be_decoded(name, content, cause, tmp_path):
    with pytest.raises(stoker.DataError, match=rf"a\.tar at offset 512 \(k\.jpg\): its '{name}' {cause}"):
        make_shard(tmp_path, {"k.jpg": JPEG, f"k.{name}": content}, target=name)[0]


def test_text_loses_only_its_byte_order_mark(tmp_path):
    members = {"0.jpg": JPEG, "0.txt": " a\r\n".encode("utf-8-sig"), "0.meta": json.dumps({"é": 1}).encode("utf-16")}
    members |= {"1.jpg": JPEG, "1.txt": b"", "1.meta": b"[]"}
    dataset = make_shard(tmp_path, members, target=["txt", "meta:json"])
    assert [target for _, target in dataset] == [(" a\r\n", {"é": 1}), ("", [])]


def test_a_damaged_shard_keeps_its_other_samples_paired(tmp_path):
    samples = make_samples(6)
    path = write_records(tmp_path, "WebDataset", samples, files=1) / "part-00.tar"
    content = path.read_bytes()
    start = content.index(b"key002.png")
    path.write_bytes(content[:start] + b"?" * 512 + content[start + 512 :])
    dataset = datasets.WebDataset(path)
    assert dataset.read_field("json.width") == [32, 33, 34, 35, 36, 37]
    with pytest.raises(stoker.DataError, match=r"part-00\.tar at offset \d+: the image, with.*damaged"):
        dataset[2]
    assert np.array_equal(dataset[3][0], PIL.Image.open(io.BytesIO(samples[3]["png"]))) and dataset[3][1] == 3


def test_a_large_download_for_want_of_an_index_is_announced(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_MAX_QUIET_BYTES", 1000)
    make_shard(tmp_path, {"0.jpg": JPEG})
    with WebServer(tmp_path) as server, pytest.warns(UserWarning, match="1 remote tar file.*no index.*stoker index"):
        datasets.WebDataset(f"{server.url}/a.tar")


def test_a_signature_stays_out_of_messages(tmp_path):
    make_shard(tmp_path, {"0.jpg": JPEG, "0.cls": b"x"})
    with WebServer(tmp_path) as server:
        with pytest.raises(stoker.DataError, match="not an integer") as bad:
            datasets.WebDataset(f"{server.url}/a.tar?X-Amz-Signature=secret")[0]
        with pytest.raises(FileNotFoundError, match=r"b\.tar") as missing:
            datasets.WebDataset(f"{server.url}/b.tar?X-Amz-Signature=secret")
    assert "secret" not in f"{bad.value} {missing.value}"
