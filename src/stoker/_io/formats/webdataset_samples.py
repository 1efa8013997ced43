"""Which members of a tar file make a sample."""

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Container
from os import fsdecode

import numpy as np

from stoker._core.batch import Array
from stoker._io.formats.tar_members import Members

_Group = list[int]  # members' numbers


def group_members(members: Members, codes: Array, wanted: Container[bytes], warn: Callable[[str], None]) -> Array:
    """The number of each member's sample. `codes` numbers their extensions.

    The members of one key make a sample, also if they lie apart. A key that has an extension twice is not one sample,
    so there only neighbours belong together. Each of several archives that were joined has its own keys.
    """
    pairs = np.sort(members.runs * (codes.max(initial=0) + 1) + codes)
    if (members.keys is None or len(set(members.keys)) == len(members.keys)) and (pairs[1:] != pairs[:-1]).all():
        return members.runs
    samples: list[_Group] = []
    repeated: list[_Group] = []
    divided: list[_Group] = []
    for archives in _collect_runs(members).values():
        held = []
        for runs in archives.values():
            together = [member for run in runs for member in run]
            if twice := _find_repeats(members, together):
                samples += [sample for run in runs for sample in _split_run(members, run)]
                if any(extension in wanted for extension in twice):
                    repeated.append([member for member in together if members.extensions[member] in twice])
            else:
                samples.append(together)
            if chosen := [member for member in together if members.extensions[member] in wanted]:
                held.append(chosen)
        if len(held) > 1 and not _find_repeats(members, list(itertools.chain(*held))):
            divided.append([held[0][0], held[1][0]])
    if repeated:
        warn(
            f"{len(repeated)} of its keys have an extension more than once, as with {_show(members, repeated[0])}. "
            "Repeats make samples of their own, but of neighbours that cannot be paired off, only the first are read"
        )
    if divided:
        warn(
            f"it is several archives joined, and {len(divided)} keys have their members in different ones, such as "
            f"{_show(members, divided[0])}. These are not put together. Pack them into one archive"
        )
    numbers = np.empty(len(codes), np.int64)
    samples.sort()
    numbers[list(itertools.chain(*samples))] = np.arange(len(samples)).repeat(list(map(len, samples)))
    return numbers


def _collect_runs(members: Members) -> dict[bytes | int, dict[int, list[_Group]]]:
    """The runs of each key, by the number of their archive."""
    places, runs = members.places.tolist(), members.runs.tolist()
    found: dict[bytes | int, dict[int, list[_Group]]] = {}

    def find_archive(member: int) -> int:
        return bisect.bisect(members.ends, places[member])

    for number, group in itertools.groupby(range(len(runs)), runs.__getitem__):
        pieces = [list(group)]
        if find_archive(pieces[0][0]) != find_archive(pieces[0][-1]) and _find_repeats(members, pieces[0]):
            pieces = [list(piece) for _, piece in itertools.groupby(pieces[0], find_archive)]
        archives = found.setdefault(number if members.keys is None else members.keys[number], {})
        for piece in pieces:
            archives.setdefault(find_archive(piece[0]), []).append(piece)
    return found


def _find_repeats(members: Members, group: _Group) -> set[bytes]:
    extensions = [members.extensions[member] for member in group]
    if len(set(extensions)) == len(extensions):
        return set()
    return {extension for extension, count in Counter(extensions).items() if count > 1}


def _split_run(members: Members, run: _Group) -> list[_Group]:
    """If all extensions occur equally often, the first of each make a sample, then the second, and so on."""
    by_extension: dict[bytes, _Group] = {}
    for member in run:
        by_extension.setdefault(members.extensions[member], []).append(member)
    if len(set(map(len, by_extension.values()))) > 1:
        return [run]
    return [sorted(sample) for sample in zip(*by_extension.values(), strict=True)]


def _show(members: Members, group: _Group) -> str:
    first, *others = group
    second = next((other for other in others if members.extensions[other] == members.extensions[first]), others[0])
    return " and ".join(
        f"{fsdecode(members.names[member] or members.extensions[member])!r} at offset {members.places[member]}"
        for member in (first, second)
    )
