"""Image decoders. Each is a whole decode and then a crop, which a pass moves into the decoder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from stoker._core.enums import DALIDataType, DALIImageType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.geometry.bounds import require_inside
from stoker._frontends.dali.operators.geometry.crop_window import CropWindow
from stoker._frontends.dali.operators.geometry.random_crop import RandomCrop
from stoker._frontends.dali.operators.geometry.slice_window import SliceWindow
from stoker._ir.columns import Extent, maximum, require, stack
from stoker._ir.primitives import ColorMatrix, DecodedColor, Stride, Tensor, make
from stoker._ir.tensors import crop_view, slice_view, tensor_of
from stoker._ops.arguments import within
from stoker._ops.declaration import default, operator
from stoker._ops.decoding import decode_image, read_image_shape
from stoker._ops.geometry.windows import Span

_DEVICES = ("cpu", "mixed")
_HINTS = {
    "affine": True,
    "device_memory_padding": 16777216,
    "device_memory_padding_jpeg2k": 0,
    "host_memory_padding": 8388608,
    "host_memory_padding_jpeg2k": 0,
    "hybrid_huffman_threshold": 1000000,
    "jpeg_fancy_upsampling": False,  # a switch of the GPU's decoder; on the CPU it is always on, in DALI too
    "memory_stats": False,
    "preallocate_height_hint": 0,
    "preallocate_width_hint": 0,
    "split_stages": False,
    "use_chunk_allocator": False,
}
_CACHE_HINTS = {"cache_batch_copy": True, "cache_debug": False, "cache_size": 0, "cache_threshold": 0, "cache_type": ""}

_COLORS = {DALIImageType.GRAY: DecodedColor.GRAY, DALIImageType.ANY_DATA: DecodedColor.STORED}
# BT.601 in studio range. The offsets are shares of the type's span.
_TO_YCBCR = np.array(
    [
        [0.25678824, 0.50412941, 0.09790588, 1 / 16],
        [-0.1482229, -0.29099279, 0.43921569, 1 / 2],
        [0.43921569, -0.36778831, -0.07142737, 1 / 2],
    ]
)


def _check_one_channel(name: str, image_type: DALIImageType, given: frozenset[str]) -> None:
    if name in given and image_type not in _COLORS:
        raise ValueError(f"palette_indices gives one channel of labels, so {name} cannot be {image_type.name}")


@dataclass(frozen=True)
class Decoding:
    """The arguments that every image decoder takes.

    Args:
        output_type: The colour space. `ANY_DATA` keeps the file's own channels, alpha included.
        dtype: White is the maximum of an integer type, or 1.0.
        adjust_orientation: Turns the image upright by its EXIF tag.
        use_fast_idct: Decodes JPEG with a slightly less accurate transform.
        hw_decoder_load: With `device="mixed"` and nvImageCodec installed, the share of a batch that the GPU decodes.
        allow_truncated: Decodes a file that ends before its image does, and fills in the rest as Pillow does with
            `LOAD_TRUNCATED_IMAGES`.
        palette_indices: Gives one channel of labels, for a mask: a palette's indices in place of its colours, or grey
            levels of up to 8 bits. They are never scaled, so `dtype` must be an integer type that holds 255. Any other
            image is a bad sample. `output_type` may be left out, or be `GRAY` or `ANY_DATA`.
    """

    output_type: DALIImageType = DALIImageType.RGB
    dtype: DataType = default(DALIDataType.UINT8)
    adjust_orientation: bool = True
    use_fast_idct: bool = False
    hw_decoder_load: Annotated[float, within(0, 1)] = 0.65
    allow_truncated: bool = False
    palette_indices: bool = False

    def _choose_color(self, given: frozenset[str]) -> DecodedColor:
        if self.palette_indices:
            _check_one_channel("output_type", self.output_type, given)
            if self.dtype.kind not in "iu" or self.dtype == np.int8:
                raise ValueError(
                    f"with palette_indices, dtype must be an integer type that holds 255, not {self.dtype}"
                )
            return DecodedColor.INDICES
        if self.dtype != np.float32 and (self.dtype.kind not in "iu" or self.dtype.itemsize > 4):
            raise ValueError(f"dtype must be FLOAT or an integer type of up to 32 bits, not {self.dtype}")
        return _COLORS.get(self.output_type, DecodedColor.RGB)

    def decode(
        self,
        encoded: Tensor,
        given: frozenset[str] = frozenset(),
        window: Callable[[Tensor], Mapping[int, Span]] | None = None,
    ) -> Tensor:
        """`window` gets the whole image, and gives the spans to keep, which lie inside it."""
        color = self._choose_color(given)
        image = decode_image(
            encoded, color, self.dtype, self.adjust_orientation, self.use_fast_idct, self.allow_truncated
        )
        if window is not None:
            image = crop_view(image, window(image))
        if self.output_type == DALIImageType.BGR:
            return slice_view(image, (0, 0, 2), (Stride(0), Stride(1), Stride(2, -1)), image.shape, "HWC")
        if self.output_type == DALIImageType.YCbCr:
            span = 1 if self.dtype.kind == "f" else np.iinfo(self.dtype).max + 1
            return make(ColorMatrix(image, (_TO_YCBCR * [1, 1, 1, span])[None]), self.dtype, image.shape, "HWC")
        return image


@operator("decoders.image", hints=_HINTS | _CACHE_HINTS, devices=_DEVICES)
def image(input: Tensor, /, *, decoding: Decoding, given: frozenset[str]) -> Tensor:
    """Decodes images to HWC. The format is told by the content: JPEG, PNG, BMP, GIF, TIFF, WebP, PNM and others."""
    return decoding.decode(input, given)


@operator("decoders.image_random_crop", random=True, hints=_HINTS, devices=_DEVICES)
def image_random_crop(input: Tensor, /, *, crop: RandomCrop, decoding: Decoding, given: frozenset[str]) -> Tensor:
    """Decodes a random window of each image to HWC."""
    return decoding.decode(input, given, lambda whole: dict(enumerate(crop.compute_spans(*whole.shape[:2]))))


@operator("decoders.image_crop", hints=_HINTS, devices=_DEVICES)
def image_crop(input: Tensor, /, *, window: CropWindow, decoding: Decoding, given: frozenset[str]) -> Tensor:
    """Decodes a window of given size to HWC. It must lie inside the image, and by default is in the centre."""
    return decoding.decode(input, given, lambda whole: require_inside(whole, window.compute_spans(whole.shape, "HWC")))


@operator("decoders.image_slice", hints=_HINTS, devices=_DEVICES)
def image_slice(
    data: Tensor,
    anchor: Tensor | None = None,
    shape_input: Tensor | None = None,
    /,
    *,
    window: SliceWindow,
    decoding: Decoding,
    given: frozenset[str],
) -> Tensor:
    """Decodes a window to HWC. It is given as for `slice`, on the axes H and W, and must lie inside the image."""
    return decoding.decode(
        data,
        given,
        lambda whole: require_inside(whole, window.compute_spans(whole.shape[:2], "HW", anchor, shape_input, given)),
    )


@operator("peek_image_shape", devices=("cpu",))
def peek_image_shape(
    input: Tensor,
    /,
    *,
    adjust_orientation: bool = True,
    dtype: DataType = default(DALIDataType.INT64),
    image_type: DALIImageType = DALIImageType.RGB,
    palette_indices: bool = False,
    given: frozenset[str],
) -> Tensor:
    """Gives the height, width and channels that decoding would, from the file's header alone.

    Args:
        adjust_orientation: Swaps height and width if the EXIF tag turns the image on its side.
        dtype: The type of the three numbers.
        image_type: The decoder's `output_type`, which decides the channels.
        palette_indices: As the decoder's, which then gives one channel.
    """
    if dtype.kind == "b" or dtype == np.float16:
        raise ValueError(f"dtype must be able to hold an image's size, which {dtype} cannot")
    if palette_indices:
        _check_one_channel("image_type", image_type, given)
    height, width, stored_channels = read_image_shape(input, adjust_orientation)
    channels: dict[DALIImageType, Extent] = {DALIImageType.GRAY: 1, DALIImageType.ANY_DATA: stored_channels}
    shape = stack(height, width, 1 if palette_indices else channels.get(image_type, 3))
    if dtype.kind != "f" and dtype.itemsize < 4:
        require(maximum(height, width) <= np.iinfo(dtype).max, f"the shape {{}} does not fit dtype {dtype}", shape)
    return tensor_of(shape, dtype, (3,))
