import numpy as np

from stoker import fn
from tests.support.parity import assert_same_bytes, random_images, run


def test_a_source_that_is_read_again_is_not_painted_on():
    def graph(_, x):
        def erase(image):
            return fn.erase(image, anchor=[0, 0], shape=[9, 9], axis_names="HW", fill_value=200) + 1

        alone, shared, viewed = (x // np.uint8(divisor) for divisor in (2, 3, 4))
        return [erase(alone), erase(shared), shared + 1, erase(fn.reshape(viewed, rel_shape=[1, 1, 1])), viewed + 1]

    assert_same_bytes(run(graph, random_images()), run(graph, random_images(), optimize=False))
