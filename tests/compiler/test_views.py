"""Slices move before a normalization only where that changes no byte."""

import re

import numpy as np
import pytest

from stoker import fn, pipeline_def
from tests.support.parity import assert_same_bytes, random_images, run

# Each with whether it can move.
VIEWS = {
    "planes": (lambda x: fn.transpose(x, perm=[2, 0, 1]), True),
    "mirrored crop": (lambda x: x[1:, ::-1], True),
    "first channels": (lambda x: x[:, :, :2], True),
    "last channels": (lambda x: x[:, :, 1:], False),
    "reversed channels": (lambda x: x[:, :, ::-1], False),
    "one channel": (lambda x: x[:, :, 2], False),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_of_a_normalized_image(name):
    view, moves = VIEWS[name]

    def graph(x):
        return view(fn.crop_mirror_normalize(x, mean=[9, 50, 130], std=[3, 7, 60], output_layout="HWC"))

    images = random_images(np.uint8, 3, [(5, 37), (12, 9)])
    assert_same_bytes(*(run(lambda _, x: graph(x), images, optimize=optimize) for optimize in (True, False)))
    pipe = pipeline_def(lambda: graph(fn.external_source([images], cycle=True, layout="HWC")))(batch_size=2)
    pipe.run()
    assert re.findall(r"= (\w+)\(", pipe.explain())[-1] == ("copy" if moves else "slice")
