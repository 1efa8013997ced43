"""Operators along the frames of a sequence, and the reader of folders of frames."""

import warnings
from collections.abc import Sequence
from typing import Annotated, TypeVar

import numpy as np

from stoker._core.enums import DALIImageType
from stoker._frontends.dali.operators.io.decoders import Decoding
from stoker._frontends.dali.operators.io.readers import READER_HINTS, Order
from stoker._frontends.dali.operators.video.readers import Length
from stoker._io.listing.file_index import IMAGE_TYPES, index_folder
from stoker._io.readers.clips import FrameFiles, check_short_videos
from stoker._io.readers.source import Reader
from stoker._ir.columns import entry, equal, require, stack
from stoker._ir.primitives import Concatenate, Lookup, Stride, Tensor, make
from stoker._ir.tensors import crop_view, slice_view, tensor_of, transpose_view
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import Ints, Path, SampleInts, at_least
from stoker._ops.declaration import operator
from stoker._ops.video import require_frames, to_frame_matrix

T = TypeVar("T")


def _find_frame_axis(sequence: Tensor) -> int:
    if sequence.ndim == 0 or (sequence.layout and "F" not in sequence.layout):
        found = f"the layout {sequence.layout}" if sequence.layout else "no axes"
        raise ValueError(f"the input must be a sequence, with an F axis or no layout, but has {found}")
    return max(sequence.layout.find("F"), 0)


@operator("per_frame")
def per_frame(input: Tensor, /, *, replace: bool = False) -> Tensor:
    """Marks the first axis as frames, so that an operator that is given the result takes one entry for each frame.

    Every argument that can be a node can be given so. The operator then treats each frame as an image by itself.

    Args:
        replace: Whether a layout that does not start with F has its first letter replaced. Otherwise it is an error.
    """
    if input.ndim == 0:
        raise ValueError("the input must have an entry for each frame, but is a single number")
    if input.layout and input.layout[0] != "F" and not replace:
        raise ValueError(f"the layout must start with F, or replace must be True, but the layout is {input.layout}")
    return transpose_view(input, range(input.ndim), "F" + (input.layout[1:] or "*" * (input.ndim - 1)))


@operator("element_extract", outputs=lambda arguments: len(arguments["element_map"]))
def element_extract(input: Tensor, /, *, element_map: Annotated[Ints, at_least(0)]) -> list[Tensor]:
    """Takes single frames out of a sequence, each as an output of its own without the F axis.

    Args:
        element_map: Their numbers.
    """
    axis = _find_frame_axis(input)
    require_frames(stack(*element_map), input.shape[axis], "element_map")
    others = [other for other in range(input.ndim) if other != axis]
    strides, shape = [Stride(other) for other in others], [input.shape[other] for other in others]
    starts = ([number * (other == axis) for other in range(input.ndim)] for number in element_map)
    return [slice_view(input, start, strides, shape, input.layout.replace("F", "", 1)) for start in starts]


def _concatenate(frames: Sequence[Tensor], axis: int) -> Tensor:
    first = frames[0]
    shape = (*first.shape[:axis], len(frames), *first.shape[axis + 1 :])
    return make(Concatenate(tuple(frames), axis), first.dtype, shape, first.layout)


@operator("sequence_rearrange")
def sequence_rearrange(input: Tensor, /, *, new_order: SampleInts) -> Tensor:
    """Reorders, repeats or drops the frames of a sequence.

    Args:
        new_order: For each frame of the result, the number of the input's frame. It cannot be empty.
    """
    axis, order, count = _find_frame_axis(input), to_frame_matrix(new_order), new_order.length
    require(count > 0, "new_order cannot be empty")
    require_frames(order, input.shape[axis], "new_order")
    if isinstance(count, int) and count:
        return _concatenate([crop_view(input, {axis: (entry(order, place), 1)}) for place in range(count)], axis)

    # Only the data tells the length, so each element looks its value up among those of all frames.
    def along_frames(length: T, others: Sequence[T]) -> list[T]:
        return [*others[:axis], length, *others[axis + 1 :]]

    strides = [*along_frames(Stride(None), [Stride(other) for other in range(input.ndim)]), Stride(axis)]
    table = slice_view(input, (0,) * input.ndim, strides, [*along_frames(1, input.shape), input.shape[axis]], "")
    indices = tensor_of(order, np.int32, along_frames(count, [1] * input.ndim))
    return make(Lookup(indices, table), input.dtype, along_frames(count, input.shape), input.layout)


@operator("frame_difference")
def frame_difference(input: Tensor, /, *, distance: Annotated[int, at_least(1)] = 1, absolute: bool = False) -> Tensor:
    """Subtracts each frame of a sequence from a later one, which leaves fewer frames. DALI has no such operator.

    Floats keep their type, and so do unsigned integers if `absolute` is set. Other integers become signed, with
    twice their bits: uint8 gives int16.

    Args:
        distance: Frame `i` of the result is frame `i + distance` less frame `i`.
        absolute: Whether to drop the sign.
    """
    axis, dtype = _find_frame_axis(input), input.dtype
    if dtype.kind == "b" or (dtype.kind != "f" and dtype.itemsize == 8):
        raise TypeError(f"the input must be floats, or integers of up to 32 bits, not {dtype}")
    frames = input.shape[axis]
    require(frames > distance, f"the input must have more than distance={distance} frames, but has {{}}", frames)
    earlier, later = (crop_view(input, {axis: (start, frames - distance)}) for start in (0, distance))
    if absolute and dtype.kind == "u":
        return evaluate_term(term("subtract", term("maximum", later, earlier), term("minimum", later, earlier)))
    wide = np.promote_types(dtype, np.float32) if dtype.kind == "f" else np.dtype(f"i{2 * dtype.itemsize}")
    difference = term("subtract", saturate_cast(later, wide), saturate_cast(earlier, wide))
    difference = term("absolute", difference) if absolute else difference
    return evaluate_term(saturate_cast(difference, dtype if dtype.kind == "f" else wide))


@operator("readers.sequence")
def _decode_frames(*files: Tensor, image_type: DALIImageType = DALIImageType.RGB) -> Tensor:
    images = [Decoding(image_type, np.dtype(np.uint8)).decode(file) for file in files]
    first, strides = images[0].shape, [Stride(None), *map(Stride, range(3))]
    for place, image in enumerate(images[1:], 1):
        same = equal(image.shape[0], first[0]) & equal(image.shape[1], first[1]) & equal(image.shape[2], first[2])
        problem = f"a clip's frames must have one shape, but its first has {{}} and frame {place} has {{}}"
        require(same, problem, stack(*first), stack(*image.shape))
    return _concatenate([slice_view(image, (0, 0, 0), strides, (1, *image.shape), "FHWC") for image in images], 0)


@operator(
    "readers.sequence",
    outputs=lambda arguments: int(arguments["sequence_length"]),
    hosted=True,
    is_source=True,
    random=True,
    hints=READER_HINTS,
    devices=("cpu",),
    sequel=lambda arguments: _decode_frames,
)
def sequence(
    *,
    file_root: Path,
    sequence_length: Length,
    step: Length = 1,
    stride: Length = 1,
    image_type: DALIImageType = DALIImageType.RGB,  # used by the sequel
    order: Order,
) -> Reader:
    """Reads uint8 clips (FHWC) from folders that hold an image for each frame. Only whole clips are read.

    Args:
        file_root: A folder with one sub-folder a video. The frames are in the byte order of their names.
        sequence_length: The frames in a clip.
        step: The distance between the first frames of a video's clips.
        stride: The distance between a clip's frames.
        image_type: The colour space.
    """
    filters = [f"*.{extension}" for extension in IMAGE_TYPES]
    files = index_folder(file_root, file_filters=filters, dir_filters=None, case_sensitive=False)
    source = FrameFiles(files, sequence_length, stride, step)
    if problem := check_short_videos(source.folders, source.counts, (sequence_length - 1) * stride + 1):
        warnings.warn(problem, stacklevel=1)
    return order.make_reader(source)
