"""Operators that read, write or unpack files, and that tell where a sample came from."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import Failure
from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._io.listing.file_index import FileIndex
from stoker._io.readers.files import FileSource
from stoker._ir.columns import Planned, cast, equal, require
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Port
from stoker._ir.primitives import Inflate, Tensor, make
from stoker._ir.tensors import TensorType, tensor_of, volume
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._ops.arguments import SampleInts, Vector, at_least
from stoker._ops.declaration import default, operator

_BYTES = TensorType(np.dtype(np.uint8), (None,), "")
# No byte of an LZ4 block stands for more than this many.
_LZ4_MAX_RATIO = 255


def require_bytes(call: BatchCall, port: Port) -> Batch:
    batch = call.batches[port]
    if batch.dtype != np.uint8 or batch.ndim != 1:
        problem = f"the input must be bytes (uint8 with one axis), but is {batch.dtype} with {batch.ndim} axes"
        raise TypeError(call.node.describe(problem))
    return batch


def _make_text_batch(texts: Sequence[str]) -> Batch:
    return Batch.from_samples([np.frombuffer(bytearray(os.fsencode(text)), np.uint8) for text in texts])


@operator("io.file.read", hosted=True, hints={"dont_use_mmap": False, "use_o_direct": False}, devices=("cpu",))
def read(filepaths: Port, /) -> BatchOperation:
    """Gives the bytes of the files that the samples name.

    A sample is a path as uint8, such as `np.frombuffer(os.fsencode(path), np.uint8)`. It may be padded with zeros.
    """

    def compute(call: BatchCall) -> list[Batch]:
        paths, context = require_bytes(call, filepaths), call.context
        names = [b""] * context.rows
        for row in call.rows:
            name = paths.sample(row).tobytes().rstrip(b"\0")
            if name and b"\0" not in name:
                names[row] = name
            else:
                context.fail(row, Failure(call.node, call.node.describe(f"{name[:200]!r} is not a path")))
        offsets = np.cumsum([0, *map(len, names)])
        index = FileIndex(b"./", np.frombuffer(b"".join(names), np.uint8), offsets, np.zeros(context.rows, np.int32))
        (contents, _), failures = FileSource(index).fetch(context, np.arange(context.rows))
        for row, cause in failures.items():
            if names[row]:
                context.fail(row, Failure(call.node, f"{index.name(row)}: {cause}"))
        return [contents]

    return BatchOperation(compute, lambda types: [_BYTES])


@operator("get_property", hosted=True)
def get_property(input: Port, /, *, key: Literal["source_info", "layout"]) -> BatchOperation:
    """Gives a text about each sample, as uint8.

    Args:
        key: "source_info" for the name that the sample's reader knows it by, or "layout". Either may be empty.
    """

    def compute(call: BatchCall) -> list[Batch]:
        batch = call.batches[input]
        if key == "layout":
            return [_make_text_batch([batch.layout] * batch.rows)]
        return [_make_text_batch([batch.source_of(row) if batch.source_of else "" for row in range(batch.rows)])]

    return BatchOperation(compute, lambda types: [_BYTES])


def _write_image(name: str, image: Array) -> None:
    height, width, channels = image.shape
    # Several batches are made at once, and write to the same names.
    with tempfile.TemporaryDirectory(dir=".", prefix=".") as scratch:
        Path(scratch, name).write_bytes(f"P{5 + channels // 3}\n{width} {height}\n255\n".encode() + image.tobytes())
        os.replace(Path(scratch, name), name)


@operator("dump_image", hosted=True)
def dump_image(input: Port, /, *, suffix: str = "", input_layout: Literal["HWC"] = "HWC") -> BatchOperation:
    """Saves uint8 images with 1 or 3 channels in the working directory, for debugging, and passes them on.

    A file is called `ROW-SUFFIX-0.ppm`, after the sample's place in its batch, so each batch replaces the one before.

    Args:
        suffix: Part of the files' names.
        input_layout: The order of the images' axes.
    """
    if "/" in suffix or "\0" in suffix:
        raise ValueError(f"suffix must be part of a file's name, but suffix={suffix!r}")

    def compute(call: BatchCall) -> list[Batch]:
        images, node = call.batches[input], call.node
        if images.dtype != np.uint8 or images.ndim != 3 or images.layout not in ("", input_layout):
            found = f"{images.dtype} with {images.ndim} axes and the layout {images.layout!r}"
            raise TypeError(node.describe(f"the input must be uint8 {input_layout} images, but is {found}"))
        for row in call.rows:
            image = images.sample(row)
            if image.shape[2] in (1, 3):
                _write_image(f"{row}-{suffix}-0.ppm", image)
            else:
                problem = f"an image must have 1 or 3 channels, not {image.shape[2]}"
                call.context.fail(row, Failure(node, node.describe(problem)))
        return [images.take(range(images.rows))]

    # Bad samples are replaced first, so that their substitutes are saved under the right numbers.
    return BatchOperation(compute, lambda types: [types[input]], mixes_samples=True)


def _as_tensor(numbers: Vector | None) -> Tensor:
    if numbers is None:
        return tensor_of(np.zeros((1, 0)), np.int64, (0,))
    return numbers.source or tensor_of(numbers.values, np.int64, (numbers.length,))


@operator("decoders.inflate", hints={"check_output_size": False})
def inflate(
    input: Tensor,
    /,
    *,
    shape: Annotated[SampleInts, at_least(0)],
    dtype: DataType = default(DALIDataType.UINT8),
    layout: str = "",
    algorithm: str = "LZ4",
    chunk_offsets: SampleInts | None = None,
    chunk_sizes: SampleInts | None = None,
    sequence_axis_name: str = "F",
) -> Tensor:
    """Decompresses bytes: one block a sample, or several chunks that become a new first axis.

    A block is bare, with no frame or stored size, and must hold exactly the bytes of `shape` and `dtype`.

    Args:
        shape: Of what one block holds.
        dtype: Its type.
        layout: Its layout.
        algorithm: "LZ4" is the only one.
        chunk_offsets: Where each chunk starts. Without `chunk_sizes`, it ends where the next starts or the sample ends.
        chunk_sizes: How long each chunk is. Without `chunk_offsets`, they follow each other from the sample's start.
        sequence_axis_name: The layout's letter for the axis of the chunks.
    """
    if algorithm.upper() != "LZ4":
        raise ValueError(f"algorithm must be 'LZ4', but algorithm={algorithm!r}")
    if input.dtype != np.uint8 or input.ndim != 1:
        raise TypeError(f"the input must be bytes (uint8 with one axis), but is {input.dtype} with {input.ndim} axes")
    extents: tuple[Planned, ...] = shape.entries(shape.fixed_length())
    if layout and len(layout) != len(extents):
        raise ValueError(f"layout={layout!r} must have a letter for each of the {len(extents)} numbers of shape")
    if len(sequence_axis_name) != 1:
        raise ValueError(f"sequence_axis_name must be one letter, but sequence_axis_name={sequence_axis_name!r}")

    needed = volume([cast(extent, np.float64) for extent in extents]) * dtype.itemsize
    if chunks := chunk_offsets or chunk_sizes:
        extents, layout = (chunks.length, *extents), layout and sequence_axis_name + layout
        if chunk_offsets and chunk_sizes:
            counts = chunk_offsets.length, chunk_sizes.length
            require(equal(*counts), "chunk_offsets and chunk_sizes must have as many numbers, not {} and {}", *counts)
        else:
            needed = needed * chunks.length  # such chunks share no bytes
    message = "{} bytes of LZ4 cannot hold the {:.0f} bytes that shape and dtype call for"
    require(input.shape[0] * _LZ4_MAX_RATIO >= needed, message, input.shape[0], needed)

    unpacked = Inflate(input, _as_tensor(chunk_offsets), _as_tensor(chunk_sizes))
    if dtype.kind != "b":
        return make(unpacked, dtype, extents, layout)
    return evaluate_term(saturate_cast(make(unpacked, np.uint8, extents, layout), dtype))
