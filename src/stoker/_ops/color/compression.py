"""The artifacts of lossy compression. The channels are last."""

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import JpegRoundTrip, Tensor, WebpRoundTrip, make


def round_trip_jpeg(images: Tensor, quality: Planned, layout: str, bgr: bool = False) -> Tensor:
    """Gives what saving uint8 grey or colour with libjpeg and loading it would."""
    return make(JpegRoundTrip(images, quality, bgr), np.uint8, images.shape, layout)


def round_trip_webp(images: Tensor, quality: Planned) -> Tensor:
    """Gives what saving uint8 BGR with libwebp and loading it would."""
    return make(WebpRoundTrip(images, quality), np.uint8, images.shape, images.layout)
