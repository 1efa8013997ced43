"""Images of `CocoDetection` that have another size than their annotations state."""

import PIL.ImageOps
import pytest

from stoker import DataError, DataLoader, datasets
from stoker._core import suspects
from stoker.transforms import v2
from tests.support.annotations import SIZES, find_suspects, write_mismatched_coco

WRONG = {"upright.jpg", "resized.png", "resized.bmp"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(suspects._NAMED_IN_PROCESS, "_digests", suspects._InheritedSet(suspects.MAX_NAMED)._digests)
    return write_mismatched_coco(tmp_path)


def make_dataset(root, way):
    steps = v2.Compose([v2.ToImage(), v2.Resize((8, 8))])
    if way == "plain":
        return datasets.CocoDetection(root, root / "coco.json", transform=steps)
    dataset = datasets.CocoDetection(root, root / "coco.json", transforms=steps)
    return datasets.wrap_dataset_for_transforms_v2(dataset, [way])


@pytest.mark.parametrize("way", ["plain", "boxes", "masks"])
def test_they_are_named_or_refused(root, way):
    dataset = make_dataset(root, way)
    called = find_suspects(lambda: [dataset[index] for index in range(len(SIZES))])
    assert called.keys() == WRONG and "of 80x60, but it is 40x30" in called["resized.png"]
    assert find_suspects(lambda: list(DataLoader(dataset, 5, collate_fn=list))) == called
    with pytest.raises(DataError, match=r"upright\.jpg: its annotations are for"):
        list(DataLoader(dataset, 5, collate_fn=list, strict_decoding=True))
    resized = DataLoader(dataset, 2, sampler=[3, 4], collate_fn=list, strict_decoding=True)
    assert find_suspects(lambda: list(resized)).keys() == WRONG - {"upright.jpg"}  # but they are no bad samples


def test_captions_and_a_subclass_that_turns_its_images_are_silent(root):
    class Upright(datasets.CocoDetection):
        def _load_image(self, id):
            return PIL.ImageOps.exif_transpose(super()._load_image(id))

    for dataset in (Upright(root, root / "coco.json"), datasets.CocoCaptions(root, root / "coco.json")):
        assert not find_suspects(lambda dataset=dataset: list(DataLoader(dataset, 5, collate_fn=list)))
