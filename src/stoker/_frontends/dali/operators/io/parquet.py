"""The reader of Parquet files."""

from typing import Annotated

from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._io.readers.parquet import DEFAULT_WINDOW_BYTES
from stoker._io.readers.source import Reader
from stoker._ops.arguments import Paths, Strings, at_least
from stoker._ops.declaration import operator
from stoker._runtime.workers.threads import Threads


@operator(
    "readers.parquet",
    outputs=lambda arguments: len(arguments["columns"]) or 1,  # without an output, nothing would say why
    hosted=True,
    is_source=True,
    random=True,
    hints=READER_HINTS,
    devices=("cpu",),
)
def parquet(
    *, paths: Paths, columns: Strings, window_bytes: Annotated[int, at_least(1)] = DEFAULT_WINDOW_BYTES, order: Order
) -> Reader:
    """Reads the rows of Parquet files, and gives an output for each entry of `columns`. It needs the `parquet` extra.

    An image of Hugging Face's or a binary cell gives its bytes, for a decoder, and a string its UTF-8. Numbers and
    booleans keep their type, and have an axis for each list around them. Other cells give JSON. A null is a bad sample.

    Args:
        paths: Files, folders or patterns such as "data/train-*.parquet", on a disk or as URLs.
        columns: The names of columns, or of nested fields, as in "objects.bbox".
        window_bytes: Uncompressed images are fetched one by one, and all else by row groups, which are held in memory.
            If those take more than this, a shuffle mixes the row groups, and then the rows within a window of this
            size. The reader holds two such windows.
    """
    from stoker._io.readers.parquet.files import ParquetFiles
    from stoker._io.readers.parquet.source import ParquetSource

    if not columns:
        raise ValueError("columns is empty. Give the name of at least one")
    return order.make_reader(ParquetSource(ParquetFiles("paths", paths), columns, (), window_bytes, Threads))
