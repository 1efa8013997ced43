"""The Parquet format. pyarrow decodes all but pages of byte strings, which it can neither seek nor fetch by range.

Nothing here opens a file. What needs bytes is a `Reading`: a generator that yields an offset and a length, and is sent
those bytes. So the reads of many can wait for a network together.
"""

from collections.abc import Generator
from typing import TypeVar

from stoker._core.batch import Array

try:
    import pyarrow.parquet  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("reading Parquet needs pyarrow: pip install 'stoker[parquet]'", name="pyarrow") from error

T = TypeVar("T")
Reading = Generator[tuple[int, int], Array, T]
