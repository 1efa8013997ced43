import numpy as np
import pytest

from tests.support.boxes import COUNTS, NO_BOXES, labels_of, random_boxes, scalars, ssd_anchors
from tests.support.parity import assert_matches_dali, run

FLAGS = scalars([0, 1, 2, 0, 1, 1, 0, 1], np.int32)
SHARES = scalars(np.linspace(0, 1, len(COUNTS)))


@pytest.mark.parametrize("ltrb", [False, True])
def test_flip_and_paste(ltrb):
    def graph(lib, boxes, flat, horizontal, vertical, share):
        return [
            lib.fn.bb_flip(boxes, ltrb=ltrb),
            lib.fn.bb_flip(flat, ltrb=ltrb, horizontal=0, vertical=1),
            lib.fn.bb_flip(boxes, ltrb=ltrb, horizontal=horizontal, vertical=vertical),
            lib.fn.bbox_paste(flat, ltrb=ltrb, ratio=2.5),
            lib.fn.bbox_paste(boxes, ltrb=ltrb, ratio=1 + 3 * share, paste_x=share, paste_y=1 - share),
        ]

    boxes = random_boxes(ends=ltrb)
    outputs = assert_matches_dali(graph, boxes, [b.ravel() for b in boxes], FLAGS, FLAGS[::-1], SHARES)
    assert outputs[0].samples[0].shape == (0, 4)


@pytest.mark.parametrize(("width", "layout"), [(1, ""), (2, ""), (3, ""), (2, "yx"), (3, "zxy")])
def test_coord_flip(width, layout):
    def graph(lib, points, flag, other_flag, centre):
        flips = {"flip_x": flag, "flip_y": other_flag, "flip_z": 1, "center_x": centre, "center_z": -3.0}
        return lib.fn.coord_flip(points, layout=layout), lib.fn.coord_flip(points, layout=layout, **flips)

    assert_matches_dali(graph, [boxes[:, :width].copy() for boxes in random_boxes()], FLAGS, FLAGS[::-1], SHARES)


@pytest.mark.parametrize("mode", ["expand", "halfway", "fixed"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep_size": True, "bbox_layout": "xyWH", "remove_threshold": 0.7},
        {"keep_size": True, "remove_threshold": 0.99},
        {"size": [60.5, 90], "bbox_normalized": False, "remove_threshold": 0.0},
        {"size": [60, 90], "shape_layout": "WHC"},
    ],
)
def test_rotate(mode, options):
    def graph(lib, boxes, labels, angle, shape):
        alone = lib.fn.bbox_rotate(boxes, angle=30.0, input_shape=[100, 120, 3], mode=mode, **options)
        return [alone, *lib.fn.bbox_rotate(boxes, labels, angle=angle, input_shape=shape, mode=mode, **options)]

    scale = 1 if options.get("bbox_normalized", True) else 100
    boxes = [scale * sample for sample in random_boxes(COUNTS * 2, ends="bbox_layout" not in options)]
    boxes[4][0] = [0.5, 0.5, 0.5, 0.5] if "bbox_layout" not in options else [0.5, 0.5, 0, 0]
    # Halfway between two sides, DALI's rounding errors decide for each box whether its sides are swapped.
    tie = 45 if mode == "expand" else 44
    angles = scalars([0, 0, 10, tie, 60, 90, 90, 90 + tie, 180, 180, 200, -60, -100, 300, 420, -7])
    shapes = [np.array([101 + 7 * row, 200 - 5 * row, 3]) for row in range(len(boxes))]
    assert_matches_dali(graph, boxes, [labels[:, None] for labels in labels_of(boxes)], angles, shapes)


def test_a_rotated_box_encloses_its_rotated_pixels():
    def graph(lib, image, boxes, angle):
        turned = lib.fn.bbox_rotate(boxes, angle=angle, input_shape=image.shape(), bbox_normalized=False)
        return lib.fn.rotate(image, angle=angle, fill_value=0), turned

    image = np.zeros((101, 160, 1), np.uint8)
    image[20:50, 30:110] = 255
    angles = scalars([0, 17, 45, 90, 130, -75, 315])
    images, boxes = run(graph, [image], [np.float32([[30, 20, 110, 50]])], angles, batch_size=len(angles))
    for turned, box in zip(images.samples, boxes.samples, strict=True):
        rows, columns, _ = np.nonzero(turned > 127)
        np.testing.assert_allclose(box[0], [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1.5)


def test_box_encoder(instruction_set):
    anchors = ssd_anchors()
    assert len(anchors) == 4 * 8732
    offsets = {"offset": True, "scale": 300.0, "means": [0.1, 0, -0.1, 0.2], "stds": [0.1, 0.1, 0.2, 0.3]}

    def graph(lib, boxes, labels):
        plain = lib.fn.box_encoder(boxes, labels, anchors=anchors)
        return [*plain, *lib.fn.box_encoder(boxes, labels, anchors=anchors, criteria=0.3, **offsets)]

    boxes = random_boxes()
    boxes[3][1] = boxes[3][0]
    boxes[4][0] = [5, 5, 6, 6]  # touches no anchor
    outputs = assert_matches_dali(graph, boxes, [10 * labels for labels in labels_of(boxes)])
    assert not outputs[1].samples[0].any() and outputs[1].samples[1].any()


def test_wider_types_are_taken():
    def graph(lib, boxes, labels):
        _, _, boxes, labels = lib.fn.random_bbox_crop(boxes, labels)
        return lib.fn.box_encoder(boxes, labels, anchors=[0, 0, 0.5, 1, 0.5, 0, 1, 1])

    boxes, labels = run(graph, [np.float64([[0.5, 0.25, 1, 0.75]])], [np.int64([2**40])])
    np.testing.assert_array_equal(
        boxes.samples[0], np.float32([[0.25, 0.5, 0.5, 1], [0.75, 0.5, 0.5, 0.5]]), strict=True
    )
    assert labels.samples[0].tolist() == [0, 2**40]


def test_box_encoder_settles_ties_as_dali_does():
    anchors = [0, 0, 0.5, 0.5] * 2 + [0, 0, 0.5, 0.25] + [0.5, 0.5, 1, 1] * 300
    boxes = [np.float32([[0, 0, 0.5, 0.5], [0.5, 0.5, 0.75, 0.75], [0.5, 0.5, 0.75, 0.75]])]
    boxes += [np.float32([[0.2, 0.2, 0.2, 0.2]])]
    labels = [labels[:, None] for labels in labels_of(boxes)]
    assert_matches_dali(lambda lib, *inputs: lib.fn.box_encoder(*inputs, anchors=anchors), boxes, labels, exact=True)


BOX, LABEL, ANCHOR = np.float32([[0.1, 0.2, 0.3, 0.4]]), np.int32([1]), [0, 0, 1, 1]
TURN = {"angle": 10, "input_shape": [10, 10]}


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("bb_flip", [BOX[:, :3]], {}, "groups of 4 numbers, but has 3"),
        ("bb_flip", [BOX.astype(np.int32)], {}, "must be floats, not int32"),
        ("bbox_paste", [BOX], {"ratio": 0.5}, "ratio must be at least 1"),
        ("coord_flip", [BOX], {}, "a point has 4 coordinates"),
        ("coord_flip", [BOX], {"layout": "xx"}, "at most once"),
        ("bbox_rotate", [BOX, np.int32([1, 2])], TURN, "1 boxes, but 2 labels"),
        ("bbox_rotate", [BOX * np.nan], TURN, "box 0 .* not a finite number"),
        ("bbox_rotate", [BOX], TURN | {"keep_size": True, "size": [5, 5]}, "cannot both"),
        ("bbox_rotate", [BOX], TURN | {"input_shape": [10]}, "only 1 numbers"),
        ("bbox_rotate", [BOX], TURN | {"input_shape": [10, 0]}, "positive width and height"),
        ("box_encoder", [BOX, LABEL], {"anchors": [0, 0, 1]}, "4 numbers for each anchor"),
        ("box_encoder", [BOX, LABEL], {"anchors": ANCHOR, "stds": [1, 1, 1, 0]}, "stds must be other than 0"),
        ("box_encoder", [NO_BOXES, LABEL], {"anchors": ANCHOR}, "0 boxes, but 1 labels"),
        ("box_encoder", [BOX[:, :3], LABEL], {"anchors": ANCHOR}, r"\(N, 4\), not \[1, 3\]"),
        ("box_encoder", [BOX * np.inf, LABEL], {"anchors": ANCHOR}, "box 0 .* not a finite number"),
    ],
)
def test_errors(name, inputs, arguments, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(lambda lib, *nodes: getattr(lib.fn, name)(*nodes, **arguments), *([sample] for sample in inputs))
