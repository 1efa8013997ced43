"""Arrays from NumPy's .npy files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from stoker._core.batch import Batch
from stoker._core.context import Failure
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.geometry.bounds import Bounds
from stoker._frontends.dali.operators.geometry.slice_window import SliceWindow
from stoker._frontends.dali.operators.io.files import require_bytes
from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._io.formats.npy import decode_arrays
from stoker._io.listing.file_index import index_file_list, index_files, index_unlabelled_folder
from stoker._io.readers.npy import NpySource
from stoker._io.readers.source import Reader
from stoker._ir.columns import is_known
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Port
from stoker._ir.primitives import Tensor
from stoker._ir.terms import saturate_array
from stoker._ops.arguments import FINITE, Ints, Path, Paths, SampleFloats, SampleInts, Vector
from stoker._ops.declaration import operator

_Fractions = Annotated[SampleFloats, FINITE]
_HINTS = READER_HINTS | {"cache_header_information": False, "register_buffers": True, "use_o_direct": False}
_COORDINATES = ("roi_start", "rel_roi_start", "roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape")
# The largest float32 below 2**63.
_MAX_FILL = 2.0**63 - 2.0**39


@dataclass(frozen=True)
class Region:
    """The part of each array that is wanted.

    Args:
        roi_start: The region's first index on each of `roi_axes`, 0 by default.
        rel_roi_start: The same, as a share of the array's extent.
        roi_end: The index after its last. By default it reaches the end of the array.
        rel_roi_end: The same, as a share of the array's extent.
        roi_shape: Its extent, in place of an end.
        rel_roi_shape: The same, as a share of the array's extent.
        roi_axes: The axes that these are for, by default all. Negative ones count from the last.
        out_of_bounds_policy: "error" refuses a region that reaches outside the array, "trim_to_shape" cuts it down,
            and "pad" extends the array.
        fill_value: What "pad" writes, rounded and clamped to the array's type.
    """

    roi_start: SampleInts | None = None
    rel_roi_start: _Fractions | None = None
    roi_end: SampleInts | None = None
    rel_roi_end: _Fractions | None = None
    roi_shape: SampleInts | None = None
    rel_roi_shape: _Fractions | None = None
    roi_axes: Ints = ()
    out_of_bounds_policy: Literal["error", "trim_to_shape", "pad"] = "error"
    fill_value: float = 0.0


@operator("readers.numpy")
def _read_region(arrays: Tensor, /, *, region: Region) -> Tensor:
    vectors = {name.replace("roi_", ""): getattr(region, name) for name in _COORDINATES}
    corners = {name: vector for name, vector in vectors.items() if vector and not is_known(vector.length, 0)}
    if not all(-arrays.ndim <= axis < arrays.ndim for axis in region.roi_axes):
        raise ValueError(f"roi_axes={list(region.roi_axes)} must be axes of the arrays, which have {arrays.ndim}")
    axes = Vector("roi_axes", np.array([region.roi_axes], np.int64), len(region.roi_axes))
    spans = SliceWindow(axes=axes, **corners).compute_spans(arrays.shape, "", None, None, frozenset())
    fill = float(saturate_array(np.array([region.fill_value]), arrays.dtype)[0])
    if arrays.dtype.kind != "f":
        fill = max(-_MAX_FILL, min(fill, _MAX_FILL))
    return Bounds(region.out_of_bounds_policy, (fill,)).read(arrays, spans, None, "")


def _has_region(arguments: Mapping[str, Any]) -> bool:
    return any(arguments.get(name, ()) != () for name in _COORDINATES)


@operator(
    "readers.numpy",
    hosted=True,
    is_source=True,
    random=True,
    hints=_HINTS,
    sequel=lambda arguments: _read_region if _has_region(arguments) else None,
)
def numpy(
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Paths | None = None,
    file_filter: str = "*.npy",
    region: Region,  # used by the sequel
    order: Order,
) -> Reader:
    """Reads arrays of numbers from .npy files, or a region of each.

    All must have the type and the number of axes that most of the first few have. A file that differs, is damaged or
    holds Python objects is a bad sample.

    Args:
        file_root: A folder to search, with the folders directly in it. With `file_list` or `files`, the folder that
            relative paths start from.
        file_list: A text file with a path on each line. Without `file_root`, relative paths start from its folder.
        files: The paths themselves.
        file_filter: A glob pattern for the files that the search takes.
    """
    if files is not None and file_list:
        raise ValueError("files and file_list cannot both be given")
    if files is not None:
        index = index_files(files, None, file_root or None)
    elif file_list:
        index = index_file_list(file_list, file_root or None, labelled=False)
    elif file_root:
        index = index_unlabelled_folder(file_root, file_filter)
    else:
        raise TypeError("one of file_root, file_list and files is required")
    return order.make_reader(NpySource(index))


@operator("decoders.numpy", hosted=True, devices=("cpu",))
def decode_numpy(data: Port, /, *, dtype: DataType | None = None) -> BatchOperation:
    """Gives the arrays of numbers that the bytes of .npy files hold.

    They must have the number of axes that most in their batch have, and without `dtype` the type too.

    Args:
        dtype: The output's type, by default the arrays'. Values are rounded and clamped.
    """

    def compute(call: BatchCall) -> list[Batch | None]:
        files = require_bytes(call, data)
        arrays, failures = decode_arrays(call.context, files, call.rows, dtype=dtype)
        for row, cause in failures.items():
            call.context.fail(row, Failure(call.node, cause))
        return [arrays]

    return BatchOperation(compute, lambda types: None)
