"""PNG and WebP files are decoded by window once the seek index knows them."""

import io
import random

import pytest
from PIL import Image

from stoker._io.codecs import native
from stoker._lazy.image import encoded
from stoker._lazy.image.image import LazyImage
from tests.lazy.image.test_files import assert_same_course, load
from tests.support import webp
from tests.support.images import encode, picture
from tests.support.lazy_images import assert_same, is_pending, make_file, open_both, open_lazily
from tests.support.seek_index import use_index

SIZE = 120, 160
FILES = {kind: make_file(kind, *SIZE) for kind in ("PNG RGB", "PNG L", "PNG P", "WEBP RGB")} | {
    "PNG of 4 bits": encode(picture(*SIZE, 1) // 16, "PNG", mode="P", bits=4),
    "lossless WebP": make_file("WEBP RGB", *SIZE, lossless=True),
}
BOX = 31, 17, 90, 70


@pytest.fixture(autouse=True)
def fresh_history(monkeypatch):
    monkeypatch.setattr(encoded._SequentialRecipe, "whole_decodes_left", 0)
    use_index(64)


@pytest.mark.parametrize("name", FILES)
def test_the_second_visit_decodes_only_when_pixels_are_needed(name):
    for is_known in (False, True):
        lazy, plain = map(load, open_both(FILES[name]))
        assert isinstance(lazy, LazyImage) and is_pending(lazy) == is_known
        assert_same(lazy.crop(BOX).convert("RGB"), plain.crop(BOX).convert("RGB"))
        assert is_pending(lazy) == is_known
        lazy.paste(3, BOX), plain.paste(3, BOX)
        assert_same(load(lazy), plain)
        assert (lazy.fp, lazy.tile) == (None, []) and vars(lazy).keys() - {"_lock"} <= vars(plain).keys()


def test_images_with_several_views_are_decoded_once():
    content = FILES["PNG RGB"]
    native.decode(content, "rgb")
    image = load(open_lazily(content))
    for _ in range(2):
        assert is_pending(image)
        image.crop(BOX).tobytes()
    later = [is_pending(image)] + [is_pending(load(open_lazily(content))) for _ in range(70)]
    assert later == [False] * 65 + [True] * 6


def test_a_webp_may_be_loaded_after_its_file_is_closed():
    with io.BytesIO(FILES["WEBP RGB"]) as file:
        image = open_lazily(file)
    assert isinstance(load(image), LazyImage)
    assert_same(image, load(Image.open(io.BytesIO(FILES["WEBP RGB"]))))


def test_a_lone_frame_keeps_its_duration():
    frame = webp.chunk(b"ANMF", bytes(6) + b"\x9f\0\0\x77\0\0\x28\0\0\0" + webp.image_chunks(FILES["WEBP RGB"]))
    content = webp.extended(webp.ANIMATION, SIZE, webp.chunk(b"ANIM", bytes(6)), frame)
    assert load(open_lazily(content)).info["duration"] == 40
    assert_same_course(content)


@pytest.mark.parametrize("name", ["WEBP RGB", "lossless WebP"])
def test_damaged_webps_take_pillows_course(name, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**6)
    whole, rng = FILES[name], random.Random(name)
    for number in range(60):
        content = bytearray(whole)
        content[rng.randrange(rng.choice([200, len(whole)]))] = rng.randrange(256)
        assert_same_course(bytes(content), number)
