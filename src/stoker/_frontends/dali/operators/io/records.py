"""Readers of files that hold many samples each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._io.readers.recordio import RecordIOSource
from stoker._io.readers.source import Reader
from stoker._io.readers.tfrecord import Feature, TFRecordSource
from stoker._io.readers.webdataset import WebdatasetSource
from stoker._ops.arguments import ArgumentKind, Paths, Strings, kind_of
from stoker._ops.declaration import operator

_READER: dict[str, Any] = {"hosted": True, "is_source": True, "random": True, "devices": ("cpu",)}


def _to_features(value: Any) -> dict[str, Feature]:
    if not isinstance(value, Mapping) or not value:
        raise TypeError("a dict with at least one feature")
    if not all(isinstance(name, str) and isinstance(feature, Feature) for name, feature in value.items()):
        raise TypeError("a dict from names to results of stoker.tfrecord's FixedLenFeature and VarLenFeature")
    return dict(value)


Features = Annotated[dict[str, Feature], ArgumentKind(_to_features, "dict[str, Any]", opaque=True)]
DataTypes = Annotated[tuple[DType, ...], replace(kind_of(DataType), many=True)]


class RecordOrder(Order):
    # These readers may be given both kinds of shuffling, and the one after each epoch includes the other.
    def __post_init__(self) -> None:
        if self.shuffle_after_epoch:
            object.__setattr__(self, "random_shuffle", False)
        super().__post_init__()


@operator(
    "readers.tfrecord",
    outputs=lambda arguments: len(arguments["features"]),
    outputs_named_by="features",
    positional=("path", "index_path", "features"),
    hints=READER_HINTS | {"use_o_direct": False},
    **_READER,
)
def tfrecord(*, path: Paths, index_path: Paths | None = None, features: Features, order: RecordOrder) -> Reader:
    """Reads `tf.train.Example`s from TFRecord files, and gives a dict with a node for each feature.

    Every record's checksums are verified.

    Args:
        path: The files, which must not be compressed.
        index_path: An index for each file, as `tfrecord2idx` writes it. Without them, the files are walked when the
            pipeline is built.
        features: For each feature's name, a `tfrecord.FixedLenFeature` or a `tfrecord.VarLenFeature`.
    """
    return order.make_reader(TFRecordSource(path, index_path, features))


@operator("readers.webdataset", outputs=lambda arguments: len(arguments["ext"]), hints=READER_HINTS, **_READER)
def webdataset(
    *,
    paths: Paths,
    ext: Strings,
    index_paths: Paths | None = None,
    dtypes: DataTypes | None = None,
    missing_component_behavior: str = "",
    case_sensitive_extensions: bool = True,
    order: RecordOrder,
) -> Reader:
    """Reads samples from tar files, and gives the contents of one member for each entry of `ext`.

    Members make a sample when their paths agree up to the first dot of the file name. What follows that dot is the
    extension. A link gives its target's contents. Hidden files and folders are left out.

    Args:
        paths: The tar files, which must not be compressed.
        ext: The extension for each output. With alternatives, as in "jpg;png", the sample's first match is taken.
        index_paths: An index for each file, as `wds2idx` writes it. Without them, the files are walked when the
            pipeline is built.
        dtypes: The type that each output's bytes are taken for. By default, uint8.
        missing_component_behavior: For a sample that lacks an extension: "empty" (the default) gives an empty output,
            "skip" leaves the sample out, and "error" stops the pipeline from being built.
        case_sensitive_extensions: Whether `ext` tells upper from lower case.
    """
    when_missing = missing_component_behavior.lower() or "empty"
    if when_missing not in ("empty", "skip", "error"):
        raise ValueError(
            "missing_component_behavior must be 'empty', 'skip' or 'error', "
            f"but missing_component_behavior={missing_component_behavior!r}"
        )
    if dtypes and len(dtypes) != len(ext):
        raise ValueError(f"dtypes has {len(dtypes)} entries, but ext has {len(ext)}. Give a type for each output")
    source = WebdatasetSource(
        paths,
        index_paths,
        ext,
        dtypes or [np.dtype(np.uint8)] * len(ext),
        case_sensitive=case_sensitive_extensions,
        when_missing=when_missing,
    )
    return order.make_reader(source)


@operator("readers.mxnet", outputs=2, hints=READER_HINTS, **_READER)
def mxnet(*, path: Paths, index_path: Paths | None = None, order: RecordOrder) -> Reader:
    """Reads MXNet's RecordIO files, and gives each record's encoded image and its labels (float32, with one axis).

    Args:
        path: The .rec files.
        index_path: An .idx file for each, or one whose offsets run through all of them. Without any, the files are
            walked when the pipeline is built.
    """
    return order.make_reader(RecordIOSource(path, index_path))
