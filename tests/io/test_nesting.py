"""Follows the advice that the error for nested class folders gives."""

import re
from pathlib import Path

import pytest

from stoker._io.listing.file_index import index_file_list
from stoker.datasets import ImageFolder
from tests.io.test_file_index import folder, listing, make


def get_advice(root, names, **options):
    make(root, *names.split())
    with pytest.raises(ValueError, match="has no samples") as caught:
        folder(root, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "names",
    [
        "train/cat/a.jpg train/dog/a.jpg",
        "test/cat/b.jpg train/cat/a.jpg train/dog/a.jpg val/cat/b.jpg",
        "seg_pred/b.txt seg_test/seg_test/cat/b.jpg seg_train/seg_train/cat/a.jpg seg_train/seg_train/dog/a.jpg",
        "annotations/x/a.xml logo.png pets/v2/train/cat/a.jpg pets/v2/train/dog/a.jpg pets/v2/val/cat/b.jpg",
    ],
)
def test_a_root_that_is_too_high(tmp_path, names):
    advice = get_advice(tmp_path, names)
    root = re.search(r"should file_root be '(.*?)'\? Its classes are 'cat', 'dog'\.", advice)[1]
    assert listing(folder(root)) == [("cat/a.jpg", 0), ("dog/a.jpg", 1)]


@pytest.mark.parametrize(
    "names",
    [
        "cat/images/a.jpg dog/images/a.jpg",
        "car/images/a.jpg train/images/a.jpg",
        "cat/2020/may/a.jpg cat/boxes/a.txt dog/2021/a.jpg",
        "train/cat/images/a.jpg train/dog/images/a.jpg val/images/b.jpg",
    ],
)
def test_folders_inside_the_classes(tmp_path, names):
    advice = get_advice(tmp_path / "data", names)
    assert "should file_root be" not in advice
    root, line = re.search(r"file_root='(.*?)' with a file_list that has a line such as '(.*?)'", advice).groups()
    (tmp_path / "list.txt").write_text(line)
    index = index_file_list(str(tmp_path / "list.txt"), root)
    dataset = ImageFolder(re.search(r"ImageFolder\('(.*?)'\)", advice)[1])
    assert [(Path(path).name, label) for path, label in dataset.samples] == [("a.jpg", 0), ("a.jpg", 1)]
    assert (index.path(0), index.labels[0]) == dataset.samples[0]


def test_where_either_level_may_hold_the_classes(tmp_path):
    advice = get_advice(tmp_path, "day/cat/a.jpg day/dog/a.jpg night/cat/a.jpg")
    assert "If the classes are 'day', 'night', pass" in advice
    root = re.search(r"If they are 'cat', 'dog', each folder such as '(.*?)'", advice)[1]
    assert listing(folder(root)) == [("cat/a.jpg", 0), ("dog/a.jpg", 1)]


def test_folders_without_samples_give_no_such_advice(tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat" / "loop").symlink_to(tmp_path / "cat")
    assert "matches file_filters" in get_advice(tmp_path, "cat/notes/a.txt")
