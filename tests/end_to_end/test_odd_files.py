"""Files as people have them, from a folder through both front ends."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import stoker
from stoker import datasets, fn
from stoker.transforms import v2 as T
from tests.support.images import jpeg_files, other_files
from tests.support.single_files import dali_decode, decode, distance

DEEP_GRAY = ("I", "I;16", "I;16B")  # which Pillow clips


def through_pipeline(root):
    @stoker.pipeline_def(batch_size=1)
    def define():
        return fn.decoders.image(fn.readers.file(file_root=root)[0])

    pipe = define()
    return lambda: np.array(pipe.run()[0][0])


def through_loader(root, way):
    steps = {"engine": [T.ToImage()], "called": [lambda image: image, T.ToImage()]}[way]
    batches = iter(stoker.DataLoader(datasets.ImageFolder(root, T.Compose(steps))))
    return lambda: next(batches)[0][0].permute(1, 2, 0).numpy()


def expected(name, content, in_pipeline):
    """The picture, and how many levels it may be off."""
    if name == "hpredict_cmyk.tiff":  # neither oracle reads inks with alpha
        return decode(content), 0
    with Image.open(io.BytesIO(content + b"\xff\xd9" * (name == "unended.jpg"))) as image:
        # Pillow takes floats for levels, and divides by premultiplied alpha. So do the data sets.
        is_like_dali = in_pipeline and (image.mode == "F" or name in ("premultiplied.tiff", "hpredict.tiff"))
        if is_like_dali or image.mode in DEEP_GRAY:
            return dali_decode(content), 1
        deep = "16" in str(image.tile[:1]) or image.format == "PPM"  # Pillow cuts off the low byte, and we round
        return np.asarray((ImageOps.exif_transpose(image) if in_pipeline else image).convert("RGB")), int(deep)


def assert_right_pictures(root, files, refused=()):
    """All are named .jpg, whatever they are."""
    for name in ("class", ".ipynb_checkpoints"):
        (root / name).mkdir()
    for junk in (".DS_Store", "class/._000.jpg", ".ipynb_checkpoints/a.jpg"):
        (root / junk).write_bytes(b"\0\5\26\7")
    for number, content in enumerate(files.values()):
        (root / f"class/{number:03}.jpg").write_bytes(content)
    ways = [through_pipeline(root), through_loader(root, "engine"), through_loader(root, "called")]
    for number, (name, content) in enumerate(files.items()):
        for way, take in enumerate(ways):
            if name in refused:
                with pytest.raises(stoker.DataError, match=rf"{number:03}\.jpg: unsupported"):
                    take()
            else:
                picture, tolerance = expected(name, content, in_pipeline=way == 0)
                assert distance(take(), picture) <= tolerance, (name, way)


def test_every_kind_of_file(tmp_path):
    assert_right_pictures(tmp_path, jpeg_files() | other_files() | {"unended.jpg": jpeg_files()["420.jpg"][:-2]})


def test_real_files(tmp_path, shared):
    files = {path.name: path.read_bytes() for path in sorted(shared.glob("formats/*/*"))}
    assert_right_pictures(tmp_path, files, refused=["monkey12.jpg"])
