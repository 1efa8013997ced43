"""Turns boxes into the targets of a detector that predicts from anchors."""

from typing import Annotated

import numpy as np

from stoker._frontends.dali.operators.boxes.inputs import as_boxes
from stoker._ir.columns import equal, require
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import volume
from stoker._ops.arguments import FINITE, POSITIVE, Floats, Rule, within
from stoker._ops.boxes.anchors import encode_boxes
from stoker._ops.declaration import operator

_NOT_ZERO = Rule(lambda values: values != 0, "other than 0")


@operator("box_encoder", outputs=2)
def box_encoder(
    input_0: Tensor,
    input_1: Tensor,
    /,
    *,
    anchors: Annotated[Floats, FINITE],
    criteria: Annotated[float, within(0, 1)] = 0.5,
    offset: bool = False,
    scale: Annotated[float, POSITIVE, FINITE] = 1.0,
    means: Annotated[Floats, FINITE] = (0.0, 0.0, 0.0, 0.0),
    stds: Annotated[Floats, FINITE, _NOT_ZERO] = (1.0, 1.0, 1.0, 1.0),
) -> list[Tensor]:
    """Gives each anchor a box and a label, as SSD is trained.

    The inputs are boxes (left, top, right, bottom) and their labels. Each box takes the anchor that fits it best, and
    any other anchor takes its best box if they overlap enough. The first output has the centre's x and y, the width and
    the height of each anchor's box, and the second has its label. An anchor without a box gets itself, and the label 0.

    Args:
        anchors: The left, top, right and bottom edge of each anchor, in one flat list.
        criteria: The intersection over union that an anchor and a box must exceed.
        offset: Gives the shift of the centre in anchor sizes, and the logarithms of the ratios of the sizes. An anchor
            without a box then gets zeros.
        scale: Multiplies boxes and anchors before offsets are taken.
        means: Subtracted from the four offsets.
        stds: Divides the four offsets after that.
    """
    if not anchors or len(anchors) % 4:
        raise ValueError(f"anchors must have 4 numbers for each anchor, but has {len(anchors)} numbers")
    for name, values in (("means", means), ("stds", stds)):
        if len(values) != 4:
            raise ValueError(f"{name} must have 4 numbers, but {name}={list(values)}")
    boxes, label_count = as_boxes(input_0), volume(input_1.shape)
    require(equal(label_count, boxes.shape[0]), "there are {} boxes, but {} labels", boxes.shape[0], label_count)

    return encode_boxes(
        boxes, input_1, np.array(anchors, np.float32).reshape(-1, 4), criteria, offset, scale, means, stds
    )
