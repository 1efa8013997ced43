"""Runs one piece of transform code on stoker and on real torchvision, and compares the results.

Samples are made of torchvision's types, and stoker gets copies in its own.
"""

import pickle
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms
import torchvision.transforms.v2
from images import picture
from torch.utils._pytree import tree_flatten, tree_map
from torchvision import tv_tensors

import stoker.transforms
import stoker.transforms.v2
import stoker.tv_tensors


def _library(package):
    v2 = package.transforms.v2
    return SimpleNamespace(T=v2, F=v2.functional, v1=package.transforms, tv=package.tv_tensors)


OURS, THEIRS = _library(stoker), _library(torchvision)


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


def assert_same(got, expected, *, levels=1, share=1.0, tolerance=1e-4):
    """Equal structure, types and attributes. `share` of the integers are within `levels`, and of floats `tolerance`."""
    (got_leaves, got_structure), (leaves, structure) = tree_flatten(got), tree_flatten(expected)
    assert got_structure == structure
    for mine, theirs in zip(got_leaves, leaves, strict=True):
        if isinstance(theirs, PIL.Image.Image):
            assert isinstance(mine, PIL.Image.Image)
            assert (mine.mode, mine.size, mine.getpalette()) == (theirs.mode, theirs.size, theirs.getpalette())
            floats = theirs.mode == "F"
        elif isinstance(theirs, torch.Tensor):
            assert (type(mine).__name__, mine.dtype, mine.shape) == (type(theirs).__name__, theirs.dtype, theirs.shape)
            assert vars(mine) == vars(theirs)
            floats = theirs.is_floating_point()
        else:
            assert np.array_equal(mine, theirs)
            continue
        errors = np.abs(numbers(mine) - numbers(theirs))
        allowed = tolerance * max(1, np.abs(numbers(theirs)).max(initial=0)) if floats else levels
        assert not errors.size or (errors <= allowed).mean() >= share, f"off by up to {errors.max()}"


def assert_matches_torchvision(code, sample, **tolerances):
    """`code(lib, sample)` has no randomness. If torchvision raises, stoker must raise the same type."""
    try:
        expected = code(THEIRS, tree_map(lambda v: v.clone() if isinstance(v, torch.Tensor) else v, sample))
    except (TypeError, ValueError, RuntimeError) as error:
        with pytest.raises(type(error)):
            code(OURS, ours(sample))
        return
    given = ours(sample)
    assert_same(code(OURS, given), expected, **tolerances)
    assert_same(given, sample, levels=0, tolerance=0)


def assert_transform_matches(make, sample, **tolerances):
    """`make(lib)` gives a transform without randomness. It is tried fused, on real values, and after pickling."""
    assert_matches_torchvision(lambda lib, given: make(lib)(given), sample, **tolerances)
    assert_matches_torchvision(
        lambda lib, given: unfused(pickle.loads(pickle.dumps(make(lib))))(given), sample, **tolerances
    )


def unfused(transform):
    """As a user's subclass, whose `make_params` and `transform` run on real values."""
    base = type(transform)
    transform.__class__ = type(base.__name__, (base,), {"forward": lambda self, *given: base.forward(self, *given)})
    return transform
