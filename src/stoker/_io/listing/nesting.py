"""Tells what to do about a `file_root` whose files lie deeper than `class/file`."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from stoker._io.locations import is_url

_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|test(ing)?|eval|dev)(set)?(?![a-z])", re.IGNORECASE)
# It also ends a cycle of links.
_MAX_DEPTH = 6
_MAX_NAMED = 3


class Contents(NamedTuple):
    """Of one folder: its visible folders in order, and any one of its samples."""

    folders: Sequence[str]
    sample: str | None


def are_splits(names: Collection[str]) -> bool:
    """Whether folders are parts of a data set, such as train and val. A class or two may have such a name as well."""
    return 2 * sum(_SPLIT.search(name) is not None for name in names) > len(names)


def _find_sample(folder: str, read: Callable[[str], Contents], depth: int = _MAX_DEPTH) -> str | None:
    """The path of a sample at any depth, from `folder` on."""
    folders, sample = read(folder)
    for name in folders if sample is None and depth else ():
        if found := _find_sample(os.path.join(folder, name), read, depth - 1):
            return f"{name}/{found}"
    return sample


def _find_samples_by_folder(root: str, read: Callable[[str], Contents]) -> dict[str, str]:
    found = {name: _find_sample(os.path.join(root, name), read) for name in read(root).folders}
    return {name: sample for name, sample in found.items() if sample}


def _list_names(names: Collection[str]) -> str:
    return ", ".join(map(repr, list(names)[:_MAX_NAMED])) + ", ..." * (len(names) > _MAX_NAMED)


def advise_on_nesting(root: str, read: Callable[[str], Contents]) -> str | None:
    """None if no sample lies too deep. A folder is proposed as the root only if that loses no class."""
    samples, folder = _find_samples_by_folder(root, read), root
    if not (deep := next((f"{name}/{sample}" for name, sample in samples.items() if "/" in sample), None)):
        return None
    problem = f"only file_root/class/file is read, and its files lie deeper, as {deep!r} does"
    while (len(samples) == 1 or are_splits(samples)) and (nested := [n for n in samples if "/" in samples[n]]):
        inner = os.path.join(folder, next((name for name in nested if "train" in name.lower()), nested[0]))
        if inner.count("/") - root.count("/") > _MAX_DEPTH:
            break
        folder, samples = inner, _find_samples_by_folder(inner, read)
    if not (nested := [name for name in samples if "/" in samples[name]]) or (
        folder != root and len(nested) < len(samples)
    ):
        return f"{problem}. So should file_root be {folder!r}? Its classes are {_list_names(samples)}"

    line = f"{nested[0]}/{samples[nested[0]]} {read(folder).folders.index(nested[0])}"
    advice = (
        f"{problem}. If the classes are {_list_names(samples)}, pass file_root={folder!r} with a file_list that has a "
        f"line such as {line!r} for each file"
    )
    if not is_url(folder):
        advice += f", or use stoker.datasets.ImageFolder({folder!r}), which reads images at any depth"
    inner = os.path.join(folder, nested[0])
    classes = [name for name, sample in _find_samples_by_folder(inner, read).items() if "/" not in sample]
    if len(classes) > 1 and not are_splits(classes):
        advice += f". If they are {_list_names(classes)}, each folder such as {inner!r} is a file_root of its own"
    return advice
