"""Matches boxes to the anchors of a detector."""

import numpy as np

from stoker._core.batch import Array
from stoker._ir.primitives import Concatenate, EncodeMatches, Lookup, MatchAnchors, Reshape, Tensor, make
from stoker._ir.tensors import tensor_of, volume


def encode_boxes(
    boxes: Tensor,
    labels: Tensor,
    anchors: Array,
    min_iou: float,
    as_offsets: bool,
    scale: float,
    means: tuple[float, ...],
    stds: tuple[float, ...],
) -> list[Tensor]:
    """A box and a label for each anchor, with the label 0 for no match. See `MatchAnchors` and `EncodeMatches`.

    Boxes and anchors are rows of float32 in XYXY.
    """
    count, low, high = len(anchors), anchors[:, :2], anchors[:, 2:]
    edges = tensor_of(anchors.T.reshape(1, -1), np.float32, (4, count))
    centered = tensor_of(np.hstack([(low + high) / 2, high - low]).reshape(1, -1), np.float32, (count, 4))
    matches = make(MatchAnchors(boxes, edges, min_iou), np.int32, (count,))
    encoded = make(EncodeMatches(boxes, matches, centered, as_offsets, scale, means, stds), np.float32, (count, 4))

    dtype, label_count = labels.dtype, volume(labels.shape)
    parts = tensor_of(0, dtype, (1,)), make(Reshape(labels), dtype, (label_count,))
    table = make(Concatenate(parts, 0), dtype, (label_count + 1,))
    return [encoded, make(Lookup(matches, table), dtype, (count,))]
