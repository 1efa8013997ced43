import numpy as np
import pytest

from stoker import types
from tests.support.parity import assert_matches_dali, random_images, real_dali, require, run

CASTS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32"]


def value_of(constant):
    return run(lambda lib: (constant,), batch_size=2)[0].samples[1]


def test_names_have_dalis_values():
    theirs = real_dali().types
    assert {name for name in dir(theirs) if name.isupper()} <= set(types.__all__)
    for name in types.__all__:
        ours, expected = getattr(types, name), getattr(theirs, name)
        assert callable(ours) or ours == getattr(expected, "value", expected)


def test_constants_match_dali():
    def graph(lib):
        t = lib.types
        values = [1, 1.5, True, np.uint8(3), np.int64(3), [1, 2], (1, 2.5), [True, False], [True, 2], []]
        values += [np.arange(6, dtype=code).reshape(3, 2).T for code in ("u1", "i2", "i8", "u8", "f2", "f8")]
        return [
            *map(t.Constant, values),
            *(getattr(t.Constant(2.75), cast)() for cast in CASTS),
            t.Constant(-1.7, t.INT32),
            t.Constant(2**40).int64(),
            t.Constant([2**40], t.INT64),
            t.Constant([1.7, -1.7, 2.5, 300], t.UINT8),
            t.Constant([-1, 300], t.UINT8),
            t.Constant(7, shape=(2, 3), layout="HW"),
            t.Constant([7], shape=2),
            t.Constant([1, 2, 3, 4], t.FLOAT, (2, 1, 2), "HWC"),
            t.Constant(1, device="cpu"),
            t.Constant(1, name="one"),
            t.ConstantNode("cpu", 3, t.INT16, None, None),
        ]

    assert_matches_dali(graph, batch_size=2, exact=True)


def test_torch_tensors():
    torch = require("torch")
    assert_matches_dali(lambda lib: lib.types.Constant(torch.arange(6).reshape(2, 3).T), batch_size=1, exact=True)
    assert value_of(types.Constant(torch.ones(2, requires_grad=True))).tolist() == [1, 1]
    assert types.to_dali_type(torch.float16) is types.FLOAT16


@pytest.mark.parametrize(
    ("value", "dtype"), [(0.1, types.FLOAT64), (2**63 - 1, types.INT64), (2**64 - 1, types.UINT64)]
)
def test_64_bits_are_kept_on_request(value, dtype):
    for constant in (types.Constant(value, dtype), types.Constant([value], dtype)):
        result = value_of(constant)
        assert (result.item(), result.dtype) == (value, types.to_numpy_type(dtype))


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, [1, 2**40], np.array([2**32], "u8"), 1e39, np.array([1e300])])
def test_64_bit_values_do_not_wrap(value):
    with pytest.raises(ValueError, match="does not fit in"):
        value_of(types.Constant(value))


def test_infinities_and_nested_lists():
    assert value_of(types.Constant([[np.inf], [-np.inf]])).tolist() == [[np.inf], [-np.inf]]


def test_a_constant_is_a_copy_in_native_byte_order():
    array = np.array([1, 2], ">i2")
    constant = types.Constant(array)
    array[0] = 9
    assert value_of(constant).tolist() == [1, 2]


def test_scalar_constants():
    constant = types.Constant(2.5)
    assert isinstance(constant, types.ScalarConstant)
    assert (constant.value, constant.dtype, int(constant), float(constant)) == (2.5, types.FLOAT, 2, 2.5)
    assert constant.uint8() == types.Constant(2, types.UINT8) != types.Constant(2)
    assert len({constant, constant.float32(), constant.float64()}) == 2
    assert not types.Constant(0)
    assert str(constant.uint8()) == str(real_dali().types.Constant(2.5).uint8())


def test_constants_as_inputs_and_arguments():
    def graph(lib, x):
        t = lib.types
        return [
            lib.fn.cast(t.Constant(3).uint8(), dtype=t.FLOAT),
            lib.fn.flip(x, horizontal=t.Constant(0), vertical=t.Constant(1, device="cpu")),
            lib.fn.crop(x, crop=t.Constant([1.0, 1.0])),
        ]

    assert_matches_dali(graph, random_images(), exact=True)


def test_an_enumeration_as_a_per_sample_argument():
    def graph(lib, x):
        filters = (types.INTERP_CUBIC, types.Constant(types.INTERP_CUBIC), types.Constant(types.INTERP_NN))
        return [lib.fn.resize(x, size=[20, 20], interp_type=interp_type) for interp_type in filters]

    plain, cubic, nearest = (np.stack(output.samples) for output in run(graph, random_images()))
    assert np.array_equal(plain, cubic)
    assert not np.array_equal(plain, nearest)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"value": "a"}, TypeError, "expected a node, a number"),
        ({"value": 2**70}, TypeError, "up to 64 bits"),
        ({"value": [[1], [1, 2]]}, ValueError, "equal lengths"),
        ({"value": np.nan, "dtype": types.INT32}, ValueError, "nan does not fit"),
        ({"value": 1, "dtype": types.STRING}, TypeError, "dtype must be a numeric type"),
        ({"value": [1, 2, 3], "shape": (2, 2)}, ValueError, "needs 1 or 4 values, but there are 3"),
        ({"value": 1, "shape": -1}, ValueError, "shape must be at least 0"),
        ({"value": [1], "layout": "HW"}, ValueError, "a letter for each"),
        ({"value": 1, "device": "mixed"}, ValueError, "device must be"),
    ],
)
def test_errors_name_the_line(arguments, error, message):
    with pytest.raises(error, match=f"{message}.*test_types.py"):
        value_of(types.Constant(**arguments))


def test_type_conversions():
    theirs = real_dali().types
    for dtype in list(types.DALIDataType)[1:13]:
        numpy_type = types.to_numpy_type(dtype)
        assert numpy_type is theirs.to_numpy_type(getattr(theirs, dtype.name))
        assert types.to_dali_type(numpy_type) is types.to_dali_type(np.dtype(numpy_type)) is dtype
    with pytest.raises(TypeError, match="no DALIDataType"):
        types.to_dali_type(np.complex64)


def test_tensor_layout():
    layout = types.TensorLayout("HW")
    assert run(lambda lib: types.Constant([[1]], layout=layout), batch_size=1)[0].layout == layout == "HW"
