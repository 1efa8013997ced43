"""Decides which of the tensors that request the GPU are computed there."""

from collections.abc import Callable, Sequence

from stoker._ir.primitives import Load, Tensor

HasKernel = Callable[[Tensor], bool]

_MAX_SMALL_SIZE = 64


def is_small(tensor: Tensor) -> bool:
    return tensor.fixed_size is not None and tensor.fixed_size <= _MAX_SMALL_SIZE


def place_on_devices(tensors: Sequence[Tensor], outputs: Sequence[Tensor], has_kernel: HasKernel) -> set[Tensor]:
    """Sets `on_gpu` on topologically sorted tensors. Returns the outputs that requested the GPU but stay on the host.

    A small tensor whose inputs are small and on the host, such as a random draw, stays there: planning often reads it.
    """
    asking = {tensor for tensor in outputs if tensor.on_gpu}
    for tensor in tensors:
        if tensor.on_gpu and not isinstance(tensor.primitive, Load):
            inputs = tensor.primitive.inputs()
            stays = is_small(tensor) and all(is_small(source) and not source.on_gpu for source in inputs)
            tensor.on_gpu = has_kernel(tensor) and not stays
    return {tensor for tensor in asking if not tensor.on_gpu}
