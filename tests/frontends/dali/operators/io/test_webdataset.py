import tarfile

import numpy as np
import pytest

import stoker
from tests.support.parity import real_dali, require
from tests.support.records import described, pipeline, read_all, run_dali_tool, tar


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """Written by the webdataset package, and indexed by DALI's tool."""
    real_dali()
    folder, rng = tmp_path_factory.mktemp("webdataset"), np.random.default_rng(0)
    paths = [str(folder / f"{shard}.tar") for shard in range(2)]
    for path in paths:
        with require("webdataset").TarWriter(path) as writer:
            for i, size in enumerate([1, 511, 512, 513, 9999, 1_200_000]):
                sample = {"__key__": f"v1.0/{i}", ["jpg", "png", "JPG"][i % 3]: rng.bytes(size), "cls": i}
                writer.write(sample | ({"left.bin": rng.bytes(8 * i)} if i % 2 else {}))
        run_dali_tool("wds2idx", path, path + ".idx")
    return paths


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda types: {"ext": ["jpg;png", "cls"]},
        lambda types: {"ext": "jPg", "case_sensitive_extensions": False, "missing_component_behavior": "SKIP"},
        lambda types: {"ext": ["left.bin", "cls", "left.bin"], "dtypes": [types.INT32, types.UINT8, types.FLOAT64]},
    ],
)
def test_shards_read_as_in_dali(shards, indexed, arguments):
    files = {"paths": shards} | ({"index_paths": [path + ".idx" for path in shards]} if indexed else {})
    expected = read_all("webdataset", real_dali(), **files, **arguments(real_dali().types))
    assert len(expected) >= 8
    assert described(read_all("webdataset", **files, **arguments(stoker.types))) == described(expected)


def test_source_info_is_dalis(shards):
    got, expected = (pipeline("webdataset", 9, lib, paths=shards, ext="cls").run()[0] for lib in (stoker, real_dali()))
    assert [got[i].source_info() for i in range(9)] == [expected[i].source_info() for i in range(9)]


@pytest.fixture
def read(tmp_path):
    def read(content, ext=("jpg", "cls"), **arguments):
        (tmp_path / "data.tar").write_bytes(content)
        samples = read_all("webdataset", paths=tmp_path / "data.tar", ext=ext, **arguments)
        return [s.cause if isinstance(s, Exception) else b"|".join(array.tobytes() for array in s) for s in samples]

    return read


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_odd_and_hidden_names(read, tmp_path, kind):
    keys = ["d" * 120 + "/a", "d" * 120 + "/b", "my photos/żółw 1"]
    members = [(name, b"%d" % i) for i, key in enumerate(keys) for name in (key + ".jpg", "._a.jpg", key + ".cls")]
    assert read(tar(members, kind)) == [b"0|0", b"1|1", b"2|2"]
    real_dali()
    run_dali_tool("wds2idx", tmp_path / "data.tar", tmp_path / "index")
    if kind == tarfile.GNU_FORMAT:
        # For these, the tool writes the offset of the long name instead of that of the contents.
        with pytest.raises(ValueError, match="offset 0 is not there"):
            read(tar(members, kind), index_paths=tmp_path / "index")
    else:
        assert read(tar(members, kind), index_paths=tmp_path / "index") == [b"0|0", b"1|1", b"2|2"]


PAIR = [("a.jpg", b"A"), ("a.cls", b"1")]


def test_joined_archives_are_read_to_the_end(read):
    assert read(tar(PAIR) + tar([("b.jpg", b"B")])) == [b"A|1", b"B|"]


def test_an_archive_cut_between_members_ends_in_a_bad_sample(read):
    first, cause = read(tar(PAIR)[:2048])
    assert (first, "truncated" in cause) == (b"A|1", True)


def test_the_older_index_has_no_names(read, tmp_path):
    (tmp_path / "index").write_text("v1.1 1\njpg 512 1 cls 1536 1\n")
    assert read(tar(PAIR), index_paths=tmp_path / "index") == [b"A|1"]
    with pytest.raises(ValueError, match="out of date"):
        read(tar(PAIR[::-1]), index_paths=tmp_path / "index")


def test_a_long_name_is_never_taken_for_contents(read, tmp_path):
    name = "n" * 120 + ".jpg"
    members = [(name, bytes(len(name) + 1)), *((f"{i}.jpg", b"A") for i in range(3))]
    (tmp_path / "index").write_text("v1.1 4\njpg 512 125\njpg 2560 1\njpg 3584 1\njpg 4608 1\n")
    cause, *others = read(tar(members, tarfile.GNU_FORMAT), ext="jpg", index_paths=tmp_path / "index")
    assert ("index" in cause, others) == (True, [b"A"] * 3)


def test_a_size_must_suit_the_type(read):
    assert "not a whole number of int32" in read(tar(PAIR), ext="cls", dtypes=stoker.types.INT32)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ext": ["jpg", "txt"], "missing_component_behavior": "error"}, "'a.jpg', at offset 512, has no .* 'txt'"),
        ({"ext": ".jpg"}, "no member has the extension '.jpg', but there are 'cls', 'jpg'"),
        ({"missing_component_behavior": "drop"}, "must be 'empty', 'skip' or 'error'"),
        ({"dtypes": stoker.types.INT32}, "dtypes has 1 entries, but ext has 2"),
    ],
)
def test_wrong_arguments(read, arguments, message):
    with pytest.raises(ValueError, match=message):
        read(tar(PAIR), **arguments)
