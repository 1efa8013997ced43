"""Transforms that are one call of torch, which a program could not make faster."""

import math
from typing import Any

import torch

from stoker._frontends.vision.functional.temporal import uniform_temporal_subsample
from stoker._frontends.vision.queries import has_any
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.v2.transform import Transform
from stoker._lazy.kinds import PICTURES, TENSORS, Kind
from stoker._lazy.trace import prefix_errors


class _WithTorch(Transform):
    _parameter_draws = 0

    def _graph_break(self) -> str:
        return "torch computes it"

    def _run(self, sample: Any, several: bool) -> Any:
        with prefix_errors(type(self).__name__):
            return super()._run(sample, several)


def transform_linearly(tensor: torch.Tensor, matrix: torch.Tensor, mean: torch.Tensor) -> torch.Tensor:
    if tensor.ndim < 3:
        raise IndexError(f"LinearTransformation: it takes at least 3 axes (..., C, H, W), not {tensor.ndim}")
    if math.prod(tensor.shape[-3:]) != len(matrix):
        raise ValueError(f"the matrix has {len(matrix)} rows, but an image has the shape {tuple(tensor.shape[-3:])}")
    if tensor.device.type != mean.device.type:
        raise ValueError(f"the image is on {tensor.device}, but the matrix is on {mean.device}")
    centered = tensor.reshape(-1, len(matrix)) - mean
    return (centered @ matrix.to(centered.dtype)).reshape(tensor.shape)


class LinearTransformation(_WithTorch):
    """Takes each image as one vector, subtracts `mean_vector` and multiplies by a square matrix, as in whitening."""

    _transformed_types = (PICTURES & ~Kind.PIL,)

    def __init__(self, transformation_matrix: torch.Tensor, mean_vector: torch.Tensor) -> None:
        super().__init__()
        matrix, mean = transformation_matrix, mean_vector
        if not len(matrix) == matrix.size(1) == len(mean):
            shapes = f"{tuple(matrix.shape)} and {tuple(mean.shape)}"
            raise ValueError(f"transformation_matrix must be square and mean_vector as long, but they are {shapes}")
        if (matrix.dtype, matrix.device) != (mean.dtype, mean.device):
            found = f"{matrix.dtype} on {matrix.device}, and {mean.dtype} on {mean.device}"
            raise ValueError(f"transformation_matrix and mean_vector must have one type and device, not {found}")
        self.transformation_matrix = matrix
        self.mean_vector = mean

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if has_any(flat_inputs, Kind.PIL):
            raise TypeError("it takes no PIL images. Convert with ToImage() and ToDtype() first")

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        result = transform_linearly(as_plain_tensor(inpt), self.transformation_matrix, self.mean_vector)
        return wrap_like(result, type(inpt), inpt)


class UniformTemporalSubsample(_WithTorch):
    """Takes `num_samples` evenly spaced frames of each video, from its first to its last."""

    _transformed_types = (TENSORS,)

    def __init__(self, num_samples: int) -> None:
        super().__init__()
        self.num_samples = num_samples

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(uniform_temporal_subsample, inpt, self.num_samples)
