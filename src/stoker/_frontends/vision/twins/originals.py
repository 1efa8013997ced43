"""Runs a peer's transform itself, where its twin cannot or should not."""

from typing import Any

import PIL.Image
import torch
from torch.utils._pytree import SUPPORTED_NODES

from stoker._frontends.vision.tracing.draws import chance
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.recording import find_need_for_torch
from stoker._frontends.vision.twins.names import V2
from stoker._frontends.vision.twins.translation import find_known, is_container, make_twin
from stoker._frontends.vision.v1.base import RandomApplyModule
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform
from stoker._lazy.kinds import own_kind
from stoker._lazy.trees import flatten


def find_obstacle(sample: Any) -> str | None:
    """Why the original must take a sample, or is the faster."""
    if isinstance(sample, PIL.Image.Image):
        return None
    for leaf in flatten(sample)[0]:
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


def call_with_twins_draws(step: Any, sample: Any, several: bool) -> Any:
    """The original's code on the twin's random parameters. So a mask that takes one way stays on its image.

    A container's parts are called as usual.
    """
    known, arguments = find_known(type(step)), sample if several else (sample,)
    assert known is not None
    if not known.draws:
        return getattr(step, "forward", step)(*arguments)
    twin = make_twin(step, with_parts=False)
    if is_container(step):
        return twin._run(sample, several)
    copy = object.__new__(type(step))
    vars(copy).update(vars(step))
    if known.module != V2:
        if isinstance(twin, RandomApplyModule):
            return _call_gated_v1(copy, twin, *arguments) if chance(twin.p) else sample
        if hasattr(twin, "get_params"):
            copy.get_params = twin.get_params
        return copy.forward(*arguments)
    if type(twin).make_params is not Transform.make_params:
        copy.make_params = twin.make_params
    if not isinstance(twin, _RandomApplyTransform):
        return copy.forward(*arguments)
    ungated = next(base for base in type(step).__mro__ if base.__name__ == "Transform")
    return vars(ungated)["forward"](copy, *arguments) if chance(twin.p) else sample
