"""A Python operator's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stoker import _native
from stoker._core.batch import Array
from stoker._runtime.user_code.arrays import WrongReturnError, copy_to_pool, import_batch, import_sample, split_outputs

Parallel = Literal["threads", "processes", False]
GpuForm = Literal["array", "dlpack", "torch", None]

_DLPACK_ALIGNMENT = 64


def as_is(array: Array) -> Array:
    return array


def as_capsule(array: Array) -> Any:
    """Copies unaligned memory, on which TensorFlow aborts, and read-only memory, which a capsule cannot mark."""
    usable = array.flags.writeable and _native.address_of(array) % _DLPACK_ALIGNMENT == 0
    return (array if usable else copy_to_pool(array)).__dlpack__()


@dataclass(frozen=True)
class UserFunction:
    """A user's function. It takes and returns one array for each input and output, or with `batched` a list.

    Attributes:
        present: Turns an array into what the function takes.
        layouts: One for each output.
        gpu_form: The kind of array that it takes on a GPU. With None, it runs on the host.
    """

    function: Callable[..., Any]
    present: Callable[[Array], Any]
    layouts: tuple[str, ...]
    batched: bool
    parallel: Parallel
    gpu_form: GpuForm = None

    def _split_outputs(self, returned: Any) -> Sequence[Any]:
        count = len(self.layouts)
        if count == 0:
            if returned is not None:
                raise WrongReturnError(f"expected None for num_outputs=0, but got {type(returned).__name__}")
            return ()
        if count == 1 and not (isinstance(returned, tuple) and (len(returned) == 1 or not self.batched)):
            return (returned,)
        return split_outputs(returned, count)

    def call_on_sample(self, *inputs: Array) -> list[Array]:
        returned = self.function(*map(self.present, inputs))
        return [import_sample(output, borrowed_from=inputs) for output in self._split_outputs(returned)]

    def call_on_batch(self, *inputs: list[Array]) -> list[Array | list[Array]]:
        returned = self.function(*([self.present(sample) for sample in samples] for samples in inputs))
        borrowed_from = [sample for samples in inputs for sample in samples]
        return [import_batch(output, borrowed_from=borrowed_from)[0] for output in self._split_outputs(returned)]
