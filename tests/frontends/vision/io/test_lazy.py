import io
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

from stoker._lazy.image.image import LazyImage
from stoker.io import open_image
from tests.frontends.vision.io.files import FILES, write


@pytest.mark.parametrize("form", ["path", "str", "file", "bytes", "bytearray"])
def test_every_source_gives_a_lazy_image(form, tmp_path):
    path, content = write(tmp_path, "indexed.jpg"), FILES["indexed.jpg"]
    sources = {"path": path, "str": str(path), "file": io.BytesIO(content), "bytes": content}
    with open_image(sources.get(form, bytearray(content))) as image:
        assert image.format == "JPEG"
        assert isinstance(converted := image.convert("RGB"), LazyImage)
    with PIL.Image.open(path) as plain:
        assert not isinstance(plain, LazyImage)
        assert np.array_equal(converted.crop((3, 5, 90, 70)), plain.crop((3, 5, 90, 70)))


def test_errors_are_pillows(tmp_path):
    with pytest.raises(FileNotFoundError):
        open_image(tmp_path / "missing.jpg")
    with pytest.raises(PIL.UnidentifiedImageError):
        open_image(b"not an image")


@pytest.mark.slow
def test_no_peer_is_needed(tmp_path):
    code = """
import sys
sys.modules.update(torch=None, torchvision=None, cv2=None)
import numpy, stoker
image = numpy.asarray(stoker.io.open_image(sys.argv[1]).convert("RGB"))
assert (stoker.io.imread(sys.argv[1])[..., ::-1] == image).all()
del sys.modules["torch"]
assert (stoker.io.decode_image(sys.argv[1]).permute(1, 2, 0).numpy() == image).all()
"""
    subprocess.run([sys.executable, "-c", code, write(tmp_path, "indexed.jpg")], check=True)
