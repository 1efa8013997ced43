import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.support.images import as_array, encode, jpeg, jpeg_files, other_files, picture
from tests.support.parity import assert_matches_dali, assert_same_bytes, run


def decode(lib, files):
    return lib.fn.decoders.image(files)


def by_pillow(content, upright=True):
    image = Image.open(io.BytesIO(content))
    return np.asarray((ImageOps.exif_transpose(image) if upright else image).convert("RGB"))


def rotated_files(kind="JPEG"):
    return [encode(picture(29, 50), kind, orientation=orientation) for orientation in range(1, 9)]


def common_files():
    sizes = [(1, 1), (1, 40), (37, 1), (17, 33), (64, 48)]
    jpegs = [jpeg(picture(*size), sampling) for size in sizes for sampling in ("420", "422", "444")]
    return [*jpegs, jpeg(picture(), progressive=True), encode(picture(channels=1)), *rotated_files()]


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (37, 53), (3, 200), (130, 5)], ids=str)
def test_every_kind_of_jpeg_has_pillows_bytes(size):
    files = jpeg_files(*size)
    (decoded,) = run(decode, [as_array(content) for content in files.values()])
    for (name, content), pixels in zip(files.items(), decoded.samples, strict=True):
        np.testing.assert_array_equal(pixels, by_pillow(content), err_msg=name)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("upright", [True, False])
def test_exif_orientation(kind, upright):
    def graph(lib, files):
        options = {"adjust_orientation": upright}
        return lib.fn.decoders.image(files, **options), lib.fn.peek_image_shape(files, **options)

    files = rotated_files(kind)
    decoded, shapes = run(graph, [as_array(content) for content in files])
    for content, pixels, shape in zip(files, decoded.samples, shapes.samples, strict=True):
        np.testing.assert_array_equal(pixels, by_pillow(content, upright))
        assert tuple(shape) == pixels.shape


def test_windows_have_the_bytes_of_a_whole_decode():
    files = [*jpeg_files(61, 83).values(), *other_files().values(), *rotated_files(), *rotated_files("PNG")]

    def graph(lib, encoded):
        return lib.fn.decoders.image_random_crop(encoded, random_area=[0.001, 1], random_aspect_ratio=[0.1, 10])

    arrays = [as_array(content) for content in files]
    options = {"batch_size": 25 * len(files)}
    assert_same_bytes(run(graph, arrays, **options), run(graph, arrays, optimize=False, **options))


@pytest.mark.parametrize("output_type", ["RGB", "BGR", "GRAY", "YCbCr", "ANY_DATA"])
@pytest.mark.parametrize("dtype", ["UINT8", "UINT16", "FLOAT"])
def test_colour_spaces_and_types_match_dali(output_type, dtype):
    def graph(lib, files):
        color = getattr(lib.types, output_type)
        image = lib.fn.decoders.image(files, output_type=color, dtype=getattr(lib.types, dtype))
        return image, lib.fn.peek_image_shape(files, image_type=color)

    files = [*common_files(), encode(picture(), "PNG"), encode(picture(channels=1), "PNG"), encode(picture(), "BMP")]
    if output_type == "ANY_DATA":  # DALI garbles grey files then, or crashes
        files = [content for content in files if Image.open(io.BytesIO(content)).mode == "RGB"]
    if output_type == "GRAY" and dtype != "UINT8":  # DALI widens the 8-bit grey of these, which the UINT8 case checks
        del files[-3], files[-1]
    exact = dtype == "UINT8" and output_type in ("RGB", "BGR", "ANY_DATA")
    assert_matches_dali(graph, [as_array(content) for content in files], exact=exact)


def test_any_data_keeps_each_files_channels():
    images = [picture(channels=channels) for channels in (1, 3, 4)]
    files = [encode(images[0]), *(encode(image, "PNG") for image in images)]
    (decoded,) = run(lambda lib, x: lib.fn.decoders.image(x, output_type=lib.types.ANY_DATA), [*map(as_array, files)])
    for got, expected in zip(decoded.samples, [by_pillow(files[0])[..., :1], *images], strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


def test_fast_idct_matches_dali():
    files = [as_array(content) for content in common_files()[:-7]]  # DALI ignores it for files that it has to turn
    (fast,) = assert_matches_dali(lambda lib, x: lib.fn.decoders.image(x, use_fast_idct=True), files, exact=True)
    assert any((a != b).any() for a, b in zip(fast.samples, run(decode, files)[0].samples, strict=True))


def test_other_formats_mix_with_jpeg_in_one_batch():
    files = other_files() | jpeg_files()
    (decoded,) = run(decode, [as_array(content) for content in files.values()])
    assert {(pixels.dtype, pixels.shape[2]) for pixels in decoded.samples} == {(np.dtype(np.uint8), 3)}
    for content, pixels in zip(files.values(), decoded.samples, strict=True):
        np.testing.assert_array_equal(pixels, run(decode, [as_array(content)])[0].samples[0])


def test_a_jpeg_without_its_end_marker_or_with_a_trailer_decodes():
    content = jpeg(picture())
    (decoded,) = run(decode, [as_array(content[:-2]), as_array(content + b"trailer" * 50)])
    for pixels in decoded.samples:
        np.testing.assert_array_equal(pixels, by_pillow(content))


def test_the_input_must_be_bytes():
    with pytest.raises(TypeError, match=r"decoders\.image: the input must be a file's bytes"):
        run(decode, [picture()])


def test_real_photos_have_pillows_bytes(shared):
    files = [path.read_bytes() for path in sorted(shared.glob("photos/*/*"))[::8]]
    for content, pixels in zip(files, run(decode, [as_array(content) for content in files])[0].samples, strict=True):
        np.testing.assert_array_equal(pixels, by_pillow(content))
