"""What boxes and key points share: from the user's rows and labels to one array for transforms, and back."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.targets.geometry import Size
from stoker._frontends.albumentations.targets.labels import MAX_EXACT, Decode, encode_column, encode_labels

# Up to here, a loop in Python is faster than NumPy's calls.
FEW_ROWS = 24


class TargetParams:
    def __init__(self, format: str, label_fields: Sequence[str] | None) -> None:
        if isinstance(label_fields, str):
            raise ValueError(f"label_fields must be a list of names, such as [{label_fields!r}]")
        self.format, self.label_fields = format, label_fields

    @classmethod
    def is_serializable(cls) -> bool:
        return True

    @classmethod
    def get_class_fullname(cls) -> str:
        return cls.__name__

    def to_dict_private(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"


P = TypeVar("P", bound=TargetParams)


class Packing(NamedTuple):
    """How one target was made into an array.

    Attributes:
        columns: The way back for those of the user's own columns that are encoded, by their distance from the end.
        fields: The label fields that follow those columns, with their ways back.
    """

    is_list: bool
    columns: dict[int, Decode]
    fields: list[tuple[str, Decode]]


def _read_mixed_rows(key: str, value: Any, width: int) -> tuple[Array, dict[int, Decode]]:
    """Rows that go on with text or with integers that float32 would round, and rows that are wrong."""
    rows = []
    for number, row in enumerate(value.tolist() if isinstance(value, np.ndarray) else value):
        try:
            rows.append([*map(float, row[:width]), *row[width:]])
        except (TypeError, ValueError, KeyError, IndexError, OverflowError):
            raise ValueError(f"{key}[{number}] must be a row that starts with {width} numbers, not {row!r}") from None
        if len(row) < width:
            raise ValueError(f"{key}[{number}] must have at least {width} numbers in this format, but is {row!r}")
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{key}[{number}] has {len(row)} values, but must have {len(rows[0])} as the first row has"
            )
    columns, decoders = [list(column) for column in zip(*rows, strict=True)], {}
    for at in range(width, len(columns)):
        columns[at], decode = encode_column(key, columns[at])
        if decode is not None:
            decoders[at - len(columns)] = decode
    return np.array(columns, np.float32).T.copy(), decoders


def _read_rows(key: str, value: Any, width: int) -> tuple[Array, dict[int, Decode]]:
    """A new float32 array."""
    try:
        rows = np.array(value, np.float32)
    except (TypeError, ValueError, OverflowError):
        return _read_mixed_rows(key, value, width)
    if rows.ndim == 2 and (rows.shape[1] == width or (rows.shape[1] > width and abs(rows).max() < MAX_EXACT)):
        return rows, {}
    return _read_mixed_rows(key, value, width)


def _restore_columns(rows: Array, packing: Packing) -> Any:
    if not packing.columns or not len(rows):
        return rows.tolist() if packing.is_list else np.ascontiguousarray(rows)
    restored, is_numeric = rows.tolist(), True
    for at, decode in packing.columns.items():
        for row, label in zip(restored, decode(rows[:, at]), strict=True):
            row[at], is_numeric = label, is_numeric and isinstance(label, float)
    return restored if packing.is_list else np.array(restored, np.float64 if is_numeric else object)


def _count(key: str, value: Any, items: str) -> int:
    if type(value) is list:
        return len(value)
    if isinstance(value, str | dict) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0:
        raise TypeError(f"{key} must be a list or an array of {items}, not {type(value).__name__}")
    return len(value)


def _is_blank(value: Any) -> bool:
    """`[[]]` is a way to say that there are no rows."""
    return len(value) == 1 and isinstance(row := value[0], list | tuple | np.ndarray) and not len(row)


class Processor(Generic[P]):
    """Keeps nothing between calls, so threads may share it."""

    default_data_name: ClassVar[str]
    _inner_width: ClassVar[int]

    def __init__(self, params: P) -> None:
        self.params = params

    def _get_width(self) -> int:
        """The columns of the user's format."""
        raise NotImplementedError

    def _convert_in(self, key: str, rows: Array, size: Size, given: Any, labels: list[Any]) -> Array:
        """May change `rows`, which were made from the `given` value and the `labels` of each field."""
        raise NotImplementedError

    def _convert_out(self, rows: Array, size: Size) -> Array:
        raise NotImplementedError

    def filter(self, data: Array, shape: Size) -> Array:
        """Drops the rows that break a rule of `params`. A second call changes nothing."""
        raise NotImplementedError

    def _attach_labels(self, data: dict[str, Any], key: str, rows: Array, packing: Packing) -> tuple[Array, list[Any]]:
        names, width, fields = self.params.label_fields or (), rows.shape[1], []
        joined = np.empty((len(rows), width + len(names)), np.float32)
        joined[:, :width] = rows
        for at, name in enumerate(names, width):
            fields.append(labels := data[name])
            if (count := _count(name, labels, "labels")) != len(rows):
                raise ValueError(
                    f"{name} must have one label for each of the {len(rows)} rows of {key}, but has {count}"
                )
            joined[:, at], decode = encode_labels(name, labels)
            packing.fields.append((name, decode))
        return joined, fields

    def preprocess(self, data: dict[str, Any], keys: Sequence[str], size: Size) -> dict[str, Packing]:
        """Replaces the targets in `data`. The label fields go with the main one, or else the first that has rows."""
        main, names, width = self.default_data_name, self.params.label_fields or (), self._get_width()
        for name in names:
            if name not in data:
                raise ValueError(f"the label_fields of {main} name {name!r}, which the call must pass for them alone")
        state = {}
        for key in keys if len(keys) == 1 else sorted(keys, key=main.__ne__):
            value = given = data[key]
            is_list = type(value) is list or (type(value) is not np.ndarray and isinstance(value, Sequence))
            if not _count(key, value, "rows") or _is_blank(value):
                data[key], state[key] = np.empty((0, self._inner_width), np.float32), Packing(is_list, {}, [])
                continue
            if not is_list:
                value = given = np.asarray(value)
            rows, columns = _read_rows(key, value, width)
            packing = state[key] = Packing(is_list, columns, [])
            labels: list[Any] = []
            if names:
                rows, labels = self._attach_labels(data, key, rows, packing)
                for name in names:
                    data.pop(name, None)
                names = ()
            data[key] = self._convert_in(key, rows, size, given, labels)
        if names and state:  # for the rows that a transform may add
            next(iter(state.values())).fields.extend((name, np.ndarray.tolist) for name in names)
        return state

    def postprocess(self, data: dict[str, Any], keys: Sequence[str], size: Size, state: dict[str, Packing]) -> None:
        """Filters the targets, and gives them and their labels the form that they came in."""
        if keys:
            for name in self.params.label_fields or ():
                data[name] = []
        for key in keys:
            packing, rows = state[key], self.filter(np.asarray(data[key]), size)
            if not len(rows):
                data[key] = [] if packing.is_list else np.empty((0, self._get_width()), np.float32)
                continue
            rows = self._convert_out(rows, size)
            if count := len(packing.fields):
                if rows.shape[1] < self._get_width() + count:
                    raise ValueError(
                        f"{key}: a transform must keep the last columns of the rows, which hold the labels"
                    )
                for at, (name, decode) in enumerate(packing.fields, -count):
                    data[name] = decode(rows[:, at])
                rows = rows[:, :-count]
            data[key] = _restore_columns(rows, packing)
