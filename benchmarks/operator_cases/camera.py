import cv2

from operator_cases import Case


def debayer(lib, images, height, width):
    """The image's bytes stand for a mosaic three times as wide."""
    return lib.fn.debayer(lib.fn.reshape(images, shape=[height, 3 * width], layout="HW"), blue_position=[0, 0])


CASES = [
    Case(
        "jpeg_compression_distortion",
        "jpeg_round_trip",
        lambda lib, x, h, w: lib.fn.jpeg_compression_distortion(x, quality=50),
        opencv=lambda image: cv2.imdecode(
            cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR
        ),
    ),
    Case(
        "debayer",
        "demosaic",
        debayer,
        opencv=lambda image: cv2.cvtColor(image.reshape(len(image), -1), cv2.COLOR_BayerBG2RGB),
    ),
]
