"""A form that can be compiled of those of torchvision's data sets that hold one array, a folder or COCO's files."""

import contextlib
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import PIL.Image

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.datasets.arrays import ArrayReader, view_pixels
from stoker._frontends.vision.datasets.base import StandardTransform, VisionDataset, describe_computed
from stoker._frontends.vision.datasets.files import ImageFiles
from stoker._io.readers.files import read_file
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.decoders import PEER_DECODER
from stoker._ops.decoding import read_if_deferred

_PROBES = 8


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


class Adapter(VisionDataset):
    """Stands for one of torchvision's data sets in the loader's engine. It reads that one's attributes as they are."""

    def __init__(self, dataset: Any, method: str) -> None:
        key, adapters = id(dataset), _adapters
        self._get_dataset: Callable[[], Any] = weakref.ref(dataset, lambda _: adapters.pop(key, None))
        self._name, self.method = type(dataset).__name__, method

    def __getitem__(self, index: int) -> Any:
        return self._get_dataset()[index]

    def __len__(self) -> int:
        return len(self._get_dataset())


class _ArrayAdapter(Adapter):
    @property
    def _sample_reader(self) -> ArrayReader:  # type: ignore[override]
        return ArrayReader.from_pixels(self._view_pixels())

    def _view_pixels(self) -> Array:
        layout = _LAYOUTS[self.method]
        pixels = view_pixels(self._get_dataset().data, f"{self._name}.data", layout.channels_first)
        if pixels.shape[3] != layout.channels:
            raise ValueError(f"{self._name}.data must have {layout.channels} channel(s), not {pixels.shape[3]}")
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
        return _LAYOUTS[self.method].read_target(self._get_dataset(), index)


def _name_code(function: Any) -> str:
    """A wrapper may have copied a function's own names, but not those of its code."""
    code, names = getattr(function, "__code__", None), getattr(function, "__globals__", {})
    return "" if code is None else f"{names.get('__name__')}.{code.co_qualname}"


class _FileAdapter(Adapter):
    _sample_reader = ImageFiles(PEER_DECODER)

    def _is_mostly_native(self) -> bool:
        """Judged by a few files. Pillow decodes the others, which worker processes do faster than threads."""
        context, indices, count = make_sample_context(), range(0, len(self), -(-len(self) // _PROBES) or 1), 0
        for index in indices:
            with contextlib.suppress(BadSampleError):
                sample = read_file(context, self._path(index), defers_large=True)
                content = read_if_deferred(context, sample, PEER_DECODER)
                count += PEER_DECODER.read_native_header(content, context.max_pixels) is not None
        return 4 * count >= 3 * len(indices) > 0

    def _find_transforms(self, dataset: Any) -> Any:
        """What has the `transform` and the `target_transform`, or the reason why the data set has to be called."""
        raise NotImplementedError

    def _separate_transforms(self) -> StandardTransform | str:
        if isinstance(found := self._find_transforms(self._get_dataset()), str):
            return found
        if _name_code(PIL.Image.open) != "PIL.Image.open":
            return "PIL.Image.open is patched"
        try:
            if not self._is_mostly_native():
                return f"the files of {self._name} are not mostly PNG, WebP or JPEG that the seek index serves"
        except (TypeError, ValueError, LookupError) as problem:
            return f"the samples of {self._name} are unusual: {problem}"
        return StandardTransform(found.transform, found.target_transform)


class _FolderAdapter(_FileAdapter):
    def _find_transforms(self, dataset: Any) -> Any:
        if reason := describe_computed(dataset, "samples", "loader", "transform", "target_transform"):
            return reason
        loader = dataset.loader
        if (
            _name_code(loader) == f"{_FOLDER}.default_loader"
            and sys.modules["torchvision"].get_image_backend() == "PIL"
        ):
            loader = loader.__globals__["pil_loader"]
        return dataset if _name_code(loader) == f"{_FOLDER}.pil_loader" else "the data set's loader is the user's code"

    def _path(self, index: int) -> str:
        return os.fsdecode(self._get_dataset().samples[index][0])

    def _target(self, index: int) -> Any:
        return self._get_dataset().samples[index][1]


class _CocoAdapter(_FileAdapter):
    def _find_transforms(self, dataset: Any) -> Any:
        if reason := describe_computed(dataset, "ids", "root", "transforms"):
            return reason
        for name in ("_load_image", "_load_target"):
            if not _name_code(getattr(dataset, name)).startswith(f"{_COCO}."):
                return f"{self._name}.{name} is the user's code"
        if dataset.transforms is None:
            return StandardTransform()
        if _name_code(type(dataset.transforms).__call__) != "torchvision.datasets.vision.StandardTransform.__call__":
            return "the data set's transforms take each sample's annotations"
        return dataset.transforms

    def _path(self, index: int) -> str:
        dataset = self._get_dataset()
        return os.path.join(dataset.root, dataset.coco.loadImgs(dataset.ids[index])[0]["file_name"])  # type: ignore[no-any-return]

    def _target(self, index: int) -> Any:
        dataset = self._get_dataset()
        return dataset._load_target(dataset.ids[index])


_FOLDER, _COCO = "torchvision.datasets.folder", "torchvision.datasets.coco"
# By the name of a data set's `__getitem__`.
_ADAPTER_CLASSES: dict[str, type[Adapter]] = {
    **dict.fromkeys(_LAYOUTS, _ArrayAdapter),
    f"{_FOLDER}.DatasetFolder.__getitem__": _FolderAdapter,
    f"{_COCO}.CocoDetection.__getitem__": _CocoAdapter,
}

# By the id of the data set, for as long as that lives. An attribute of the data set would enter its pickles and copies.
_adapters: dict[int, Adapter] = {}
get_adapter = _adapters.get


def adapt_dataset(dataset: Any) -> Any:
    """The adapter of a data set whose `__getitem__` is a known one of torchvision's, and any other data set itself."""
    method = _name_code(getattr(type(dataset), "__getitem__", None))
    if method not in _ADAPTER_CLASSES or "__getitem__" in vars(dataset) or getattr(dataset, "__getitems__", None):
        return dataset
    if (adapter := get_adapter(id(dataset))) is None or adapter.method != method:
        adapter = _adapters[id(dataset)] = _ADAPTER_CLASSES[method](dataset, method)
    return adapter


def has_class_numbers(dataset: Any) -> bool:
    """Whether it is one of torchvision's that can be compiled, and whose targets are labels."""
    return isinstance(adapt_dataset(dataset), _ArrayAdapter | _FolderAdapter)
