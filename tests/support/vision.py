"""Runs one piece of transform code on stoker and on real torchvision, and compares the results.

Samples are made of torchvision's types, and stoker gets copies in its own.
"""

import contextlib
import functools
import gc
import pickle
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms
import torchvision.transforms.v2
from torch.utils._pytree import tree_flatten, tree_map
from torchvision import tv_tensors

import stoker.transforms
import stoker.transforms.v2
import stoker.tv_tensors
from stoker._frontends.vision.tracing import chains, functionals
from tests.support.images import picture
from tests.support.tolerances import assert_equal_but_for_ties, assert_within


def _library(package):
    v2 = package.transforms.v2
    return SimpleNamespace(T=v2, F=v2.functional, v1=package.transforms, tv=package.tv_tensors)


OURS, THEIRS = _library(stoker), _library(torchvision)


_CHOOSERS = {
    (functionals, "_choose_form"): functionals._choose_form,
    (chains, "choose_size_test"): chains.choose_size_test,
}


@functools.cache
def _list_dispatches():
    return [item for item in gc.get_objects() if type(item) is functionals.Dispatch]


@contextlib.contextmanager
def direct_forms(allowed):
    """Without them, even the small images of tests go through programs."""

    def forget_choices():
        for dispatch in _list_dispatches():
            dispatch.accepted.clear()

    with pytest.MonkeyPatch.context() as patch:
        for place, chooser in _CHOOSERS.items():
            patch.setattr(*place, chooser if allowed else lambda *_: None)
        forget_choices()
        try:
            yield
        finally:
            forget_choices()


def tensor(height=37, width=53, channels=3, dtype=np.uint8, leading=(), seed=0):
    frames = [picture(height, width, channels, dtype=dtype, seed=seed + n) for n in range(int(np.prod(leading)))]
    return (
        torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2).reshape(*leading, channels, height, width).contiguous()
    )


def pil(height=37, width=53, mode="RGB", seed=0):
    pixels = picture(height, width, 4 if "A" in mode else 3, seed=seed)
    return PIL.Image.fromarray(pixels).convert(mode)


def pictures(height=37, width=53):
    """One of each way to hold an image, by name."""
    return {
        "pil": pil(height, width),
        "grey pil": pil(height, width, "L"),
        "bytes": tensor(height, width),
        "channels last": tensor(height, width).permute(1, 2, 0).contiguous().permute(2, 0, 1),
        "floats": tv_tensors.Image(tensor(height, width, dtype=np.float32)),
        "grey": tv_tensors.Image(tensor(height, width, 1)),
        "batch": tensor(height, width, leading=(3,)),
        "video": tv_tensors.Video(tensor(height, width, leading=(2,))),
    }


def ours(sample):
    """A copy with our typed tensors."""

    def convert(value):
        if not isinstance(value, tv_tensors.TVTensor):
            return value.clone() if isinstance(value, torch.Tensor) else value
        return getattr(stoker.tv_tensors, type(value).__name__)(value.as_subclass(torch.Tensor).clone(), **vars(value))

    return tree_map(convert, sample)


def numbers(value):
    return np.asarray(
        value.as_subclass(torch.Tensor).double() if isinstance(value, torch.Tensor) else value, np.float64
    )


def _pixels(image):
    """As HWC, with all the leading axes of a tensor as channels."""
    if isinstance(image, PIL.Image.Image):
        return np.atleast_3d(numbers(image))
    return numbers(image).reshape(-1, *image.shape[-2:]).transpose(1, 2, 0)


def assert_same(got, expected, *, levels=1, tolerance=1e-4, share=1.0, maximum=None, ties=None):
    """Equal structure, types and attributes, integers within `levels`, and floats within `tolerance` of their range.

    Masks, flags and indices into a palette must be equal, since a level would make them mean something else.
    `share` and `maximum` allow a few larger differences. For a warp with the nearest pixel, `ties` is its source image
    and its fill: integers must then be equal, but for a few pixels that are the source's next one.
    """
    assert not ties or (share, maximum) == (1, None)
    (got_leaves, got_structure), (leaves, structure) = tree_flatten(got), tree_flatten(expected)
    assert got_structure == structure
    for mine, theirs in zip(got_leaves, leaves, strict=True):
        if isinstance(theirs, PIL.Image.Image):
            assert isinstance(mine, PIL.Image.Image)
            assert (mine.mode, mine.size, mine.getpalette()) == (theirs.mode, theirs.size, theirs.getpalette())
            floats, exact = theirs.mode == "F", theirs.mode in ("1", "P")
        elif isinstance(theirs, torch.Tensor):
            assert (type(mine).__name__, mine.dtype, mine.shape) == (type(theirs).__name__, theirs.dtype, theirs.shape)
            assert vars(mine) == vars(theirs)
            floats, exact = theirs.is_floating_point(), type(theirs).__name__ == "Mask" or theirs.dtype is torch.bool
        else:
            assert np.array_equal(mine, theirs)
            continue
        if floats:
            allowed = tolerance * max(1, np.abs(numbers(theirs)).max(initial=0))
        else:
            allowed = 0 if exact or ties else levels
        if ties:
            source, fill = ties
            assert_equal_but_for_ties([_pixels(mine)], [_pixels(theirs)], [_pixels(source)], fill, allowed)
        else:
            assert_within(numbers(mine), numbers(theirs), allowed, share=share, maximum=maximum)


def assert_matches_torchvision(code, sample, *, raises=None, **tolerances):
    """`code(lib, sample)` has no randomness. It may fail only if `raises` is the class of torchvision's error."""
    copy, given = tree_map(lambda v: v.clone() if isinstance(v, torch.Tensor) else v, sample), ours(sample)
    if raises:
        with pytest.raises(raises) as caught:
            code(THEIRS, copy)
        assert caught.type is raises
    else:
        expected = code(THEIRS, copy)
    for allowed in (False, True):
        with direct_forms(allowed), pytest.raises(raises) if raises else contextlib.nullcontext():
            result = code(OURS, given)
        if not raises:
            assert_same(result, expected, **tolerances)
        assert_same(given, sample, levels=0, tolerance=0)


def assert_transform_matches(make, sample, **options):
    """`make(lib)` gives a transform without randomness. It is tried fused, on real values, and after pickling."""
    assert_matches_torchvision(lambda lib, given: make(lib)(given), sample, **options)
    assert_matches_torchvision(
        lambda lib, given: unfused(pickle.loads(pickle.dumps(make(lib))))(given), sample, **options
    )


def unfused(transform):
    """As a user's subclass, whose `make_params` and `transform` run on real values."""
    base = type(transform)
    transform.__class__ = type(base.__name__, (base,), {"forward": lambda self, *given: base.forward(self, *given)})
    return transform
