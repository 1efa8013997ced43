"""Finds the labels of a sample."""

from collections.abc import Callable, Mapping
from typing import Any

from stoker._core.stored import stored_as
from stoker._frontends.vision import tv_tensors
from stoker._frontends.vision.queries import is_pure_tensor
from stoker._lazy.trees import flatten

LabelsGetter = Callable[[Any], Any]


@stored_as("transforms/find-labels")
def _find_labels(sample: Any) -> Any:
    target = sample[1] if isinstance(sample, tuple | list) and len(sample) > 1 else sample
    if is_pure_tensor(target):
        return target
    if isinstance(target, Mapping):
        keys = [key for key in target if isinstance(key, str) and "label" in key.lower()]
        if keys:
            return target[min(keys, key=lambda key: key.lower() != "labels")]
    for value in flatten(sample)[0]:
        if isinstance(value, tv_tensors.Label):
            return value
    raise ValueError(
        'it finds no labels. They must be the second item, be under a key with "label" in it, or be a Label; '
        "otherwise give labels_getter a function"
    )


@stored_as("transforms/no-labels")
def _no_labels(sample: Any) -> None:
    return None


def to_labels_getter(given: str | LabelsGetter | None) -> LabelsGetter:
    if callable(given):
        return given
    if given not in ("default", None):
        raise ValueError(f'labels_getter must be "default", a function or None, not {given!r}')
    return _no_labels if given is None else _find_labels
