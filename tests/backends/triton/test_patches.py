"""Paint's patches, which no operator of DALI's has."""

import numpy as np

from stoker._frontends.dali.graph.calls import make_function
from stoker._ir.primitives import Tensor
from stoker._ops.declaration import operator
from stoker._ops.drawing.erasing import paste_patches
from tests.support.on_gpu import assert_matches_cpu, samples_of


@operator("paste_patches")
def _paste_patches(image: Tensor, corners: Tensor, patches: Tensor, /) -> Tensor:
    """Pastes patches."""
    return paste_patches(image, corners, patches)


def test_patches_are_cut_to_their_rectangles_and_to_the_image():
    image = np.zeros((6, 7, 3), np.uint8)
    corners = np.array([[[-1, -2], [3, 2]], [[9, 9], [2, 1]], [[8, 0], [9, 4]]])
    patches = np.arange(1, 145, dtype=np.uint8).reshape(3, 4, 4, 3)
    expected = image.copy()
    expected[:2, :3], expected[1:5, 2:6] = patches[0, 2:, 1:], patches[1]
    pipe = assert_matches_cpu(make_function(_paste_patches), [image], [corners], [patches], exact=True)
    np.testing.assert_array_equal(samples_of(pipe.run()[0])[0], expected)
