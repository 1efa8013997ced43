"""Whole training pipelines as they are written for DALI, which run on both libraries."""

import importlib
import json
import warnings

import numpy as np
import pytest

import stoker
from tests.support import images
from tests.support.parity import real_dali
from tests.support.records import example, int64s, recordio, strings, tfrecord

MEAN, STD = [0.485 * 255, 0.456 * 255, 0.406 * 255], [0.229 * 255, 0.224 * 255, 0.225 * 255]
COUNT, BATCH = 8, 4


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The same photos as a folder with masks, as COCO, as TFRecord and as RecordIO."""
    root, entries, annotations = tmp_path_factory.mktemp("data"), [], []
    records = {"tf": [], "mx": []}
    for i in range(COUNT):
        height, width = 70 + 9 * i, 140 - 7 * i
        photo = images.jpeg(images.picture(height, width, seed=i), "420")
        (root / f"{i}.jpg").write_bytes(photo)
        mask = np.zeros((height, width, 1), np.uint8)
        mask[10:40, 5 * i : 5 * i + 30] = 1 + i % 3
        (root / f"{i}.png").write_bytes(images.encode(mask, "PNG"))
        entries.append({"id": i, "file_name": f"{i}.jpg", "width": width, "height": height})
        for k in range(i % 4):
            x, y = 4 + 15 * k, 20 - 5 * k
            outline = [x, y, x + 40, y, x + 40, y + 35, x, y + 35]
            annotation = {"image_id": i, "category_id": 3 + 2 * k, "bbox": [x, y, 40, 35], "segmentation": [outline]}
            annotations.append({"id": len(annotations), "iscrowd": 0, **annotation})
        features = {
            "image/encoded": strings(photo),
            "image/class/label": int64s(i + 1),
            "image/class/text": strings(b"a"),
        }
        records["tf"].append(tfrecord(example(**features)))
        records["mx"].append(recordio(photo, i))
    categories = [{"id": number} for number in (3, 5, 7)]
    (root / "coco.json").write_text(
        json.dumps({"images": entries, "annotations": annotations, "categories": categories})
    )
    for kind, parts in records.items():
        (root / kind).write_bytes(b"".join(parts))
        spans = zip(np.cumsum([0, *map(len, parts)]), map(len, parts), strict=False)
        lines = [f"{start} {size}" if kind == "tf" else f"{i}\t{start}" for i, (start, size) in enumerate(spans)]
        (root / f"{kind}.idx").write_text("\n".join(lines) + "\n")
    return root


def normalized(lib, x, **arguments):
    return lib.fn.crop_mirror_normalize(x, output_layout=lib.types.NCHW, mean=MEAN, std=STD, **arguments)


def ssd(lib, root):
    fn, types = lib.fn, lib.types
    files, boxes, labels = fn.readers.coco(
        file_root=str(root), annotations_file=str(root / "coco.json"), skip_empty=True, shard_id=0, num_shards=1,
        ratio=True, ltrb=True, random_shuffle=False, shuffle_after_epoch=True, name="Reader",
    )  # fmt: skip
    begin, size, boxes, labels = fn.random_bbox_crop(
        boxes, labels, device="cpu", aspect_ratio=[0.5, 2.0], thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1.0], bbox_layout="xyXY", allow_no_crop=True, num_attempts=50,
    )  # fmt: skip
    x = fn.decoders.image_slice(files, begin, size, device="cpu", output_type=types.RGB)
    x = fn.resize(x, resize_x=60, resize_y=60, min_filter=types.DALIInterpType.INTERP_TRIANGULAR)
    x = fn.hsv(x, dtype=types.FLOAT, hue=fn.random.uniform(range=[-0.5, 0.5]), saturation=fn.uniform(range=[0.5, 1.5]))
    x = fn.brightness_contrast(x, contrast_center=128, dtype=types.UINT8, contrast=fn.random.uniform(range=[0.5, 1.5]))
    flip = fn.random.coin_flip(probability=0.5)
    x = normalized(lib, x, crop=(60, 60), mirror=flip, dtype=types.FLOAT16, pad_output=True)
    anchors = [[a / 4, b / 4, a / 4 + 0.5, b / 4 + 0.5] for a in range(3) for b in range(3)]
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flip)
    return x, *fn.box_encoder(boxes, labels, criteria=0.5, anchors=np.ravel(anchors).tolist())


def retinanet(lib, root):
    ops, types = lib.ops, lib.types
    reader = ops.COCOReader(
        file_root=str(root), annotations_file=str(root / "coco.json"), ltrb=True, ratio=True, image_ids=True
    )
    files, boxes, labels, ids = reader(name="Reader")
    x = ops.ImageDecoder(device="cpu", output_type=types.RGB)(files)
    x, sizes = ops.Resize(interp_type=types.INTERP_CUBIC, max_size=90, save_attrs=True)(x, resize_shorter=64.0)
    x = ops.Pad(axes=(0, 1), align=32, fill_value=0)(x)
    return normalized(lib, x), lib.fn.pad(boxes, fill_value=-1), lib.fn.pad(labels, fill_value=-1), ids, sizes


def instances(lib, root):
    fn = lib.fn
    files, boxes, labels, polygons, vertices = fn.readers.coco(
        file_root=str(root), annotations_file=str(root / "coco.json"), polygon_masks=True, ratio=True, ltrb=True,
        skip_empty=True,
    )  # fmt: skip
    anchor, shape, boxes, labels, kept = fn.random_bbox_crop(
        boxes, labels, input_shape=fn.peek_image_shape(files, dtype=lib.types.INT32)[:2], crop_shape=(64, 64),
        shape_layout="HW", bbox_layout="xyXY", output_bbox_indices=True,
    )  # fmt: skip
    x = fn.decoders.image_slice(files, anchor, shape, normalized_anchor=False, normalized_shape=False)
    polygons, vertices = fn.segmentation.select_masks(kept, polygons, vertices, reindex_masks=True)
    matrix = fn.transforms.crop(from_start=anchor, from_end=anchor + shape)
    return x, boxes, labels, polygons, fn.coord_flip(fn.coord_transform(vertices, MT=matrix), flip_x=1)


def imagenet_from_tfrecord(lib, root):
    fn, tfrec = lib.fn, importlib.import_module(f"{lib.__name__}.tfrecord")
    features = {
        "image/encoded": tfrec.FixedLenFeature((), tfrec.string, ""),
        "image/class/label": tfrec.FixedLenFeature([1], tfrec.int64, -1),
        "image/class/text": tfrec.FixedLenFeature([], tfrec.string, ""),
        "image/object/bbox/xmin": tfrec.VarLenFeature(tfrec.float32, 0.0),
    }
    inputs = fn.readers.tfrecord(
        path=[str(root / "tf")], index_path=[str(root / "tf.idx")], initial_fill=10000, features=features
    )
    x = fn.decoders.image(inputs["image/encoded"], device="cpu", output_type=lib.types.RGB)
    x = normalized(lib, fn.resize(x, resize_shorter=64), crop=(56, 56), dtype=lib.types.FLOAT)
    labels = inputs["image/class/label"] - 1
    return x, labels, fn.one_hot(labels, num_classes=COUNT)


def imagenet_from_mxnet(lib, root):
    ops, types = lib.ops, lib.types
    reader = ops.MXNetReader(path=[str(root / "mx")], index_path=[str(root / "mx.idx")], random_shuffle=True)
    decode = ops.ImageDecoderRandomCrop(
        device="cpu", output_type=types.RGB, device_memory_padding=211025920, host_memory_padding=140544512
    )
    files, labels = reader(name="Reader")
    x = ops.Compose([decode, ops.Resize(resize_x=56, resize_y=56)])(files)
    return normalized(lib, x, mirror=ops.CoinFlip(probability=0.5)()), ops.Cast(dtype=types.INT64)(labels)


def efficientnet(lib, root):
    fn, package = lib.fn, f"{lib.__name__}.auto_aug"
    auto, rand, trivial = (importlib.import_module(f"{package}.{name}_augment") for name in ("auto", "rand", "trivial"))
    files, labels = fn.readers.file(file_root=str(root), files=[f"{i}.jpg" for i in range(COUNT)], pad_last_batch=True)
    x = fn.decoders.image_random_crop(files, random_aspect_ratio=[0.75, 4 / 3], random_area=[0.08, 1.0])
    x = fn.resize(x, size=[56, 56], interp_type=lib.types.INTERP_TRIANGULAR, antialias=False)
    x = fn.flip(x, horizontal=fn.random.coin_flip(probability=0.5))
    views = (
        auto.auto_augment_image_net(x, shape=[56, 56]),
        trivial.trivial_augment_wide(x, shape=[56, 56]),
        rand.rand_augment(x, n=2, m=9, shape=fn.peek_image_shape(files), fill_value=None),
    )
    return *(normalized(lib, view, crop=(56, 56), dtype=lib.types.FLOAT) for view in views), labels


def segmentation(lib, root):
    fn, types = lib.fn, lib.types
    photos, masks = (
        fn.readers.file(file_root=str(root), files=[f"{i}.{kind}" for i in range(COUNT)], random_shuffle=True, seed=7)[
            0
        ]
        for kind in ("jpg", "png")
    )
    x, y = fn.decoders.image(photos), fn.decoders.image(masks, output_type=types.GRAY)
    start, end = fn.segmentation.random_object_bbox(y, format="start_end", foreground_prob=0.4, k_largest=2)
    anchor = fn.roi_random_crop(y, roi_start=start, roi_end=end, crop_shape=[48, 48, 1])
    anchor = fn.slice(anchor, 0, 2, axes=[0])
    x, y = fn.slice(
        [x, y], anchor, types.Constant([48, 48], dtype=types.INT64), axis_names="HW", out_of_bounds_policy="pad"
    )
    angle = fn.random.uniform(range=(-10.0, 10.0))
    x = fn.rotate(x, angle=angle, keep_size=True, fill_value=0)
    y = fn.rotate(y, angle=angle, keep_size=True, fill_value=255, interp_type=types.INTERP_NN)
    noisy = fn.cast(fn.random.coin_flip(probability=0.15), dtype=types.DALIDataType.BOOL)
    x = noisy * (x + fn.random.normal(x, stddev=fn.random.uniform(range=(0.0, 0.33)))) + (noisy ^ True) * x
    mean = fn.reductions.mean(x)
    x = lib.math.clamp((x - mean) * fn.random.uniform(range=(0.65, 1.5)) + mean, fn.reductions.min(x), 255.0)
    x, y = fn.flip([x, y], horizontal=fn.random.coin_flip())
    return fn.transpose(fn.normalize(x, axis_names="HW"), perm=[2, 0, 1]), fn.squeeze(y, axis_names="C")


def batches(lib, recipe, root, **options):
    define = lib.pipeline_def(enable_conditionals=True)(lambda: recipe(lib, root))
    with warnings.catch_warnings(record=True):  # DALI warns of the old names
        pipe = define(batch_size=BATCH, num_threads=2, device_id=None, seed=3, **options)
    return [
        (output.layout(), [np.array(output.at(i)) for i in range(BATCH)]) for _ in range(2) for output in pipe.run()
    ]


@pytest.mark.parametrize(
    ("recipe", "agreement"),
    [
        *[(recipe, "values") for recipe in (retinanet, imagenet_from_tfrecord)],
        *[(recipe, "shapes") for recipe in (ssd, imagenet_from_mxnet, efficientnet, segmentation)],
        (instances, "axes"),
    ],
)
def test_a_recipe_runs_with_its_imports_changed(recipe, agreement, data):
    ours, plain = batches(stoker, recipe, data), batches(stoker, recipe, data, optimize=False)
    for (layout, samples), (_, unfused), expected in zip(ours, plain, batches(real_dali(), recipe, data), strict=True):
        assert layout == expected[0]
        for got, same, wanted in zip(samples, unfused, expected[1], strict=True):
            assert (got.dtype, got.ndim, got.tobytes()) == (wanted.dtype, wanted.ndim, same.tobytes())
            assert agreement == "axes" or got.shape == wanted.shape
            if agreement == "values":
                np.testing.assert_allclose(got, wanted, atol=1.01 / min(STD))
