"""Runs a peer's transform itself, where its twin cannot or should not."""

import sys
from typing import Any

import PIL.Image
import torch
from torch.utils._pytree import SUPPORTED_NODES

from stoker._frontends.vision.tracing.chains import Fusable
from stoker._frontends.vision.tracing.choices import Sometimes
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.recording import find_need_for_torch
from stoker._frontends.vision.twins.names import V2
from stoker._frontends.vision.twins.translation import find_known, is_container, make_twin
from stoker._lazy.kinds import own_kind
from stoker._lazy.trees import flatten


def find_obstacle(sample: Any) -> str | None:
    """Why the original must take a sample, or is the faster."""
    if isinstance(sample, PIL.Image.Image):
        return None
    for leaf in (sample,) if isinstance(sample, torch.Tensor) else flatten(sample)[0]:
        cls = type(leaf)
        if isinstance(leaf, torch.Tensor):
            if cls is not torch.Tensor and own_kind(cls) is None:
                return f"the sample has a {cls.__name__}"
            tensor = as_plain_tensor(leaf)
            if reason := "the tensor is on a GPU" if tensor.is_cuda else find_need_for_torch(tensor):
                return reason
        elif cls in SUPPORTED_NODES:
            return f"the sample has a {cls.__name__}, which only torch can look into"
    return None


def _call_gated_v1(step: Any, twin: Any, image: Any) -> Any:
    """Its `forward` draws a number to compare with `p`. That one is put back, since the twin has decided already."""
    state = torch.get_rng_state()

    def get_params(*arguments: Any, **options: Any) -> Any:
        nonlocal state
        torch.set_rng_state(state)
        params = twin.get_params(*arguments, **options)
        state = torch.get_rng_state()
        return params

    vars(step).update(p=1.0, get_params=get_params)
    result = step.forward(image)
    torch.set_rng_state(state)
    return result


class _Part(Fusable):
    """An original inside a container of ours, which skips the draws of the parts that it leaves out."""

    def __init__(self, step: Any) -> None:
        self._step = step

    def __call__(self, *arguments: Any) -> Any:
        return self._step(*arguments)

    def _count_draws(self) -> int | None:
        twin: Fusable = make_twin(self._step)
        return twin._count_draws()


def call_with_twins_draws(step: Any, sample: Any, several: bool) -> Any:
    """The original's code on the twin's random parameters. So a mask that takes one way stays on its image.

    A container's parts are called as usual.
    """
    known, arguments = find_known(type(step)), sample if several else (sample,)
    assert known is not None
    if not known.draws:
        return getattr(step, "forward", step)(*arguments)
    twin = make_twin(step, _Part)
    if is_container(step):
        return twin._run(sample, several)
    copy = object.__new__(type(step))
    vars(copy).update(vars(step))
    hook = "make_params" if known.module == V2 else "get_params"
    if hasattr(twin, hook):
        vars(copy)[hook] = getattr(twin, hook)
    if not isinstance(twin, Sometimes):
        return copy.forward(*arguments)
    if known.module != V2:
        return twin._apply_sometimes(lambda _: _call_gated_v1(copy, twin, *arguments), sample)
    ungated = sys.modules[V2].Transform.forward
    return twin._apply_sometimes(lambda _: ungated(copy, *arguments), sample)
