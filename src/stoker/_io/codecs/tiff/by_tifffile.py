"""Reads the TIFFs that need the extra `tiff`."""

import importlib.util
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.tiff.directory import Directory

_KINDS = {"u": "unsigned", "i": "signed", "f": "floating-point"}


def _make_missing_error(tiff: Directory, package: str) -> BadSampleError:
    layout = f"{tiff.bands} band(s) of {tiff.bits}-bit {_KINDS[tiff.kind]} samples, compression {tiff.compression}"
    return BadSampleError(f"this TIFF ({layout}) needs {package}: pip install 'stoker[tiff]'")


def load_samples(tiff: Directory, missing_bytes: int) -> Array:
    """The stored numbers as HWC. `missing_bytes` are zeros that complete a truncated file."""
    try:
        import tifffile
    except ImportError as error:
        raise_if_machine_trouble(error)
        raise _make_missing_error(tiff, "tifffile") from None
    content: Any = MemoryFile(np.pad(tiff.data, (0, missing_bytes)) if missing_bytes else tiff.data)
    try:
        # The flags keep it from reading the other pages of a microscope's file.
        with tifffile.TiffFile(content, is_lsm=False, is_ndpi=False, is_scanimage=False) as file:
            page = file.pages.first
            layout = tiff.planes, 1, tiff.height, tiff.width, tiff.bands // tiff.planes
            tile = (tiff.segment_height, tiff.segment_width) if tiff.is_tiled else None
            # Only what the directory says has been checked for its size.
            if (page.shaped, page.tile, page.bitspersample) != (layout, tile, tiff.bits) or page.dtype is None:
                raise ValueError(f"it is no plain image of one type: {page.shaped}, with {page.bitspersample} bits")
            planes: Array = page.asarray(squeeze=False, maxworkers=1)
    except Exception as error:
        if "imagecodecs" in str(error) and importlib.util.find_spec("imagecodecs") is None:
            raise _make_missing_error(tiff, "imagecodecs") from error
        raise
    samples = planes[:, 0].transpose(1, 2, 0, 3).reshape(tiff.height, tiff.width, tiff.bands)
    return samples.astype(np.uint8 if samples.dtype == bool else samples.dtype.newbyteorder("="), copy=False)
