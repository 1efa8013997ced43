"""Samples with boxes and masks in the compiled loader."""

import json

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils import data

import stoker
from stoker import DataLoader, datasets, tv_tensors
from stoker.transforms import v2 as T
from tests.support.vision import assert_same

# By image: its size and its boxes, which are integers in one, and lacking in another.
NOTES = [
    ((120, 90), [[10.5, 20, 50, 40], [70, 10, 30, 60]]),
    ((100, 130), [[20, 30, 60, 70]]),
    ((80, 80), []),
    ((140, 70), [[4, 4, 60, 50.0], [80, 10, 50, 50]]),
]
KEYS = ["image_id", "boxes", "labels", "masks", "area"]


def write_coco(root, notes=NOTES):
    """Each box is white on black."""
    images, annotations = [], []
    for id, (size, boxes) in enumerate(notes):
        image = PIL.Image.new("RGB", size)
        for label, (x, y, width, height) in enumerate(boxes):
            image.paste("white", (int(x), y, int(x + width), int(y + height)))
            outline = [x, y, x + width, y, x + width, y + height, x, y + height]
            note = {"bbox": [x, y, width, height], "segmentation": [outline], "category_id": label, "area": id}
            annotations.append({"id": len(annotations), "image_id": id, **note})
        image.save(root / (name := f"{id}.{'png' if id == 3 else 'jpg'}"))
        images.append({"id": id, "file_name": name})
    (root / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return root


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"))


def wrap(root, *steps, keys=KEYS):
    dataset = datasets.CocoDetection(root, root / "coco.json", transforms=T.Compose(steps))
    return datasets.wrap_dataset_for_transforms_v2(dataset, keys)


def samples_of(loader):
    return [sample for batch in loader for sample in batch]


def test_a_batch_has_the_data_sets_own_samples(root):
    moves = T.ToImage(), T.RandomHorizontalFlip(1), T.CenterCrop((70, 60)), T.Resize((33, 47))
    floats = T.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.BoundingBoxes: torch.float32, "others": None})
    for dataset, is_compiled in (
        (wrap(root, *moves, T.ConvertBoundingBoxFormat("CXCYWH")), True),
        (wrap(root, *moves, T.SanitizeBoundingBoxes(min_size=12), floats, T.ToPureTensor()), True),
        (wrap(root, T.Pad(3), T.ToImage(), T.ToPureTensor(), keys=["boxes"]), True),
        (wrap(root, T.Resize(40), keys=["masks"]), True),
        (data.ConcatDataset([wrap(root, *moves), wrap(root, T.ToImage())]), True),
        (wrap(root, *moves, floats), False),
        (wrap(root, T.ToImage(), T.ElasticTransform(0.0)), False),
    ):
        loader = DataLoader(dataset, 8, collate_fn=list)
        assert_same(got := samples_of(loader), expected := [*map(dataset.__getitem__, range(len(dataset)))], levels=0)
        assert [*map(repr, got[1][1].values())] == [*map(repr, expected[1][1].values())]
        assert loader.explain().startswith("Everything") == is_compiled


def test_each_sample_draws_for_its_image_boxes_and_masks_whatever_the_workers(root):
    steps = T.RandomZoomOut(), T.RandomIoUCrop(), T.RandomHorizontalFlip(), T.Resize((96, 96)), T.ToImage()
    dataset = data.ConcatDataset([wrap(root, *steps, T.SanitizeBoundingBoxes(8), T.RandomVerticalFlip())] * 4)
    alone, in_workers = (
        samples_of(DataLoader(dataset, 5, num_workers=workers, collate_fn=list, generator=torch.manual_seed(0)))
        for workers in (0, 2)
    )
    assert_same(alone, in_workers, levels=0)
    assert len({str(target["boxes"]) for _, target in alone}) > 8
    for image, target in alone:
        for box, mask, _ in zip(target["boxes"].tolist(), target["masks"].numpy(), target["labels"], strict=True):
            rows, columns = mask.nonzero()
            assert np.allclose([columns.min(), rows.min(), columns.max(), rows.max()], box, atol=4)
            assert np.median(image[0].numpy()[rows, columns]) > 240


def change_coco(root, change):
    content = json.loads((root / "coco.json").read_text())
    change(content)
    (root / "coco.json").write_text(json.dumps(content))


def test_masks_have_the_decoded_size_where_pillow_gives_another(tmp_path):
    write_coco(tmp_path)
    PIL.Image.open(tmp_path / "0.jpg").copy().save(tmp_path / "0.jpg", "TIFF", tiffinfo={274: 6})
    png = (tmp_path / "3.png").read_bytes()
    (tmp_path / "3.png").write_bytes(
        png[:33] + b"\0\0\0\3tEXta\0b" + b"not!" + png[33:]
    )  # Pillow refuses this checksum
    dataset = wrap(tmp_path, T.ToImage())
    assert_same(samples_of(DataLoader(dataset, 4, collate_fn=list)), [dataset[index] for index in range(4)], levels=0)


def test_a_bad_file_is_not_blamed_on_a_crowds_mask(tmp_path):
    runs = {"size": [90, 120], "counts": [90 * 120]}
    change_coco(write_coco(tmp_path), lambda content: content["annotations"][0].update(segmentation=runs))
    dataset = data.Subset(wrap(tmp_path, T.ToImage()), [0])
    with pytest.raises(PIL.Image.DecompressionBombError, match="max_pixels=100"):
        list(DataLoader(dataset, collate_fn=list, max_pixels=100))
    (tmp_path / "0.jpg").write_bytes(b"junk")
    with pytest.raises(PIL.UnidentifiedImageError, match="not an image"):
        list(DataLoader(dataset, collate_fn=list))


def test_bad_files_and_annotations_are_named_or_replaced(tmp_path):
    change_coco(write_coco(tmp_path), lambda content: content["annotations"][0].pop("bbox"))
    (tmp_path / "1.jpg").write_bytes(b"junk")
    (tmp_path / "2.jpg").unlink()
    dataset = wrap(tmp_path, T.RandomIoUCrop(sampler_options=[1.0]), T.RandomZoomOut(p=0), T.ToImage())
    for index, (kind, cause) in enumerate(
        [(stoker.DataError, "annotations is unusable"), (PIL.UnidentifiedImageError, "junk"), (FileNotFoundError, "")]
    ):
        with pytest.raises(kind, match=f"{index}.jpg.*{cause}"):
            list(DataLoader(data.Subset(dataset, [3, index]), 2, collate_fn=list))
    with pytest.warns(UserWarning, match="Skipped"):
        assert_same(samples_of(DataLoader(dataset, 4, collate_fn=list, on_error="skip")), [dataset[3]] * 4, levels=0)
