"""Decides which of the tensors that ask for the GPU are computed there."""

from collections.abc import Callable, Sequence

from stoker._graph.primitives import Load, Tensor

HasKernel = Callable[[Tensor], bool]

_LARGEST_SMALL = 64


def is_small(tensor: Tensor) -> bool:
    return tensor.fixed_size is not None and tensor.fixed_size <= _LARGEST_SMALL


def place(tensors: Sequence[Tensor], outputs: Sequence[Tensor], has_kernel: HasKernel) -> set[Tensor]:
    """The tensors come after their inputs. Returns the outputs that asked for the GPU and stay on the host.

    A few numbers that come from the host stay there, such as the draws, since planning usually reads them.
    """
    asking = {tensor for tensor in outputs if tensor.on_gpu}
    for tensor in tensors:
        if tensor.on_gpu and not isinstance(tensor.primitive, Load):
            inputs = tensor.primitive.inputs()
            stays = is_small(tensor) and all(is_small(source) and not source.on_gpu for source in inputs)
            tensor.on_gpu = has_kernel(tensor) and not stays
    return {tensor for tensor in asking if not tensor.on_gpu}
