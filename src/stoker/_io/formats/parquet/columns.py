"""Finds a column or a nested field in a schema, and tells what its cells become."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types

from stoker._core.enums import DType

_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType
_TEXTS = pa.string(), pa.large_string(), pa.string_view()
_BINARIES = pa.binary(), pa.large_binary(), pa.binary_view()
_MAX_NAMES_SHOWN = 60
UINT8 = np.dtype(np.uint8)


class Form(NamedTuple):
    """What a column's cells become in a batch.

    Attributes:
        kind: "null" is a column of nothing else, which fits any other. "objects" hold bytes, and have no array.
        dtype: None for lists that are all empty.
        shape: An extent is None where it varies.
    """

    kind: Literal["null", "binary", "text", "numbers", "json", "objects"]
    dtype: DType | None = UINT8
    shape: tuple[int | None, ...] = (None,)

    @property
    def is_bytes(self) -> bool:
        return self.kind in ("binary", "text")

    @property
    def axes(self) -> int:
        """Those that a cell's size does not tell."""
        return len(self.shape) * (self.kind == "numbers")

    def join(self, other: "Form") -> "Form | None":
        """The form that holds the cells of both, if there is one."""
        if self == other or "null" in (self.kind, other.kind):
            return other if self.kind == "null" else self
        if self.is_bytes and other.is_bytes:
            return Form("binary")
        if self.kind != "numbers" or other.kind != "numbers" or len(self.shape) != len(other.shape):
            empty, full = (self, other) if self.dtype is None else (other, self)
            return full if empty.dtype is None and not full.is_bytes and len(full.shape) >= len(empty.shape) else None
        dtypes = [dtype for dtype in (self.dtype, other.dtype) if dtype is not None]
        shape = tuple(own if own == theirs else None for own, theirs in zip(self.shape, other.shape, strict=True))
        return Form("numbers", np.result_type(*dtypes) if dtypes else None, shape)


class Column(NamedTuple):
    """A column of one file.

    Attributes:
        path: The names that lead to it, through any lists. For an image they lead on to its bytes.
        leaves: The numbers of Parquet's own columns that hold it.
        is_categorical: Whether its dictionary came from the user, and not from the writer.
        link: For an image, the name of the field with its path, for cells without bytes.
    """

    path: tuple[str, ...]
    leaves: range
    type: pa.DataType
    form: Form
    is_categorical: bool
    link: str | None = None


def unwrap(kind: pa.DataType) -> pa.DataType:
    while isinstance(kind, pa.BaseExtensionType | pa.DictionaryType):
        kind = kind.value_type if types.is_dictionary(kind) else kind.storage_type
    return kind


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and not types.is_map(kind)


def _is_binary(kind: pa.DataType) -> bool:
    return kind in _BINARIES or types.is_fixed_size_binary(kind)


def _list_leaves(kind: pa.DataType) -> Iterator[pa.DataType]:
    if not (kind := unwrap(kind)).num_fields:
        yield kind
    for number in range(kind.num_fields):
        yield from _list_leaves(kind.field(number).type)


def _is_file(kind: pa.DataType) -> bool:
    """Whether it is a struct like Hugging Face's for images, audio and video."""
    if not types.is_struct(kind) or kind.get_field_index("bytes") < 0:
        return False
    return _is_binary(contents := unwrap(kind.field("bytes").type)) or bool(types.is_null(contents))


def _find_form(kind: pa.DataType) -> Form:
    if types.is_null(kind):
        return Form("null")
    if _is_binary(kind) or kind in _TEXTS:
        return Form("text" if kind in _TEXTS else "binary")
    shape, item = [], kind
    while is_list(item):
        shape.append(getattr(item, "list_size", None))
        item = unwrap(item.value_type)
    if types.is_null(item):
        return Form("numbers", None, tuple(shape))
    if types.is_boolean(item):
        return Form("numbers", np.dtype(bool), tuple(shape))
    if types.is_integer(item) or types.is_floating(item) or types.is_temporal(item) or types.is_decimal(item):
        letter = "u" if types.is_unsigned_integer(item) else "f" if types.is_floating(item) else "i"
        dtype = np.dtype("f8" if types.is_decimal(item) else f"{letter}{item.byte_width}")
        return Form("numbers", dtype, tuple(shape))
    return Form("objects" if any(map(_is_binary, _list_leaves(kind))) else "json")


def _list_fields(fields: Any, path: tuple[str, ...], leaf: int, lists: tuple[int, ...]) -> Iterator[Column]:
    """Every field at any depth. `lists` has the size of each list around them, or -1."""
    for field in fields:
        kind = whole = unwrap(field.type)
        own, leaves = (*path, field.name), range(leaf, leaf := leaf + len([*_list_leaves(kind)]))
        for size in reversed(lists):
            whole = pa.list_(whole, size)
        yield Column(own, leaves, whole, _find_form(whole), types.is_dictionary(field.type))
        inner = lists
        while is_list(kind):
            kind, inner = unwrap(kind.value_type), (*inner, getattr(kind, "list_size", -1))
        if types.is_struct(kind):
            yield from _list_fields(kind, own, leaves.start, inner)


def list_columns(schema: pa.Schema) -> dict[str, Column]:
    """By their dotted names. An image stands for its bytes."""
    by_path = {column.path: column for column in _list_fields(schema, (), 0, ())}
    columns: dict[str, Column] = {}
    # Of "a.b" and the field b of a, the shorter path wins.
    for path, column in sorted(by_path.items(), key=lambda item: len(item[0])):
        if _is_file(column.type):
            link = by_path.get((*path, "path"))
            has_link = link is not None and link.form.is_bytes
            column = by_path[(*path, "bytes")]._replace(link=".".join(path) + ".path" if has_link else None)
            column = column._replace(form=Form("binary"))
        columns.setdefault(".".join(path), column)
    return columns


def describe_columns(columns: dict[str, Column]) -> str:
    more = f" and {len(columns) - _MAX_NAMES_SHOWN} more" * (len(columns) > _MAX_NAMES_SHOWN)
    return ", ".join(map(repr, [*columns][:_MAX_NAMES_SHOWN])) + more


def find_feature(schema: pa.Schema, name: str) -> dict[str, Any]:
    """What Hugging Face's `datasets` has noted of a column, such as {"_type": "Image"}. Empty if nothing."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for part in [name] if name in feature else name.split("."):
            feature = feature[part]
            while isinstance(feature, list) or feature.get("_type") in ("List", "LargeList", "Sequence"):
                feature = feature[0 if isinstance(feature, list) else "feature"]
        return dict(feature)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return {}
