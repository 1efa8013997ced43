"""Data sets with a folder for each class. Hidden files and folders are neither samples nor classes."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import PIL.Image

from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.base import (
    Function,
    StandardTransform,
    VisionDataset,
    describe_computed,
    describe_override,
)
from stoker._frontends.vision.datasets.files import read_image_file
from stoker._frontends.vision.datasets.scan import list_visible, scan_classes
from stoker._frontends.vision.peer import find_base

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

_Path = str | os.PathLike[str]
_Extensions = str | tuple[str, ...]
_Filter = Callable[[str], bool]


def has_file_allowed_extension(filename: str, extensions: _Extensions) -> bool:
    """Whether the name, in lower case, ends in one of the extensions."""
    return filename.lower().endswith(extensions if isinstance(extensions, str) else tuple(extensions))


def is_image_file(filename: str) -> bool:
    """Whether the name has one of `IMG_EXTENSIONS`."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def pil_loader(path: _Path) -> PIL.Image.Image:
    """The file as an RGB image. As in Pillow, it is not turned by its EXIF tag; 16-bit grey is scaled."""
    return read_image_file(path)


default_loader = pil_loader


def find_classes(directory: _Path) -> tuple[list[str], dict[str, int]]:
    """The sorted names of the folders in a folder, and the label of each."""
    classes = sorted(entry.name for entry in list_visible(os.fspath(directory)) if entry.is_dir())
    if not classes:
        raise FileNotFoundError(f"{os.fspath(directory)!r} has no class folders. The layout is root/class/file")
    return classes, {name: label for label, name in enumerate(classes)}


@stored_as("datasets/listing")
class _Listing:
    """The (path, label) pairs of `make_dataset`, packed into a few bytes a file."""

    def __init__(
        self,
        directory: _Path,
        labels: Mapping[str, int] | None,
        extensions: _Extensions | None,
        is_valid_file: _Filter | None,
        allow_empty: bool,
    ) -> None:
        self._root = root = os.path.expanduser(directory)
        labels = find_classes(root)[1] if labels is None else labels
        if not labels:
            raise ValueError("class_to_idx is empty")
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("give either extensions or is_valid_file")
        accepts = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
        self._index, empty = scan_classes(root, labels, accepts)
        self._labels = [labels[name] for name in sorted(labels)]
        if empty and not allow_empty:
            rule = "passes is_valid_file" if extensions is None else f"ends in {extensions}"
            raise FileNotFoundError(f"in {root!r}, the classes {empty} have no file that {rule}. See allow_empty")

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: int) -> tuple[str, int]:
        return os.path.join(self._root, self._index.name(index)), self._labels[self._index.labels[index]]

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return map(self.__getitem__, range(len(self)))

    def targets(self) -> list[int]:
        return [self._labels[class_index] for class_index in self._index.labels.tolist()]


def make_dataset(
    directory: _Path,
    class_to_idx: dict[str, int] | None = None,
    extensions: _Extensions | None = None,
    is_valid_file: _Filter | None = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """The path and the label of each file under the class folders, in sorted order."""
    return list(_Listing(directory, class_to_idx, extensions, is_valid_file, allow_empty))


def _assign(dataset: object, name: str, value: object) -> None:
    """A subclass's property without a setter stands in for the value."""
    if getattr(getattr(type(dataset), name, None), "fset", True) is not None:
        setattr(dataset, name, value)


def get_samples(dataset: "DatasetFolder") -> Any:
    """The paths and labels, without making a list of them. It is no method, since subclasses have names like it."""
    is_packed = "_listing" in vars(dataset) and "samples" not in vars(dataset) and not hasattr(type(dataset), "samples")
    return dataset._listing if is_packed else dataset.samples


class DatasetFolder(VisionDataset, find_base("datasets.folder", "DatasetFolder")):  # type: ignore[misc]
    """The files under `root/class/`, each labelled with its class's index in sorted order.

    Args:
        loader: Makes a sample from a path.
        extensions: The extensions of the files to take.
        is_valid_file: Tells from a path whether to take it, instead of `extensions`.
        allow_empty: Whether a class may have no file.

    Attributes:
        samples: The paths and labels. The list is made when it is first used, and can then be changed.
        targets: The labels.
    """

    samples: list[tuple[str, Any]]
    targets: list[Any]

    def __init__(
        self,
        root: _Path,
        loader: Callable[[str], Any],
        extensions: tuple[str, ...] | None = None,
        transform: Function | None = None,
        target_transform: Function | None = None,
        is_valid_file: _Filter | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.loader, self.extensions = loader, extensions
        # Each of these would miss, or hide, the lists that are made on first use.
        replaced = describe_override(self, DatasetFolder, "make_dataset", "__getattr__", "samples", "targets")
        if replaced or getattr(make_dataset, "__globals__", None) is not globals():
            options: Any = {"extensions": extensions, "is_valid_file": is_valid_file, "allow_empty": allow_empty}
            samples = self.make_dataset(self.root, class_to_idx=self.class_to_idx, **options)
            _assign(self, "samples", samples)
            _assign(self, "targets", [sample[1] for sample in samples])
        else:
            self._listing = _Listing(self.root, self.class_to_idx, extensions, is_valid_file, allow_empty)

    @staticmethod
    def make_dataset(
        directory: _Path,
        class_to_idx: dict[str, int],
        extensions: tuple[str, ...] | None = None,
        is_valid_file: _Filter | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """Override it to list the samples in another way."""
        if class_to_idx is None:
            raise ValueError("class_to_idx is required")
        return make_dataset(directory, class_to_idx, extensions, is_valid_file, allow_empty)

    def find_classes(self, directory: _Path) -> tuple[list[str], dict[str, int]]:
        """Override it to choose or to number the classes in another way."""
        return find_classes(directory)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in ("samples", "targets") or "_listing" not in vars(self):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return vars(self).setdefault(name, list(self._listing) if name == "samples" else self._listing.targets())

    def _separate_transforms(self) -> StandardTransform | str:
        if reason := describe_override(self, DatasetFolder, "__getitem__", "__getitems__", "_path", "_target"):
            return reason
        if reason := describe_computed(self, "loader", "transform", "target_transform"):
            return reason
        if self.loader is not pil_loader:
            return "the data set's loader is the user's code"
        return StandardTransform(self.transform, self.target_transform)

    def _path(self, index: int) -> str:
        return os.fspath(get_samples(self)[index][0])  # type: ignore[no-any-return]

    def _target(self, index: int) -> Any:
        return get_samples(self)[index][1]

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, target = get_samples(self)[index]
        sample = self.loader(path)
        return StandardTransform(self.transform, self.target_transform)(sample, target)

    def __len__(self) -> int:
        return len(get_samples(self))


class ImageFolder(DatasetFolder, find_base("datasets.folder", "ImageFolder")):  # type: ignore[misc]
    """A `DatasetFolder` of images, which the transform gets as RGB PIL images."""

    def __init__(
        self,
        root: _Path,
        transform: Function | None = None,
        target_transform: Function | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: _Filter | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        if describe_override(self, ImageFolder, "imgs"):
            _assign(self, "imgs", self.samples)

    @functools.cached_property
    def imgs(self) -> list[tuple[str, Any]]:
        """Another name for `samples`."""
        return self.samples
