import re

import pytest

from stoker._io.readers.patterns import expand_braces, expand_files
from tests.support.parity import require
from tests.support.stores import WebServer

NAMES = re.compile(r".*\.tar")
FILES = ["a/b-1.tar", "a/b-1.tar.idx", "a/b-0.tar", "a/.hidden.tar", "a/notes.txt", "c/d/e.tar", "c/d/[1]{a,b}.tar"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("patterns")
    for name in [*FILES, "splits/train-0.tar", "splits/test-0.tar"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"data")
    return root


@pytest.fixture(scope="module", params=["local", "web"])
def root(request, folder):
    with WebServer(folder) as server:
        yield str(folder) if request.param == "local" else server.url


@pytest.mark.parametrize("pattern", ["a{08..11}", "{9..11}{a,}", "{3..1}", "x{a,b{0..2}}y", "{a}{0..0}", "{0..010}"])
def test_braces_are_those_of_the_webdataset_package(pattern):
    assert sorted(expand_braces(pattern)) == sorted(require("braceexpand").braceexpand(pattern))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a/b-{1..0}.tar", ["b-1.tar", "b-0.tar"]),
        *((pattern, ["b-0.tar", "b-1.tar"]) for pattern in ("a", "a/", "a/b-*", "*/b-[01].tar")),
        ("**/e.tar", ["e.tar"]),
    ],
)
def test_a_pattern_means_the_same_everywhere(pattern, expected, root):
    assert [path.rpartition("/")[2] for path in expand_files("shards", f"{root}/{pattern}", NAMES)] == expected


def test_a_file_that_exists_is_no_pattern(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert expand_files("shards", [FILES[-1], "c"], NAMES) == [str(folder / FILES[at]) for at in (-1, -1, -2)]


def test_a_folder_with_several_splits_is_warned_of(root):
    with pytest.warns(UserWarning, match="files of test and train, and all of them are read"):
        assert len(expand_files("shards", f"{root}/splits/", NAMES)) == 2


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ("*.zip", FileNotFoundError, "no file matches"),
        ([], ValueError, "at least one file"),
        ([3], TypeError, "not 3"),
        ("pipe:curl a.tar", ValueError, "without 'pipe:'"),
        ("{0..9999}{0..9999}", ValueError, "stands for more than"),
    ],
)
def test_what_names_no_files(given, error, message, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(error, match=message):
        expand_files("shards", given, NAMES)
