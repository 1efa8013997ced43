"""The transform that gives an image the shape of its batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.context import BatchContext
from stoker._frontends.vision.batch_shape import ImageShape, find_nearest_shapes, get_batch_shape, parse_shapes
from stoker._frontends.vision.functional import geometry as F
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.interpolation import to_interpolation_mode
from stoker._frontends.vision.queries import query_size
from stoker._frontends.vision.tracing.draws import index_below
from stoker._frontends.vision.tracing.dtypes import TorchImageTracer
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.v2.transform import Transform
from stoker._ir.columns import CONTEXT, Planned, calculate, entry, maximum, stack
from stoker._ir.tensors import tensor_of
from stoker._lazy.kinds import SPATIAL
from stoker._lazy.planning import as_python_numbers, check
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import GraphBreak
from stoker._lazy.trees import flatten, unflatten

_NO_SHAPE = (
    "there is no batch whose shape it could take. Give stoker.DataLoader a BucketSampler as its batch_sampler. To use "
    "the transform elsewhere too, give it the sampler's shapes"
)
_CROSSWISE = (
    "ResizeToBucket: a tall image is in a wide batch, or a wide one in a tall batch, and loses much to the crop. Check "
    "that the sampler's sizes are (height, width), and are those after any turning by EXIF"
)
_LEAST_KEPT = 0.6  # swapping the sides of a 4:3 photo keeps 0.56


@dataclass(frozen=True, eq=False, kw_only=True)
class _VectorTracer(TorchImageTracer):
    """A plain tensor with one axis. Transforms pass it on, since it follows the sample's image."""

    @property
    def channel_axis(self) -> int:
        return 0


def _resize_and_crop_by_peer(peer: Any, inpt: Any, size: Any, window: Any, interpolation: Any, antialias: Any) -> Any:
    return peer.crop(peer.resize(inpt, size, interpolation, None, antialias), *window)


@functional(SPATIAL, varying=("size", "window"), by_peer=_resize_and_crop_by_peer)
def _resize_and_crop(
    inpt: Any, size: Sequence[int], window: Sequence[int], interpolation: Interpolation, antialias: bool | None
) -> Any:
    """One program, which computes only the window. A thin strip would take gigabytes if it were resized whole."""
    top, left, height, width = window
    return moves.crop_inside(F.resize(inpt, size, interpolation, antialias=antialias), top, left, (height, width))


def _lies_crosswise(shape: ImageShape, heights: Array, widths: Array) -> bool:
    """Whether some image does, as it would if the sampler had been given its sides the wrong way round."""
    along, across = (heights, widths) if shape[0] > shape[1] else (widths, heights)
    ratio = max(shape) / min(shape)
    return ratio > 1 and bool(np.any(along < across * min(1, ratio * _LEAST_KEPT)))


def _choose_shapes(given: ImageShape | None, heights: Array, widths: Array, shapes: Sequence[ImageShape]) -> Array:
    """A row for each image."""
    if given is not None:
        if _lies_crosswise(given, heights, widths):
            warn_user(_CROSSWISE)
        return np.full((np.broadcast(heights, widths).size, 2), given)
    if not shapes:
        raise RuntimeError(f"ResizeToBucket: {_NO_SHAPE}")
    chosen: Array = np.array(shapes)[find_nearest_shapes(heights, widths, shapes)]
    return chosen


def _plan_shapes(context: BatchContext, heights: Array, widths: Array, shapes: Sequence[ImageShape]) -> Array:
    return _choose_shapes(context.image_shape, heights, widths, shapes)


def _halve(spare: Planned) -> Planned:
    """Rounds to even, as `CenterCrop` does."""
    return (spare + spare // 2 % 2) // 2


class ResizeToBucket(Transform):
    """Resizes in proportion until the image covers its batch's shape, and cuts off the rest.

    The shape is the one that a `BucketSampler` has chosen. The pixels are those of `Resize` and then a
    crop. The side that is too long is rounded down, and a small image is enlarged.

    Args:
        crop: Where the window lies: "center" or "random".
        shapes: For calls outside such a batch, as in `dataset[0]`: there an image takes the nearest of these heights
            and widths. Without them, such a call raises.
        conditioning: Whether to return a pair: the result, and an int64 tensor of the input's height and width, the
            window's top and left in the resized image, and its height and width. Later v2 transforms pass it on.
    """

    def __init__(
        self,
        *,
        crop: Literal["center", "random"] = "center",
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
        shapes: Iterable[Sequence[int]] | None = None,
        conditioning: bool = False,
    ) -> None:
        super().__init__()
        if crop not in ("center", "random"):
            raise ValueError(f'crop must be "center" or "random", not {crop!r}')
        to_interpolation_mode(interpolation)
        self.crop, self.interpolation, self.antialias = crop, interpolation, antialias
        self.shapes = None if shapes is None else parse_shapes(shapes)
        self.conditioning = conditioning

    def _find_shape(self, height: Planned, width: Planned) -> Sequence[Planned]:
        shapes = tuple(self.shapes or ())
        if (trace := current_trace()) is None:
            return tuple(_choose_shapes(get_batch_shape(), np.array([height]), np.array([width]), shapes)[0].tolist())
        if not trace.is_loaders:
            # A lazy image's program may run during another batch, so it must get the shape as plain numbers.
            raise GraphBreak("it reads the batch's shape when it is called")
        planned = calculate(_plan_shapes, CONTEXT, height, width, shapes=shapes)
        return entry(planned, 0), entry(planned, 1)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        height, width = query_size(flat_inputs)
        check((height > 0) & (width > 0), "an empty image cannot be resized")
        shape = self._find_shape(height, width)
        size = maximum(shape[0], height * shape[1] // width), maximum(shape[1], width * shape[0] // height)
        spare = size[0] - shape[0], size[1] - shape[1]
        start = [index_below(length + 1) if self.crop == "random" else _halve(length) for length in spare]
        return as_python_numbers(original=(height, width), size=size, window=(*start, *shape))

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        arguments = params["size"], params["window"], self.interpolation, self.antialias
        return self._call_kernel(_resize_and_crop, inpt, *arguments)

    def _run(self, sample: Any, several: bool) -> Any:
        if not self.conditioning:
            return super()._run(sample, several)
        leaves, structure = flatten(sample)
        pairs = list(zip(leaves, self._needs_transform_list(leaves), strict=True))
        params = self.make_params([leaf for leaf, is_wanted in pairs if is_wanted])
        result = unflatten(
            [self.transform(leaf, params) if is_wanted else leaf for leaf, is_wanted in pairs], structure
        )
        numbers = *params["original"], *params["window"]
        conditioning: Any
        if current_trace() is None:
            conditioning = torch.tensor(numbers, device="cpu")
        else:
            tensor = tensor_of(stack(*numbers), np.int64, (len(numbers),))
            conditioning = _VectorTracer(type=torch.Tensor, like=0, tensor=tensor, dtype=torch.int64, interleaved=False)
        return (*result, conditioning) if several else (result, conditioning)
