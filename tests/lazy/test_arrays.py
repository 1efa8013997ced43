"""Lazy arrays give the same pixels in a program of their own, in a shared one and a step at a time."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stoker._compiler.cache import ProgramCache
from stoker._ir.tensors import crop_view
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy.arrays import programs
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.steps import make_slots, match_slots, merge_slots
from stoker._ops.color.levels import invert
from stoker._ops.geometry.windows import flip, transpose_if

IMAGE = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
FLOAT = np.dtype(np.float32)


def mirror(image):
    return flip(image, {1: 1})


def swap(image):
    return transpose_if(image, True)


def skip_rows(image, top, height):
    return crop_view(image, {0: (top, height)})


def to_float(image):
    return evaluate_term(saturate_cast(image, FLOAT))


# How each is noted, and what it does.
STEPS = {
    "m": (lambda x: x.then(mirror), lambda x: x[:, ::-1]),
    "s": (lambda x: x.then(swap, shape=(x.shape[1], x.shape[0], *x.shape[2:])), lambda x: x.swapaxes(0, 1)),
    "c": (lambda x: x.then(skip_rows, 1, x.shape[0] - 1, shape=(x.shape[0] - 1, *x.shape[1:])), lambda x: x[1:]),
    "i": (lambda x: x.then(invert), lambda x: 255 - x),
    "f": (lambda x: x.then(to_float, dtype=FLOAT), lambda x: x.astype(FLOAT)),
}


def check(letters, family="pipeline", image=IMAGE, is_stack=False):
    lazy, expected = LazyArray(image, family, is_stack), image
    for note, do in map(STEPS.get, letters):
        lazy, expected = note(lazy), np.stack([*map(do, expected)]) if is_stack else do(expected)
    np.testing.assert_array_equal(lazy.finish(), expected, strict=True)


def list_choices(letters):
    return [chosen for count in range(1, len(letters) + 1) for chosen in itertools.combinations(letters, count)]


@pytest.fixture
def compiled(monkeypatch):
    """The slots of each program that is compiled, or tried."""
    made, construct = [], programs.ArrayProgram.__init__

    def record(self, source, slots):
        made.append(slots)
        construct(self, source, slots)

    monkeypatch.setattr(programs.ArrayProgram, "__init__", record)
    monkeypatch.setattr(programs, "_MAX_OWN_PROGRAMS", 2)
    monkeypatch.setattr(programs, "_programs", ProgramCache())
    monkeypatch.setattr(programs, "_families", ProgramCache())
    return made


@pytest.mark.parametrize(("image", "is_stack"), [(IMAGE, False), (IMAGE[..., 0], False), (np.stack([IMAGE] * 2), True)])
def test_later_lists_of_steps_share_a_program(compiled, image, is_stack):
    for letters in list_choices("msci") * 2:
        check(letters, image=image, is_stack=is_stack)
    assert len(compiled) == 4
    assert [slot.is_optional for slot in compiled[-1]] == [True] * 4


def test_threads_share_a_family_while_it_grows(compiled):
    with ThreadPoolExecutor(4) as pool:
        assert len([*pool.map(check, list_choices("msci") * 4)]) == 60


@pytest.mark.parametrize(("letters", "slots"), [("msicf", 96), ("msicm", 2)], ids=["another type", "too many slots"])
def test_lists_that_cannot_share_run_a_step_at_a_time(compiled, monkeypatch, letters, slots):
    monkeypatch.setattr(programs, "_MAX_SLOTS", slots)
    for chosen in list_choices(letters)[::-1]:
        check(chosen)
    (family,) = programs._families._programs.values()
    assert family._refusals == programs._MAX_REFUSALS
    assert sum(len(one) > 1 for one in compiled) < 10  # of 31 lists


def test_a_family_remembers_a_limited_number_of_lists(compiled, monkeypatch):
    monkeypatch.setattr(programs, "_MAX_REMEMBERED", 3)
    for letters in list_choices("msci"):
        check(letters)
    (family,) = programs._families._programs.values()
    assert len(family._shared[1]) <= 3


def test_pipelines_that_are_used_once_stop_being_compiled(compiled, monkeypatch):
    monkeypatch.setattr(programs, "_family_numbers", itertools.count(programs._MAX_TRUSTED_FAMILIES - 1))
    monkeypatch.setattr(programs, "_TRIAL_CALLS", 2)
    for letters in itertools.permutations("msci", 3):
        check(letters, family=letters)
    assert sorted(map(len, compiled)) == [1, 1, 1, 1, 3]
    check("mi", image=np.stack([IMAGE] * 2), is_stack=True)
    for _ in range(3):
        check("msci")
    assert len(compiled[-1]) == 4


def test_slots_take_only_lists_in_their_order_and_with_their_fixed_steps():
    slots = merge_slots(make_slots("abd", [()] * 3), make_slots("acd", [()] * 3))
    assert match_slots(slots, "abcd") == (0, 1, 2, 3)
    assert match_slots(slots, "ad") == (0, None, None, 1)
    assert match_slots(slots, "acbd") is match_slots(slots, "bd") is None


def test_a_quick_launch_that_fails_gives_the_ordinary_error(compiled):
    def cut(image, top, height):
        return invert(skip_rows(image, top, height))

    def run(top):
        return LazyArray(IMAGE).then(cut, top, 4, shape=(4, 12, 3)).finish()

    with pytest.raises(Exception) as ordinary:
        run(7)
    run(0)
    (program,) = programs._programs._programs.values()
    assert program._launch is not None
    with pytest.raises(ordinary.type) as quick:
        run(7)
    assert str(quick.value) == str(ordinary.value)
    np.testing.assert_array_equal(run(5), 255 - IMAGE[5:])
