"""Transforms of boxes and key points alone."""

from typing import Any

import torch

from stoker._frontends.vision.functional import points as F
from stoker._frontends.vision.queries import get_bounding_boxes, get_keypoints
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.v2.labels import LabelsGetter, to_labels_getter
from stoker._frontends.vision.v2.transform import Transform
from stoker._lazy.kinds import Kind
from stoker._lazy.trace import prefix_errors
from stoker._lazy.tracers import Tracer, kind_of, require_usable
from stoker._lazy.trees import flatten, unflatten


class ConvertBoundingBoxFormat(Transform):
    """Gives boxes another format."""

    _transformed_types = (Kind.BOXES,)

    def __init__(self, format: F.Format) -> None:
        super().__init__()
        self.format = format

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.convert_bounding_box_format(inpt, new_format=self.format)


class ClampBoundingBoxes(Transform):
    """Cuts boxes back to their canvas. "auto" stands for their own clamping mode."""

    _transformed_types = (Kind.BOXES,)

    def __init__(self, clamping_mode: str | None = "auto") -> None:
        super().__init__()
        self.clamping_mode = clamping_mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.clamp_bounding_boxes(inpt, clamping_mode=self.clamping_mode)


class ClampKeyPoints(Transform):
    """Moves each key point that lies outside its canvas to the nearest pixel."""

    _transformed_types = (Kind.KEYPOINTS,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.clamp_keypoints(inpt)


class SetClampingMode(Transform):
    """Sets how later transforms keep boxes on their canvas: "soft", "hard" or None."""

    _transformed_types = (Kind.BOXES,)

    def __init__(self, clamping_mode: str | None) -> None:
        super().__init__()
        if clamping_mode not in ("soft", "hard", None):
            raise ValueError(f'clamping_mode must be "soft", "hard" or None, not {clamping_mode!r}')
        self.clamping_mode = clamping_mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if isinstance(inpt, Tracer):
            return require_usable(inpt).replace(clamping_mode=self.clamping_mode)
        boxes: Any = wrap_like(as_plain_tensor(inpt).clone(), type(inpt), inpt)
        boxes.clamping_mode = self.clamping_mode
        return boxes


class _Sanitizing(Transform):
    """Removes the invalid entries from the labels, and from the values of `_filtered_kinds`."""

    _filtered_kinds: Kind

    def __init__(self, labels_getter: LabelsGetter | str | None) -> None:
        super().__init__()
        self.labels_getter = labels_getter
        self._labels_getter = to_labels_getter(labels_getter)

    def _graph_break(self) -> str:
        return "it removes labels, which programs only pass on"

    def _find_valid(self, flat_inputs: list[Any]) -> torch.Tensor:
        raise NotImplementedError

    def _find_labels(self, sample: Any, count: int) -> list[torch.Tensor]:
        found = self._labels_getter(sample)
        labels = [] if found is None else list(found) if isinstance(found, list | tuple) else [found]
        for tensor in labels:
            if not isinstance(tensor, torch.Tensor):
                raise ValueError(f"labels must be tensors, not {type(tensor).__name__}")
            if as_plain_tensor(tensor).shape[:1] != (count,):
                raise ValueError(f"there must be {count} labels, but their shape is {tuple(tensor.shape)}")
        return labels

    def _run(self, sample: Any, several: bool) -> Any:
        leaves, structure = flatten(sample)
        with prefix_errors(type(self).__name__):
            valid = self._find_valid(leaves)
            params = {"valid": valid, "labels": self._find_labels(sample, len(valid))}
        return unflatten([self.transform(leaf, params) for leaf in leaves], structure)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        valid = params["valid"]
        # A 2-D mask is a single mask, even if its height equals the number of boxes.
        listed = kind_of(inpt) in self._filtered_kinds and (
            kind_of(inpt) is not Kind.MASK or as_plain_tensor(inpt).ndim > 2
        )
        if (listed and len(as_plain_tensor(inpt)) == len(valid)) or any(
            inpt is label for label in params["labels"] or ()
        ):
            return F.keep_valid(inpt, valid)
        return inpt


class SanitizeBoundingBoxes(_Sanitizing):
    """Removes the boxes that are too small or not on their canvas, with their masks and labels.

    Args:
        min_size: The least width and height.
        min_area: The least area.
        labels_getter: A function that gives a sample's labels, as a tensor or several, or None if there are none. By
            default they are the sample's second value, or its entry whose key is, or else contains, "label".
    """

    _filtered_kinds = Kind.BOXES | Kind.MASK

    def __init__(
        self, min_size: float = 1.0, min_area: float = 1.0, labels_getter: LabelsGetter | str | None = "default"
    ) -> None:
        if min(min_size, min_area) < 1:
            raise ValueError(f"min_size and min_area must be at least 1, not {min_size} and {min_area}")
        self.min_size, self.min_area = min_size, min_area
        super().__init__(labels_getter)

    def _find_valid(self, flat_inputs: list[Any]) -> torch.Tensor:
        boxes = get_bounding_boxes(flat_inputs)
        return F.sanitize_bounding_boxes(boxes, min_size=self.min_size, min_area=self.min_area)[1]


class SanitizeKeyPoints(_Sanitizing):
    """Removes the key points, or groups of them, that are not on their canvas. Labels are as for boxes."""

    _filtered_kinds = Kind.KEYPOINTS

    def __init__(self, labels_getter: LabelsGetter | str | None = None) -> None:
        super().__init__(labels_getter)

    def _find_valid(self, flat_inputs: list[Any]) -> torch.Tensor:
        return F.sanitize_keypoints(get_keypoints(flat_inputs))[1]
