import errno
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from stoker._core.trouble import is_machine_trouble
from stoker._io.listing import file_index
from stoker._io.listing.file_index import index_file_list, index_files, index_folder


def make(root, *names):
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(name))


def listing(index):
    return [(index.name(i), int(index.labels[i])) for i in range(len(index))]


def folder(root, file_filters=None, dir_filters=None, case_sensitive_filter=False):
    return index_folder(
        str(root), file_filters=file_filters, dir_filters=dir_filters, case_sensitive=case_sensitive_filter
    )


def assert_same_as_dali(index, **arguments):
    dali = pytest.importorskip("nvidia.dali")
    with dali.Pipeline(batch_size=len(index), num_threads=1, device_id=None) as pipe:
        pipe.set_outputs(*dali.fn.readers.file(name="reader", **arguments))
    contents, labels = pipe.run()
    assert pipe.epoch_size("reader") == len(index)
    assert listing(index) == [(contents[i].source_info(), labels.at(i)[0]) for i in range(len(index))]
    assert all(Path(index.path(i)).read_bytes() == contents.at(i).tobytes() for i in range(len(index)))


@pytest.fixture
def tree(tmp_path, monkeypatch):
    root = tmp_path / "data"
    make(root, "a/1.png", "a/10.png", "a/2.png", "a-b/z.jpg", "B/q.jpeg", "b/Y.JPG", "b/s p.jpg", "b/deep/x.jpg")
    make(root, "c/[a].jpg", "c/].jpg", "c/folder.jpg/x.jpg", "é/猫.jpg", "top.jpg")
    make(root, *(f"e/f{glob[1:]}" for glob in file_index.DEFAULT_FILE_FILTERS), "e/f.gif", "e/f.txt")
    (root / "aa").mkdir()
    (root / "link").symlink_to("a")
    (root / "a/link.jpg").symlink_to("../top.jpg")
    monkeypatch.chdir(tmp_path)
    return root


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"file_filters": ["*.jpg", "*.txt"], "case_sensitive_filter": True},
        {"dir_filters": ["b*", "link"]},
        {"dir_filters": ["b*"], "case_sensitive_filter": True},
        *({"file_filters": [glob]} for glob in ["*", "[^1].png", "[!1].*", r"\[a].jpg", "[[:digit:]]*", "[]x-z].jpg"]),
    ],
    ids=str,
)
def test_folder_matches_dali(tree, options):
    assert_same_as_dali(folder("data", **options), file_root="data", **options)


@pytest.mark.parametrize(("where", "root"), [("data/list.txt", None), ("list.txt", "data")])
def test_file_list_matches_dali(tree, where, root):
    make(tree, '"q.jpg"', " lead.jpg", "comma,", "bare", "x 1", "a,b.jpg")
    names = ["b/s p.jpg", "./a//1.png", tree / "top.jpg", '"q.jpg"', " lead.jpg", "comma,", "bare", "x 1", "a,b.jpg"]
    Path(where).write_text("".join(f"{name} \t0{i}\r\n" for i, name in enumerate(names)))
    assert_same_as_dali(index_file_list(where, root), file_list=where, file_root=root)


@pytest.mark.parametrize(("root", "labels"), [(None, None), ("data", [5, -1, 2**31 - 1])])
def test_files_match_dali(tree, root, labels):
    files = [name if root else f"data/{name}" for name in ("b/Y.JPG", "a/1.png")] + [str(tree / "top.jpg")]
    assert_same_as_dali(index_files(files, labels, root), files=files, labels=labels, file_root=root)


def test_hidden_entries_and_pipes_are_left_out_and_broken_links_stay(tmp_path):
    make(tmp_path, ".ipynb_checkpoints/x.jpg", "a/._x.jpg", "a/.DS_Store", "a/x.jpg", "b/.keep", "c/\udcff.jpg")
    os.mkfifo(tmp_path / "a/pipe.jpg")
    (tmp_path / "a/gone.jpg").symlink_to("nowhere")
    (tmp_path / "a/loop.jpg").symlink_to("loop.jpg")
    assert listing(folder(tmp_path, ["*"])) == [
        ("a/gone.jpg", 0),
        ("a/loop.jpg", 0),
        ("a/x.jpg", 0),
        ("c/\udcff.jpg", 2),
    ]


def test_paths_survive_a_change_of_directory(tree):
    indexes = [folder("data"), index_files(["data/top.jpg"], None, None)]
    os.chdir("/")
    assert all(os.path.exists(index.path(0)) and index.root.endswith(b"/") for index in indexes)


def test_a_large_folder_is_sorted_in_runs(tree, monkeypatch):
    expected = listing(folder(tree))
    monkeypatch.setattr(file_index, "_NAMES_PER_RUN", 2)
    assert listing(folder(tree)) == expected


def test_memory_is_little_more_than_the_names(tmp_path):
    count = 20_000
    (tmp_path / "list").write_text("".join(f"n01440764/n01440764_{i:08}.JPEG {i}\n" for i in range(count)))
    tracemalloc.start()
    index = index_file_list(str(tmp_path / "list"), None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * count
    assert (index.names.dtype, index.offsets.dtype, index.labels.dtype) == (np.uint8, np.int64, np.int32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: folder("nowhere"), FileNotFoundError, "file_root 'nowhere' does not exist.*working directory"),
        (lambda: folder("data/top.jpg"), NotADirectoryError, "file_root 'data/top.jpg'"),
        (lambda: folder("data/a"), ValueError, "directly in it"),
        (lambda: folder("data/aa"), ValueError, "no class folders"),
        (lambda: folder(".", ["*.png"]), ValueError, "should file_root be .*data"),
        (lambda: folder("data", ["*.npy"]), ValueError, r"file_filters=\['\*.npy'\]"),
        (lambda: folder("data", None, ["z"]), ValueError, "matches dir_filters"),
        (lambda: folder("data", []), ValueError, "file_filters is empty"),
        (lambda: folder("data", ["[z-a]"]), ValueError, "invalid range"),
        (lambda: folder("da\0ta"), ValueError, "file_root .* NUL"),
        (lambda: index_file_list("nowhere", None), FileNotFoundError, "file_list 'nowhere'"),
        (lambda: index_file_list("data", None), ValueError, "is a folder"),
        (lambda: index_file_list(os.devnull, None), ValueError, "no samples"),
        (lambda: index_files([], None, None), ValueError, "files is empty"),
        (lambda: index_files(["a"], [1, 2], None), ValueError, "labels has 2 entries, but files has 1"),
        (lambda: index_files(["a"], [2**31], None), ValueError, r"labels\[0\].*int32"),
        (lambda: index_files(["a"], [0.5], None), ValueError, r"labels\[0\] must be an integer"),
        (lambda: index_files(["a", "b\0"], None, None), ValueError, r"files\[1\].*NUL"),
        (lambda: index_files(["a"], None, "nowhere"), FileNotFoundError, "file_root 'nowhere'"),
    ],
)
def test_errors_name_the_argument_and_the_cause(tree, call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_an_unreadable_class_is_an_error(tree):
    (tree / "b").chmod(0)
    try:
        with pytest.raises(PermissionError, match=r"data/b.*permission denied"):
            folder(tree)
    finally:
        (tree / "b").chmod(0o700)


@pytest.mark.parametrize("call", ["stat", "scandir"])
@pytest.mark.parametrize("number", [errno.EMFILE, errno.EIO])
def test_the_machines_trouble_never_shortens_a_listing(tree, monkeypatch, call, number):
    expected, real, failures = listing(folder(tree)), getattr(os, call), [0]

    def fail(path, **options):
        if failures[0] and os.fsdecode(path).rstrip("/").endswith(("link.jpg", "data/b")):
            failures[0] -= 1
            raise OSError(number, os.strerror(number))
        return real(path, **options)

    monkeypatch.setattr(os, call, fail)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    failures[0] = 1
    assert (listing(folder(tree)), failures) == (expected, [0])
    failures[0] = 100
    with pytest.raises(OSError, match=r"link\.jpg|data/b") as raised:
        folder(tree)
    assert (raised.value.errno, is_machine_trouble(raised.value)) == (number, True)
