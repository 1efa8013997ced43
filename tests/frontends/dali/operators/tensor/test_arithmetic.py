import inspect
import itertools
import operator
import sys

import numpy as np
import pytest

import stoker
from stoker import fn, types
from stoker._ir import terms
from tests.support.parity import assert_matches_dali, assert_same_bytes, random_images, real_dali, run

TYPES = [np.dtype(code) for code in ("?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8")]
PAIRS = list(itertools.product(range(len(TYPES)), repeat=2))
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and_", "or_", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
BINARY_FUNCTIONS = ["min", "max", "fpow", "atan2"]
UNARY_FUNCTIONS = [name for name in stoker.math.__all__ if name not in (*BINARY_FUNCTIONS, "pow", "clamp")]


def function_of(lib, name):
    return getattr(lib.math if name in BINARY_FUNCTIONS else operator, name)


def is_defined(name, left, right):
    if name in BITWISE:
        return "f" not in (left.kind, right.kind)
    return name in (*COMPARISONS, "mul") or not left.kind == right.kind == "b"


def left_operand(dtype):
    if dtype.kind == "f":
        return np.array([-7.5, 0, 1, 3, 100.25, 2**24, -3e9, 1e-3, np.nan, 2, np.inf, -1], dtype)
    if dtype.kind == "b":
        return np.arange(12) % 2 == 0
    limits = np.iinfo(dtype)
    return np.append(
        np.array([-7, 0, 1, 3, 100, 2**24 + 1, -1, 5, 77, 2]).astype(dtype), np.array([limits.min, limits.max], dtype)
    )


def right_operand(name, dtype):
    if name in ("pow", "fpow", "lshift", "rshift"):
        return np.array([2, 0, 1, 3, 2, 1, 5, 7, 0, 4, 1, 2]).astype(dtype)
    values = np.array([2, -2, 1, 3, -9, 2**24 + 3, -1, 5, 1, 127, 3, -3]).astype(dtype)
    if dtype.kind == "f":
        values[7] = np.nan
    if dtype.kind == "b" and name not in ("floordiv", "mod"):
        values[::3] = False
    return values


def explained(graph):
    """`graph` gets a uint8 image whose size only planning knows."""

    @stoker.pipeline_def(batch_size=2, num_threads=1, device_id=None)
    def define():
        return graph(types.Constant(np.zeros((64, 64, 3), np.uint8), layout="HWC")[fn.random.coin_flip() :])

    return define().explain()


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS + BINARY_FUNCTIONS)
def test_every_pair_of_types(name):
    operands = [left_operand(dtype) for dtype in TYPES] + [right_operand(name, dtype) for dtype in TYPES]
    pairs = [(i, j) for i, j in PAIRS if is_defined(name, TYPES[i], TYPES[j])]

    def graph(lib, *nodes):
        return [function_of(lib, name)(nodes[i], nodes[len(TYPES) + j]) for i, j in pairs]

    inputs = [[operand] for operand in operands]
    executed, expected = run(graph, *inputs), run(graph, *inputs, lib=real_dali())
    constants = [types.Constant(operand, dtype=operand.dtype) for operand in operands]
    planned = run(lambda lib: graph(lib, *constants), batch_size=1)
    for (i, j), *outputs in zip(pairs, executed, planned, expected, strict=True):
        ours, ours_planned, theirs = (output.samples[0] for output in outputs)
        case = f"{TYPES[i]} and {TYPES[j]}"
        np.testing.assert_array_equal(ours_planned, ours, case, strict=True)
        if name in COMPARISONS and {TYPES[i].kind, TYPES[j].kind} == {"i", "f"}:
            # DALI takes a negative integer to be less than every float.
            left, right = operands[i], operands[len(TYPES) + j]
            integers, floats = (left, right) if left.dtype.kind == "i" else (right, left)
            correct = getattr(operator, name)(left.astype(floats.dtype), right.astype(floats.dtype))
            theirs = np.where(integers < 0, correct, theirs)
        if name in ("pow", "fpow", "atan2") and theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, 1e-6, err_msg=case, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, case, strict=True)


def test_unary_operators(instruction_set):
    def graph(lib, flags, *nodes):
        inverted = [~node for node, dtype in zip(nodes, TYPES[1:], strict=True) if dtype.kind != "f"]
        return [~flags, +flags, *inverted, *(f(node) for node in nodes for f in (operator.neg, operator.pos, abs))]

    assert_matches_dali(graph, *([left_operand(dtype)] for dtype in TYPES), exact=True)


def test_unary_functions():
    inputs = [
        [np.array([-2.5, -0.75, 0, 0.5, 1, 1.5, 9, 40]).astype("i8" if t[0] == "u" else t).astype(t)]
        for t in ("u1", "i2", "i8", "f4", "f8")
    ]

    def graph(lib, *nodes):
        return [getattr(lib.math, name)(node) for name in UNARY_FUNCTIONS if name != "rsqrt" for node in nodes]

    for ours, theirs in zip(run(graph, *inputs), run(graph, *inputs, lib=real_dali()), strict=True):
        np.testing.assert_allclose(ours.samples[0], theirs.samples[0], 1e-6, strict=True)


def test_rsqrt():
    positive = [np.array([1, 2, 9, 200], dtype) for dtype in ("u1", "f4", "f8")]
    assert_matches_dali(lambda lib, *nodes: [lib.math.rsqrt(node) for node in nodes], *([p] for p in positive))
    # DALI's approximation gives NaN for these.
    assert run(lambda lib, x: lib.math.rsqrt(x), [np.float32([0, np.inf])])[0].samples[0].tolist() == [np.inf, 0]


def test_clamp():
    def graph(lib, image, floats):
        clamp = lib.math.clamp
        return [clamp(image, 10, 200), clamp(image, 200, 10), clamp(image, np.uint8(9), image), clamp(floats, 0, 1.5)]

    assert_matches_dali(graph, random_images(), [left_operand(np.dtype("f4"))] * 10, exact=True)


def test_math_has_dalis_functions():
    theirs = {name: f for name, f in vars(real_dali().math).items() if inspect.isfunction(f) and name[0] != "_"}
    assert sorted(stoker.math.__all__) == sorted(theirs)
    for name, function in theirs.items():
        ours = getattr(stoker.math, name)
        assert ours.__doc__
        assert list(inspect.signature(ours).parameters) == list(inspect.signature(function).parameters)


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_constants_on_either_side(name):
    def graph(lib, node):
        constants = [3, True, np.uint8(3), np.int64(3), np.array(3, "i2"), lib.types.Constant(3).int8(), [1, 2, 3]]
        constants += [] if name in BITWISE else [2.0, np.float32(2), np.array(2.0)]
        apply = getattr(operator, name)
        # DALI takes no array on the left, and no NumPy number on the left of a comparison.
        on_left = [c for c in constants if name not in COMPARISONS or not isinstance(c, np.generic | np.ndarray)]
        return [apply(node, c) for c in (*constants, np.array([1, 2, 3]))] + [apply(c, node) for c in on_left]

    assert_matches_dali(graph, [np.array([[1, 2, 3], [7, 6, 5]], np.uint8)], exact=True)


def test_constants_that_dali_refuses():
    image = random_images()[4]
    weights = np.array([1.0, 2, 3])
    by_array, by_double, above = run(lambda lib, x: [weights * x, x * np.float64(0.5), np.uint8(99) < x], [image])
    np.testing.assert_array_equal(above.samples[0], image > 99, strict=True)
    np.testing.assert_array_equal(by_array.samples[0], np.float32(weights) * image, strict=True)
    np.testing.assert_array_equal(by_double.samples[0], np.float32(0.5) * image, strict=True)


def test_broadcasting_and_layouts():
    images = random_images()
    masks = [image[..., :1] > 99 for image in images]
    rows = [image[0].astype(np.float32) for image in images]

    def graph(lib, image, mask, row):
        return [image * mask, row - image, mask * row, image + np.ones((2, 1, 1, 3), np.int8), image[:0] + 1]

    assert_matches_dali(graph, images, masks, rows, layouts=["HWC", "", "WC"], exact=True)


def test_small_planned_values_broadcast():
    def graph(lib, image):
        shape = image.shape()
        return [shape * np.array([[1], [2]]), shape / shape[0], (shape - 20) // 3, (shape - 20) % shape[1]]

    assert_matches_dali(graph, random_images(), exact=True)


@pytest.mark.parametrize("source", [*TYPES, np.dtype("f2")], ids=str)
def test_planning_converts_as_the_kernels_do(source):
    floats = [-1e30, -(2.0**63), -2.5, -0.5, 0.49999997, 0.49999999999999994, 0.5, 254.5, 7e4, 2.0**31, 2.0**52 + 1]
    with np.errstate(over="ignore"):
        values = (
            np.array([*floats, 2.0**63, 2.0**64, np.nan, np.inf], source)
            if source.kind == "f"
            else left_operand(source)
        )
    targets = [*TYPES, np.dtype("f2")]
    for target, executed in zip(
        targets, run(lambda lib, x: [fn.cast(x, dtype=t) for t in targets], [values]), strict=True
    ):
        if target.kind != "b":
            with np.errstate(all="ignore"):
                np.testing.assert_array_equal(terms.saturate_array(values, target), executed.samples[0], strict=True)


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (lambda x: (x > 1) + (x > 2), TypeError, "add: .*bools alone"),
        (lambda x: -(x > 1), TypeError, "bools alone"),
        (lambda x: stoker.math.sqrt(x > 1), TypeError, "sqrt: .*bools alone"),
        (lambda x: x + types.Constant(1).float16(), TypeError, "float16"),
        (lambda x: x & 1.0, TypeError, "integers and bools, not uint8 and float32"),
        (lambda x: ~(x * 1.0), TypeError, "integers and bools"),
        (lambda x: x + "1", TypeError, "expected a node"),
        (lambda x: x * None, TypeError, "expected a node"),
        (lambda x: x + 2**40, ValueError, "does not fit in int32"),
        (lambda x: x + types.Constant(300).uint8(), ValueError, "300 does not fit in uint8"),
        (lambda x: x + types.Constant([1, 2, 3], layout="W"), ValueError, "layouts HWC and W"),
    ],
)
def test_errors_name_the_line(graph, error, message):
    with pytest.raises(error, match=f"{message}.*test_arithmetic.py"):
        run(lambda lib, x: graph(x), random_images())


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: 1 // x, "divided by zero"),
        (lambda x: 1 % x, "divided by zero"),
        (lambda x: 1 // (x.shape()[0] - 20), "divided by zero"),
        (lambda x: x + np.ones(30, np.uint8), r"\[20\] and \[30\] cannot be broadcast"),
    ],
)
def test_one_samples_error(graph, message):
    with pytest.raises(stoker.DataError, match=f"sample 1.*{message}"):
        run(lambda lib, x: graph(x), [np.ones(30, np.uint8), np.zeros(20, np.uint8)])


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_the_lowest_integer_divided_by_minus_one_wraps(dtype):
    lowest, divisor = np.array([np.iinfo(dtype).min], dtype), dtype(-1)

    def graph(lib, x):
        return [
            f(node, divisor) for node in (x, types.Constant(lowest, dtype)) for f in (operator.floordiv, operator.mod)
        ]

    assert [output.samples[0].item() for output in run(graph, [lowest])] == [lowest.item(), 0] * 2


def test_powers_and_shifts_out_of_range():
    left, right = np.array([2, 1, -1, -7, 7], np.int32), np.array([-1, -1, -1, 32, 33], np.int32)
    power, up, down = (o.samples[0].tolist() for o in run(lambda lib, a, b: [a**b, a << b, a >> b], [left], [right]))
    assert (power[:3], up, down) == ([0, 1, -1], [0] * 5, [0, 0, -1, -1, 0])


def test_nodes_are_hashable_and_keep_their_device():
    first, second = types.Constant([1]), types.Constant([1])
    assert {first: 1, second: 2}[second] == 2
    assert [node.device for node in (first + second, first + second.gpu(), 1 - first.gpu())] == ["cpu", "gpu", "gpu"]


def test_blending_with_a_flag(instruction_set):
    def graph(lib, x, bright):
        return bright * (lib.types.Constant(255, dtype=lib.types.UINT8) - x) + (True ^ bright) * x

    assert_matches_dali(graph, random_images(), [np.array(i % 3 == 0) for i in range(10)], exact=True)


def multiplied(node, count):
    for step in range(count):
        node = node * (1.01 if step % 2 else 0.99)
    return node


def test_sixty_multiplications_are_one_pass(instruction_set):
    assert_matches_dali(lambda lib, x: multiplied(x, 60), random_images(), exact=True)
    text = explained(lambda x: multiplied(x, 60))
    assert text.count("60 x multiply") == text.count("lookup(") == 1
    assert text.count("from multiply") == 3  # the bytes from 0 to 255, their table, and the lookup


def test_a_table_does_not_divide_by_values_that_the_image_lacks():
    images = [np.maximum(image, 1) for image in random_images()]
    assert_matches_dali(lambda lib, x: lib.math.sqrt(255 // x), images, exact=True)


def test_shapes_become_arguments_without_a_second_segment():
    text = explained(lambda x: x[: x.shape()[0] * 2 // 3] * (x.shape()[1] * 0.5 > 3))
    assert text.count("plan ") == explained(lambda x: x + 1).count("plan ")


@pytest.mark.slow
def test_a_long_chain_compiles_in_linear_time():
    images = random_images(shapes=[(40, 30), (2, 3)])

    def calls_and_outputs(length, **options):
        calls = itertools.count()
        sys.setprofile(lambda *event: next(calls))
        try:
            outputs = run(lambda lib, x: multiplied(x, length), images, **options)
        finally:
            sys.setprofile(None)
        return next(calls), outputs

    (few, _), (many, outputs) = calls_and_outputs(200), calls_and_outputs(2000)
    assert many < 11 * few
    assert_same_bytes(outputs, run(lambda lib, x: multiplied(x, 2000), images, optimize=False))
    np.testing.assert_array_equal(outputs[0].samples[0], multiplied(np.float32(images[0]), 2000), strict=True)


def test_a_value_read_twice_is_not_expanded_twice():
    def graph(lib, x):
        for _ in range(80):
            x = (x ^ np.uint8(0x35)) * x + np.uint8(3)
        return x

    images = random_images()
    for ours, image in zip(run(graph, images)[0].samples, images, strict=True):
        np.testing.assert_array_equal(ours, graph(None, image), strict=True)
