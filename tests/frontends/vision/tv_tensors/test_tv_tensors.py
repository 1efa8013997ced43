import copy
import inspect
import operator
import pickle
import warnings

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils.data import DataLoader, default_collate
from torchvision import tv_tensors as theirs

from stoker import tv_tensors as ours

KINDS = {
    "Image": ((3, 4, 4), {}),
    "Video": ((2, 3, 4, 4), {}),
    "Mask": ((4,), {}),
    "BoundingBoxes": ((4, 4), {"format": "xywh", "canvas_size": (5, 6), "clamping_mode": "hard"}),
    "KeyPoints": ((2, 2), {"canvas_size": (5, 6)}),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def make_plain(kind):
    shape = KINDS[kind][0]
    return torch.arange(float(np.prod(shape))).reshape(shape)


def make(lib, kind):
    return getattr(lib, kind)(make_plain(kind), **KINDS[kind][1])


def described(value):
    if isinstance(value, torch.Tensor):
        return type(value).__name__, vars(value), value.shape, value.dtype, value.requires_grad
    return [described(part) for part in value] if isinstance(value, tuple | list) else type(value)


def outcome(function, *args, raises=None, **kwargs):
    """Describes the result. An error fails the test, unless `raises` asks for that very class."""
    if raises is None:
        return described(function(*args, **kwargs))
    with pytest.raises(raises) as caught:
        function(*args, **kwargs)
    assert caught.type is raises
    return raises


def error_of(method):
    try:
        method()
    except Exception as error:
        return type(error)
    return None


OPERATIONS = [
    lambda x: x.to(torch.int32),
    lambda x: x.to("cpu"),
    lambda x: torch.zeros(1).to(x),
    lambda x: x.type(torch.float32),
    lambda x: x.type_as(x),
    lambda x: torch.clone(x),
    lambda x: 2 * x + x,
    lambda x: x[0],
    lambda x: x[...],
    lambda x: +x,
    lambda x: (x.add_(1), x),
    lambda x: (operator.imul(x, 2), x),
    lambda x: (operator.ipow(x, 2), x),
    lambda x: torch.cat([torch.zeros(x.shape), x]),
    lambda x: torch.add(torch.ones(1), other=x),
    lambda x: x.chunk(2),
    lambda x: x.data,
    lambda x: x.requires_grad_().clone(),
    lambda x: copy.deepcopy(x.requires_grad_()),
    lambda x: default_collate([x, x]),
]


@each_kind
@pytest.mark.parametrize("return_type", ["Tensor", "TVTensor"])
def test_operations_keep_the_type_where_torchvision_does(kind, return_type):
    with ours.set_return_type(return_type), theirs.set_return_type(return_type):
        for operation in OPERATIONS:
            got, expected = (described(operation(make(lib, kind))) for lib in (ours, theirs))
            assert got == expected, inspect.getsource(operation)
    assert type(make(ours, kind) + 1) is torch.Tensor


@each_kind
@pytest.mark.parametrize("return_type", ["Tensor", "TVTensor"])
def test_copies(kind, return_type):
    original = make(ours, kind)
    with ours.set_return_type(return_type):
        for copied in (copy.copy(original), copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
            assert (described(copied), copied.tolist()) == (described(original), original.tolist())


@pytest.mark.parametrize("kind", ["Mask", "BoundingBoxes"])
def test_every_method_without_arguments_returns_torchvisions_type(kind):
    names = [name for name in dir(torch.Tensor) if name[0] != "_" and callable(getattr(torch.Tensor, name))]
    accelerators = {"cuda", "xpu", "ipu", "mtia", "pin_memory"}
    with warnings.catch_warnings(action="ignore"):
        # A method must fail only where it fails on a plain tensor, as for want of an argument.
        errors = {name: error_of(getattr(make_plain(kind), name)) for name in set(names) - accelerators}
        got, expected = (
            {name: outcome(getattr(make(lib, kind), name), raises=error) for name, error in errors.items()}
            for lib in (ours, theirs)
        )
    assert list(errors.values()).count(None) > 200
    assert {name for name in got if got[name] != expected[name]} == set()


REFUSED_SHAPES = {
    "Image": [(2,), (4,)],
    "Video": [(2,), (4,), (0, 4), (3, 2), (2, 2), (1, 3, 4)],
    "Mask": [],
    "BoundingBoxes": [(1, 3, 4), (1, 2, 3, 2)],
    "KeyPoints": [(0, 4), (1, 3, 4)],
}


@each_kind
def test_constructors_take_and_refuse_what_torchvisions_do(kind):
    our_class, their_class = getattr(ours, kind), getattr(theirs, kind)
    signatures = [inspect.signature(cls.__new__).parameters.values() for cls in (our_class, their_class)]
    got, expected = ([(p.name, p.kind, p.default) for p in signature] for signature in signatures)
    assert got == expected
    attributes = KINDS[kind][1]
    inputs = [np.zeros(shape, np.uint8) for shape in [(2,), (4,), (0, 4), (3, 2), (1, 3, 4), (1, 2, 3, 2)]]
    for data in [*inputs, torch.zeros(2, 2, requires_grad=True), make(theirs, kind)]:
        for options in ({}, {"dtype": torch.float64}):
            options |= attributes | {"raises": ValueError if data.shape in REFUSED_SHAPES[kind] else None}
            assert outcome(our_class, data, **options) == outcome(their_class, data, **options)
    data = torch.zeros(KINDS[kind][0])
    assert our_class(data, **attributes).data_ptr() == data.data_ptr()


@pytest.mark.parametrize(
    ("wrong", "error"),
    [({"format": "XY"}, KeyError), ({"format": "XYWHR"}, ValueError), ({"clamping_mode": "firm"}, ValueError)],
)
def test_wrong_boxes_raise_torchvisions_error(wrong, error):
    options = {"format": "XYXY", "canvas_size": (4, 4)} | wrong
    outcome(theirs.BoundingBoxes, [1, 2, 3, 4], raises=error, **options)
    with pytest.raises(error, match=r"format|Rotated|clamping_mode"):
        ours.BoundingBoxes([1, 2, 3, 4], **options)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I", "F"])
def test_pil_images(mode):
    picture = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)).convert(mode)
    for kind in ("Image", "Mask"):
        got, expected = getattr(ours, kind)(picture), getattr(theirs, kind)(picture)
        assert described(got) == described(expected)
        assert got.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.resize_(2, 5),
        lambda x: x.unsqueeze_(0),
        lambda x: x.transpose_(0, 2),
        lambda x: x.set_(torch.zeros(7)),
        lambda x: setattr(x, "data", torch.zeros(2, dtype=torch.int8)),
        lambda x: (x.resize_(0), torch.ones(6, out=x)),
    ],
)
def test_attributes_follow_changes_in_place(change):
    read = operator.attrgetter("shape", "dtype", "ndim", "device")
    typed, plain = ours.Image(torch.zeros(3, 4, 5)), torch.zeros(3, 4, 5)
    assert read(typed) == read(plain)
    change(typed), change(plain)
    assert type(typed) is ours.Image
    assert read(typed) == read(plain)


@each_kind
def test_torch_has_no_hook_to_call(kind):
    assert not torch.overrides.has_torch_function((make(ours, kind),))


@each_kind
def test_attributes_are_torchs_own(kind):
    """No Python code runs for them, and no copy exists that could go stale."""
    typed = make(ours, kind)
    for name in ("shape", "dtype", "ndim", "device"):
        assert inspect.getattr_static(typed, name) is inspect.getattr_static(torch.Tensor, name)


def test_the_return_type_can_be_set_for_good():
    image = make(ours, "Image")
    with ours.set_return_type("tensor"):
        ours.set_return_type("tvtensor")
        assert type(image + 1) is ours.Image
    assert type(image + 1) is torch.Tensor
    with pytest.raises(ValueError, match="return_type"):
        ours.set_return_type("Image")


def test_formats_equal_torchvisions():
    for their_format in theirs.BoundingBoxFormat:
        our_format = ours.BoundingBoxes([1.0] * 4, format=their_format, canvas_size=(2, 2)).format
        assert our_format is ours.BoundingBoxFormat[their_format.name]
        assert [other for other in ours.BoundingBoxFormat if their_format == other] == [our_format]
        assert our_format in {their_format}
        for format in (our_format, their_format, our_format.name):
            assert ours.is_rotated_bounding_format(format) == theirs.is_rotated_bounding_format(their_format)


@pytest.mark.parametrize("lib", [ours, theirs])
def test_wrap_gives_the_type_of_like(lib):
    like, values = make(lib, "BoundingBoxes"), torch.ones(2, 4)
    for format in (ours.BoundingBoxFormat.XYXY, theirs.BoundingBoxFormat.XYXY, "xyxy"):
        boxes = ours.wrap(values, like=like, format=format)
        assert type(boxes) is lib.BoundingBoxes
        assert boxes.format is lib.BoundingBoxFormat.XYXY
        assert (boxes.canvas_size, boxes.clamping_mode, boxes.data_ptr()) == ((5, 6), "hard", values.data_ptr())
    assert type(ours.wrap(make(theirs, "Mask"), like=make(lib, "Image"))) is lib.Image


def test_labels_keep_their_categories():
    label = ours.Label([1, 0], categories=["cat", "dog"])
    for kept in (label.to(torch.int8), copy.deepcopy(label), ours.wrap(label + 0, like=label)):
        assert (type(kept), kept.categories, kept.tolist()) == (ours.Label, ["cat", "dog"], [1, 0])
    assert repr(ours.Label(3)) == "Label(3, categories=None)"


@each_kind
def test_repr(kind):
    assert repr(make(ours, kind)) == repr(make(theirs, kind)).replace(", )", ")")


def test_subclasses():
    class Depth(ours.TVTensor):
        @classmethod
        def wrap(cls, tensor, like, **kwargs):
            depth = tensor.as_subclass(cls)
            depth.unit = kwargs.get("unit", like.unit)
            return depth

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    seen = []
    depth = Depth([1.0, 2.0])
    depth.unit = "m"
    assert (type(depth.clone()), type(torch.neg(depth))) == (Depth, torch.Tensor)
    assert torch.neg in seen
    assert ours.wrap(depth * 2, like=depth).unit == copy.deepcopy(depth).unit == "m"


def test_pinning_keeps_the_type():
    boxes = make(ours, "BoundingBoxes")

    class Pinning(torch.overrides.TorchFunctionMode):
        """Stands in for an accelerator."""

        def __torch_function__(self, function, types, args=(), kwargs=None):
            return torch.clone(*args) if function is torch.Tensor.pin_memory else function(*args, **kwargs or {})

    with Pinning():
        pinned = boxes.pin_memory()
    assert described(pinned) == described(boxes)
    assert pinned.data_ptr() != boxes.data_ptr()


@pytest.mark.slow
def test_types_cross_from_torchs_workers():
    samples = [make(ours, kind) for kind in KINDS]
    assert described(list(DataLoader(samples, batch_size=None, num_workers=1))) == described(samples)
    (batch,) = DataLoader([samples] * 2, batch_size=2, num_workers=1)
    assert described(batch) == described([torch.stack([sample] * 2) for sample in samples])
