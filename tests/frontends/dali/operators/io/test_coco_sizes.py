"""Images that are decoded at another size than their annotations state."""

import json
import warnings

import pytest
from PIL import Image

import stoker
from tests.support.annotations import SIZES, find_suspects, write_mismatched_coco
from tests.support.reading import read


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_mismatched_coco(tmp_path_factory.mktemp("coco"))


def graph(root, decode=stoker.fn.decoders.image, upright=True, **arguments):
    def build(lib):
        source = {} if "preprocessed_annotations" in arguments else {"annotations_file": root / "coco.json"}
        files, *rest = lib.fn.readers.coco(file_root=root, **source, **arguments)
        return [decode(files, adjust_orientation=upright), *rest]

    return build


@pytest.mark.parametrize("form", [{}, {"ratio": True}, {"polygon_masks": True}, {"pixelwise_masks": True}], ids=str)
def test_both_sizes_are_named_also_with_saved_annotations(root, form, tmp_path):
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path}
    loading = {name: value for name, value in form.items() if name != "ratio"}
    for arguments in (form | saving, loading | {"preprocessed_annotations": tmp_path}):
        found = find_suspects(lambda arguments=arguments: read(graph(root, **arguments), len(SIZES)))
        assert found.keys() == {"stored.jpg"} | (set() if "ratio" in form else {"resized.png", "resized.bmp"})
        assert "of 40x30, but it is 30x40" in found["stored.jpg"] and "applies an EXIF" in found["stored.jpg"]
        assert "ratio" in form or "of 80x60, but it is 40x30" in found["resized.bmp"]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("decoder", ["image", "image_crop", "image_random_crop"])
def test_the_decoders_orientation_decides(root, decoder, debug):
    decode = getattr(stoker.fn.decoders, decoder)
    found = find_suspects(lambda: read(graph(root, decode, upright=False), len(SIZES), debug=debug))
    assert found.keys() == {"upright.jpg", "resized.png", "resized.bmp"}


@pytest.mark.filterwarnings("ignore:Skipped")
def test_such_an_image_is_skipped_or_refused_on_request(root):
    images, _, _, masks = read(graph(root, pixelwise_masks=True), len(SIZES), on_error="skip")
    assert [image.shape[:2] for image in images.samples] == [mask.shape[:2] for mask in masks.samples]
    with pytest.raises(stoker.DataError, match=r"stored\.jpg: its annotations are for"):
        read(graph(root), len(SIZES), strict_decoding=True)


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize(
    ("size", "outcome"), [((21, 15), "silent"), ((16, 16), "warned"), ((15, 21), "skipped"), ((61, 85), "skipped")]
)
def test_relative_boxes_survive_a_resize_but_not_a_turn(size, outcome, tmp_path):
    Image.new("RGB", size).save(tmp_path / "0.png")
    Image.new("RGB", (85, 61)).save(tmp_path / "1.png")
    images = [{"id": id, "file_name": f"{id}.png", "width": 85, "height": 61} for id in (0, 1)]
    boxes = [{"id": 1, "image_id": 0, "category_id": 1, "bbox": [0, 0, 86, 62]}]
    (tmp_path / "coco.json").write_text(json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1}]}))
    outputs = []
    found = find_suspects(lambda: outputs.extend(read(graph(tmp_path, ratio=True), 2, on_error="skip")))
    assert (outputs[0].samples[0].shape[1::-1] == size, bool(found)) == (outcome != "skipped", outcome == "warned")


@pytest.mark.parametrize(
    "size", [{}, {"height": 0, "width": 0}, {"height": None, "width": 4}, {"height": "3", "width": 4.0}]
)
def test_a_size_that_is_missing_or_right_is_no_fault(size, tmp_path):
    Image.new("RGB", (4, 3)).save(tmp_path / "a.png")
    (tmp_path / "coco.json").write_text(json.dumps({"images": [{"id": 1, "file_name": "a.png", **size}]}))
    with warnings.catch_warnings(action="error"):
        assert read(graph(tmp_path), 1)[0].samples[0].shape == (3, 4, 3)
