"""The arguments that stoker's image decoders add to DALI's."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFile

from stoker import DataError, fn, types
from tests.support.images import as_array, encode, jpeg, picture
from tests.support.parity import run

PIXELS = picture(96, 128)
PALETTES = [encode(PIXELS, kind, mode="P") for kind in ("PNG", "GIF", "BMP", "TIFF")]
MASKS = [*PALETTES, encode(PIXELS, "PNG", mode="P", transparency=3), encode(PIXELS, "PNG", mode="L")]


def decode(contents, operator=fn.decoders.image, pipeline=None, **arguments):
    return run(lambda _, files: operator(files, **arguments), [*map(as_array, contents)], **pipeline or {})[0].samples


@pytest.mark.parametrize("pipeline", [{}, {"image_cache_bytes": 2**20}], ids=str)
def test_truncated_files_are_filled_in_as_by_pillow(monkeypatch, pipeline):
    whole = [jpeg(PIXELS), jpeg(PIXELS, restart_interval=5), jpeg(PIXELS, "444", progressive=True)]
    contents = [
        content[: len(content) * tenths // 10] for content in [*whole, encode(PIXELS, "PNG")] for tenths in (3, 9)
    ]
    images = decode(contents, allow_truncated=True, pipeline=pipeline)
    window = {"crop": (40, 30), "crop_pos_x": 1, "crop_pos_y": 1}
    crops = decode(contents, fn.decoders.image_crop, pipeline, allow_truncated=True, **window)
    for content in contents:
        with pytest.raises(DataError, match="truncated"):
            decode([content])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    for content, image, crop in zip(contents, images, crops, strict=True):
        np.testing.assert_array_equal(image, Image.open(io.BytesIO(content)))
        np.testing.assert_array_equal(crop, image[-40:, -30:])


@pytest.mark.parametrize("name", ["UINT8", "INT16", "UINT16", "INT32", "INT64"])
def test_indices_are_never_scaled(name):
    arguments = {"palette_indices": True, "dtype": getattr(types, name)}
    masks, crops = decode(MASKS, **arguments), decode(MASKS, fn.decoders.image_crop, crop=(10, 20), **arguments)
    for content, mask, crop in zip(MASKS, masks, crops, strict=True):
        assert mask.dtype == name.lower()
        np.testing.assert_array_equal(mask, np.asarray(Image.open(io.BytesIO(content)))[..., None])
        np.testing.assert_array_equal(crop, mask[43:53, 54:74])


def test_the_peeked_shape_agrees():
    for shape in decode(MASKS, fn.peek_image_shape, palette_indices=True, image_type=types.ANY_DATA):
        assert shape.tolist() == [96, 128, 1]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP", "TIFF"])
def test_colours_are_no_labels(kind):
    with pytest.raises(DataError, match="palette_indices needs"):
        decode([encode(PIXELS, kind)], palette_indices=True)


@pytest.mark.parametrize(
    ("operator", "arguments", "message"),
    [
        (fn.decoders.image, {"output_type": types.RGB}, "output_type cannot be RGB"),
        (fn.decoders.image_random_crop, {"output_type": types.YCbCr}, "output_type cannot be YCbCr"),
        (fn.decoders.image, {"dtype": types.FLOAT}, "dtype must be an integer type that holds 255"),
        (fn.decoders.image, {"dtype": types.INT8}, "dtype must be an integer type that holds 255"),
        (fn.peek_image_shape, {"image_type": types.BGR}, "image_type cannot be BGR"),
    ],
)
def test_arguments_that_conflict_with_indices(operator, arguments, message):
    with pytest.raises(ValueError, match=message):
        decode(MASKS, operator, palette_indices=True, **arguments)
