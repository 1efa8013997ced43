"""A COCO data set in which some sizes are wrong."""

import json
import os
import warnings

from PIL import Image

import stoker

# The widths and heights that are annotated. Each file stores 40x30 pixels, and EXIF turns the JPEGs.
SIZES = {
    "right.png": (40, 30),
    "stored.jpg": (40, 30),
    "upright.jpg": (30, 40),
    "resized.png": (80, 60),
    "resized.bmp": (80, 60),
}


def write_mismatched_coco(root):
    turned, images, annotations = Image.Exif(), [], []
    turned[274] = 6
    for id, (name, (width, height)) in enumerate(SIZES.items()):
        Image.new("RGB", (40, 30)).save(root / name, **{"exif": turned} if name.endswith("jpg") else {})
        images.append({"id": id, "file_name": name, "width": width, "height": height})
        shapes = {"bbox": [2, 2, 9, 9], "segmentation": [[2, 2, 11, 2, 11, 11]], "caption": "a"}
        annotations.append({"id": id, "image_id": id, "category_id": 1, **shapes})
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    (root / "coco.json").write_text(json.dumps(document))
    return root


def find_suspects(function):
    """The causes of the `DataWarning`s that a call gives, by the file's name."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        function()
    found = [warning.message for warning in caught if warning.category is stoker.DataWarning]
    return {os.path.basename(suspect.source): suspect.cause for suspect in found}
