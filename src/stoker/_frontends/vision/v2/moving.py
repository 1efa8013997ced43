"""The step that moves a sample to a GPU."""

from typing import Any

import torch
from torch.utils.data import get_worker_info

from stoker._frontends.vision.tracing.devices import check_device, choose_gpu, move_to_gpu
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import NO_PIL_ON_GPU, wrap_like
from stoker._frontends.vision.v2.transform import Transform
from stoker._lazy.kinds import TENSORS, Kind
from stoker._lazy.trace import current_trace
from stoker._lazy.tracers import kind_of


class ToGPU(Transform):
    """Moves all of a sample's tensors to a GPU, where the transforms after it then run.

    It also accepts a PIL image, if the stoker transforms after it convert that to a tensor.

    Args:
        device: Which GPU. By default, torch's current one at the first call.
        require_gpu: If there is no GPU, raises instead of warning and staying on the CPU.
    """

    def __init__(self, device: str | int | torch.device = "cuda", *, require_gpu: bool = False) -> None:
        super().__init__()
        self.device = check_device(device)
        if self.device.type != "cuda":
            raise ValueError(f"device must be a GPU, not {device!r}")
        self.require_gpu = require_gpu

    def _needs_transform_list(self, flat_inputs: list[Any]) -> list[bool]:
        return [kind_of(value) in TENSORS | Kind.PIL for value in flat_inputs]

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        if get_worker_info() is not None and torch.cuda.is_available():
            raise RuntimeError("it cannot run in a worker process. Pass device= to stoker's DataLoader instead")
        return {"gpu": choose_gpu(self.device, self.require_gpu)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if (gpu := params["gpu"]) is None:
            return inpt
        if trace := current_trace():
            trace.use_gpu(gpu)
            return inpt if inpt.gpu == gpu else inpt.replace(gpu=gpu, untouched=inpt.untouched)
        if kind_of(inpt) is Kind.PIL:
            raise TypeError(NO_PIL_ON_GPU)
        return wrap_like(move_to_gpu(as_plain_tensor(inpt), gpu), type(inpt), inpt)
