"""The arguments that choose a resize's filters and output type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIInterpType, DType
from stoker._frontends.dali.operators.arguments import DataType, SampleInterpType
from stoker._ir.columns import calculate, is_same, where
from stoker._ir.primitives import Filter, Sampling, Tensor
from stoker._ops.geometry.resampling import Axis, make_sampling, resample

_LAYOUTS_BY_RANK = {2: "HW", 3: "HWC", 4: "FHWC", 5: "FDHWC"}
_INPUT_TYPES = ("uint8", "int16", "uint16", "float16", "float32")
# Each filter, and how many pixels it reaches to either side before it is stretched.
_FILTERS = {
    DALIInterpType.INTERP_NN: (Filter.NEAREST, 0.0),
    DALIInterpType.INTERP_LINEAR: (Filter.TRIANGLE, 1.0),
    DALIInterpType.INTERP_CUBIC: (Filter.CUBIC, 2.0),
    DALIInterpType.INTERP_LANCZOS3: (Filter.LANCZOS3, 3.0),
    DALIInterpType.INTERP_TRIANGULAR: (Filter.TRIANGLE, 1.0),
    DALIInterpType.INTERP_GAUSSIAN: (Filter.GAUSSIAN, 1.0),
}
_KINDS, _RADII = (np.array(values) for values in zip(*(_FILTERS[key] for key in sorted(_FILTERS)), strict=True))


def _infer_layout(image: Tensor) -> str:
    return image.layout or _LAYOUTS_BY_RANK.get(image.ndim, "")


def find_spatial_axes(image: Tensor) -> range:
    """The axes to resize: H and W, or D, H and W."""
    layout = _infer_layout(image)
    names = "DHW" if "D" in layout else "HW"
    if names not in layout:
        found = f"the layout {layout}" if layout else f"{image.ndim} axes and no layout"
        raise ValueError(f"the input must have the axes {names} in a row, as in {names}C or C{names}, but has {found}")
    return range(layout.index(names), layout.index(names) + len(names))


def _kind_of(interp_type: Array) -> Array:
    return _KINDS.take(interp_type, mode="clip")


def _radius_of(interp_type: Array) -> Array:
    return _RADII.take(interp_type, mode="clip")


@dataclass(frozen=True)
class Resampling:
    """How the pixels of a resized image are computed.

    Args:
        interp_type: The filter, for axes that shrink and axes that grow.
        min_filter: The filter for axes that shrink. It overrides `interp_type`.
        mag_filter: The filter for the other axes. It overrides `interp_type`.
        antialias: Whether to widen the filter as much as an axis shrinks. It does nothing for `INTERP_NN`.
        dtype: The output's type: the input's, which is the default, or `types.FLOAT`.
    """

    interp_type: SampleInterpType = DALIInterpType.INTERP_LINEAR
    min_filter: SampleInterpType = DALIInterpType.INTERP_LINEAR
    mag_filter: SampleInterpType = DALIInterpType.INTERP_LINEAR
    antialias: bool = True
    dtype: DataType | None = None

    def check_output_type(self, image: Tensor) -> DType:
        dtype = image.dtype if self.dtype is None else self.dtype
        if image.dtype.name not in _INPUT_TYPES:
            raise TypeError(f"the input's type must be one of {', '.join(_INPUT_TYPES)}, not {image.dtype}")
        if dtype not in (image.dtype, np.dtype(np.float32)):
            raise TypeError(f"dtype must be the input's type ({image.dtype}) or float32, not {dtype}")
        return dtype

    def resize(self, image: Tensor, axes: Sequence[Axis], given: frozenset[str]) -> Tensor:
        """`axes` has an entry for each spatial axis. `given` names the arguments that the user passed."""
        dtype, first = self.check_output_type(image), find_spatial_axes(image).start
        samplings = [self._choose_sampling(axis, given) for axis in axes]
        return resample(image, first, [axis.size for axis in axes], samplings, dtype, _infer_layout(image))

    def _choose_sampling(self, axis: Axis, given: frozenset[str]) -> Sampling:
        shrinking = self.min_filter if "min_filter" in given else self.interp_type
        growing = self.mag_filter if "mag_filter" in given else self.interp_type
        chosen = shrinking if is_same(shrinking, growing) else where(axis.step > 1, shrinking, growing)
        return make_sampling(axis, calculate(_kind_of, chosen), calculate(_radius_of, chosen), self.antialias)
