"""torchvision's functionals. Importing this module imports torchvision, in a way that `torch.compile` can follow."""

import inspect
from types import SimpleNamespace

from stoker._frontends.vision.peer import import_torchvision

_module = import_torchvision("transforms.v2.functional", "gradients and tracing")

# Without the wrappers of whoever has patched them, which may lead back to ours.
F = SimpleNamespace(
    **{name: inspect.unwrap(value) for name, value in vars(_module).items() if inspect.isfunction(value)}
)
F.InterpolationMode = import_torchvision("transforms", "gradients and tracing").InterpolationMode
INTERPOLATION_MODES = {mode.value: mode for mode in F.InterpolationMode}
