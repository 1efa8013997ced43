"""Reads the files of torchvision's data sets for the engine, so that each has the pixels that Pillow gives it."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.datasets.files import ImageFiles
from stoker._io.codecs.jpeg import is_known_sound, read_header
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.patching import use_lazy_images

_PROBES = 8


def _is_sound_jpeg(content: Array) -> bool:
    try:
        _, _, channels, is_jpeg = read_header(content)
    except BadSampleError:
        return False
    return bool(is_jpeg) and channels in (1, 3) and is_known_sound(content)


def _prepare(content: Array) -> Array | str:
    """A sound JPEG as it is, and any other file as a PPM of Pillow's pixels. A string says why there are none."""
    if _is_sound_jpeg(content):
        return content
    try:
        with use_lazy_images(False):
            image = PIL.Image.open(io.BytesIO(content.tobytes())).convert("RGB")
    except Exception as error:  # its parsers fail with almost any type
        return f"{type(error).__name__}: {error}"
    return np.frombuffer(b"P6 %d %d 255\n" % image.size + image.tobytes(), np.uint8)


class _PillowFiles(ImageFiles):
    """Our own data sets refuse damage that Pillow passes over, and scale 16-bit grey, which it clips."""

    def fetch(self, context: BatchContext, samples: Sequence[tuple[Any, int]]) -> tuple[list[Batch], dict[int, str]]:
        (contents,), failures = super().fetch(context, samples)
        files = contents.samples()
        prepared = list(context.map(_prepare, files))
        failures = {row: item for row, item in enumerate(prepared) if isinstance(item, str)} | failures
        kept = [file if isinstance(item, str) else item for file, item in zip(files, prepared, strict=True)]
        is_unchanged = all(item is file for item, file in zip(kept, files, strict=True))
        return [contents if is_unchanged else Batch.from_samples(kept, "")], failures


PILLOW_FILES = _PillowFiles()


def has_mostly_sound_jpegs(dataset: Any) -> bool:
    """Judged by a few files. Pillow decodes the others, which worker processes do faster than threads."""
    indices = range(0, len(dataset), -(-len(dataset) // _PROBES) or 1)
    if not indices:
        return False
    (contents,), failures = ImageFiles().fetch(make_sample_context(), [(dataset, index) for index in indices])
    sound = sum(row not in failures and _is_sound_jpeg(contents.sample(row)) for row in range(len(indices)))
    return 4 * sound >= 3 * len(indices)
