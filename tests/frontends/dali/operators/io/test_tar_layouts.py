"""Tar files with zeros, links, sparse members, and keys that lie apart or repeat."""

import io
import os
import shutil
import subprocess
import tarfile

import pytest

import stoker
from tests.support.records import read_all, tar

pytestmark = pytest.mark.filterwarnings("error::stoker.DataWarning")
needs_tar = pytest.mark.skipif(not shutil.which("tar"), reason="tar is not on the PATH")


def pairs(keys, size=1):
    return [(f"{key}.{extension}", str(key).encode() * n) for key in keys for extension, n in (("x", size), ("y", 1))]


def right(keys):
    return [f"{key}|{key}" for key in keys]


@pytest.fixture
def read(tmp_path):
    def read(content, **arguments):
        (tmp_path / "data.tar").write_bytes(content)
        samples = read_all("webdataset", paths=tmp_path / "data.tar", ext=["x", "y"], **arguments)
        return [s.cause if isinstance(s, Exception) else b"|".join(map(bytes, s)).decode() for s in samples]

    return read


def zeroed(content, start, end=None):
    end = end or len(content)
    return content[:start] + bytes(end - start) + content[end:]


@pytest.mark.parametrize("kind", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize(
    ("first", "end", "message"),
    [(10, None, "ends in 51200 bytes of zeros from offset 20480"), (2, 3, "has 2048 bytes"), (2, 6, "has 8192 bytes")],
)
def test_zeros_in_place_of_whole_samples(read, kind, first, end, message):
    content = zeroed(tar(pairs(range(30)), kind), first * 2048, end and end * 2048)
    with pytest.warns(stoker.DataWarning, match=f"data.tar: it {message}"):
        assert read(content) == right([*range(first), *range(end or 30, 30)])


def test_a_sample_that_lost_a_member_to_zeros_is_bad(read):
    with pytest.warns(stoker.DataWarning, match="has 1024 bytes of zeros from offset 3072"):
        first, cause, *others = read(zeroed(tar(pairs(range(6))), 3072, 4096))
    assert ([first, *others], "damaged" in cause) == (right([0, 2, 3, 4, 5]), True)


def test_a_member_lost_within_the_padding(read):
    with pytest.warns(stoker.DataWarning, match="'11.x'.* has no member with the extension 'y'. All others"):
        assert read(zeroed(tar(pairs(range(12))), 11 * 2048 + 1024))[-1] == "11|"


def test_an_extended_header_is_not_given_to_a_later_member(read):
    content = tar([("é" + name, data) for name, data in pairs([0])] + pairs([1]), tarfile.PAX_FORMAT)
    cause, last = read(zeroed(content, 3072, 4096))
    assert ("damaged" in cause, last) == (True, "1|1")


def test_joined_archives_have_their_own_keys(read):
    unpadded = tar(pairs([1]))[:3072]
    assert read(tar(pairs([0, 1])) + unpadded + tar(pairs([0]))) == right([0, 1, 1, 0])
    with pytest.warns(stoker.DataWarning, match="several archives joined, and 2 keys"):
        read(tar(pairs([0, 1])[::2]) + tar(pairs([0, 1])[1::2]), missing_component_behavior="empty")


def test_members_that_lie_apart_are_put_together(read, tmp_path):
    a, b, c, d = pairs([0, 1])
    assert read(tar([a, d, b, c]), missing_component_behavior="error") == right([0, 1])
    (tmp_path / "index").write_text("v1.2 4\nx 512 1 0.x\ny 1536 1 1.y\ny 2560 1 0.y\nx 3584 1 1.x\n")
    assert read(tar([a, d, b, c]), index_paths=tmp_path / "index") == right([0, 1])
    (tmp_path / "index").write_text("v1.1 4\nx 512 1\ny 1536 1\ny 2560 1\nx 3584 1\n")
    with pytest.warns(stoker.DataWarning, match="never in one sample"):
        read(tar([a, d, b, c]), index_paths=tmp_path / "index")


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ("0.x=a 0.y=A 0.x=b 0.y=B", ["a|A", "b|B"]),
        ("0.x=a 0.x=b 0.y=A 0.y=B", ["a|A", "b|B"]),
        ("0.x=a 0.y=A 1.x=c 1.y=C 0.x=b 0.y=B", ["a|A", "c|C", "b|B"]),
        ("0.x=a 0.y=A 1.x=c 1.y=C 0.y=B", ["a|A", "c|C", "|B"]),
        ("0.x=a 0.y=A 0.y=B", ["a|A"]),
    ],
)
def test_repeated_keys(read, members, expected):
    with pytest.warns(
        stoker.DataWarning, match=r"1 of its keys have an extension more than once, as with '0\.[xy]' at"
    ):
        assert read(tar([(member[:3], member[4:].encode()) for member in members.split()])) == expected


def with_links(entries, kind=tarfile.GNU_FORMAT):
    """An entry is a name with contents, or with a link's type and target."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=kind) as archive:
        for name, *rest in entries:
            header = tarfile.TarInfo(name)
            if rest[1:]:
                header.type, header.linkname = rest
            else:
                header.size = len(rest[0])
            archive.addfile(header, io.BytesIO(rest[0]))
    return content.getvalue()


@pytest.mark.parametrize("kind", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_links_give_their_targets(read, kind):
    far, hard, soft = "./" + "d" * 120 + "/0", tarfile.LNKTYPE, tarfile.SYMTYPE
    entries = [(f"{far}.x", b"a"), (f"{far}.y", b"A"), (f"{far}.y", hard, f"{far}.y"), (".hidden", b"H")]
    entries += [("1.x", hard, f"{far}.x"), ("1.y", hard, ".hidden"), ("latest", soft, "e")]
    entries += [("e/2.x", soft, "../3.x"), ("e/2.y", soft, "../3.y"), ("3.x", b"c"), ("3.y", soft, "1.y")]
    assert read(with_links(entries, kind)) == ["a|A", "a|H", "c|H", "c|H"]


def test_links_that_cannot_be_followed_are_named(read):
    entries = [*pairs([0]), ("1.x", tarfile.SYMTYPE, "/data/1.x"), ("1.y", tarfile.SYMTYPE, "1.y")]
    with pytest.warns(stoker.DataWarning, match="2 of its members are left out.* '1.x' to '/data/1.x'"):
        assert read(with_links(entries)) == right([0])


def test_an_index_does_not_hide_links(read, tmp_path):
    content = with_links([*pairs([0]), ("1.x", b"1"), ("1.y", tarfile.LNKTYPE, "0.y")])
    (tmp_path / "index").write_text("v1.1 2\nx 512 1 y 1536 1\nx 2560 1\n")
    assert read(content, index_paths=tmp_path / "index") == ["0|0", "1|0"]
    (tmp_path / "index").write_text("v1.2 2\ny 1536 1 0.y\nx 2560 1 1.x\n")
    with pytest.warns(stoker.DataWarning, match="covers only part"):
        assert read(content, index_paths=tmp_path / "index") == ["|0", "1|"]


def pack(folder, members, *options):
    for name, data in members:
        if data is not None:
            (folder / name).write_bytes(data)
    return subprocess.check_output(["tar", "-C", folder, *options, "-cf", "-", *(name for name, _ in members)])


@needs_tar
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gnu", "posix", "ustar", "v7"])
def test_what_tar_writes_is_silent(read, tmp_path, kind):
    for factor in (1, 7, 20, 33, 126, 2048):
        content = pack(tmp_path, pairs(range(3)), f"--format={kind}", "-b", str(factor))
        assert read(content + content) == right([0, 1, 2] * 2), factor


@needs_tar
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gnu", "posix"])
def test_a_sparse_member_is_one_bad_sample(read, tmp_path, kind):
    with open(tmp_path / "1.x", "wb") as file:
        for part in range(1, 40):
            os.pwrite(file.fileno(), b"1", part << 16)
    if (tmp_path / "1.x").stat().st_blocks > 2000:
        pytest.skip("this file system has no holes")
    members = [(name, None if name == "1.x" else data) for name, data in pairs(range(3))]
    first, cause, last = read(pack(tmp_path, members, "--sparse", f"--format={kind}"))
    assert ([first, last], "sparse file" in cause) == (right([0, 2]), True)
