"""A form that can be compiled of those of torchvision's data sets that hold one array."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from stoker._core.batch import Array
from stoker._frontends.vision.datasets.arrays import ArrayReader, view_pixels
from stoker._frontends.vision.datasets.base import StandardTransform, VisionDataset, describe_computed


class _Layout(NamedTuple):
    """What a class's `__getitem__` expects of its `data`, and where it finds a target."""

    channels: int
    read_target: Callable[[Any, int], Any]
    channels_first: bool = False


def _read_target(dataset: Any, index: int) -> int:
    return int(dataset.targets[index])


def _read_label(dataset: Any, index: int) -> int | None:
    return None if dataset.labels is None else int(dataset.labels[index])


def _read_qmnist_target(dataset: Any, index: int) -> Any:
    return int(dataset.targets[index][0]) if dataset.compat else dataset.targets[index]


_LAYOUTS = {
    "torchvision.datasets.cifar.CIFAR10.__getitem__": _Layout(3, lambda dataset, index: dataset.targets[index]),
    "torchvision.datasets.mnist.MNIST.__getitem__": _Layout(1, _read_target),
    "torchvision.datasets.mnist.QMNIST.__getitem__": _Layout(1, _read_qmnist_target),
    "torchvision.datasets.semeion.SEMEION.__getitem__": _Layout(1, _read_label),
    "torchvision.datasets.stl10.STL10.__getitem__": _Layout(3, _read_label, channels_first=True),
    "torchvision.datasets.svhn.SVHN.__getitem__": _Layout(3, _read_label, channels_first=True),
    "torchvision.datasets.usps.USPS.__getitem__": _Layout(1, _read_target),
}


def _find_layout(dataset: Any) -> _Layout | None:
    if "__getitem__" in getattr(dataset, "__dict__", ()):
        return None
    method: Any = getattr(type(dataset), "__getitem__", None)
    # A wrapper may have copied the method's own names, but not those of its code.
    code, names = getattr(method, "__code__", None), getattr(method, "__globals__", {})
    layout = code and _LAYOUTS.get(f"{names.get('__name__')}.{code.co_qualname}")
    return None if layout is None or getattr(dataset, "__getitems__", None) else layout


class ArrayAdapter(VisionDataset):
    """Stands for one of torchvision's data sets in the loader's engine. It reads that one's attributes as they are."""

    def __init__(self, dataset: Any, layout: _Layout) -> None:
        key, adapters = id(dataset), _adapters
        self._get_dataset: Callable[[], Any] = weakref.ref(dataset, lambda _: adapters.pop(key, None))
        self._name, self.layout = type(dataset).__name__, layout

    @property
    def _sample_reader(self) -> ArrayReader:  # type: ignore[override]
        return ArrayReader.from_pixels(self._view_pixels())

    def _view_pixels(self) -> Array:
        pixels = view_pixels(self._get_dataset().data, f"{self._name}.data", self.layout.channels_first)
        if pixels.shape[3] != self.layout.channels:
            raise ValueError(f"{self._name}.data must have {self.layout.channels} channel(s), not {pixels.shape[3]}")
        return pixels

    def _separate_transforms(self) -> StandardTransform | str:
        if reason := describe_computed(self._get_dataset(), "transform", "target_transform"):
            return reason
        try:
            self._view_pixels()
        except (TypeError, ValueError) as problem:
            return f"to be compiled, {problem}"
        return StandardTransform(self._get_dataset().transform, self._get_dataset().target_transform)

    def _path(self, index: int) -> str:
        return f"{self._name}.data[{index}]"

    def _target(self, index: int) -> Any:
        return self.layout.read_target(self._get_dataset(), index)

    def __getitem__(self, index: int) -> Any:
        return self._get_dataset()[index]

    def __len__(self) -> int:
        return len(self._get_dataset())


# By the id of the data set, for as long as that lives. An attribute of the data set would enter its pickles and copies.
_adapters: dict[int, ArrayAdapter] = {}
get_adapter = _adapters.get


def adapt_dataset(dataset: Any) -> Any:
    """The adapter of a data set whose `__getitem__` is a known one of torchvision's, and any other data set itself."""
    if (layout := _find_layout(dataset)) is None:
        return dataset
    if (adapter := get_adapter(id(dataset))) is None:
        adapter = _adapters.setdefault(id(dataset), ArrayAdapter(dataset, layout))
    adapter.layout = layout
    return adapter
