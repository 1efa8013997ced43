"""OpenCV's and torchvision's readers give what they gave before, whatever the file and the arguments."""

import os
import re
import struct
import warnings

import cv2
import numpy as np
import pytest
import torch
from torchvision import io

from stoker._frontends.vision.io.jpeg import Jpeg
from tests.accel.support import reporting
from tests.support import images

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
FLAGS = -1, 0, 1, 2, 3, 4, 8, 17, 129, 256, 257, -5, 2**40, 1.0, None


def add_exif(content, magic, entries):
    body = b"Exif\0\0II" + struct.pack("<HIH", magic, 8, len(entries) // 12) + entries + bytes(4)
    return content[:2] + struct.pack(">HH", 0xFFE1, len(body) + 2) + body + content[2:]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    pixels = images.picture(331, 407)
    whole = images.jpeg(pixels, quality=95)
    middle = len(whole) // 2
    rgb = images.picture(60, 90)
    png, chunk = images.png(rgb), images.png_chunk
    exif = add_exif(b"", 42, struct.pack("<HHII", 0x112, 3, 1, 6))[4:]
    chunks = {
        "gamma": chunk(b"gAMA", struct.pack(">I", 20000)) + chunk(b"sBIT", b"\4\4\4") + chunk(b"bKGD", bytes(6)),
        "transparent": chunk(b"tRNS", rgb[0, 0].astype(">u2").tobytes()),
        "exif": chunk(b"eXIf", exif[6:]),
        "exif_text": chunk(b"tEXt", f"Raw profile type exif\0\nexif\n{len(exif):8}\n{exif.hex()}\n".encode()),
        "bad_sum": chunk(b"tEXt", b"a\0b")[:-1] + b"?",
        "critical": chunk(b"ODDS", b""),
        "header": png[8:33],
        "data": chunk(b"IDAT", b"") + chunk(b"tEXt", b"a\0b"),
    }
    contents = images.jpeg_files(331, 407) | {
        **{f"{name}_before.png": png[:33] + extra + png[33:] for name, extra in chunks.items()},
        **{f"{name}_after.png": images.png(rgb, after_data=extra) for name, extra in chunks.items()},
        **{f"good{channels}.png": images.png(images.picture(60, 90, channels)) for channels in (1, 2, 3, 4)},
        "deep.png": images.png(images.picture(dtype=np.uint16)),
        "deep_turned.png": images.png(rgb.astype(np.uint16) * 200, after_data=chunks["exif"]),
        "good_deep.png": images.png(images.picture(60, 90, 4, dtype=np.uint16)),
        "good_depths.png": images.png(images.picture(60, 90, 1, dtype=np.uint16)),
        "palette.png": images.encode(pixels, "PNG", mode="P"),
        "no_end.png": png[:-12],
        "damaged.png": png[:1000] + bytes(8) + png[1008:],
        "short.png": images.png(rgb, claimed_size=(61, 90)),
        "rgb.bmp": images.encode(rgb, "BMP"),
        "good.jpg": whole,
        "grey.jpg": images.encode(pixels, mode="L", quality=98),
        **{f"turned{tag}.jpg": images.encode(pixels, orientation=tag, quality=95) for tag in range(10)},
        "byte_tag.jpg": add_exif(whole, 42, struct.pack("<HHII", 0x112, 1, 1, 6)),
        "bad_magic.jpg": add_exif(whole, 0, struct.pack("<HHII", 0x112, 3, 1, 6)),
        "bad_maker.jpg": add_exif(whole, 42, struct.pack("<HHIIHHII", 0x10F, 2, 50, 9999, 0x112, 3, 1, 6)),
        "small.jpg": images.jpeg(images.picture()),
        "empty.jpg": b"",
        "truncated.jpg": whole[:middle],
        "no_end.jpg": whole[:-2],
        "gap.jpg": whole[:middle] + whole[middle + 1000 :],
        "junk.jpg": whole[:3] + bytes(len(whole)),
    }
    root = tmp_path_factory.mktemp("files")
    for name, content in contents.items():
        (root / name).write_bytes(content)
    return {name: (root / name, np.frombuffer(content, np.uint8).copy()) for name, content in contents.items()}


def observe(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            return type(error), re.sub("0x[0-9a-f]+", "", str(error))
    results = [np.asarray(item) for item in (result if isinstance(result, list) else [result])]
    forms = [(array.dtype, array.shape, array.strides, array.flags.writeable) for array in results]
    return type(result), forms, [hash(array.tobytes()) for array in results], [str(item.message) for item in caught]


def assert_same(calls):
    expected = {name: observe(call) for name, call in calls.items()}
    with reporting() as report:
        found = {name: observe(call) for name, call in calls.items()}
    assert [name for name in calls if found[name] != expected[name]] == []
    return report


def test_opencv(files, tmp_path):
    good, content = files["good.jpg"]
    calls = {}
    for name, (path, data) in files.items():
        for flags in FLAGS if name.startswith(("good", "grey", "turned6")) else (-1, 0, 1):
            calls["imread", name, flags] = lambda path=path, flags=flags: cv2.imread(path, flags)
        calls["imdecode", name] = lambda data=data: cv2.imdecode(data, 1)
    for path in (str(good), os.fsencode(good), tmp_path / "missing", tmp_path, None, 0, f"{good}\0", ""):
        calls["path", path] = lambda path=path: cv2.imread(path)
    buffers = content[:, None], content[None], content.repeat(2)[::2], content.view(np.int8), content.tobytes(), None
    for at, buffer in enumerate(buffers):
        calls["buffer", at] = lambda buffer=buffer: cv2.imdecode(buffer, 1)
    calls |= {
        "keywords": lambda: cv2.imread(flags=0, filename=good),
        "dst": lambda: cv2.imread(good, np.zeros((331, 407, 3), np.uint8)),
        "nothing": lambda: cv2.imread(),
        "twice": lambda: cv2.imread(good, 1, flags=1),
        "no flags": lambda: cv2.imdecode(content),
        "buf": lambda: cv2.imdecode(buf=content, flags=0),
    }
    report = assert_same(calls)
    assert report.count("Fused", "cv2.imread") >= 100 and report.count("Fused", "cv2.imdecode") >= 26
    assert report.count("Fell back", "cv2.imdecode: .* only JPEG and PNG") == 1


def test_torchvision(files, tmp_path):
    good, data = files["good.jpg"][0], torch.from_numpy(files["good.jpg"][1])
    calls = {}
    for name, (path, content) in files.items():
        if name in ("damaged.png", "short.png", "data_before.png"):
            continue  # torchvision itself crashes on them
        for mode in io.ImageReadMode if name.startswith(("good", "grey", "cmyk")) else ["rgb", "unchanged"]:
            calls[name, mode] = lambda path=path, mode=mode: io.decode_image(path, mode)
        calls[name, "png"] = lambda content=content: io.decode_png(torch.from_numpy(content), "unchanged", True)
        calls[name] = lambda content=content: io.decode_jpeg(torch.from_numpy(content), apply_exif_orientation=True)
    for at, odd in enumerate([data[None], data.float(), data.repeat_interleave(2)[::2], [data, data], data.numpy()]):
        calls[at] = lambda odd=odd: io.decode_jpeg(odd)
    calls |= {
        "read_image": lambda: io.read_image(good),
        "missing": lambda: io.read_image(tmp_path / "missing"),
        "mode": lambda: io.decode_image(data, "pink"),
        "trace": lambda: torch.jit.trace(io.decode_image, data)(torch.from_numpy(files["444.jpg"][1])),
    }
    with reporting():
        assert torch.equal(torch.jit.script(io.decode_image)(data), io.decode_image(data))
    report = assert_same(calls)
    assert report.count("Fused", "decode_image") >= 40 and report.count("Fused", "decode_jpeg") >= 8
    assert report.count("Fused", "decode_png") == 12


def test_verify_finds_a_decoder_that_differs(files, monkeypatch):
    decode = Jpeg.decode
    with reporting(verify=True) as report:
        io.read_image(files["good.jpg"][0])
        monkeypatch.setattr(Jpeg, "decode", lambda *arguments, **options: decode(*arguments, **options) ^ 2)
        cv2.imread(files["good.jpg"][0])
    assert "Verified: 2 calls, of which 1 differed" in report.text
    assert re.search(r"1 of +1  cv2.imread\n +values differ by up to 2", report.text)
