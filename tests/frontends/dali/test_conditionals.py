# DALI captures `if` statements, but not conditional expressions.
# ruff: noqa: SIM108

import numpy as np
import pytest

import stoker
from tests.support.parity import assert_matches_dali, assert_same_bytes, random_images, run

IMAGES = random_images()
NUMBERS = [np.array(number, np.int32) for number in range(len(IMAGES))]


def check_against_dali(graph, exact=True):
    return assert_matches_dali(graph, IMAGES, NUMBERS, conditionals=True, exact=exact)


def check_against_python(graph):
    """For a graph that also runs on one sample's arrays."""
    outputs = run(graph, IMAGES, NUMBERS, conditionals=True)
    assert_same_bytes(outputs, run(graph, IMAGES, NUMBERS, conditionals=True, optimize=False))
    for ours, image, number in zip(outputs[0].samples, IMAGES, NUMBERS, strict=True):
        np.testing.assert_array_equal(ours, graph(None, image, number))


def test_nested_ifs_and_elif():
    def graph(lib, x, n):
        y = x * 1
        if n < 3:
            y = y + 1
            if n == 1:
                y = y * 2
        elif n < 6:
            y = y - n
        elif n % 2:
            if n > 7:
                y = -y
            else:
                y = y // 2
        return [y, x]

    check_against_dali(graph)


def test_early_returns_in_callable_objects():
    class Sometimes:
        def __init__(self, period, transform):
            self.period, self.transform = period, transform

        def __call__(self, x, n):
            if n % self.period == 0:
                return x
            return self.transform(x, n)

    def invert(x, n):
        if n > 6:
            return x[1:]
        return ~x

    def graph(lib, x, n):
        for step in (Sometimes(2, Sometimes(3, invert)), Sometimes(4, invert)):
            x = step(x, n)
        return x

    check_against_dali(graph)


def test_and_or_not():
    def graph(lib, x, n):
        even, large = n % 2 == 0, n > 4
        if (even and not large) or n == 7:
            x = ~x
        return [x, even and large, even or large, not even, not n]

    check_against_dali(graph)


def test_and_skips_its_right_side():
    def graph(lib, x, n):
        return n != 0 and 12 // n > 2

    check_against_dali(graph)


def test_branches_with_different_shapes():
    def graph(lib, x, n):
        if n % 3 == 0:
            x = x[1:, :, :1]
        elif n % 3 == 1:
            x = x[:, :0]
        return [x, x + 1, x.shape(), x[:1]]

    check_against_dali(graph)


def test_constants_as_branch_values():
    def graph(lib, x, n):
        if n > 4:
            scale, weights, patch = 0.5, np.array([1, 2, 3]), lib.types.Constant(7, lib.types.UINT8, (2, 2, 3), "HWC")
        else:
            scale, weights, patch = 2.0, np.array([4, 5, 6]), x
        return [x * scale * weights, scale, patch]

    check_against_dali(graph)


def test_a_branch_chooses_arguments():
    def graph(lib, x, n):
        if n % 2:
            interp_type, size = lib.types.INTERP_LINEAR, 300.0
        else:
            interp_type, size = lib.types.INTERP_CUBIC, 310.0
        return lib.fn.resize(x, resize_x=size + 2, resize_y=size, interp_type=interp_type)

    check_against_dali(graph, exact=False)


def test_containers_are_merged_entry_by_entry():
    def graph(lib, x, n):
        if n > 4:
            result = {"image": ~x, "pair": (n, n + 1)}
        else:
            result = {"image": x, "pair": (n * 2, n)}
        return [result["image"], *result["pair"]]

    check_against_dali(graph)


def test_conditions_from_pixels_and_shapes():
    def graph(lib, x, n):
        if x.shape()[0] * 0.5 > x.shape()[1]:
            x = x[:3]
        if x[0, 0, 0] > 128:
            x = ~x
            if x[-1, -1, 1] * 1.0 > 100:
                x = x[:, :1]
        return x

    check_against_dali(graph)


def test_work_that_is_invalid_for_the_other_samples():
    def graph(lib, x, n):
        if x.shape()[0] >= 16 and x.shape()[1] >= 16:
            x = lib.fn.crop(x, crop=(16, 16))
            if x[15, 15, 0] > 100:
                x = x[10:]
        if n != 0:
            n = 100 // n + 100 // (x.shape(dtype=lib.types.INT32)[1] - 1)
        return [x, n]

    samples = [i for i, image in enumerate(IMAGES) if i == 0 or image.shape[1] > 1]
    inputs = [IMAGES[i] for i in samples], [NUMBERS[i] for i in samples]
    assert_matches_dali(graph, *inputs, conditionals=True, exact=True)


def test_a_branch_that_no_sample_takes():
    def graph(lib, x, n):
        if n > 99:
            x, n = lib.fn.crop(x, crop=(999, 999)), x.shape(dtype=lib.types.INT32)[7] // 0
        return [x, n]

    images, numbers = run(graph, IMAGES, NUMBERS, conditionals=True)
    assert all(map(np.array_equal, images.samples + numbers.samples, IMAGES + NUMBERS))


def test_an_error_in_a_branch_names_a_sample_that_takes_it():
    def graph(lib, x, n):
        if n == 4:
            x = x[100][None]
        return x

    with pytest.raises(stoker.DataError, match=r"sample 4.*index 100 is out of range"):
        run(graph, IMAGES, NUMBERS, conditionals=True)


def test_random_operators_in_branches():
    def graph(lib, threshold):
        heads = lib.fn.random.uniform(range=(0, 1)) < threshold
        if heads:
            value = lib.fn.random.uniform(range=(10, 11))
        else:
            value = lib.fn.random.uniform(range=(20, 21))
        return [heads, value]

    def drawn(threshold):
        outputs = run(graph, [np.array(threshold, np.float32)] * 400, conditionals=True)
        return (np.array(output.samples) for output in outputs)

    heads, values = drawn(0.25)
    assert 60 < heads.sum() < 140
    assert np.array_equal(np.floor(values), np.where(heads, 10, 20))
    assert len(np.unique(values)) > 390
    # A sample's draw does not depend on which other samples take the branch.
    _, all_heads = drawn(2)
    assert np.array_equal(values[heads], all_heads[heads])


def test_and_or_on_numbers():
    def graph(lib, x, n):
        return (n % 3 and n + 10) or n - 50

    check_against_python(graph)


def test_a_chained_comparison_gets_advice():
    def graph(lib, x, n):
        return ~x if 2 < n <= 6 else x

    with pytest.raises(TypeError, match="a < node and node < b"):
        run(graph, IMAGES, NUMBERS, conditionals=True)


def test_conditional_expressions():
    def graph(lib, x, n):
        return x[..., ::-1] if n > 4 else x[:1] if n else ~x

    check_against_python(graph)


def test_a_scalar_constant_keeps_its_type_as_a_branch_value():
    def graph(lib, x, n):
        three = stoker.types.Constant(3).uint8()
        return x + (three if n % 2 else x[0, 0, 0])

    check_against_python(graph)


def test_a_return_inside_a_loop():
    def graph(lib, x, n):
        for limit in (2, 5, 7):
            if n < limit:
                return x[:limit]
            x = ~x
        return x

    check_against_python(graph)


def test_many_conditions_in_a_row():
    def graph(lib, x, n):
        for step in range(100):
            if (n + step) % 3 == 0:
                x = x + np.uint8(step)
        return x

    check_against_python(graph)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda x: x * 0.5, TypeError, "one type, but give float32 and uint8"),
        (lambda x: x[0], ValueError, "as many axes, but give 2 and 3"),
        (lambda x: x[stoker.newaxis("C"), :, :, 0], ValueError, "one layout, but give CHW and HWC"),
    ],
)
def test_branches_must_agree(change, error, message):
    def graph(lib, x, n):
        if n > 4:
            x = change(x)
        return x

    with pytest.raises(error, match=f"{message}.*test_conditionals.py"):
        run(graph, IMAGES, NUMBERS, conditionals=True)


def test_a_condition_must_be_one_number():
    def graph(lib, x, n):
        return ~x if x.shape() > 3 else x

    with pytest.raises(ValueError, match=r"a condition must be a single number.*not 3"):
        run(graph, IMAGES, NUMBERS, conditionals=True)


def test_conditions_must_be_enabled():
    with pytest.raises(TypeError, match="enable_conditionals=True"):
        run(lambda lib, x, n: x if n else ~x, IMAGES, NUMBERS)


@pytest.mark.parametrize("use", [lambda node: node, lambda node: node + 1], ids=["output", "operand"])
def test_a_node_cannot_leak_out_of_its_branch(use):
    class Leak:
        def __init__(self):
            nodes = []
            self.put, self.take = nodes.append, nodes.pop

    def graph(lib, x, n):
        leak = Leak()
        if n > 4:
            leak.put(~x)
        return use(leak.take())

    with pytest.raises((ValueError, RuntimeError), match="branch"):
        run(graph, IMAGES, NUMBERS, conditionals=True)
