"""Turns boxes into the targets of a detector that predicts from anchors."""

from typing import Annotated

import numpy as np

from stoker._ir.columns import equal, require
from stoker._ir.primitives import Concatenate, Lookup, Reshape, Tensor, make
from stoker._ir.primitives.detection import EncodeMatches, MatchAnchors
from stoker._ir.tensors import tensor_of, volume
from stoker._ops.arguments import FINITE, POSITIVE, Floats, Rule, within
from stoker._ops.boxes.tensors import as_boxes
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

    corners = np.array(anchors, np.float32).reshape(-1, 4)
    count, low, high = len(corners), corners[:, :2], corners[:, 2:]
    edges = tensor_of(corners.T.reshape(1, -1), np.float32, (4, count))
    centred = tensor_of(np.hstack([(low + high) / 2, high - low]).reshape(1, -1), np.float32, (count, 4))
    matches = make(MatchAnchors(boxes, edges, criteria), np.int32, (count,))
    encoded = make(EncodeMatches(boxes, matches, centred, offset, scale, means, stds), np.float32, (count, 4))

    dtype = input_1.dtype
    parts = tensor_of(0, dtype, (1,)), make(Reshape(input_1), dtype, (label_count,))
    labels = make(Concatenate(parts, 0), dtype, (label_count + 1,))
    return [encoded, make(Lookup(matches, labels), dtype, (count,))]
