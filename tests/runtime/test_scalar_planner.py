"""A program's first run plans with NumPy, and later ones with Python's numbers. Both must give the same."""

import itertools
import operator

import numpy as np
import PIL.Image
import pytest
import torch

from stoker._compiler.compile import compile
from stoker._compiler.passes import windows
from stoker._compiler.program import Graph
from stoker._ir import columns
from stoker._ir.columns import Column, number_in
from stoker._ir.scalar_forms import ARITHMETIC, FORMS, find_scalar_form
from stoker._ir.scope import Scope
from stoker._lazy import draws
from stoker._lazy.contexts import make_sample_context
from stoker._ops.geometry import matrices, random_windows
from stoker._runtime.scalar_planner import ScalarRunnable
from stoker.io import open_image
from stoker.transforms import v2
from tests.support import images

NUMBERS = [False, True, 0, 1, -7, 3, 0.0, -2.5, 3.0, 1e300, float("nan"), float("-inf")]


def assert_forms_agree(function, *rows, **options):
    with np.errstate(all="ignore"):
        (expected,) = function(*(np.array([row]) for row in rows), **options).tolist()
    try:
        actual = find_scalar_form(function).function(*rows, **options)
    except (ArithmeticError, ValueError):
        return False
    assert np.array(actual).dtype == np.array(expected).dtype, rows
    np.testing.assert_array_equal(actual, expected, err_msg=str(rows))
    return True


@pytest.mark.parametrize("function", [f for f in FORMS if isinstance(f, np.ufunc) or f is np.where], ids=str)
def test_numpy_functions_agree_with_their_forms(function):
    cases = itertools.product(NUMBERS, repeat=getattr(function, "nin", 3))
    cases = [case for case in cases if function not in ARITHMETIC or set(map(type, case)) != {bool}]
    assert sum(assert_forms_agree(function, *case) for case in cases) > len(cases) * 0.7


def test_planning_functions_agree_with_their_forms():
    rng = np.random.default_rng(0)
    for angle in [*range(-360, 361, 15), *rng.uniform(-180, 180, 150).tolist()]:
        numbers, (height, width) = rng.random(22).tolist(), rng.integers(1, 60, 2).tolist()
        shear = rng.choice([0.0, 45.0, rng.uniform(-60, 60)], 2).tolist()
        affine = angle, rng.choice([1.0, 0.7]).item(), *shear, width / 2, height / 2, *rng.integers(-9, 9, 2).tolist()
        matrix = matrices.make_inverse_affine(*(np.array([number]) for number in affine))[0].tolist()
        spans = [rng.random() < 0.7 if at % 3 == 0 else int(rng.integers(-9, 70)) for at in range(6)]
        scale = (0.08, 1.0) if angle > 0 else (0.99, 1.0)
        assert assert_forms_agree(matrices.make_inverse_affine, *affine)
        assert assert_forms_agree(matrices.to_pixel_centers, matrix, fixed_point=height % 2 == 0)
        assert assert_forms_agree(matrices.to_pixel_centers, rng.normal(size=(3, 3)).tolist(), fixed_point=False)
        assert assert_forms_agree(random_windows.pick_window_by_area, numbers, height, width, scale=scale, ratio=(1, 2))
        assert assert_forms_agree(windows._cover_spans, height, *spans)
        assert assert_forms_agree(windows._compute_tap_span, angle, numbers[0] * 4, 2.0, height, 3, width)
        assert assert_forms_agree(columns._stack, height, angle, spans[0])
        assert assert_forms_agree(columns._cast, angle, dtype=np.dtype(np.int64))
        assert assert_forms_agree(draws._scale, numbers[:1], angle, width)
        assert assert_forms_agree(draws._pick_index, numbers[:1], width)
        assert assert_forms_agree(draws._is_below, numbers[:1], numbers[1])
        assert assert_forms_agree(draws._pick_weighted, numbers[:1], np.cumsum([1, 0, height, width]).tolist())
        assert assert_forms_agree(draws._argsort, numbers)


def make_calculator(define):
    results, first, second = Column(None), Column(None), Column(None)
    with Scope(share_tensors=True).enter():
        store = Column(lambda results, value: results.append(value), results, define(*map(number_in, (first, second))))
        runnable = ScalarRunnable(compile(Graph([results, first, second], [], [store])))

    def calculate(*numbers):
        runnable(make_sample_context(), [results := [], *numbers])
        return results[-1]

    return calculate


def test_numpy_decides_what_python_refuses():
    divide, multiply = make_calculator(operator.truediv), make_calculator(operator.mul)
    assert [divide(*pair).tolist() for pair in [(1, 2), (3, 2), (1, 0), (0.5, 2)]] == [[0.5], [1.5], [np.inf], [0.25]]
    assert [multiply(*pair).tolist() for pair in [(2, 3), (2**62, 4), (0.5, 3)]] == [[6], [0], [1.5]]


def test_narrow_types_stay_with_numpy():
    third = make_calculator(lambda a, b: columns.cast(a, np.float32) / columns.cast(b, np.float32))
    assert all(third(1, 3).dtype == np.float32 and third(1, 3).item() == np.float32(1 / 3) for _ in range(2))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_seed_gives_the_same_pixels_in_the_first_call_and_in_later_ones(is_lazy, tmp_path):
    (path := tmp_path / "photo.jpg").write_bytes(images.jpeg(images.picture(90, 130, seed=1), "420"))

    def make_transform():
        geometry = [v2.RandomResizedCrop(40), v2.RandomAffine(30, (0.1, 0.1), shear=10), v2.RandomCrop(36, padding=3)]
        colors = v2.RandomChoice([v2.ColorJitter(0.4, 0.4, 0.2), v2.RandomGrayscale(0.5)], [1, 2])
        return v2.Compose([*geometry, colors, v2.RandomHorizontalFlip(), v2.PILToTensor()])

    def call(transform, seed):
        torch.manual_seed(seed)
        return transform((open_image if is_lazy else PIL.Image.open)(path).convert("RGB"))

    used = make_transform()
    call(used, 99)
    for seed in range(6):
        assert torch.equal(call(used, seed), call(make_transform(), seed))


def test_a_check_fails_in_a_later_call_too():
    crop = v2.Compose([v2.RandomCrop(20), v2.RandomHorizontalFlip()])
    for _ in range(2):
        assert crop(torch.zeros(3, 30, 30)).shape == (3, 20, 20)
        with pytest.raises(ValueError, match="RandomCrop"):
            crop(torch.zeros(3, 10, 30))
