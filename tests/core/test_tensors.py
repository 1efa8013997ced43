import ctypes
import gc
import weakref

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import fn, types
from stoker._core.foreign import as_array
from stoker.tensors import TensorCPU, TensorListCPU
from tests.support.parity import real_dali, require


def cube():
    return np.arange(12, dtype=np.int32).reshape(2, 2, 3)


def observed(value):
    if type(value).__name__ == "TensorCPU":
        return observed(np.array(value)), value.shape(), value.ndim(), value.layout(), int(value.dtype), repr(value)
    if type(value).__name__ == "TensorListCPU":
        return [observed(sample) for sample in value], value.shape(), value.layout(), int(value.dtype), repr(value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return tuple(map(observed, value)) if isinstance(value, tuple) else value


def evaluate(lib, expression):
    one, many, a = lib.tensors.TensorCPU, lib.tensors.TensorListCPU, cube()
    names = {"np": np, "types": lib.types, "One": one, "Many": many, "a": a, "one": one(cube(), "HWC")}
    names |= {
        "thin": one(cube()[:1, :1], "HWC"),
        "dense": many(cube(), "HW"),
        "ragged": many([one(a[0]), one(a[1, :1])]),
    }
    return observed(eval(expression, names))


@pytest.mark.parametrize(
    "expression",
    [
        "one, dense, ragged, Many([]), One(np.array(1.5)), One(one, 'ABC'), Many(dense), Many(np.arange(20))",
        "tuple(One(np.ones(3, t)) for t in 'u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 ?'.split())",
        "One(a.__dlpack__(), 'ABC'), Many(a.__dlpack__(), layout='AB'), Many(a, 'AB', False), One(a, is_pinned=False)",
        "Many([one, one]), Many([one, One(a)]), Many([one, one], 'ABC'), Many([a, a[:1]], contiguous=False), one",
        "Many.broadcast(one, 3), Many.from_dlpack_list([a, a[:1]], 'HWC')",
        "str(one), str(dense), str(ragged), str(Many([])), str(Many(np.arange(10)))",
        "len(dense), dense.ndim(), dense[-1], dense.at(1), ragged.at(np.int64(1)), np.array(dense)",
        "dense.as_array(), dense.as_tensor(), Many(a).as_tensor(), Many(np.arange(3)).as_tensor()",
        "dense.is_dense_tensor(), ragged.is_dense_tensor(), dense.as_cpu() is dense, one.as_cpu() is one",
        "ragged.as_reshaped_tensor([9]), dense.as_reshaped_tensor([3, 4]), dense.as_reshaped_tensor([1, 3, 4])",
        "Many(a).data_ptr() == One(a).data_ptr() == a.ctypes.data, ragged[1].data_ptr() - ragged.data_ptr()",
        "one.source_info(), one.get_property('layout'), one.get_property('source_info'), one.get_property('other')",
        "one.set_layout('ABC'), one, dense.set_layout(None), dense, thin.set_layout(''), thin",
        "thin.squeeze(), thin, one.squeeze(), one.squeeze(0), one",
        "thin.squeeze(-2), thin",
        "one.reinterpret(types.FLOAT), one, dense.reinterpret(types.UINT32), dense",
        "ragged.reinterpret(types.FLOAT), ragged",
        "dense.reset(), dense, len(dense)",
    ],
)
def test_behaves_as_dali(expression):
    assert evaluate(stoker, expression) == evaluate(real_dali(), expression)


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("ragged.as_array()", RuntimeError, r"sample 0 has the shape \(2, 3\) and sample 1 has \(1, 3\)"),
        ("ragged.as_tensor()", RuntimeError, "not one array"),
        ("np.asarray(ragged)", RuntimeError, "not one array"),
        ("np.from_dlpack(ragged)", RuntimeError, "not one array"),
        ("dense[2]", IndexError, "no sample 2 in a batch of 2"),
        ("dense.at(-3)", IndexError, "no sample -3"),
        ("dense[:1]", TypeError, "slice"),
        ("dense.as_reshaped_tensor([-3, -4])", RuntimeError, "12 elements"),
        ("dense.reinterpret(types.UINT8)", RuntimeError, "another size"),
        ("one.reinterpret(types.STRING)", TypeError, "numeric type"),
        ("one.squeeze(3)", RuntimeError, "dim=3"),
        ("one.set_layout('HW')", ValueError, "each of the 3 axes"),
        ("one.copy_to_external(0)", ValueError, "null pointer"),
        ("one.copy_to_external(a)", TypeError, "c_void_p"),
        ("Many(a, 'HWC')", ValueError, "each of the 2 axes"),
        ("Many(np.array(1))", RuntimeError, "scalar"),
        ("Many([a, a[0]])", TypeError, "as many axes"),
        ("Many([a, a / 2])", TypeError, "item 1 is float64"),
        ("Many([a, None])", TypeError, "item 1 of the list: expected a NumPy array"),
        ("Many([one, One(a, 'CHW')])", ValueError, "CHW and HWC"),
        ("Many.broadcast(one, -1)", ValueError, "negative"),
    ],
)
def test_errors(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(stoker, expression)


def test_has_every_public_member_of_dalis():
    for name in "TensorCPU", "TensorListCPU":
        public = {member for member in dir(getattr(real_dali().backend, name)) if not member.startswith("_")}
        assert public == {member for member in dir(getattr(stoker.backend, name)) if not member.startswith("_")}


def test_nothing_is_copied_on_the_way_in_or_out():
    torch = require("torch")
    array = cube()
    for given in array, torch.from_numpy(array), TensorCPU(array), array.__dlpack__(), memoryview(array):
        batch = TensorListCPU(given)
        views = [batch.as_array(), batch.at(0), np.asarray(batch), np.asarray(batch[0]), np.from_dlpack(batch[0])]
        addresses = [view.ctypes.data for view in views]
        addresses += [torch.from_dlpack(tensor).data_ptr() for tensor in (batch, batch.as_tensor(), batch[0])]
        assert set(addresses) == {array.ctypes.data}


def test_a_list_is_copied_only_when_contiguous_and_its_tensors_stay_intact():
    tensors = [TensorCPU(cube(), "HWC"), TensorCPU(cube()[:1] + 1, "HWC")]
    before = observed(tuple(tensors))
    copied = TensorListCPU(tensors, "ABC")
    copied.at(0)[:] = -1
    copied.reinterpret(types.FLOAT)
    shared = TensorListCPU(tensors, contiguous=False)
    assert [sample.data_ptr() for sample in shared] == [tensor.data_ptr() for tensor in tensors]
    TensorListCPU(shared).set_layout("ABC")
    assert observed(tuple(tensors)) == observed(tuple(shared)) == before


def test_scattered_samples_are_gathered_once():
    batch = TensorListCPU.broadcast(TensorCPU(cube()), 3)
    assert batch.is_dense_tensor()
    np.testing.assert_array_equal(batch.as_array(), [cube()] * 3)
    assert batch.as_array().ctypes.data == batch.data_ptr() == batch[0].data_ptr()


@pytest.mark.parametrize("contiguous", [False, True])
def test_copy_to_external(contiguous):
    samples = [cube()[0], cube()[0, :0], cube()[1, :1]]
    target = np.full(10, -1, np.int32)
    batch = TensorListCPU(samples, contiguous=contiguous)
    batch.copy_to_external(ctypes.c_void_p(target.ctypes.data))
    assert target.tolist() == [*range(9), -1]
    assert np.asarray(batch.as_reshaped_tensor([9])).tolist() == list(range(9))
    batch[2].copy_to_external(target.ctypes.data)
    assert target[:4].tolist() == [6, 7, 8, 3]


def test_read_only_memory_stays_so():
    batch = TensorListCPU([b"abc"], contiguous=False)
    assert not any(view.flags.writeable for view in (batch.as_array(), batch.at(0), np.asarray(batch[0])))
    assert as_array(batch[0].__dlpack__()).tobytes() == b"abc"


@pytest.mark.parametrize("view", [np.asarray, np.from_dlpack, lambda batch: np.asarray(batch[1])])
def test_views_keep_foreign_memory_alive(view):
    array = cube().copy()
    alive = weakref.ref(array)
    held = view(TensorListCPU(array))
    del array
    assert alive() is not None
    del held
    assert alive() is None


def test_awkward_arrays_are_made_readable():
    unaligned = np.frombuffer(b"\0" + cube().tobytes(), np.int32, offset=1)
    bilevel = np.asarray(Image.new("1", (3, 2), 1))
    for given in cube().T, cube()[:, ::-1], cube().astype(">i4"), unaligned, bilevel, np.float16(2), np.True_:
        array = as_array(given)
        assert array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative
        assert array.shape == given.shape and array.tobytes() == np.array(given.tolist(), array.dtype).tobytes()
    for given in b"ab", bytearray(b"ab"), memoryview(b"a-b")[::2]:
        assert observed(as_array(given)) == (np.uint8, (2,), b"ab")


def test_torch_tensors():
    torch = require("torch")
    np.testing.assert_array_equal(as_array(torch.from_numpy(cube()).permute(2, 1, 0)), cube().T)
    assert as_array(torch.tensor([1 + 2j]).conj().imag).tolist() == [-2]
    for tensor, message in [
        (torch.ones(2, requires_grad=True), "detach"),
        (torch.ones(2, device="meta"), "CPU memory"),
        (torch.ones(2, dtype=torch.bfloat16), "bfloat16"),
        (torch.ones(2).to_sparse(), "dense"),
    ]:
        with pytest.raises(TypeError, match=message):
            as_array(tensor)


def test_what_is_no_array():
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

    used = cube().__dlpack__()
    as_array(used)
    for value, message in [
        ("text", "but got str"),
        ([1, 2], "but got list"),
        (np.array(["a"]), "array of <U1"),
        (np.array([1j]), "complex128"),
        (np.array([None]), "object"),
        (OnGpu(), "is on a GPU"),
        (used, "only once"),
    ]:
        with pytest.raises(TypeError, match=message):
            as_array(value)


@pytest.fixture
def files(tmp_path):
    """Of different lengths and contents."""
    paths = [tmp_path / f"{index}.bin" for index in range(7)]
    for index, path in enumerate(paths):
        path.write_bytes(bytes([index]) * (5000 + index))
    return [str(path) for path in paths]


@pytest.fixture
def pipe(files):
    """Gives a ragged batch and a dense one, which differ from run to run."""

    @stoker.pipeline_def(batch_size=3, num_threads=2, device_id=None)
    def define():
        contents, label = fn.readers.file(files=files)
        return fn.cast(contents, dtype=types.FLOAT), fn.stack(*[fn.cast(label, dtype=types.FLOAT)] * 100)

    return define()


def test_samples_know_their_files(pipe, files):
    ragged, _ = pipe.run()
    assert [sample.source_info() for sample in ragged] == files[:3]
    assert TensorListCPU(list(ragged))[1].get_property("source_info") == files[1]


def test_held_views_are_never_overwritten_and_outlive_the_pipeline(files):
    @stoker.pipeline_def(batch_size=3, num_threads=2, device_id=None)
    def define():
        contents, label = fn.readers.file(files=files)
        return contents, fn.cast(contents, dtype=types.FLOAT), fn.cast(label, dtype=types.FLOAT)

    pipe, held = define(), []
    for _ in range(20):
        read, ragged, dense = pipe.run()
        views = read.at(1), ragged.at(2), np.from_dlpack(ragged[0]), dense.as_array(), np.asarray(dense.as_tensor())
        held += [(view, view.copy()) for view in views]
    del pipe, read, ragged, dense
    gc.collect()
    other = define()
    for _ in range(5):
        other.run()
    for view, expected in held:
        np.testing.assert_array_equal(view, expected)


@pytest.mark.slow
def test_buffers_are_aligned_and_reused_once_dropped(pipe):
    held = [pipe.run() for _ in range(20)]
    addresses = [batch.data_ptr() for outputs in held for batch in outputs]
    assert len(set(addresses)) == len(addresses)
    assert all(address % 64 == 0 for address in addresses)
    del held
    later = {batch.data_ptr() for _ in range(60) for batch in pipe.run()}
    assert len(later) < 30 and later & set(addresses)
