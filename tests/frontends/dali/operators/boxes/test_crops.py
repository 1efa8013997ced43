import io

import numpy as np
import pytest

import stoker
from tests.support.boxes import NO_BOXES, assert_same_distribution, labels_of, random_boxes, ssd_anchors
from tests.support.parity import assert_same_bytes, real_dali, require, run

BOXES = np.float32([[0.1, 0.2, 0.5, 0.6], [0.4, 0.1, 0.9, 0.95]])
VOLUMES = np.float32([[0.1, 0.2, 0.3, 0.6, 0.7, 0.8]])
FREE = {"scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0], "allow_no_crop": False}
SSD = FREE | {"thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9], "allow_no_crop": True, "num_attempts": 50}
DRAWS = 3000


@pytest.mark.parametrize(
    ("boxes", "options"),
    [
        (BOXES, SSD),
        (BOXES, SSD | {"num_attempts": 1, "all_boxes_above_threshold": False}),
        (NO_BOXES, SSD),
        (BOXES, FREE | {"thresholds": [0.6, 0.9], "threshold_type": "overlap"}),
        (BOXES, FREE | {"scaling": [0.1, 0.3], "bbox_prune_threshold": 0.0, "aspect_ratio": [1, 1]}),
        (BOXES, FREE | {"bbox_prune_threshold": 0.8, "input_shape": [100, 160], "shape_layout": "HW"}),
        (BOXES, FREE | {"aspect_ratio": [2, 2], "input_shape": [200, 150]}),
        (BOXES, FREE | {"scaling": [0.8, 1.6]}),
        (BOXES, {"scaling": [0.3, 1], "allow_no_crop": False, "thresholds": [0.9], "total_num_attempts": 5}),
        (BOXES, {"scaling": [0.3, 1], "thresholds": [0.9], "total_num_attempts": 5, "num_attempts": 4}),
        (BOXES, {"crop_shape": [5, 14], "input_shape": [12, 10], "shape_layout": "HW"}),
        (VOLUMES, FREE),
        (VOLUMES, FREE | {"aspect_ratio": [1, 1]}),
        (VOLUMES, FREE | {"aspect_ratio": [0.5, 2, 2, 2, 0.2, 5]}),
        (VOLUMES, {"crop_shape": [4, 5, 6], "input_shape": [9, 8, 7], "shape_layout": "DHW"}),
    ],
)
def test_windows_are_distributed_as_dalis(boxes, options):
    def draws(lib):
        outputs = run(
            lambda lib, b: lib.fn.random_bbox_crop(b, quiet=True, **options), [boxes], lib=lib, batch_size=DRAWS
        )
        assert [(output.samples[0].dtype, output.layout) for output in outputs] == [(np.float32, "")] * 3
        rows = zip(*(output.samples for output in outputs), strict=True)
        return [[*anchor, *shape, shape.prod(), len(kept), *kept.sum(axis=0)] for anchor, shape, kept in rows]

    assert_same_distribution(draws(stoker), draws(real_dali()))


def test_two_exact_ratios_fix_a_volumes_proportions():
    """DALI's anchor is not evenly distributed in this case, so it is no oracle."""
    options = FREE | {"aspect_ratio": [2, 2, 0.1, 9, 0.5, 0.5]}
    outputs = run(lambda lib, boxes: lib.fn.random_bbox_crop(boxes, **options), [VOLUMES[:0]], batch_size=DRAWS)
    anchors, shapes = (np.array(output.samples) for output in outputs[:2])
    np.testing.assert_allclose(shapes, shapes[:, :1] * [1, 0.5, 1], rtol=1e-5)
    assert_same_distribution(anchors, np.random.default_rng(0).random((DRAWS, 3)) * (1 - shapes))


def _corners(boxes, layout):
    column = dict(zip(layout, boxes.T.astype(float), strict=True))
    ends = [column[end] if end in column else column[end.lower()] + column[size] for end, size in ("XW", "YH")]
    return np.stack([column["x"], column["y"], *ends], axis=1)


@pytest.mark.parametrize("peer", [False, True], ids=["stoker", "dali"])
@pytest.mark.parametrize(("layout", "share"), [("xyXY", None), ("xyWH", 0.4), ("yxYX", 0.0), ("WHxy", None)])
def test_boxes_labels_and_indices_follow_the_window(peer, layout, share):
    """DALI passes too, which shows that these are its rules."""
    corners = random_boxes() * 10
    order = ["xyXYWH".index(letter) for letter in layout]
    boxes = [np.hstack([c, c[:, 2:] - c[:, :2]])[:, order].copy() for c in corners]
    labels = [np.stack([own, -own], axis=1) for own in labels_of(boxes)]
    options = FREE | {"bbox_layout": layout, "bbox_prune_threshold": share, "output_bbox_indices": True}

    def graph(lib, boxes, labels):
        return lib.fn.random_bbox_crop(boxes, labels, **options)

    outputs = run(graph, boxes, labels, lib=real_dali() if peer else stoker)
    if not peer:
        assert_same_bytes(outputs, run(graph, boxes, labels, optimize=False, num_threads=1))
    for row, before in enumerate(corners):
        anchor, shape, kept, kept_labels, indices = (output.samples[row] for output in outputs)
        moved = (before - np.tile(anchor, 2)) / np.tile(shape, 2)
        centres, cut = (moved[:, :2] + moved[:, 2:]) / 2, moved.clip(0, 1)
        inside = (cut[:, 2:] - cut[:, :2]).prod(axis=1) / (moved[:, 2:] - moved[:, :2]).prod(axis=1)
        expected = ((centres >= 0) & (centres < 1)).all(axis=1) if share is None else inside > share
        assert indices.dtype == np.int32 and indices.tolist() == np.flatnonzero(expected).tolist()
        assert kept.shape == (len(indices), 4) and (len(kept) > 0 or len(before) == 0)
        np.testing.assert_array_equal(kept_labels, labels[row][indices], strict=True)
        np.testing.assert_allclose(_corners(kept, layout), cut[indices], atol=1e-5)


def test_an_impossible_search_ends_with_a_warning():
    def graph(lib, boxes):
        return lib.fn.random_bbox_crop(boxes, aspect_ratio=[2, 3], allow_no_crop=False)

    with pytest.warns(UserWarning, match="no window met the requirements"):
        anchor, shape, kept = run(graph, [BOXES])
    assert (anchor.samples[0].tolist(), shape.samples[0].tolist()) == ([0, 0], [1, 1])
    np.testing.assert_array_equal(kept.samples[0], BOXES)


def test_cropping_in_a_branch_leaves_other_samples_unchecked():
    def graph(lib, boxes, crop):
        if crop:
            boxes = lib.fn.random_bbox_crop(boxes, **FREE)[2]
        return boxes

    (kept,) = run(graph, [BOXES, 100 * BOXES], [np.array(True), np.array(False)], conditionals=True)
    assert kept.samples[0].max() <= 1
    np.testing.assert_array_equal(kept.samples[1], 100 * BOXES)


def test_the_ssd_pipeline_decodes_only_its_window():
    image, file = np.zeros((240, 320, 3), np.uint8), io.BytesIO()
    image[60:180, 64:192] = 255
    require("PIL.Image").fromarray(image).save(file, "JPEG", quality=95)
    files = [np.frombuffer(file.getvalue(), np.uint8)] * 16

    @stoker.pipeline_def(batch_size=16, num_threads=2, device_id=None, seed=3)
    def define():
        fn = stoker.fn
        boxes = fn.external_source(lambda: [np.float32([[0.2, 0.25, 0.6, 0.75]])] * 16)
        labels = fn.external_source(lambda: [np.int32([7])] * 16)
        anchor, shape, boxes, labels = fn.random_bbox_crop(boxes, labels, **SSD)
        flip = fn.random.coin_flip()
        images = fn.decoders.image_slice(fn.external_source(lambda: files), anchor, shape)
        images = fn.flip(fn.resize(images, size=[100, 100]), horizontal=flip)
        boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flip)
        return images, boxes, *fn.box_encoder(boxes, labels, anchors=ssd_anchors())

    pipe = define()
    images, boxes, encoded, labels = pipe.run()
    for row in range(16):
        rows, columns = np.nonzero(np.array(images.at(row))[..., 0] > 127)
        bright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(100 * np.array(boxes.at(row))[0], bright, atol=1.5)
        assert np.array(encoded.at(row)).shape == (8732, 4) and set(np.array(labels.at(row))) == {0, 7}
    (decoding,) = [line for line in pipe.explain().splitlines() if "decode(" in line]
    assert "a window" in decoding


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("boxes", "attempts"), [(BOXES, 1), (BOXES, 20), (NO_BOXES, 1)])
def test_ssd_random_crop(boxes, attempts):
    image = np.indices((30, 40), np.uint8).transpose(1, 2, 0)[..., [0, 1, 1]].copy()

    def draws(lib):
        def graph(lib, *inputs):
            return lib.fn.ssd_random_crop(*inputs, num_attempts=attempts)

        outputs = run(graph, [image], [boxes], labels_of([boxes]), lib=lib, batch_size=DRAWS)
        assert [output.layout for output in outputs] == ["HWC", "", ""]
        rows = zip(*(output.samples for output in outputs), strict=True)
        return [[*crop[0, 0], *crop.shape, *kept.sum(axis=0), labels.sum()] for crop, kept, labels in rows]

    assert_same_distribution(draws(stoker), draws(real_dali()))


@pytest.mark.parametrize("bounds", ["none", "input", "in_shape"])
def test_roi_random_crop_reaches_the_starts_that_dali_does(bounds):
    def graph(lib, data, start):
        inputs, options = [data] * (bounds == "input"), {"in_shape": [8, 30, 4]} if bounds == "in_shape" else {}
        options |= {"crop_shape": [6, 18, 4], "roi_start": start}
        return [
            lib.fn.roi_random_crop(*inputs, roi_end=[7, 25, 1], **options),
            lib.fn.roi_random_crop(*inputs, roi_shape=[0, 9, 4], **options),
        ]

    inputs = [np.zeros((8, 30, 4), np.uint8)], [np.int32([5, 3, 0])]
    both = [run(graph, *inputs, lib=lib, batch_size=1000) for lib in (stoker, real_dali())]
    for ours, theirs in zip(*both, strict=True):
        assert ours.samples[0].dtype == theirs.samples[0].dtype
        assert list(map(set, np.transpose(ours.samples))) == list(map(set, np.transpose(theirs.samples)))
        assert_same_distribution(ours.samples, theirs.samples)


@pytest.mark.parametrize("layout", ["xyXY", "xyWH", "YXyx", "xyzXYZ", "xyzWHD", "ssd"])
@pytest.mark.parametrize("edge", [-0.019, -1e-6, 1.001, 1.019])
def test_a_box_that_passes_the_edge_slightly_is_clipped(layout, edge):
    letters = "xyXY" if layout == "ssd" else layout
    axes = len(letters) // 2

    def crop(edge):
        corners = np.float32([[0.25] * axes + [0.75] * axes] * (axes + 1))
        corners[range(1, axes + 1), np.arange(axes) + axes * (edge > 0)] = edge
        starts, ends = corners[:, :axes].T, corners[:, axes:].T
        columns = {
            name: column
            for names, part in (("xyz", starts), ("XYZ", ends), ("WHD", ends - starts))
            for name, column in zip(names, part, strict=False)
        }
        boxes = np.column_stack([columns[letter] for letter in letters])
        if layout == "ssd":
            inputs = [np.zeros((9, 9, 3), np.uint8)], [boxes], [np.int32([1, 2, 3])]
            return run(lambda lib, *all: lib.fn.ssd_random_crop(*all), *inputs, batch_size=16)
        options = SSD | {"scaling": [0.6, 1.4], "bbox_layout": layout}
        return run(lambda lib, given: lib.fn.random_bbox_crop(given, **options), [boxes], batch_size=16)

    for got, expected in zip(crop(edge), crop(float(edge > 0)), strict=True):
        for sample, wanted in zip(got.samples, expected.samples, strict=True):
            np.testing.assert_allclose(sample, wanted, atol=1e-6)
    with pytest.raises(stoker.DataError, match=r"box 1 has an edge at (1|-0)\.021"):
        crop(1.021 if edge > 0 else -0.021)


ROI = {"crop_shape": [4], "roi_start": [2]}


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("random_bbox_crop", [100 * BOXES], {}, "box 0 has an edge at 10.* relative"),
        ("random_bbox_crop", [BOXES * np.nan], {}, "not a finite number"),
        ("random_bbox_crop", [BOXES[:, :3]], {}, r"shape \(N, 4\)"),
        ("random_bbox_crop", [BOXES, np.int32([1])], {}, "2 boxes, but 1 labels"),
        ("random_bbox_crop", [BOXES], {"thresholds": []}, "must not be empty"),
        ("random_bbox_crop", [BOXES], {"scaling": [1, 0.5]}, "scaling must be a low and a high end"),
        ("random_bbox_crop", [BOXES], {"crop_shape": [5, 5]}, "needs input_shape"),
        ("random_bbox_crop", [BOXES], {"input_shape": [5, 5, 3]}, "input_shape must have 2 numbers"),
        ("random_bbox_crop", [BOXES], {"ltrb": False, "bbox_layout": "xyWH"}, "cannot both"),
        ("random_bbox_crop", [BOXES], {"bbox_layout": "xyXH"}, "bbox_layout must be"),
        ("random_bbox_crop", [BOXES], {"shape_layout": "HWC"}, "shape_layout must be"),
        ("roi_random_crop", [], ROI, "exactly one of"),
        ("roi_random_crop", [], ROI | {"roi_end": [1]}, "ends before it starts"),
        ("roi_random_crop", [np.zeros(5)], ROI | {"roi_end": [6]}, "runs from 2 to 6, but .* extent 5"),
        ("roi_random_crop", [np.zeros(3)], ROI | {"roi_end": [3]}, "crop_shape asks for 4"),
    ],
)
def test_errors(name, inputs, arguments, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(
            lambda lib, *nodes: getattr(lib.fn, name)(*nodes, **arguments),
            *([sample] for sample in inputs),
            batch_size=1,
        )
