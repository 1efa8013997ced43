"""The text format of `file_list`: a file name and an integer label on each line.

Whitespace, a comma or a semicolon separates the two, either may be quoted, and a header line is skipped. A line that
can be read in more than one way is settled by looking for the file, and refused if that settles nothing.
"""

import codecs
import io
import os
import re
from collections.abc import Iterator

from stoker._io.locations import is_url, join_location
from stoker._io.opening import exists, open_binary

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PADDING = " \t\r\n\f\v,;\x1a"  # spreadsheets write empty cells, and DOS an end mark
_LABEL = re.compile(r"""(?P<quote>["']?)(?P<digits>[+-]?[0-9]{1,30})(?:\.0)?(?P=quote)""")  # pandas writes 3.0
_FIELDS = re.compile(r"(?P<name>.*[^ \t,;])(?P<separator>[ \t,;]+)(?P<label>[^ \t,;]+)")
_HEADER = re.compile(r"[^./0-9]*[ \t,;][^./0-9]*|sep=.?")  # a separator may be taken for padding
# The common case: a line that can be read in only one way.
_PLAIN = re.compile(r"([\w./][^\x00-\x1f,;\\\ud800-\udfff\ufeff]*\.[A-Za-z]\w{0,4})[ \t,;]([0-9]{1,9})\n?")
_FILE_NAME = re.compile(r"[^#][^\x00-\x1f\\\ud800-\udfff]*\.[A-Za-z]\w{0,4}")
_MAX_LINE_LENGTH = 1 << 16
_MAX_DOUBTS_CHECKED = 100


class _Literals:
    """Looks for files whose names include the quotes or padding around them.

    A request for every line would take hours, so a store that has none of the first hundred is not asked again.
    """

    def __init__(self, root: bytes) -> None:
        self._root, self._requests_left = root, _MAX_DOUBTS_CHECKED

    def exist(self, name: str) -> bool:
        remote = is_url(self._root) or is_url(_encode(name))
        if remote and self._requests_left == 0:
            return False
        found = _exists(self._root, name)
        self._requests_left = -1 if found else self._requests_left - remote
        return found


def read_file_list(path: str, root: bytes) -> Iterator[tuple[bytes, int]]:
    """Yields (name, label) for each line. `root` is the prefix of the names that are not absolute."""
    samples = doubts = 0
    first_missing: tuple[int, str] | None = None
    any_found = False
    literals = _Literals(root)
    for number, line in read_numbered_lines(path):
        if plain := _PLAIN.fullmatch(line):
            samples += 1
            yield _encode(plain[1]), int(plain[2])
            continue
        line = line.lstrip("\ufeff").rstrip(_PADDING)  # lists joined with `cat` keep each one's mark
        if not line or (samples == 0 and _HEADER.fullmatch(line)):
            continue
        try:
            name, label, doubtful = _parse(line, root, literals)
        except ValueError as error:
            raise ValueError(f"file_list {path!r}, line {number}: {error}") from None
        samples += 1
        doubts += doubtful
        if doubtful and doubts <= _MAX_DOUBTS_CHECKED:
            if _exists(root, name):
                any_found = True
            elif first_missing is None:
                first_missing = number, name
        yield _encode(name), label

    # Where odd names are the rule and some exist, the others are merely missing files, which fail when they are read.
    if first_missing and not (any_found and 2 * doubts > samples):
        number, name = first_missing
        raise ValueError(
            f"file_list {path!r}, line {number}: read the name as {name!r}, but {os.fsdecode(root)!r} has no such "
            f"file. {_suggest_fix(name)}"
        )


def read_names(path: str, root: bytes) -> Iterator[tuple[bytes, int]]:
    """Like `read_file_list`, for a list of bare names. All labels are 0."""
    literals = _Literals(root)
    for number, line in read_numbered_lines(path):
        if "\0" in line or len(line) >= _MAX_LINE_LENGTH - 1:
            raise ValueError(f"file_list {path!r}, line {number}: it is not a path. Is this a text file?")
        literal = line.lstrip("\ufeff").rstrip("\n")
        if name := literal.strip(_PADDING):
            yield _encode(literal if literal != name and literals.exist(literal) else name), 0


def read_numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    with open_binary(path) as raw:
        encoding = _detect_encoding(raw.peek(4096))
        # Bytes that are not UTF-8 pass through, as they may be just what the file system holds.
        errors = "surrogateescape" if encoding == "utf-8" else "strict"
        with io.TextIOWrapper(raw, encoding, errors) as text:
            try:
                yield from enumerate(iter(lambda: text.readline(_MAX_LINE_LENGTH), ""), 1)
            except UnicodeError as error:
                raise ValueError(f"file_list {path!r} is damaged or is not text ({error}). Save it as UTF-8.") from None


def _detect_encoding(head: bytes) -> str:
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    # In UTF-16 without a mark, each digit of a label stands next to a zero byte.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(2, len(head) // 64, 4 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _parse(line: str, root: bytes, literals: _Literals) -> tuple[str, int, bool]:
    """The name, the label, and whether the name may be a misreading of the line."""
    if "\0" in line or len(line) >= _MAX_LINE_LENGTH - 1:
        raise ValueError("it holds a NUL character or is too long for a path. Is this a text file?")
    fields = _FIELDS.fullmatch(line)
    label_match = fields and _LABEL.fullmatch(fields["label"])
    if not fields or not label_match:
        raise ValueError(f"expected a file name and then an integer label, such as 'cat/1.jpg 0', got {line[:200]!r}.")
    label = int(label_match["digits"])
    if not -(2**31) <= label < 2**31:
        raise ValueError(f"the label {label} does not fit in int32. Number the classes from 0.")

    name = fields["name"].lstrip(" \t")
    separator = fields["separator"].strip(" ")
    if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'":
        name = name[1:-1].replace(name[0] * 2, name[0])
        more_columns = re.search(r"""["'][ \t]*[ \t,;]["']""", name) is not None
    else:
        more_columns = name[0] == '"' or any(delimiter in name for delimiter in separator)

    if fields["separator"][-1] in " \t":
        # Quotes, commas and leading spaces can be part of a file's name.
        literal = line[: fields.start("label")].rstrip(" \t")
        if literal != name and literals.exist(literal):
            if _exists(root, name):
                raise ValueError(f"it could mean {literal!r} or {name!r}, and both exist. Rename one of them.")
            return literal, label, False
    return name, label, more_columns or not _FILE_NAME.fullmatch(name)


def _encode(name: str) -> bytes:
    # Not `os.fsencode`: what a list means must not depend on the locale.
    return name.encode("utf-8", "surrogateescape")


def _exists(root: bytes, name: str) -> bool:
    return exists(join_location(root, _encode(name)))


def _suggest_fix(name: str) -> str:
    if re.search(r"[\ud800-\udfff]", name):
        return "The line is not valid UTF-8: save the list as UTF-8."
    if "\\" in name:
        return "Separate folders with '/'."
    return "A line holds one file name and one integer label: remove titles, comments and other columns."
