"""The geometric functionals and the measures, for tensors without a type: the name says what the tensor holds."""

import inspect
from collections.abc import Callable
from typing import Any

from stoker import tv_tensors
from stoker._frontends.vision.functional import geometry as _framing
from stoker._frontends.vision.functional import sizes as _measures
from stoker._frontends.vision.functional import warping as _warping
from stoker._frontends.vision.functional.points import as_given, with_type
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import Kind

Function = Callable[..., Any]

# What boxes and key points have as attributes, and what serves where a variant does not ask for one.
_ATTRIBUTES = {"format": tv_tensors.BoundingBoxFormat.XYXY, "canvas_size": (0, 0), "clamping_mode": "soft"}
_ONLY_FOR_PIXELS = ("interpolation", "antialias", "fill")


def _variant(general: Function, suffix: str, names: list[str], call: Function, **defaults: Any) -> Function:
    """A function with these parameters, whose defaults are those of the general one."""
    known = inspect.signature(general).parameters
    defaults = {**{name: parameter.default for name, parameter in known.items()}, **defaults}
    empty, either_way = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(n, either_way, default=defaults.get(n, empty)) for n in names])

    def variant(*positional: Any, **named: Any) -> Any:
        arguments = signature.bind(*positional, **named).arguments
        return call(as_plain_tensor(arguments.pop(names[0])), **arguments)

    variant.__name__ = variant.__qualname__ = f"{general.__name__}_{suffix}"
    variant.__doc__ = f"As `{general.__name__}`, for a tensor without a type."
    variant.__signature__ = signature  # type: ignore[attr-defined]
    return variant


def _own_names(general: Function, *left_out: str) -> list[str]:
    return [name for name in list(inspect.signature(general).parameters)[1:] if name not in left_out]


def _for_pictures(general: Function) -> tuple[Function, Function]:
    image, video = (_variant(general, name, [name, *_own_names(general)], general) for name in ("image", "video"))
    return image, video


def _for_masks(general: Function, *left_out: str) -> Function:
    def call(mask: Any, **arguments: Any) -> Any:
        result = general(tv_tensors.Mask(mask), **arguments)
        return result if isinstance(result, list) else as_plain_tensor(result)

    return _variant(general, "mask", ["mask", *_own_names(general, "antialias", *left_out)], call)


def _for_points(general: Function, kind: Kind, order: str, gives_canvas: bool = False, **defaults: Any) -> Function:
    """`order` has the parameters, where * stands for the general one's."""

    def call(points: Any, **arguments: Any) -> Any:
        attributes = {name: arguments.pop(name, default) for name, default in _ATTRIBUTES.items()}
        result = general(with_type(points, kind, **attributes), **arguments)
        return (as_given(result, points), result.canvas_size) if gives_canvas else as_given(result, points)

    names = order.replace("*", " ".join(_own_names(general, *_ONLY_FOR_PIXELS))).split()
    suffix = "bounding_boxes" if kind is Kind.BOXES else "keypoints"
    return _variant(general, suffix, names, call, clamping_mode="soft", **defaults)


def _for_boxes(
    general: Function, canvas: bool, order: str = "format canvas_size * clamping_mode", **defaults: Any
) -> Function:
    return _for_points(general, Kind.BOXES, f"bounding_boxes {order}", canvas, **defaults)


def _for_keypoints(general: Function, canvas: bool, order: str = "keypoints canvas_size *") -> Function:
    return _for_points(general, Kind.KEYPOINTS, order, canvas)


horizontal_flip_image, horizontal_flip_video = _for_pictures(_framing.horizontal_flip)
horizontal_flip_mask = _for_masks(_framing.horizontal_flip)
horizontal_flip_bounding_boxes = _for_boxes(_framing.horizontal_flip, False, "format canvas_size")
horizontal_flip_keypoints = _for_keypoints(_framing.horizontal_flip, False)

vertical_flip_image, vertical_flip_video = _for_pictures(_framing.vertical_flip)
vertical_flip_mask = _for_masks(_framing.vertical_flip)
vertical_flip_bounding_boxes = _for_boxes(_framing.vertical_flip, False, "format canvas_size")
vertical_flip_keypoints = _for_keypoints(_framing.vertical_flip, False)

crop_image, crop_video = _for_pictures(_framing.crop)
crop_mask = _for_masks(_framing.crop)
crop_bounding_boxes = _for_boxes(_framing.crop, True, "format * clamping_mode")
crop_keypoints = _for_keypoints(_framing.crop, True, "keypoints *")

center_crop_image, center_crop_video = _for_pictures(_framing.center_crop)
center_crop_mask = _for_masks(_framing.center_crop)
center_crop_bounding_boxes = _for_boxes(_framing.center_crop, True)
center_crop_keypoints = _for_keypoints(_framing.center_crop, True, "inpt canvas_size *")

pad_image, pad_video = _for_pictures(_framing.pad)
pad_mask = _for_masks(_framing.pad)
pad_bounding_boxes = _for_boxes(_framing.pad, True)
pad_keypoints = _for_keypoints(_framing.pad, True)

resize_image, resize_video = _for_pictures(_framing.resize)
resize_mask = _for_masks(_framing.resize)
resize_bounding_boxes = _for_boxes(
    _framing.resize, True, "canvas_size * format clamping_mode", format=_ATTRIBUTES["format"]
)
resize_keypoints = _for_keypoints(_framing.resize, True, "keypoints size canvas_size max_size")

resized_crop_image, resized_crop_video = _for_pictures(_framing.resized_crop)
resized_crop_mask = _for_masks(_framing.resized_crop, "interpolation")
resized_crop_bounding_boxes = _for_boxes(_framing.resized_crop, True, "format * clamping_mode")
resized_crop_keypoints = _for_keypoints(_framing.resized_crop, True, "keypoints *")

affine_image, affine_video = _for_pictures(_warping.affine)
affine_mask = _for_masks(_warping.affine, "interpolation")
affine_bounding_boxes = _for_boxes(_warping.affine, False)
affine_keypoints = _for_keypoints(_warping.affine, True)

rotate_image, rotate_video = _for_pictures(_warping.rotate)
rotate_mask = _for_masks(_warping.rotate, "interpolation")
rotate_bounding_boxes = _for_boxes(_warping.rotate, True)
rotate_keypoints = _for_keypoints(_warping.rotate, True)

perspective_image, perspective_video = _for_pictures(_warping.perspective)
perspective_mask = _for_masks(_warping.perspective, "interpolation")
perspective_bounding_boxes = _for_boxes(_warping.perspective, False)
perspective_keypoints = _for_keypoints(_warping.perspective, False)

elastic_image, elastic_video = _for_pictures(_warping.elastic)
elastic_mask = _for_masks(_warping.elastic, "interpolation")
elastic_bounding_boxes = _for_boxes(_warping.elastic, False)
elastic_keypoints = _for_keypoints(_warping.elastic, False)

five_crop_image, five_crop_video = _for_pictures(_framing.five_crop)
ten_crop_image, ten_crop_video = _for_pictures(_framing.ten_crop)
get_dimensions_image, get_dimensions_video = _for_pictures(_measures.get_dimensions)
get_num_channels_image, get_num_channels_video = _for_pictures(_measures.get_num_channels)
get_size_image, get_size_video = _for_pictures(_measures.get_size)
get_num_frames_video = _variant(_measures.get_num_frames, "video", ["video"], _measures.get_num_frames)
get_size_mask = _for_masks(_measures.get_size)


def get_size_bounding_boxes(bounding_box: Any) -> list[int]:
    """As `get_size`."""
    return _measures.get_size(bounding_box)


def get_size_keypoints(keypoints: Any) -> list[int]:
    """As `get_size`."""
    return _measures.get_size(keypoints)
