"""Memory, and the order of work. This class runs on Triton's interpreter, and `cuda.Cuda` adds what hardware needs."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from stoker._backends.triton import jit
from stoker._core.batch import Array, view_bytes
from stoker._core.enums import NUMPY_TYPES, DType
from stoker._core.foreign import CPU_DEVICE, as_array

TORCH_TYPES: dict[DType, torch.dtype] = {dtype: getattr(torch, dtype.name) for dtype in NUMPY_TYPES}
_NUMPY_TYPES = {torch_type: dtype for dtype, torch_type in TORCH_TYPES.items()}

# The interpreter's time goes into each operation of each program, and hardly depends on the size of a tile.
_INTERPRETED_TILES = {(16, 32): (64, 64), (1, 512): (1, 8192), (128, 4): (2048, 4), (1, 1024): (1, 8192)}


class Device:
    """Memory is one-dimensional uint8 tensors. An event marks the end of the work that was queued before it.

    Attributes:
        index: The GPU's number.
        decodes: Whether it can decode JPEG.
        launches: How many kernels it has started.
    """

    index = 0
    decodes = False
    dlpack_device = CPU_DEVICE
    where = torch.device("cpu")
    launches = 0

    def on_stream(self, stream: Any) -> AbstractContextManager[Any]:
        """Makes a user's stream current: torch's, CuPy's, or a handle. None keeps the current stream."""
        return nullcontext()

    def _use_own_stream(self) -> AbstractContextManager[Any]:
        return nullcontext()

    @contextmanager
    def use_kernel_stream(self) -> Iterator[None]:
        """Makes the kernels' stream current, and turns torch's out-of-memory error into a `MemoryError`."""
        try:
            with self._use_own_stream():
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(
                f"GPU {self.index} has no memory left for the pipeline: lower batch_size, prefetch_queue_depth or the "
                f"size of the images, or keep fewer batches. {str(error).partition('. GPU')[0]}"
            ) from None

    def empty(self, size: int) -> torch.Tensor:
        """Allocates device memory for the current stream to write."""
        return torch.empty(size, dtype=torch.uint8, device=self.where)

    def allocate_pinned(self, size: int) -> torch.Tensor:
        """Allocates pinned host memory, which an asynchronous copy can read."""
        return torch.empty(size, dtype=torch.uint8, device="cpu")

    def allocate_for_upload(self, size: int) -> torch.Tensor:
        """Allocates device memory for `send` to write."""
        return self.empty(size)

    def send(self, pinned: torch.Tensor, landing: torch.Tensor) -> Any:
        """Starts a copy, and returns its event."""
        landing.copy_(pinned, non_blocking=True)
        return self.mark()

    def mark(self) -> Any:
        """Records an event on the current stream."""

    def follow(self, events: Sequence[Any], memory: Sequence[torch.Tensor]) -> None:
        """Makes the current stream wait for the events, and keeps the memory from being reused until it is done."""

    def wait(self, events: Sequence[Any]) -> None:
        """Blocks this thread until the events have happened."""

    def fetch(self, memory: torch.Tensor) -> Array:
        """Copies the memory to the host on the current stream, and waits for that."""
        pinned = self.allocate_pinned(len(memory))
        pinned.copy_(memory, non_blocking=True)
        self.wait([self.mark()])
        return pinned.numpy().copy()  # pinned memory is scarce, and the caller may keep this

    def tile_shape(self, wanted: tuple[int, int]) -> tuple[int, int]:
        return _INTERPRETED_TILES.get(wanted, wanted)

    def launch(self, source: str, table: torch.Tensor, rows: int, tiles: int, tile_shape: tuple[int, int]) -> None:
        jit.launch(source, table.view(torch.int64), rows, tiles, tile_shape)
        self.launches += 1

    def decode(self, files: Sequence[Array], windows: Sequence[Sequence[int]]) -> tuple[list[int], torch.Tensor, Any]:
        """Which JPEG files it could decode, their RGB windows (top, left, height, width) back to back, and an event."""
        raise NotImplementedError

    @staticmethod
    def concatenate(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.cat(list(parts))

    @staticmethod
    def view_as(memory: torch.Tensor, dtype: DType, shape: Sequence[int]) -> torch.Tensor:
        if not len(memory):
            return memory.new_empty(tuple(shape), dtype=TORCH_TYPES[dtype])
        return memory.view(TORCH_TYPES[dtype]).view(tuple(shape))

    @staticmethod
    def view_as_bytes(tensor: torch.Tensor) -> tuple[torch.Tensor, DType]:
        """The bytes of a tensor, copied only if it is not dense, and its type."""
        if tensor.dtype not in _NUMPY_TYPES:
            raise TypeError(f"expected integers, floats of up to 64 bits or booleans, but got {tensor.dtype}")
        flat = tensor.resolve_neg().contiguous().as_strided((tensor.numel(),), (1,))
        return flat.view(torch.uint8), _NUMPY_TYPES[tensor.dtype]

    def holds(self, value: object) -> bool:
        """Whether an array of another library's is in a GPU's memory."""
        return isinstance(value, torch.Tensor)

    def _import_array(self, value: Any) -> torch.Tensor:
        raise NotImplementedError

    def tensor_of(self, value: Any) -> torch.Tensor:
        """Converts any array to a tensor on this device, ready for work on the current stream."""
        if isinstance(value, torch.Tensor):
            if value.requires_grad:
                raise TypeError(
                    "the tensor requires gradients, which a pipeline does not compute: pass tensor.detach()"
                )
        elif type(value).__name__ == "PyCapsule":
            value = from_dlpack(value)
        elif self.holds(value):
            value = self._import_array(value)
        else:
            value = torch.from_numpy(np.array(value if isinstance(value, bool | int | float) else as_array(value)))
        tensor: torch.Tensor = value.to(self.where)
        return tensor

    def is_foreign(self, value: object) -> bool:
        """Whether the array's producer may still work on a stream that torch does not know of."""
        return not isinstance(value, torch.Tensor)

    def view_address(self, address: int, size: int) -> torch.Tensor:
        return torch.from_numpy(view_bytes(address, size, self))

    def share_stream(self, arrays: bool) -> AbstractContextManager[Any]:
        """For user code inside `use_kernel_stream`: makes the stream CuPy's too. `arrays` requires CuPy."""
        return jit.lock  # the code may have kernels of its own for the interpreter

    def as_array(self, tensor: torch.Tensor) -> Any:
        """A CuPy view or, on the interpreter, a NumPy view."""
        return tensor.numpy()

    def as_capsule(self, tensor: torch.Tensor, **options: Any) -> Any:
        """A DLPack capsule. The caller must have synchronized the consumer's stream."""
        return tensor.__dlpack__(**options)

    def array_interface(self, tensor: torch.Tensor) -> dict[str, Any]:
        raise AttributeError("on Triton's interpreter, no data is in a GPU's memory")
