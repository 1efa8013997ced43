"""Which of a record's fields the user means, and what each format has to tell of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.stored import stored_as
from stoker._frontends.vision.datasets.records.values import Kind

# Every sample has these, unless a field is called so.
KEY, URL, INDEX = PSEUDO_FIELDS = "__key__", "__url__", "__index__"
_USUAL_IMAGES = "image", "image/encoded", "img", "jpg", "jpeg", "png", "webp"
# Labels go before captions, and those before the rest.
_USUAL_TARGETS = "cls", "label", "labels", "class", "image/class/label", "target", "txt", "text", "caption", "json"
_SUFFIXES = set(Kind) - {Kind.IMAGE, Kind.ANY}
_FIELDS_SHOWN = 60

# A field's name in the files, and its `Kind`.
Column = tuple[str, str]


class Table(Protocol):
    """One format's files. Its fields are known at once, and its samples after `open`.

    Attributes:
        kinds: The `Kind` of each field.
        images: The fields that hold images, as far as can be told.
        source: Has `len`, `path` and `remote`, as the pipelines' readers use them.
    """

    kinds: dict[str, str]
    images: list[str]
    source: Any

    @property
    def file_sizes(self) -> Sequence[int]: ...

    def find(self, alternatives: Sequence[str]) -> Column | None:
        """None if no sample seems to have any of them."""

    def assume(self, alternatives: Sequence[str], kind: str) -> Column | None:
        """A field that was not seen, but that other samples may have. None if there can be no such field."""

    def open(self, image: str, columns: Sequence[str]) -> None: ...

    def with_columns(self, columns: Sequence[str]) -> "Table":
        """A table of the same samples that can read these. It may be this one."""

    def locate(self, sample: int) -> tuple[int, int]:
        """The number of the sample's file, and its own number there."""

    def get_key(self, sample: int) -> str | None:
        """None if the format has no keys."""

    def read(
        self, context: BatchContext, samples: Array, with_images: bool, columns: Sequence[Column]
    ) -> tuple[Batch | None, list[list[Any]], dict[int, str]]:
        """The images' bytes, each column's values with None for those that are missing, and the rows that failed."""

    def read_starts(self, context: BatchContext, samples: Array, length: int) -> tuple[Batch, dict[int, str]]:
        """At least the first `length` bytes of each image."""


@stored_as("datasets/record-field")
class Field:
    """The value under `path` in a column, as a `kind`. `name` is what the user has called it."""

    def __init__(self, name: str, column: Column, path: Sequence[str] = (), kind: str = Kind.ANY) -> None:
        self.name, self.column, self.path, self.kind = name, (column[0], str(column[1])), tuple(path), str(kind)


class Targets(NamedTuple):
    """`keys` is None for a lone field, empty for a tuple, and otherwise has those of a dict."""

    fields: list[Field]
    keys: list[Any] | None


def find_first(kinds: Mapping[str, str], alternatives: Sequence[str]) -> Column | None:
    return next(((name, kinds[name]) for name in alternatives if name in kinds), None)


def list_fields(table: Table) -> str:
    names = [*map(repr, table.kinds)]
    more = f" and {len(names) - _FIELDS_SHOWN} more" if len(names) > _FIELDS_SHOWN else ""
    return f"The samples have {', '.join(names[:_FIELDS_SHOWN]) or 'no fields'}{more}"


def _check_name(argument: str, name: Any) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{argument} takes the names of fields, not {name!r}")


def choose_image(table: Table, image: str | Sequence[str] | None) -> str:
    if image is None:
        found = [name for name in table.images if name in _USUAL_IMAGES] or table.images
        if len(found) != 1:
            problem = f"{' and '.join(map(repr, found))} may each be the image" if found else "no image was found"
            raise ValueError(f"{problem}, so name it with image=. {list_fields(table)}")
        return found[0]
    names: Sequence[Any] = image if isinstance(image, list | tuple) else [image]
    for name in names:
        _check_name("image", name)
    if (column := table.find([part for name in names for part in name.split(";")])) is None:
        raise ValueError(f"image={image!r} is no field. {list_fields(table)}")
    if column[1] not in (Kind.IMAGE, Kind.BYTES):
        raise ValueError(f"image={image!r} does not hold image files. {list_fields(table)}")
    return column[0]


def _split_kind(name: str) -> tuple[str, str | None]:
    stem, _, suffix = name.rpartition(":")
    return (stem, suffix) if stem and suffix in _SUFFIXES else (name, None)


def find_field(table: Table, name: str) -> Field | None:
    """Reads `column;alternative.key.key:kind`. A column's own name may hold any of these signs."""
    if (column := find_first(table.kinds, [name])) is not None:
        return Field(name, table.find([name]) or column)
    stem, kind = _split_kind(name)
    if (column := table.find(stem.split(";"))) is not None:
        return Field(name, (column[0], kind or column[1]))
    if stem in PSEUDO_FIELDS:
        return Field(name, (stem, kind or Kind.ANY))
    parts = stem.split(".")
    for end in range(len(parts) - 1, 0, -1):
        column = table.find(".".join(parts[:end]).split(";"))
        if column is not None and column[1] not in (Kind.IMAGE, Kind.INT, Kind.FLOAT, Kind.NPY):
            outer = Kind.JSON if column[1] in (Kind.STR, Kind.BYTES) else column[1]
            return Field(name, (column[0], outer), parts[end:], kind or Kind.ANY)
    return None


def require_field(table: Table, argument: str, name: str) -> Field:
    """A name with a kind is taken on trust where only some samples have been looked at."""
    _check_name(argument, name)
    if (field := find_field(table, name)) is not None:
        return field
    stem, kind = _split_kind(name)
    if kind and (column := table.assume(stem.split(";"), kind)) is not None:
        return Field(name, column)
    advice = f". If only a few samples have it, add its type, as in '{stem}:str'" * bool(table.assume([stem], Kind.STR))
    raise ValueError(f"{argument} names {name!r}, which is no field. {list_fields(table)}{advice}")


def _detect_target(table: Table, image: str) -> str:
    """It does not fall back on the index while there are other fields, since that could be taken for a label."""
    if found := find_first(table.kinds, _USUAL_TARGETS):
        return found[0]
    if table.kinds.keys() - image.split(";"):
        raise ValueError(
            f"no field has a usual name for a label or a caption, so name one with target=, or give target={INDEX!r} "
            f"if you need none. {list_fields(table)}"
        )
    return INDEX


def choose_targets(table: Table, target: Any, image: str) -> Targets:
    keys: list[Any] | None
    if isinstance(target, Mapping):
        names, keys = [*target.values()], [*target]
    elif isinstance(target, list | tuple):
        names, keys = [*target], []
    else:
        names, keys = [_detect_target(table, image) if target is None else target], None
    if not names:
        raise ValueError(f"target={target!r} names no field. Give {INDEX!r} if you need none")
    return Targets([require_field(table, "target", name) for name in names], keys)
