"""Decodes windows of JPEG files with nvImageCodec."""

import importlib
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from stoker._core.batch import Array

# Before 13.2, nvJPEG gets the outermost pixels of a region wrong when it interpolates chroma, and nvImageCodec refuses
# regions without the second option. So regions get a margin, which is cut off afterwards.
_OPTIONS = ":fancy_upsampling=1 :enable_roi_fancy_upsampling=1"
_MARGIN = 2
_THREADS = 4


def _warn_of_fallback(reason: str) -> None:
    warnings.warn(f"JPEG files are decoded on the host, because nvImageCodec {reason}", stacklevel=1)


class JpegDecoder:
    """Wraps nvImageCodec's decoder. It is not thread-safe.

    Attributes:
        is_working: False once it has refused a whole batch. The library would log each file of every further one.
    """

    def __init__(self, library: Any, device: int) -> None:
        kinds = library.BackendKind.HW_GPU_ONLY, library.BackendKind.GPU_ONLY, library.BackendKind.HYBRID_CPU_GPU
        self._library, self.is_working = library, True
        self._decoder = library.Decoder(device, _THREADS, [library.Backend(kind) for kind in kinds], _OPTIONS)
        self._parameters = library.DecodeParams(apply_exif_orientation=False)

    def decode(self, files: Sequence[Array], windows: Sequence[Sequence[int]], stream: int) -> dict[int, torch.Tensor]:
        """The RGB bytes of each window (top, left, height, width) that it could decode, by the number of the file."""
        if not self.is_working:
            return {}
        try:
            return self._decode(files, windows, stream)
        except (AttributeError, RuntimeError, TypeError) as error:  # also of a version with another interface
            self.is_working = False
            _warn_of_fallback(f"failed: {error}")
            return {}

    def _select_region(self, file: Array, top: int, left: int, height: int, width: int) -> Any:
        """The code stream of a window. None for CMYK, deep and unreadable files, which are left to the host."""
        try:
            whole = self._library.CodeStream(file)
            if whole.num_channels not in (1, 3) or whole.precision != 8:
                return None
            end = min(top + height + _MARGIN, whole.height), min(left + width + _MARGIN, whole.width)
            region = self._library.Region(max(top - _MARGIN, 0), max(left - _MARGIN, 0), *end)
            return whole.get_sub_code_stream(region=region)
        except (RuntimeError, ValueError):
            return None

    def _decode(self, files: Sequence[Array], windows: Sequence[Sequence[int]], stream: int) -> dict[int, torch.Tensor]:
        found = (self._select_region(file, *window) for file, window in zip(files, windows, strict=True))
        regions = {number: region for number, region in enumerate(found) if region is not None}
        if not regions:
            return {}
        images = self._decoder.decode(list(regions.values()), params=self._parameters, cuda_stream=stream)
        if len(images) != len(regions):  # old versions leave out what they refuse, without saying which
            return {}
        if len(images) > 1 and all(image is None for image in images):
            raise RuntimeError("it refused every file of a batch")
        pixels = {}
        for number, image in zip(regions, images, strict=True):
            if image is not None:
                top, left, height, width = windows[number]
                y, x = min(top, _MARGIN), min(left, _MARGIN)
                window = from_dlpack(image.to_dlpack(stream))[y : y + height, x : x + width]
                if window.shape == (height, width, 3):
                    pixels[number] = window.reshape(-1)
        return pixels


def open_decoder(device: int) -> JpegDecoder | None:
    """Returns None if the library is not installed or, after a warning, if it does not work."""
    try:
        return JpegDecoder(importlib.import_module("nvidia.nvimgcodec"), device)
    except ModuleNotFoundError:
        return None
    except (ImportError, AttributeError, RuntimeError, TypeError) as error:
        _warn_of_fallback(f"could not be opened: {error}")
        return None
