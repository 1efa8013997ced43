"""Peak memory does not grow with the batch's size times that of a sample, nor with what a file claims."""

import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]

SCRIPT = """
import sys, stoker
from stoker import fn

def measure(name):
    return int(next(line for line in open("/proc/self/status") if line.startswith(name)).split()[1]) // 1024

path, rows, size = sys.argv[1], *map(int, sys.argv[2:])
with stoker.Pipeline(rows, 2, exec_async=False, exec_pipelined=False) as pipe:
    images = fn.decoders.image(fn.readers.file(files=[path] * rows)[0])
    pipe.set_outputs(fn.resize(images, size=[size, size]) if size else images)
pipe.build()
before, outcome = measure("VmRSS"), "loads"
try:
    pipe.run()
except stoker.DataError as error:
    outcome = error.cause
print(measure("VmHWM") - before, measure("VmRSS") - before, outcome)
"""


def measure(path, rows, size):
    """The MiB that one batch takes at its peak and afterwards, and "loads" or the cause of the error."""
    command = [sys.executable, "-c", SCRIPT, str(path), str(rows), str(size)]
    peak, kept, outcome = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(" ", 2)
    return int(peak), int(kept), outcome.strip()


@pytest.mark.parametrize(("name", "options"), [("a.tiff", {"compression": "packbits"}), ("a.bmp", {})])
def test_a_batch_of_large_images(name, options, tmp_path):
    Image.new("RGB", (1600, 1250), (99, 99, 99)).save(tmp_path / name, **options)
    peak, _, outcome = measure(tmp_path / name, 40, 32)
    assert outcome == "loads" and peak < 120  # the images are 229 MiB


def test_a_batch_of_large_png_files(tmp_path):
    Image.new("RGB", (1600, 1250)).save(path := tmp_path / "a.png", compress_level=0)
    peak, _, outcome = measure(path, 40, 32)
    assert outcome == "loads" and peak < 120  # the files are 229 MiB


def test_a_batch_of_huge_files_that_are_no_images(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(b"junk")
    os.truncate(path, 2**28)
    peak, _, outcome = measure(path, 8, 32)
    assert outcome.startswith("not an image in a known format") and peak < 50


def test_short_files_that_claim_huge_results(tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.bmp")
    content = path.read_bytes()
    path.write_bytes(content[:18] + struct.pack("<2i", 4000, 4000) + content[26:])
    peak, _, outcome = measure(path, 16, 0)
    assert outcome.startswith("truncated BMP") and peak < 200  # the results would be 732 MiB


@pytest.mark.parametrize("size", [(2**22, 1), (1, 2**22)])
def test_absurdly_thin_images(size, tmp_path):
    (path := tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % size + np.zeros(2**22, np.uint8).tobytes())
    peak, kept, outcome = measure(path, 1, 32)
    assert outcome == "loads" and peak < 120 and kept < 50


def test_a_huge_images_scratch_memory_is_given_back(tmp_path):
    Image.new("1", (10_000, 10_000)).save(path := tmp_path / "a.png")
    _, kept, outcome = measure(path, 1, 32)
    assert outcome == "loads" and kept < 150  # its pixels are 286 MiB
