"""Sizes from headers and from columns."""

import json

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import torch
import torchvision
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from stoker import datasets
from stoker._frontends.vision.samplers.headers import HeaderReader
from stoker.samplers import read_image_sizes
from tests.support.images import encode, jpeg_files, other_files, picture
from tests.support.record_sets import make_samples, write_records
from tests.support.stores import WebServer

NOISE = np.random.default_rng(0).integers(0, 256, (90, 130, 3), np.uint8)  # more than the first read takes


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def delivered(dataset):
    return [[image.height, image.width] for image, _ in (dataset[index] for index in range(len(dataset)))]


def turned_files():
    kinds = {"JPEG": {"quality": 99}, "PNG": {}, "WEBP": {"lossless": True}, "TIFF": {}}
    return {f"{tag}.{kind}": encode(NOISE, kind, orientation=tag, **kinds[kind]) for kind in kinds for tag in (3, 6)}


def test_sizes_are_those_that_the_data_set_delivers(tmp_path):
    files = jpeg_files() | {f"large.{kind}": encode(NOISE, kind) for kind in ("BMP", "GIF", "PPM", "JPEG2000", "AVIF")}
    files |= turned_files() | {name: other_files()[name] for name in ("rgb.png", "rgb.tiff", "rgb.webp")}
    files |= {f"profile{size}.jpg": encode(NOISE, icc_profile=b"x" * size) for size in (20_000, 200_000)}
    expected = delivered(datasets.ImageList(paths := write(tmp_path, files)))
    assert [130, 90] in expected  # Pillow turns a TIFF
    assert read_image_sizes(paths).tolist() == expected
    assert read_image_sizes(datasets.ImageList([paths[0], *list(files.values())[1:]])).tolist() == expected


def test_upright_sizes_are_those_after_exif_transpose(tmp_path):
    paths = write(tmp_path, turned_files())
    expected = [list(PIL.ImageOps.exif_transpose(PIL.Image.open(path)).size[::-1]) for path in paths]
    assert read_image_sizes(paths, upright=True).tolist() == expected == [[90, 130], [130, 90]] * 4


def test_only_the_starts_are_read(tmp_path, monkeypatch):
    files = {kind: encode(NOISE, kind, quality=99) for kind in ("JPEG", "PNG", "WEBP", "BMP")}
    files["profile"] = encode(NOISE, icc_profile=b"x" * 20_000) + bytes(2**17)
    monkeypatch.delattr(HeaderReader, "_fetch_whole")
    assert read_image_sizes(write(tmp_path, files)).tolist() == [[90, 130]] * 5


def test_a_remote_header_takes_one_short_request_and_an_outage_is_raised(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_REMOTE_ATTEMPTS", "1")
    files = {
        "large": encode(NOISE, "PNG"),
        "small": encode(picture(5, 7)),
        "long": encode(NOISE, icc_profile=b"x" * 9000),
    }
    write(tmp_path, files)
    with WebServer(tmp_path) as server:
        ranges, urls = [], [f"{server.url}/{name}" for name in (*files, "missing")]
        server.interfere = lambda handler: ranges.append((handler.path, handler.headers.get("Range")))
        with pytest.warns(UserWarning, match="1 of 4 images .*/missing"):
            assert read_image_sizes(urls).tolist() == [[90, 130], [5, 7], [90, 130], [0, 0]]
        expected = [(f"/{name}", "bytes=0-8191") for name in files] + [("/long", "bytes=0-131071")]
        assert sorted(pair for pair in ranges if pair[0] != "/missing") == sorted(expected)
        server.interfere = lambda handler: handler.answer(503) or True
        with pytest.raises(ConnectionError):
            read_image_sizes(urls)


def test_an_unreadable_file_gets_zeros_and_is_named(tmp_path):
    paths = write(tmp_path, {"good": encode(NOISE), "empty": b"", "text": b"?" * 9000, "cut": encode(NOISE)[:99]})
    with pytest.warns(UserWarning, match=r"5 of 6 images could not be read, such as \S*empty: the file is empty"):
        sizes = read_image_sizes([*paths, tmp_path / "missing", tmp_path])
    assert sizes.tolist() == [[90, 130]] + [[0, 0]] * 5


@pytest.mark.filterwarnings("error")
def test_compressed_row_groups_are_read_within_their_window(tmp_path):
    folder = write_records(tmp_path, "Parquet", make_samples(24), compression="zstd", row_group_size=1)
    dataset = datasets.Parquet(folder, window_bytes=8000)
    assert dataset._blocks is not None
    assert read_image_sizes(dataset).tolist() == [[24, 32 + number] for number in range(24)]


def test_subsets_and_concatenations(tmp_path):
    write(tmp_path / "class", {f"{n}.png": encode(picture(5 + n, 9), "PNG") for n in range(4)} | {"5.png": b""})
    ours, theirs = datasets.ImageFolder(tmp_path), torchvision.datasets.ImageFolder(tmp_path)
    parts = [Subset(ours, [3, 0, 3, -3]), datasets.ImageList(np.zeros((2, 7, 4), np.uint8)), Subset(theirs, [1])]
    dataset = Subset(ConcatDataset(parts), [-1, 4, 0, 1, 2, 3])
    assert read_image_sizes(dataset).tolist() == delivered(dataset)


def test_fields_are_trusted_and_a_header_stands_in_for_a_null(tmp_path):
    write(tmp_path, {"a.png": encode(picture(6, 9), "PNG")})
    stated = [{"height": 50, "width": "20"}, {"height": None, "width": 3}, {"height": -1, "width": 3}, {}]
    images = [{"id": number, "file_name": "a.png", **size} for number, size in enumerate(stated)]
    (tmp_path / "coco.json").write_text(json.dumps({"images": images, "annotations": []}))
    listed = datasets.ImageList([tmp_path / "a.png"] * 4, stated)
    for dataset in (datasets.CocoCaptions(tmp_path, tmp_path / "coco.json"), listed):
        assert read_image_sizes(dataset, columns=("height", "width")).tolist() == [[50, 20]] + [[6, 9]] * 3
        with pytest.raises(ValueError, match=r"has a field 'h'\. Their fields are .*'height', 'width'"):
            read_image_sizes(dataset, columns=("h", "width"))


def test_what_it_refuses():
    own = TensorDataset(torch.zeros(3))
    with pytest.raises(TypeError, match="cannot tell which image files TensorDataset reads"):
        read_image_sizes(own)
    with pytest.raises(TypeError, match="TensorDataset has no columns"):
        read_image_sizes(own, columns=["height", "width"])
    with pytest.raises(TypeError, match="columns must be two names"):
        read_image_sizes(own, columns="size")
    with pytest.raises(TypeError, match="not the one path 'photos'"):
        read_image_sizes("photos")
