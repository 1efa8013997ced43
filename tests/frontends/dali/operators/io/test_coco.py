import copy
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import stoker
from tests.support.parity import assert_same_bytes, real_dali, require
from tests.support.reading import assert_reads_like_dali, batch_of, pipeline, read

pytestmark = pytest.mark.filterwarnings("ignore:Skipped", "ignore::DeprecationWarning")

IMAGES = 24
CATEGORIES = [20, 4, 11, 90, 7]


def outline(rng, height, width, right=np.inf):
    """It may cross itself and leave the image. Whole and half coordinates land on the rounding's edges."""
    points = rng.uniform(-0.3, 1.3, (rng.integers(3, 9), 2)) * [width, height]
    points[:, 0] = np.minimum(points[:, 0], right)
    return [np.round(points, 2), np.round(points), np.round(points * 2) / 2][rng.integers(3)].ravel().tolist()


def run_lengths(rng, height, width, compressed, right=np.inf):
    tools = require("pycocotools.mask")
    encoded = tools.frPyObjects([outline(rng, height, width, right)], height, width)[0]
    if compressed:
        return {"size": [height, width], "counts": encoded["counts"].decode()}
    changes = np.flatnonzero(np.diff(tools.decode(encoded).ravel("F"), prepend=0))
    return {"size": [height, width], "counts": np.diff([0, *changes, height * width]).tolist()}


@pytest.fixture(scope="module")
def document():
    rng = np.random.default_rng(0)
    images, annotations = [], []
    for position, number in enumerate(rng.permutation(1000)[:IMAGES].tolist()):
        height, width = (1, 1) if position == 1 else rng.integers(2, 90, 2).tolist()
        images.append({"id": number, "file_name": f"{position}.png", "height": height, "width": width})
        # DALI drops a run-length mask whose label another object has, so here only polygons share labels.
        own_categories = rng.permutation(CATEGORIES).tolist()
        for index in range(position % 6):
            kind = rng.integers(4 if index < 3 else 2) if index else 3
            # DALI may give an overlap that reaches the last pixel the lower label, so the last column stays clear.
            polygons = [outline(rng, height, width, width - 1) for _ in range(rng.integers(1, 4))]
            runs = run_lengths(rng, height, width, kind == 1, width - 1)
            annotations.append(
                {
                    "id": len(annotations),
                    "image_id": number,
                    "category_id": own_categories[index if kind < 2 else 0],
                    "bbox": np.round(rng.uniform(0, 20, 4), 2).tolist(),
                    "iscrowd": int(kind == 0),
                    "segmentation": runs if kind < 2 else polygons,
                }
            )
    annotations[3]["bbox"][2], annotations[4]["bbox"][3] = 0.09, 0.1
    rng.shuffle(annotations)
    return {"images": images, "annotations": annotations, "categories": [{"id": number} for number in CATEGORIES]}


@pytest.fixture(scope="module")
def root(tmp_path_factory, document):
    folder = tmp_path_factory.mktemp("coco")
    for shade, image in enumerate(document["images"]):
        Image.new("RGB", (image["width"], image["height"]), (shade, 0, 0)).save(folder / image["file_name"])
    (folder / "all.json").write_text(json.dumps(document))
    return folder


def coco(root, **arguments):
    if "preprocessed_annotations" not in arguments:
        arguments.setdefault("annotations_file", root / "all.json")
    arguments = {name: str(value) if hasattr(value, "parent") else value for name, value in arguments.items()}
    return lambda lib: lib.fn.readers.coco(file_root=str(root), **arguments)


def written(folder, document):
    (folder / "changed.json").write_text(json.dumps(document))
    return folder / "changed.json"


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"ltrb": True, "image_ids": True},
        {"ratio": True, "polygon_masks": True},
        {"ratio": True, "ltrb": True, "masks": True, "save_img_ids": True},
        {"polygon_masks": True, "include_iscrowd": False, "skip_empty": True, "size_threshold": 6.5},
        {"pixelwise_masks": True},
        {"pixelwise_masks": True, "avoid_class_remapping": True, "image_ids": True, "size_threshold": 3},
        {"images": ["5.png", "0.png", "5.png", "3.png"], "polygon_masks": True},
        {"num_shards": 3, "shard_id": 1, "stick_to_shard": True},
    ],
    ids=str,
)
def test_matches_dali(root, arguments):
    assert_reads_like_dali(coco(root, **arguments), IMAGES + 3)


def test_masks_are_those_of_pycocotools(root, tmp_path):
    rng = np.random.default_rng(1)
    sizes = rng.integers(1, 200, (300, 2)).tolist()
    images = [{"id": i, "file_name": "0.png", "height": h, "width": w} for i, (h, w) in enumerate(sizes)]
    annotations = []
    for number, image in enumerate([*range(300), *rng.integers(0, 300, 300).tolist()]):
        polygons = [np.float32(outline(rng, *sizes[image])).tolist()]
        mask = polygons if number % 4 else run_lengths(rng, *sizes[image], compressed=number % 8)
        label = int(rng.integers(1, 4))
        annotations.append(
            {"id": number, "image_id": image, "category_id": label, "bbox": [1] * 4, "segmentation": mask}
        )
    path = written(
        tmp_path, {"images": images, "annotations": annotations, "categories": [{"id": i} for i in (1, 2, 3)]}
    )
    tools = require("pycocotools.coco").COCO(path)
    # The ratio is for boxes, and must not shrink what is painted.
    masks = read(coco(root, annotations_file=path, pixelwise_masks=True, ratio=True), len(sizes))[3].samples
    for image, mask in enumerate(masks):
        objects = [tools.annToMask(entry) * entry["category_id"] for entry in tools.imgToAnns[image]]
        np.testing.assert_array_equal(mask[..., 0], np.max(objects, axis=0))


def test_objects_of_one_label_are_all_painted(root, tmp_path, document):
    merged = document | {"annotations": [entry | {"category_id": 20} for entry in document["annotations"]]}
    masks = read(coco(root, annotations_file=written(tmp_path, merged), pixelwise_masks=True), IMAGES)[3]
    expected = read(coco(root, pixelwise_masks=True), IMAGES, real_dali())[3]
    for mask, labelled in zip(masks.samples, expected.samples, strict=True):
        np.testing.assert_array_equal(mask, labelled > 0)


@pytest.mark.parametrize("debug", [False, True])
def test_shuffled_images_keep_their_annotations(root, document, debug):
    def graph(lib):
        files, _, labels, masks, ids = coco(root, pixelwise_masks=True, image_ids=True, random_shuffle=True)(lib)
        return lib.fn.decoders.image(files), lib.fn.flip(masks), labels, ids

    pixels, masks, labels, ids = (output.samples for output in read(graph, IMAGES, debug=debug))
    numbers = [number.item() for number in ids]
    assert numbers != sorted(numbers) == sorted(image["id"] for image in document["images"])
    for image, mask, own_labels, number in zip(pixels, masks, labels, numbers, strict=True):
        assert document["images"][image[0, 0, 0]]["id"] == number
        assert mask.shape[:2] == image.shape[:2] and set(mask.ravel()) <= {0, *own_labels}


def test_changing_a_batch_leaves_the_data_set_alone(root):
    pipe = pipeline(coco(root, images=["5.png"]), 1, prefetch_queue_depth=1)
    before = batch_of(pipe)
    np.asarray(pipe.run()[1].at(0))[:] = -1
    for _ in range(4):
        assert_same_bytes(batch_of(pipe), before)


def saved(root, folder, lib=stoker, **arguments):
    folder.mkdir()
    graph = coco(root, save_preprocessed_annotations=True, save_preprocessed_annotations_dir=folder, **arguments)
    return read(graph, IMAGES, lib)


@pytest.mark.parametrize("form", [{}, {"polygon_masks": True}, {"pixelwise_masks": True, "image_ids": True}], ids=str)
def test_preprocessed_annotations_are_shared_with_dali(root, tmp_path, form):
    expected = saved(root, tmp_path / "ours", ltrb=True, **form)
    saved(root, tmp_path / "theirs", real_dali(), ltrb=True, **form)
    for folder, lib in (("ours", stoker), ("theirs", stoker), ("ours", real_dali())):
        assert_same_bytes(read(coco(root, preprocessed_annotations=tmp_path / folder, **form), IMAGES, lib), expected)


def test_damaged_preprocessed_annotations_are_named(root, tmp_path):
    form = {"pixelwise_masks": True, "image_ids": True}
    saved(root, tmp_path / "good", **form)
    for file in sorted((tmp_path / "good").glob("*.dat")):
        data = file.read_bytes()
        wild = (
            data[:20] + b"\xff\xff\xff\x7f" + data[24:] if file.stem == "masks_rles" else b"\xff\xff\xff\x7f" + data[4:]
        )
        for damaged in [data[:-3], wild] if file.stem != "filenames" else [b"\0" + data]:
            shutil.copytree(tmp_path / "good", tmp_path / "bad", dirs_exist_ok=True)
            (tmp_path / "bad" / file.name).write_bytes(damaged)
            with pytest.raises(ValueError, match=f"{file.name}.* is damaged"):
                read(coco(root, preprocessed_annotations=tmp_path / "bad", **form), 1)


def test_preprocessed_annotations_refuse_what_they_cannot_give(root, tmp_path):
    saved(root, tmp_path / "boxes")
    with pytest.raises(FileNotFoundError, match=r"polygon_data\.dat.*polygon_masks"):
        read(coco(root, preprocessed_annotations=tmp_path / "boxes", polygon_masks=True), 1)
    with pytest.raises(ValueError, match="ratio cannot be given"):
        read(coco(root, preprocessed_annotations=tmp_path / "boxes", ratio=True), 1)


TINY = {
    "images": [{"id": i, "file_name": f"{i}.png", "height": 2, "width": 3} for i in range(3)],
    "annotations": [{"image_id": i, "category_id": 1, "bbox": [0, 0, 1, 1]} for i in range(3)],
    "categories": [{"id": 1}],
}


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, r'annotations\[1\] in .*changed.json.*"bbox"'),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, "finite"),
        ("annotations", {"bbox": ["1", 2, 3, 4]}, "finite"),
        ("annotations", {"category_id": 2}, "not among"),
        ("annotations", {"iscrowd": "0"}, "0 or 1"),
        ("annotations", {"segmentation": [[1, 2, 3]]}, "pairs"),
        ("annotations", {"segmentation": [1, 2, 3, 4, 5, 6]}, "list of lists"),
        ("annotations", {"segmentation": [[0, 0, 1e30, 0, 1, 1]]}, "far outside"),
        ("annotations", {"segmentation": {"size": [3, 2], "counts": [6]}}, "has the size"),
        ("annotations", {"segmentation": {"size": [2, 3], "counts": [1, 2**31]}}, "cover 2147483649 pixels"),
        ("annotations", {"segmentation": {"size": [2, 3], "counts": [7, -1]}}, "must be lengths"),
        ("annotations", {"segmentation": {"size": [2, 3], "counts": "1o"}}, "damaged"),
        ("annotations", {"segmentation": {"size": [2, 3], "counts": "o" * 20 + "1"}}, "longer than any"),
        ("images", {"height": 2**30, "width": 2**30}, "above the limit"),
        ("images", {"height": None}, '"height" must be'),
        ("images", {"file_name": "absent/1.png"}, "absent"),
    ],
    ids=str,
)
def test_a_faulty_entry_is_one_bad_sample(root, tmp_path, section, change, message):
    document = copy.deepcopy(TINY)
    document[section][1] |= change
    graph = coco(root, annotations_file=written(tmp_path, document), pixelwise_masks=True, image_ids=True)
    with pytest.raises(stoker.DataError, match=message) as caught:
        read(graph, 3)
    assert caught.value.source.endswith("1.png")
    pipe = pipeline(graph, 3, on_error="skip")
    assert {number.item() for number in batch_of(pipe)[4].samples} == {0, 2}
    assert pipe.skipped == [caught.value.source]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(TINY)[:-9], "not valid JSON.*line 1"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", 'no "images"'),
        (json.dumps(TINY | {"annotations": {}}), "must be a list"),
        (json.dumps(TINY | {"annotations": [{"image_id": "1"}]}), r'annotations\[0\]: "image_id"'),
        (json.dumps(TINY | {"annotations": [{"image_id": 8}]}), 'no "image_id"'),
        (json.dumps(TINY | {"images": [{"id": 1}]}), "file_name"),
        (json.dumps(TINY | {"images": [{"id": 1, "file_name": name} for name in "ab"]}), "all have the id 1"),
        (json.dumps(TINY | {"categories": []}), "no image has usable"),
    ],
    ids=range(9),
)
def test_a_faulty_file_is_refused(root, tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        read(coco(root, annotations_file=tmp_path / "bad.json"), 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_what_windows_saves(root, tmp_path, document, encoding):
    (tmp_path / "saved.json").write_text(json.dumps(document, indent=1), encoding, newline="\r\n")
    assert_same_bytes(read(coco(root, annotations_file=tmp_path / "saved.json"), IMAGES), read(coco(root), IMAGES))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"annotations_file": ""}, "exactly one of"),
        ({"annotations_file": "absent.json"}, "absent.json.* does not exist"),
        ({"pixelwise_masks": True, "polygon_masks": True}, "cannot be combined"),
        ({"save_preprocessed_annotations": True}, "needs save_preprocessed_annotations_dir"),
        ({"images": ["0.png", "absent.png"]}, "does not list.*absent.png"),
        ({"images": ["0.png"], "skip_empty": True}, "leaves nothing"),
    ],
    ids=str,
)
def test_wrong_arguments(root, arguments, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        read(coco(root, **arguments), 1)
