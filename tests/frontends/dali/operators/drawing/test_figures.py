import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import stoker
from stoker import fn
from tests.support.parity import SHAPES, assert_same_bytes, random_images, run

BLANKS = [np.zeros((*shape, 1), np.uint8) for shape in [*SHAPES, *[(40, 50)] * 30]]
THICKNESSES = [np.int32(1 + row % 6) for row in range(len(BLANKS))]


def figures(*shape, seed=0, low=-12, high=60):
    """From none to three a sample, some of them partly outside."""
    rng = np.random.default_rng(seed)
    return [rng.integers(low, high, (row % 4, *shape), np.int32) for row in range(len(BLANKS))]


def drawn(draw, images, *inputs, layout="HWC"):
    def graph(lib, *nodes):
        return draw(*nodes)

    layouts = [layout, *[""] * len(inputs)]
    outputs = run(graph, images, *inputs, layouts=layouts)
    assert_same_bytes(outputs, run(graph, images, *inputs, layouts=layouts, optimize=False))
    return outputs[0].samples


def masks(draw, *inputs):
    return [sample[..., 0] > 0 for sample in drawn(draw, BLANKS, *inputs)]


def line_mask(shape, x0, y0, x1, y1, thickness):
    y, x = np.indices(shape)
    dx, dy = int(x1 - x0), int(y1 - y0)
    if thickness == 1:
        if abs(dy) >= abs(dx):
            return (y >= min(y0, y1)) & (y <= max(y0, y1)) & (x == x0 + np.floor((y - y0) * dx / (dy or 1) + 0.5))
        return (x >= min(x0, x1)) & (x <= max(x0, x1)) & (y == y0 + np.floor((x - x0) * dy / dx + 0.5))
    x, y = (at - start - (0 if thickness % 2 else 0.5) for at, start in ((x, x0), (y, y0)))
    along = np.clip((x * dx + y * dy) / max(dx * dx + dy * dy, 1), 0, 1)
    return np.hypot(x - along * dx, y - along * dy) <= thickness / 2 + 1e-7


def test_lines_follow_their_definition():
    lines = figures(4)
    lines[-1] = np.int32([(5, 5, 30, 5), (9, 9, 9, 30), (20, 20, 20, 20), (-(10**9), -(10**9), 10**9, 10**9)])
    got = masks(lambda x, lines, t: fn.draw.line(x, lines, color=1, thickness=t), lines, THICKNESSES)
    for mask, rows, thickness in zip(got, lines, THICKNESSES, strict=True):
        expected = np.zeros_like(mask)
        for row in rows.tolist():
            expected |= line_mask(mask.shape, *row, thickness)
        np.testing.assert_array_equal(mask, expected)


def test_thin_lines_without_ties_are_those_of_opencv():
    lines = [rows * 2 + np.int32([0, 0, 1, 1]) for rows in figures(4, low=0, high=19)]
    for mask, rows in list(zip(masks(lambda x, lines: fn.draw.line(x, lines, color=1), lines), lines, strict=True))[
        10:
    ]:
        expected = np.zeros(mask.shape, np.uint8)
        for row in rows.tolist():
            cv2.line(expected, row[:2], row[2:], 1)
        np.testing.assert_array_equal(mask, expected)


def test_boxes_are_those_of_pillow():
    images = random_images(shapes=[blank.shape[:2] for blank in BLANKS])
    boxes = [
        np.hstack([at, at + size]) for at, size in zip(figures(2, high=40), figures(2, seed=1, low=13), strict=True)
    ]
    colors, filled = figures(3, low=0, high=256), [np.array(row % 5 == 0) for row in range(len(images))]

    def draw(images, boxes, color, thickness, filled):
        return fn.draw.rectangle(images, boxes, color=color, thickness=thickness, filled=filled)

    for row, got in enumerate(drawn(draw, images, boxes, colors, THICKNESSES, filled)):
        expected = Image.fromarray(images[row])
        for box, color in zip((boxes[row] - [0, 0, 1, 1]).tolist(), map(tuple, colors[row].tolist()), strict=True):
            ImageDraw.Draw(expected).rectangle(box, color if filled[row] else None, color, int(THICKNESSES[row]))
        np.testing.assert_array_equal(got, expected)


def test_a_normalized_box_of_the_whole_image_is_its_border():
    for mask in masks(lambda x: fn.draw.rectangle(x, [0.0, 0.0, 1.0, 1.0], color=1, thickness=2, normalized=True)):
        expected = np.ones_like(mask)
        expected[2:-2, 2:-2] = False
        np.testing.assert_array_equal(mask, expected)


@pytest.mark.parametrize("filled", [False, True])
def test_circles_follow_their_definition(filled):
    centers, radii = figures(2), figures(seed=1, low=0, high=25)

    def draw(images, centers, radius, thickness):
        return fn.draw.circle(images, centers, radius=radius, color=1, thickness=thickness, filled=filled)

    for row, mask in enumerate(masks(draw, centers, radii, THICKNESSES)):
        y, x = np.indices(mask.shape)
        expected = np.zeros_like(mask)
        for (center_x, center_y), radius in zip(centers[row], radii[row], strict=True):
            distance = np.hypot(x - center_x, y - center_y)
            expected |= (distance < radius + 0.5) & (filled | (distance > radius - THICKNESSES[row] + 0.5))
        np.testing.assert_array_equal(mask, expected)


@pytest.mark.parametrize("filled", [False, True])
def test_polygons_are_their_edges_and_what_opencv_finds_inside(filled):
    polygons = figures(5, 2)

    def draw(images, points, thickness):
        return fn.draw.polygon(images, points, color=1, thickness=thickness, filled=filled)

    for row, mask in enumerate(masks(draw, polygons, THICKNESSES)):
        expected = np.zeros_like(mask)
        for points in polygons[row]:
            for edge in np.hstack([points, np.roll(points, 1, axis=0)]).tolist():
                expected |= line_mask(mask.shape, *edge, 1 if filled else THICKNESSES[row])
            for y, x in np.ndindex(mask[:60, :60].shape) if filled else ():
                expected[y, x] |= cv2.pointPolygonTest(points, (x, y), False) >= 0
        np.testing.assert_array_equal(mask, expected)


def written_by_pillow(image, positions, texts, color, size):
    picture = Image.fromarray(image)
    for position, text in zip(positions, texts, strict=True):
        ImageDraw.Draw(picture).text(position, text, color, ImageFont.load_default(size))
    return np.asarray(picture).astype(int)


@pytest.mark.parametrize("size", [10, 23])
def test_text_is_that_of_pillow(size):
    texts = [
        "",
        "dog 0.93",
        "two\nlines, jiffy",
        "20\xb0 \u201cx\u201d \u4e2d\U0001f600",
        bytes(range(32, 127)).decode(),
    ]
    images = random_images(shapes=[(70, 1300)] * len(texts))
    positions = [np.int32([9 - 5 * row, 4 * row - 8]) for row in range(len(texts))]
    encoded = [np.frombuffer(text.encode(), np.uint8) for text in texts]
    got = drawn(
        lambda x, at, text: fn.draw.text(x, at, text=text, color=[250, 0, 90], size=size), images, positions, encoded
    )
    for ours, image, position, text in zip(got, images, positions, texts, strict=True):
        # Where glyphs overlap, Pillow rounds their joint coverage instead of each blend.
        np.testing.assert_allclose(
            ours, written_by_pillow(image, [position.tolist()], [text], (250, 0, 90), size), 0, 1
        )


@pytest.mark.parametrize("text", ["cat", ["cat", "zebra"]])
def test_constant_texts_at_several_positions(text):
    (image,), positions = random_images(shapes=[(40, 30)]), [[1, 2], [14, 33]]
    (got,) = drawn(lambda x: fn.draw.text(x, positions, text=text, color=255), [image])
    texts = [text] * 2 if isinstance(text, str) else text
    np.testing.assert_allclose(got, written_by_pillow(image, positions, texts, (255,) * 3, 10), 0, 1)


def draw_all(images, color):
    images = fn.draw.line(images, [1, 2, 30, 17], color=color, thickness=3)
    images = fn.draw.rectangle(images, [[3, 3, 12, 9], [25, 20, 15, 12]], color=color)
    images = fn.draw.circle(images, [20, 8], radius=5, color=color, filled=True)
    images = fn.draw.polygon(images, [[0, 20], [9, 12], [12, 25]], color=color, filled=True)
    return fn.draw.text(images, [18, 10], text="Hi", color=color)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float16, np.float32])
@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "CFHW"])
def test_every_layout_and_type_gets_the_same_picture(layout, dtype):
    color = [255, 0, 51, 102, 204]
    (coverage,) = drawn(lambda x: draw_all(x, 255), [np.zeros((24, 33), np.uint8)], layout="HW")
    expected = np.stack([coverage[..., None] / 255 * color] * 2)
    expected = (
        expected.transpose(["FHWC".index(name) for name in layout])
        if "F" in layout
        else (expected[0].transpose(["HWC".index(name) for name in layout]))
    )
    (got,) = drawn(lambda x: draw_all(x, color), [np.zeros(expected.shape, dtype)], layout=layout)
    assert got.dtype == dtype
    np.testing.assert_allclose(got, expected, 0, 1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda x: fn.draw.line(x, [1, 2, 3], color=1), "lines must have rows of 4 numbers"),
        (lambda x: fn.draw.line(x, [1, 2, 3, 4]), "color is required"),
        (lambda x: fn.draw.line(x, [1, 2, 3, 4], color=[1, 2]), "color must have 1 number"),
        (lambda x: fn.draw.line(x, [1, 2, 3, 4], color=np.nan), "color must hold numbers"),
        (lambda x: fn.draw.line(x, [1, 2, 3, 4], color=1, thickness=0), "thickness must be"),
        (lambda x: fn.draw.rectangle(x, [1, 2, 3, np.nan], color=1), "a coordinate must be"),
        (lambda x: fn.draw.rectangle(x, np.ones((4, 5)), color=1), r"has the shape \[4, 5\]"),
        (lambda x: fn.draw.circle(x, [1, 2], radius=-3, color=1), "radius must be at least 0"),
        (lambda x: fn.draw.circle(x, [1, 2], radius=[1, 2], color=1), "radius must have 1 number"),
        (lambda x: fn.draw.polygon(x, [1, 2], color=1), "points must be"),
        (lambda x: fn.draw.text(x, [1, 2], text=5, color=1), "text must be a string"),
        (lambda x: fn.draw.text(x, [1, 2], text=["a", "b"], color=1), "one for each of the 1 positions"),
        (lambda x: fn.draw.text(x, [1, 2], text=x, color=1), "text must be uint8 with 1 or 2 axes"),
        (lambda x: fn.draw.text(x, [1, 2], text=stoker.types.Constant(np.uint8([65, 0xE2])), color=1), "at byte 1"),
    ],
)
def test_refuses(draw, message):
    with pytest.raises((TypeError, ValueError, stoker.DataError), match=message):
        drawn(draw, random_images())


def test_on_decoded_images_in_a_branch(tmp_path):
    for index, image in enumerate(random_images(shapes=[(40, 56), (33, 64)])):
        Image.fromarray(image).save(tmp_path / f"{index}.jpg")

    @stoker.pipeline_def(batch_size=2, num_threads=2, device_id=None, enable_conditionals=True)
    def define():
        encoded, labels = fn.readers.file(files=[str(tmp_path / "0.jpg"), str(tmp_path / "1.jpg")], labels=[0, 1])
        images = marked = fn.decoders.image(encoded)
        if labels:
            marked = draw_all(images, [255, 0, 0])
        return images, marked

    images, marked = ([np.array(output.at(row)) for row in range(2)] for output in define().run())
    np.testing.assert_array_equal(marked[0], images[0])
    np.testing.assert_array_equal(marked[1], drawn(lambda x: draw_all(x, [255, 0, 0]), images[1:])[0])
    assert (marked[1] != images[1]).any()
