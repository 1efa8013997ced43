"""Erasing, padding, pasting and drawing. The peers copy the image first, since stoker leaves its input as it was."""

import cv2
import numpy as np
from torchvision.transforms.v2 import functional

from operator_cases import Case

COLOR = (250, 30, 90)
BOXES = np.int32([(10 + 9 * i, 5 + 7 * i, 100 + 12 * i, 90 + 13 * i) for i in range(10)])
STAR = np.int32([(112, 5), (175, 210), (8, 80), (216, 80), (49, 210)])
LABEL = "golden retriever 0.93"


def erased(image):
    height, width = image.shape[:2]
    result = image.copy()
    result[height // 4 : height * 3 // 4, width // 4 : width * 3 // 4] = 0
    return result


def erased_tensor(image):
    height, width = image.shape[1:]
    return functional.erase(image, height // 4, width // 4, height // 2, width // 2, image.new_zeros(()))


def pasted(image):
    down, across = (size // 4 for size in image.shape[:2])
    return cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_CONSTANT, value=COLOR)


def mosaic(lib, images, height, width):
    corners = np.int32([(0, 0), (0, 1), (1, 0), (1, 1)])
    half = np.int32([height // 2, width // 2])
    return lib.fn.multi_paste(images, in_ids=[0, 1, 2, 3], shapes=np.tile(half, (4, 1)), out_anchors=corners * half)


def each_row(draw, rows):
    def run(image):
        result = image.copy()
        for row in rows:
            draw(result, row)
        return result

    return run


def drawing(name, graph, draw, rows, primitive="paint"):
    return Case(f"draw.{name}", primitive, lambda lib, x, h, w: graph(lib.fn.draw, x), False, each_row(draw, rows))


CASES = [
    Case(
        "erase",
        "paint",
        lambda lib, x, h, w: lib.fn.erase(x, anchor=[h // 4, w // 4], shape=[h // 2, w // 2]),
        opencv=erased,
        torchvision=erased_tensor,
    ),
    Case("grid_mask", "paint", lambda lib, x, h, w: lib.fn.grid_mask(x, tile=60, angle=0.3)),
    Case(
        "pad",
        "copy",
        lambda lib, x, h, w: lib.fn.pad(x, axis_names="HW", shape=[h + 32, w + 32]),
        opencv=lambda image: cv2.copyMakeBorder(image, 0, 32, 0, 32, cv2.BORDER_CONSTANT),
        torchvision=lambda image: functional.pad(image, [0, 0, 32, 32]),
    ),
    Case("paste", "copy", lambda lib, x, h, w: lib.fn.paste(x, ratio=1.5, fill_value=COLOR), opencv=pasted),
    Case("multi_paste", "collage", mosaic),
    drawing(
        "line",
        lambda draw, x: draw.line(x, BOXES, color=COLOR, thickness=3),
        lambda image, row: cv2.line(image, row[:2], row[2:], COLOR, 3),
        BOXES.tolist(),
    ),
    drawing(
        "rectangle",
        lambda draw, x: draw.rectangle(x, BOXES, color=COLOR, thickness=3),
        lambda image, row: cv2.rectangle(image, row[:2], row[2:], COLOR, 2),  # which is three pixels wide
        BOXES.tolist(),
    ),
    drawing(
        "circle",
        lambda draw, x: draw.circle(x, BOXES[:, 2:], radius=30, color=COLOR, filled=True),
        lambda image, row: cv2.circle(image, row[2:], 30, COLOR, cv2.FILLED),
        BOXES.tolist(),
    ),
    drawing(
        "polygon",
        lambda draw, x: draw.polygon(x, STAR, color=COLOR, filled=True),
        lambda image, points: cv2.fillPoly(image, [points], COLOR),
        [STAR],
    ),
    drawing(
        "text",
        lambda draw, x: draw.text(x, [5, 20], text=LABEL, color=COLOR, size=16),
        lambda image, text: cv2.putText(image, text, (5, 35), cv2.FONT_HERSHEY_SIMPLEX, 0.5, COLOR, 1, cv2.LINE_AA),
        [LABEL],
        "letter",
    ),
    Case(
        "resize_crop_mirror",
        "resample",
        lambda lib, x, h, w: lib.fn.resize_crop_mirror(x, resize_shorter=h * 0.6, crop=[h // 2, h // 2], mirror=1),
    ),
    Case("tensor_resize", "resample", lambda lib, x, h, w: lib.fn.tensor_resize(x, sizes=[h // 2, w // 2, 3])),
]
