"""A JPEG with leftover bytes gives the peers' pixels and a warning, or an error in a strict loader."""

import warnings

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import io
from tests.support.images import jpeg, picture

SOUND = jpeg(picture(96, 128))
READERS = {
    "imread": lambda path: io.imread(path, io.IMREAD_COLOR_RGB),
    "decode_image": lambda path: io.decode_image(path).permute(1, 2, 0).numpy(),
    "open_image": lambda path: np.array(io.open_image(path).convert("RGB")),
}


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "webcam.jpg").write_bytes(SOUND[:-2] + bytes(range(1, 200)) + SOUND[-2:])
    return path


@pytest.mark.parametrize("name", READERS)
def test_it_loads_with_a_warning_that_names_it(name, path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [READERS[name](path) for _ in range(2)]
    assert [(item.category, item.message.source) for item in caught] == [(stoker.DataWarning, str(path))]
    np.testing.assert_array_equal(results, [Image.open(path)] * 2)


@pytest.mark.parametrize("name", ["imread", "decode_image"])
def test_a_strict_loader_refuses_it(name, path):
    class Reading:
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return READERS[name](path)

    with pytest.raises(stoker.DataError, match="left over"):
        next(iter(stoker.DataLoader(Reading(), strict_decoding=True)))
