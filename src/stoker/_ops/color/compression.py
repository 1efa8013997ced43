"""The artifacts of lossy compression."""

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import JpegRoundTrip, Tensor, make
from stoker._ir.tensors import crop_view
from stoker._ops.tensor.shaping import repeat_axis


def round_trip_jpeg(images: Tensor, quality: Planned, layout: str) -> Tensor:
    """Gives what saving uint8 RGB with libjpeg and loading it would. The channels are last."""
    return make(JpegRoundTrip(images, quality), np.uint8, (*images.shape[:-1], 3), layout)


def round_trip_grey_jpeg(images: Tensor, quality: Planned, layout: str) -> Tensor:
    """Like `round_trip_jpeg`, for one channel."""
    last = images.ndim - 1
    # Grey RGB has no chroma, so it goes through the same steps as in a file of one component.
    return crop_view(round_trip_jpeg(repeat_axis(images, last, 3, layout), quality, layout), {last: (0, 1)})
