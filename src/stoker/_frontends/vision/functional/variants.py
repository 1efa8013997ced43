"""The geometric and size functionals for tensors without a type. The name's suffix says what the tensor holds."""

import inspect
from collections.abc import Callable
from typing import Any

from stoker._frontends.vision.functional import geometry, sizes, warping
from stoker._frontends.vision.functional.points import add_type, restore_type
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tv_tensors.formats import BoundingBoxFormat
from stoker._frontends.vision.tv_tensors.kinds import Mask
from stoker._lazy.kinds import Kind

Function = Callable[..., Any]

# The attributes of boxes and key points, with the values for variants that do not take them.
_ATTRIBUTES = {"format": BoundingBoxFormat.XYXY, "canvas_size": (0, 0), "clamping_mode": "soft"}
_ONLY_FOR_PIXELS = ("interpolation", "antialias", "fill")


def _make_variant(general: Function, suffix: str, names: list[str], call: Function, **defaults: Any) -> Function:
    """Wraps `call` in a function with the parameters `names`, and with the defaults of the general function."""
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


def _list_parameters(general: Function, *left_out: str) -> list[str]:
    return [name for name in list(inspect.signature(general).parameters)[1:] if name not in left_out]


def _make_for_pictures(general: Function) -> tuple[Function, Function]:
    image, video = (
        _make_variant(general, name, [name, *_list_parameters(general)], general) for name in ("image", "video")
    )
    return image, video


def _make_for_masks(general: Function, *left_out: str) -> Function:
    def call(mask: Any, **arguments: Any) -> Any:
        result = general(Mask(mask), **arguments)
        return result if isinstance(result, list) else as_plain_tensor(result)

    return _make_variant(general, "mask", ["mask", *_list_parameters(general, "antialias", *left_out)], call)


def _make_for_points(
    general: Function, kind: Kind, order: str, gives_canvas: bool = False, **defaults: Any
) -> Function:
    """`order` lists the parameters, where * stands for those of the general function."""

    def call(points: Any, **arguments: Any) -> Any:
        attributes = {name: arguments.pop(name, default) for name, default in _ATTRIBUTES.items()}
        result = general(add_type(points, kind, **attributes), **arguments)
        return (restore_type(result, points), result.canvas_size) if gives_canvas else restore_type(result, points)

    names = order.replace("*", " ".join(_list_parameters(general, *_ONLY_FOR_PIXELS))).split()
    suffix = "bounding_boxes" if kind is Kind.BOXES else "keypoints"
    return _make_variant(general, suffix, names, call, clamping_mode="soft", **defaults)


def _make_for_boxes(
    general: Function, canvas: bool, order: str = "format canvas_size * clamping_mode", **defaults: Any
) -> Function:
    return _make_for_points(general, Kind.BOXES, f"bounding_boxes {order}", canvas, **defaults)


def _make_for_keypoints(general: Function, canvas: bool, order: str = "keypoints canvas_size *") -> Function:
    return _make_for_points(general, Kind.KEYPOINTS, order, canvas)


horizontal_flip_image, horizontal_flip_video = _make_for_pictures(geometry.horizontal_flip)
horizontal_flip_mask = _make_for_masks(geometry.horizontal_flip)
horizontal_flip_bounding_boxes = _make_for_boxes(geometry.horizontal_flip, False, "format canvas_size")
horizontal_flip_keypoints = _make_for_keypoints(geometry.horizontal_flip, False)

vertical_flip_image, vertical_flip_video = _make_for_pictures(geometry.vertical_flip)
vertical_flip_mask = _make_for_masks(geometry.vertical_flip)
vertical_flip_bounding_boxes = _make_for_boxes(geometry.vertical_flip, False, "format canvas_size")
vertical_flip_keypoints = _make_for_keypoints(geometry.vertical_flip, False)

crop_image, crop_video = _make_for_pictures(geometry.crop)
crop_mask = _make_for_masks(geometry.crop)
crop_bounding_boxes = _make_for_boxes(geometry.crop, True, "format * clamping_mode")
crop_keypoints = _make_for_keypoints(geometry.crop, True, "keypoints *")

center_crop_image, center_crop_video = _make_for_pictures(geometry.center_crop)
center_crop_mask = _make_for_masks(geometry.center_crop)
center_crop_bounding_boxes = _make_for_boxes(geometry.center_crop, True)
center_crop_keypoints = _make_for_keypoints(geometry.center_crop, True, "inpt canvas_size *")

pad_image, pad_video = _make_for_pictures(geometry.pad)
pad_mask = _make_for_masks(geometry.pad)
pad_bounding_boxes = _make_for_boxes(geometry.pad, True)
pad_keypoints = _make_for_keypoints(geometry.pad, True)

resize_image, resize_video = _make_for_pictures(geometry.resize)
resize_mask = _make_for_masks(geometry.resize)
resize_bounding_boxes = _make_for_boxes(
    geometry.resize, True, "canvas_size * format clamping_mode", format=_ATTRIBUTES["format"]
)
resize_keypoints = _make_for_keypoints(geometry.resize, True, "keypoints size canvas_size max_size")

resized_crop_image, resized_crop_video = _make_for_pictures(geometry.resized_crop)
resized_crop_mask = _make_for_masks(geometry.resized_crop, "interpolation")
resized_crop_bounding_boxes = _make_for_boxes(geometry.resized_crop, True, "format * clamping_mode")
resized_crop_keypoints = _make_for_keypoints(geometry.resized_crop, True, "keypoints *")

affine_image, affine_video = _make_for_pictures(warping.affine)
affine_mask = _make_for_masks(warping.affine, "interpolation")
affine_bounding_boxes = _make_for_boxes(warping.affine, False)
affine_keypoints = _make_for_keypoints(warping.affine, True)

rotate_image, rotate_video = _make_for_pictures(warping.rotate)
rotate_mask = _make_for_masks(warping.rotate, "interpolation")
rotate_bounding_boxes = _make_for_boxes(warping.rotate, True)
rotate_keypoints = _make_for_keypoints(warping.rotate, True)

perspective_image, perspective_video = _make_for_pictures(warping.perspective)
perspective_mask = _make_for_masks(warping.perspective, "interpolation")
perspective_bounding_boxes = _make_for_boxes(warping.perspective, False)
perspective_keypoints = _make_for_keypoints(warping.perspective, False)

elastic_image, elastic_video = _make_for_pictures(warping.elastic)
elastic_mask = _make_for_masks(warping.elastic, "interpolation")
elastic_bounding_boxes = _make_for_boxes(warping.elastic, False)
elastic_keypoints = _make_for_keypoints(warping.elastic, False)

five_crop_image, five_crop_video = _make_for_pictures(geometry.five_crop)
ten_crop_image, ten_crop_video = _make_for_pictures(geometry.ten_crop)
get_dimensions_image, get_dimensions_video = _make_for_pictures(sizes.get_dimensions)
get_num_channels_image, get_num_channels_video = _make_for_pictures(sizes.get_num_channels)
get_size_image, get_size_video = _make_for_pictures(sizes.get_size)
get_num_frames_video = _make_variant(sizes.get_num_frames, "video", ["video"], sizes.get_num_frames)
get_size_mask = _make_for_masks(sizes.get_size)


def get_size_bounding_boxes(bounding_box: Any) -> list[int]:
    """As `get_size`."""
    return sizes.get_size(bounding_box)


def get_size_keypoints(keypoints: Any) -> list[int]:
    """As `get_size`."""
    return sizes.get_size(keypoints)
