"""torchvision's functionals. Importing this module imports torchvision, in a way that `torch.compile` can follow."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from stoker._frontends.vision.peer import import_torchvision
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tracing.recording import is_jit_tracing
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.tracers import kind_of


def _import_functions(module: str) -> SimpleNamespace:
    """Without the wrappers of whoever has patched them, which may lead back to ours."""
    members = vars(import_torchvision(f"transforms.{module}", "gradients and tracing"))
    return SimpleNamespace(**{name: inspect.unwrap(value) for name, value in members.items() if callable(value)})


F, _V1, _V1_KERNELS = map(_import_functions, ("v2.functional", "functional", "_functional_tensor"))
INTERPOLATION_MODES = {mode.value: mode for mode in F.InterpolationMode}


def _prefer(
    v1_function: Callable[..., Any], v2_function: Callable[..., Any], fills: bool = False
) -> Callable[..., Any]:
    def call(inpt: Any, *settings: Any) -> Any:
        is_plain = type(inpt) is torch.Tensor
        if not (is_plain or kind_of(inpt) in PICTURES & ~Kind.PIL) or inpt.ndim < 3 or not inpt.is_floating_point():
            return v2_function(inpt, *settings)
        image = as_plain_tensor(inpt)
        given = [INTERPOLATION_MODES[value] if type(value) is str else value for value in settings]
        if fills and any(value is INTERPOLATION_MODES["nearest"] for value in given) and not is_jit_tracing():
            return v2_function(inpt, *settings)  # v1 fills through a mask, which `vmap` refuses
        result = v1_function(image.flatten(0, -4) if image.ndim > 4 else image, *given)
        result = result.unflatten(0, image.shape[:-3]) if image.ndim > 4 else result
        return result if is_plain else wrap_like(result, type(inpt), inpt)

    return call


def _apply_perspective(image: Any, starts: Any, ends: Any, interpolation: Any, fill: Any, coefficients: Any) -> Any:
    if coefficients is None:
        return _V1.perspective(image, starts, ends, interpolation, fill)
    return _V1_KERNELS.perspective(image, coefficients, interpolation.value, fill)


def _resize(image: Any, size: Any, *settings: Any) -> Any:
    return _V2_RESIZE(image, size, *settings) if size is None else _V1.resize(image, size, *settings)


# In v2 these work in place on their intermediates or ask for strides, which breaks gradients, traces or `vmap`.
_V2_RESIZE = F.resize
for _name in ("adjust_hue", "adjust_sharpness", "resized_crop", "affine", "rotate"):
    setattr(F, _name, _prefer(getattr(_V1, _name), getattr(F, _name), fills=_name in ("affine", "rotate")))
F.resize = _prefer(_resize, F.resize)
F.elastic = _prefer(_V1.elastic_transform, F.elastic, fills=True)
F.perspective = _prefer(_apply_perspective, F.perspective, fills=True)
