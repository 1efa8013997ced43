import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import torchvision
from PIL import Image, ImageFile

import stoker
import stoker.datasets
from stoker._core.errors import BadSampleError
from stoker._io.codecs import native
from stoker._io.codecs.png import is_known_sound
from tests.support import images, parity
from tests.support.images import png_chunk

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
FORMATS = [(kind, depth) for kind in (0, 3) for depth in (1, 2, 4, 8)]
FORMATS += [(0, 16), *((kind, depth) for kind in (2, 4, 6) for depth in (8, 16))]
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
END = (b"IEND", b"")


def make_rows(rng, height, width, bits, filters):
    rows = rng.integers(256, size=(height, 1 + (width * bits + 7) // 8), dtype=np.uint8)
    rows[height // 2 :] %= 3  # neighbours that are close make ties for Paeth's filter
    rows[:, 0] = rng.choice(filters, size=height)
    return rows.tobytes() if width else b""


def make_file(
    kind=2,
    depth=8,
    height=40,
    width=23,
    *,
    interlace=0,
    filters=(0, 1, 2, 3, 4, 4, 4, 4),
    change_rows=bytes,
    change_stream=bytes,
    change_chunks=list,
    change_file=bytes,
):
    """Random bytes under random filters, in several chunks."""
    rng = np.random.default_rng([kind, depth, height, width])
    rows = b"".join(
        make_rows(rng, len(range(y, height, down)), len(range(x, width, across)), CHANNELS[kind] * depth, filters)
        for y, x, down, across in (ADAM7 if interlace else [(0, 0, 1, 1)])
    )
    stream = change_stream(zlib.compress(change_rows(rows), 1))
    chunks = [(b"IHDR", struct.pack(">IIBBxxB", width, height, depth, kind, interlace))]
    chunks += [(b"PLTE", rng.bytes(3 << depth))] if kind == 3 else []
    chunks += [(b"IDAT", stream[:1]), (b"IDAT", b""), (b"IDAT", stream[1:]), END]
    return change_file(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in change_chunks(chunks)))


def flip(at):
    return lambda content: content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


def insert(at, *chunk):
    return lambda chunks: [*chunks[:at], chunk, *chunks[at:]]


def decode(content, color="rgb", **options):
    return native.decode(content, color, **options)[0]


def assert_irregular(content):
    with pytest.raises(BadSampleError):
        decode(content, only_regular=True)


def decode_with_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def decode_with_opencv(content, kind):
    pixels = np.atleast_3d(cv2.imdecode(images.as_array(content), cv2.IMREAD_UNCHANGED))
    return pixels[..., {0: [0], 2: [2, 1, 0], 3: [2, 1, 0], 4: [0, 3], 6: [2, 1, 0, 3]}[kind]]


def decode_windows(files, windows, lib=stoker):
    """A window is x, y, width and height."""

    def graph(lib, files, anchors, shapes):
        return lib.fn.decoders.image_slice(files, anchors, shapes, normalized_anchor=False, normalized_shape=False)

    windows = np.array(windows, np.int32)
    files = [images.as_array(file) for file in files]
    return parity.run(graph, files, list(windows[:, :2]), list(windows[:, 2:]), lib=lib)[0].samples


@pytest.mark.parametrize(("kind", "depth"), FORMATS)
@pytest.mark.parametrize("interlace", [0, 1])
def test_every_format_and_filter(kind, depth, interlace):
    for height, width in (1, 1), (70, 2), (3, 5), (40, 16), (33, 17), (70, 167), (2, 2100):
        content = make_file(kind, depth, height, width, interlace=interlace)
        stored = decode_with_opencv(content, kind)
        assert native.read_header(content) == (*stored.shape, 1, stored.itemsize, native.Format.PNG)
        np.testing.assert_array_equal(decode(content, "stored"), stored, strict=True)
        if depth < 16:
            np.testing.assert_array_equal(decode(content), decode_with_pillow(content))
        if kind == 3:
            stored = np.asarray(Image.open(io.BytesIO(content)))[..., None]
            np.testing.assert_array_equal(decode(content, "indices"), stored, strict=True)
        elif kind == 0 and depth < 16:
            np.testing.assert_array_equal(decode(content, "indices"), stored // (255 // (2**depth - 1)))
        else:
            with pytest.raises(BadSampleError, match="needs an image with a palette"):
                decode(content, "indices")
        if not interlace:
            np.testing.assert_array_equal(decode(content, only_regular=True), decode(content), strict=True)


@pytest.mark.parametrize(("kind", "depth"), FORMATS)
def test_grey_is_luma(kind, depth):
    content = make_file(kind, depth, 100, 300)
    color = decode_with_opencv(content, kind)
    if color.shape[2] >= 3:
        red, green, blue = (color[..., i] * np.float32(weight) for i, weight in enumerate([0.299, 0.587, 0.114]))
        color = np.rint(red + green + blue)[..., None]
    np.testing.assert_array_equal(decode(content, "gray"), color[..., :1])


def test_windows_of_new_and_known_files():
    """Some files have several bands of rows, and one has rows that are too long for a band."""
    files = [make_file(kind, depth, 90, 77, interlace=i) for kind, depth in FORMATS if depth < 16 for i in (0, 1)]
    files += [make_file(height=300, width=700, filters=filters) for filters in ([4], [2, 3], [1, 2, 2, 2, 4])]
    files += [make_file(height=300, width=700, interlace=1), make_file(height=4, width=90_000)]
    wholes, rng = [decode_with_pillow(file) for file in files], np.random.default_rng(0)
    for _ in range(4):
        ends = [[sorted(rng.choice(side + 1, 2, replace=False)) for side in whole.shape[:2]] for whole in wholes]
        windows = [(left, top, right - left, bottom - top) for (top, bottom), (left, right) in ends]
        for got, whole, (rows, columns) in zip(decode_windows(files, windows), wholes, ends, strict=True):
            np.testing.assert_array_equal(got, whole[slice(*rows), slice(*columns)])


def test_windows_match_dali():
    files = [make_file(kind, depth, interlace=i) for kind, depth in FORMATS for i in (0, 1)]
    windows = [(3, 9, 17, 25)] * len(files)
    ours, theirs = (np.stack(decode_windows(files, windows, lib)) for lib in (stoker, parity.real_dali()))
    is_deep = np.repeat([depth == 16 for _, depth in FORMATS], 2)
    np.testing.assert_array_equal(ours[~is_deep], theirs[~is_deep])
    np.testing.assert_allclose(ours[is_deep].astype(int), theirs[is_deep], atol=1, rtol=0)


def test_the_default_image_of_an_animation():
    first, second = images.picture(), Image.fromarray(images.picture(seed=1))
    for is_apart in (False, True):
        content = images.encode(first, "PNG", save_all=True, append_images=[second], default_image=is_apart)
        np.testing.assert_array_equal(decode(content), first)


@pytest.mark.parametrize("place", [1, -1])
def test_orientation_before_or_after_the_data(place):
    exif = Image.Exif()
    exif[0x0112] = 6
    for block, expected in (exif.tobytes(), 6), (exif.tobytes()[6:], 6), (b"junk", 1):
        assert native.read_header(make_file(change_chunks=insert(place, b"eXIf", block))).orientation == expected


def test_an_index_beyond_the_palette_is_black():
    content = make_file(3, change_chunks=lambda chunks: [chunks[0], (b"PLTE", b"\1\2\3" * 100), *chunks[2:]])
    np.testing.assert_array_equal(decode(content), decode_with_pillow(content))


def move_checksum(chunks):
    stream = chunks[-2][1]
    return [*chunks[:-2], (b"IDAT", stream[:-4]), (b"IDAT", stream[-4:]), END]


HARMLESS = {
    "surplus rows": {"change_rows": lambda rows: rows + bytes(500)},
    "bytes after the stream": {"change_stream": lambda stream: stream + b"\0"},
    "no checksum in the stream": {"change_stream": lambda stream: stream[:-4]},
    "too little history declared": {"change_stream": lambda stream: b"\x08\x1d" + stream[2:]},
    "no end": {"change_chunks": lambda chunks: chunks[:-1]},
    "cut in the last checksum": {"change_file": lambda file: file[:-14]},
    "text amid the data": {"change_chunks": insert(2, b"tEXt", b"a\0b")},
    "text before the header": {"change_chunks": insert(0, b"tEXt", b"a\0b")},
    "data before the header": {"change_chunks": insert(0, b"IDAT", b"a")},
    "an unknown critical chunk": {"change_chunks": insert(1, b"ABCD", b"")},
    "a broken palette that is not needed": {"change_chunks": insert(1, b"PLTE", b"a")},
}
SUSPECT = {
    "a chunk's checksum": {"change_file": flip(-13)},
    "the stream's checksum, in a chunk of its own": {"change_stream": flip(-1), "change_chunks": move_checksum},
    "cut in the stream's checksum": {"change_file": lambda file: file[:-18]},
}
DAMAGED = {
    "a short stream": ("truncated PNG", {"change_rows": lambda rows: rows[:-1]}),
    "a cut file": ("truncated PNG", {"change_file": lambda file: file[:-60]}),
    "a cut header": ("truncated PNG", {"change_file": lambda file: file[:20]}),
    "no data": ("truncated PNG", {"change_chunks": lambda chunks: [chunks[0], END]}),
    "a flipped bit": ("damaged PNG: its image data does not match its checksum", {"change_file": flip(-60)}),
    "the stream's checksum": ("broken data stream", {"change_stream": flip(-1)}),
    "the stream's header": ("broken data stream", {"change_stream": flip(0)}),
    "the last filter": ("unknown filter", {"change_rows": lambda rows: rows[:-70] + b"\5" + rows[-69:]}),
    "the header's checksum": ("header does not match", {"change_file": flip(19)}),
    "no header": ("header is missing", {"change_chunks": lambda chunks: chunks[1:]}),
    "no palette": ("palette is missing", {"kind": 3, "change_chunks": lambda chunks: chunks[:1] + chunks[2:]}),
    "the palette's checksum": ("palette does not match", {"kind": 3, "change_file": flip(50)}),
    "no such depth": ("no colour type 2 with 4 bits", {"depth": 4}),
    "no width": ("size of 0 x 4000", {"width": 0}),
}


@pytest.mark.parametrize("name", [*HARMLESS, *SUSPECT])
def test_an_irregular_file_that_has_its_pixels_loads(name):
    content = make_file(height=200, **(HARMLESS | SUSPECT)[name])
    for _ in range(2):
        pixels, warning = native.decode(content, "rgb")
        np.testing.assert_array_equal(pixels, decode_with_pillow(make_file(height=200)))
        assert warning.startswith("possibly damaged PNG") if name in SUSPECT else not warning
        assert_irregular(content)


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_found_far_from_the_window(name):
    cause, fault = DAMAGED[name]
    content = make_file(height=4000, **fault)
    for _ in range(2):
        with pytest.raises(stoker.DataError, match=cause):
            decode_windows([content], [(0, 0, 1, 1)])
    assert_irregular(content)


def test_a_file_is_sound_only_if_its_chunks_and_its_stream_are():
    assert is_known_sound(make_file()) and is_known_sound(make_file(interlace=1))
    for name in ("no end", "text amid the data", "a chunk's checksum", "cut in the stream's checksum"):
        assert not is_known_sound(make_file(**(HARMLESS | SUSPECT)[name]))
    for _, fault in DAMAGED.values():
        assert not is_known_sound(make_file(**fault))
    assert not is_known_sound(b"")


@pytest.mark.parametrize("name", ["a short stream", "the stream's checksum"])
@pytest.mark.parametrize("library", [torchvision, stoker], ids=["torchvision", "stoker"])
def test_a_broken_stream_in_sound_chunks_is_left_to_pillow(name, library, tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    content = make_file(height=200, **DAMAGED[name][1])
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "image.png").write_bytes(content)
    dataset = library.datasets.ImageFolder(tmp_path, torchvision.transforms.PILToTensor())
    (batch, _), *_ = stoker.DataLoader(dataset)
    np.testing.assert_array_equal(batch[0].permute(1, 2, 0), decode_with_pillow(content))


def test_other_libraries_keep_interlaced_files_and_other_formats():
    assert_irregular(make_file(interlace=1))
    assert_irregular(images.encode(images.picture()))


@pytest.mark.parametrize(("kind", "depth"), [(0, 8), (2, 8), (3, 4), (3, 8), (6, 8)])
@pytest.mark.parametrize("interlace", [0, 1])
def test_a_truncated_file_is_filled_in_as_by_pillow(kind, depth, interlace, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = make_file(kind, depth, interlace=interlace)
    for end in range(whole.rindex(b"IDAT") + 4, len(whole) - 12, 7):
        expected = decode_with_pillow(whole[:end])
        pixels, warning = native.decode(whole[:end], "rgb", allow_truncated=True)
        np.testing.assert_array_equal(pixels, expected)
        assert not warning


def test_allowing_truncation_does_not_allow_damage():
    with pytest.raises(BadSampleError, match="does not match its checksum"):
        decode(make_file(change_file=flip(-60)), allow_truncated=True)


def test_a_claim_that_no_memory_could_hold_is_refused_as_truncated():
    with pytest.raises(BadSampleError, match="truncated PNG"):
        decode(images.png(images.picture(), claimed_size=(2**31 - 1, 2**31 - 1)))
