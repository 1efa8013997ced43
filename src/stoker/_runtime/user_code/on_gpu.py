"""The user's sources and functions, with data that is on a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.tensors import TensorGPU, TensorListGPU, tensor_of
from stoker._core.batch import Batch
from stoker._ir.nodes import Node
from stoker._runtime.user_code.arrays import WrongReturnError, gather_host_samples
from stoker._runtime.user_code.functions import UserFunction
from stoker._runtime.user_code.sources import UserSource

if TYPE_CHECKING:
    from stoker._backends.triton.device import Device


def _import_gpu_batch(device: "Device", value: Any, copy: bool) -> DeviceBatch:
    """Converts a list of samples, or one array of them. The batch is synchronized and copied on the current stream."""
    listed = isinstance(value, list | tuple)
    try:
        if isinstance(value, TensorListGPU):
            batch = DeviceBatch.of(device, value._batch).copy_with(lent=True)
        elif listed and value:
            batch = DeviceBatch.of_tensors(device, [tensor_of(device, sample) for sample in value])
            batch.layout = value[0].layout() if isinstance(value[0], TensorGPU) else ""
        elif not listed and (tensor := tensor_of(device, value)).ndim:
            batch = DeviceBatch.of_tensor(device, tensor)
        else:
            raise TypeError("expected a batch: a list of samples, or one array of them")
    except TypeError as error:
        raise WrongReturnError(str(error)) from None
    return batch.clone() if copy else batch


def gather_samples(samples: Any, layout: str) -> Batch:
    """Like `gather_host_samples`, but also takes a batch on the GPU, or a list of such batches with one row each."""
    if isinstance(samples, np.ndarray):
        return gather_host_samples(samples, layout)
    parts = [samples] if isinstance(samples, DeviceBatch) else samples
    on_gpu = [isinstance(part, DeviceBatch) for part in parts]
    if not any(on_gpu):
        return gather_host_samples(samples, layout)
    if not all(on_gpu):
        raise WrongReturnError("expected all samples of a batch on one device, but some are on the GPU and some not")
    batch: DeviceBatch = parts[0]
    if len(parts) > 1:
        with batch.device.use_kernel_stream():
            batch = _import_gpu_batch(batch.device, [part.tensors()[0] for part in parts], copy=True)
        if any(part.must_finish for part in parts):
            batch.device.wait(batch.events)
    if layout and len(layout) != batch.ndim:
        shape = tuple(batch.shapes[0].tolist())
        raise WrongReturnError(f"expected {len(layout)} axes for layout {layout!r}, but got the shape {shape}")
    return batch.copy_with(layout=layout)


@dataclass(frozen=True)
class GpuSource(UserSource):
    """Data on the GPU stays there. Data on the host is uploaded by whatever reads it."""

    device: Any = None

    def _is_on_gpu(self, value: Any) -> bool:
        first = value[0] if self.batched and isinstance(value, list | tuple) and value else value
        return isinstance(first, TensorGPU | TensorListGPU) or self.device.holds(first)

    def _import_output(self, value: Any) -> tuple[Any, str]:
        if not self._is_on_gpu(value):
            return super()._import_output(value)
        with self.device.on_stream(self.stream):
            batch = _import_gpu_batch(self.device, value if self.batched else [value], self.copy)
        first = value[0] if isinstance(value, list | tuple) else value
        if self.copy and self.device.is_foreign(first):
            self.device.wait(batch.events)
        batch.must_finish = not self.copy
        return batch, batch.layout


@dataclass(frozen=True)
class GpuFunction(UserFunction):
    """A function on the GPU. Its inputs are ready on the device's kernel stream, where its own work is queued too."""

    device: Any = None

    def _present(self, tensor: Any) -> Any:
        if self.gpu_form == "torch":
            return tensor
        return self.device.as_array(tensor) if self.gpu_form == "array" else self.device.as_capsule(tensor)

    def call_on_sample(self, *inputs: Any) -> list[Any]:
        with self.device.use_kernel_stream(), self.device.share_stream(self.gpu_form == "array"):
            returned = self.function(*map(self._present, inputs))
            return [_import_gpu_batch(self.device, [output], copy=True) for output in self._split_outputs(returned)]

    def call_on_batch(self, *inputs: Sequence[Any]) -> list[Any]:
        with self.device.use_kernel_stream(), self.device.share_stream(self.gpu_form == "array"):
            returned = self.function(*([self._present(sample) for sample in samples] for samples in inputs))
            return [_import_gpu_batch(self.device, output, copy=True) for output in self._split_outputs(returned)]

    def get_input_tensors(self, batch: Batch, rows: Sequence[int], others: Sequence[Batch]) -> list[Any]:
        """Views, unless the memory is also another node's result, or the user's: functions write into inputs."""
        uploaded = DeviceBatch.of(self.device, batch)
        own = {part.data_ptr() for part in uploaded.parts}
        shared = any(
            part.data_ptr() in own for other in others if isinstance(other, DeviceBatch) for part in other.parts
        )
        with self.device.use_kernel_stream():
            taken = uploaded.take(np.array(rows))
            tensors = (taken.clone() if shared or taken.must_finish else taken).tensors()
            if self.gpu_form == "dlpack":
                # A capsule cannot tell its consumer about a stream.
                self.device.wait([self.device.mark()])
        return tensors


def adapt_to_gpu(hosted: UserSource | UserFunction, node: Node, device: "Device") -> UserSource | UserFunction:
    """Returns the variant of a source or function for a node that requests the GPU."""
    if isinstance(hosted, UserSource):
        return hosted if hosted.parallel else GpuSource(**vars(hosted), device=device)
    if hosted.gpu_form is None:
        return hosted
    if hosted.parallel == "processes":
        raise ValueError(node.describe('parallel="processes" cannot take data on a GPU: pass device="cpu"'))
    return GpuFunction(**vars(hosted), device=device)
