"""The coordinate formats of bounding boxes."""

from stoker._frontends.vision.enums import SharedEnum


class BoundingBoxFormat(SharedEnum):
    """What a box's numbers mean. A member equals torchvision's of the same name.

    X and Y are a corner, starting at the top left; CX and CY the center; W and H the size; R an angle in degrees.
    """

    XYXY = "XYXY"
    XYWH = "XYWH"
    CXCYWH = "CXCYWH"
    XYWHR = "XYWHR"
    CXCYWHR = "CXCYWHR"
    XYXYXYXY = "XYXYXYXY"


def _name_of(format: object) -> str:
    if isinstance(format, str):
        return format
    if isinstance(format, BoundingBoxFormat):
        return format._name_
    raise ValueError(f"format must be a BoundingBoxFormat or its name, not {format!r}")


def to_format(format: object) -> BoundingBoxFormat:
    """Converts a name in any case, or torchvision's member, to our `BoundingBoxFormat`."""
    if type(format) is BoundingBoxFormat:
        return format
    try:
        return BoundingBoxFormat[_name_of(format).upper()]
    except KeyError:
        raise KeyError(f"format must be one of {', '.join(BoundingBoxFormat.__members__)}, not {format!r}") from None


def is_rotated_bounding_format(format: BoundingBoxFormat | str) -> bool:
    """Whether boxes of this format can be rotated."""
    return _name_of(format) in ("XYWHR", "CXCYWHR", "XYXYXYXY")
