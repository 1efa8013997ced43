"""Decodes one file with stoker's codecs or with real DALI."""

import numpy as np

from stoker._io.codecs import images as codecs
from tests.support import images
from tests.support.parity import real_dali


def decode(content, color="rgb", *, adjust_orientation=True, max_pixels=2**28, **options):
    return codecs.decode(
        images.as_array(content), color=color, adjust_orientation=adjust_orientation, max_pixels=max_pixels, **options
    )


def dali_decode(content, output_type="RGB", dtype="UINT8"):
    dali = real_dali()
    pipe = dali.Pipeline(1, 1, None, prefetch_queue_depth=1)
    with pipe:
        data = dali.fn.external_source(lambda: [images.as_array(content)])
        options = {"output_type": getattr(dali.types, output_type), "dtype": getattr(dali.types, dtype)}
        pipe.set_outputs(dali.fn.decoders.image(data, **options))
    return np.array(pipe.run()[0][0])


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).max()
