"""The base classes of the v1 transforms."""

import functools
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch

from stoker._frontends.vision.interpolation import InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.tracing.chains import Fusable
from stoker._frontends.vision.tracing.choices import Sometimes
from stoker._frontends.vision.v1.inputs import to_plain_image


class Base(Fusable):
    """Subclasses define `_apply_to`, and list in `_SHOWN` the attributes that `repr` prints."""

    _SHOWN: ClassVar[tuple[str, ...]] = ()
    _SEPARATOR: ClassVar[str] = ", "

    def _apply_to(self, img: Any) -> Any:
        raise NotImplementedError

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_to(sample)

    def _settings(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self._SHOWN}
        return {name: value.value if isinstance(value, InterpolationMode) else value for name, value in values.items()}

    def __repr__(self) -> str:
        listed = self._SEPARATOR.join(f"{name}={value}" for name, value in self._settings().items())
        return f"{type(self).__name__}({listed})"


def _to_python_numbers(value: Any) -> Any:
    if type(value) in (list, tuple) and any(isinstance(item, np.number) for item in value):
        return type(value)(map(_to_python_numbers, value))
    return value.item() if isinstance(value, np.number) else value


class Module(Base, torch.nn.Module):
    def __init_subclass__(cls, **options: Any) -> None:
        """Makes our constructors convert NumPy scalars, which v1 accepts but v2's argument checks reject."""
        super().__init_subclass__(**options)
        constructor = vars(cls).get("__init__")
        if constructor is None or not cls.__module__.startswith("stoker."):
            return

        @functools.wraps(constructor)
        def construct(self: object, *arguments: Any, **named: Any) -> None:
            constructor(
                self,
                *map(_to_python_numbers, arguments),
                **{name: _to_python_numbers(value) for name, value in named.items()},
            )

        cls.__init__ = construct  # type: ignore[method-assign, assignment]

    def __init__(self, twin: torch.nn.Module | None = None, /, **attributes: Any) -> None:
        """Copies the settings of `twin`, a v2 transform that has validated them, and then sets `attributes`."""
        super().__init__()
        taken = {} if twin is None else {name: value for name, value in vars(twin).items() if name[0] != "_"}
        for name, value in (taken | attributes).items():
            setattr(self, name, to_interpolation_mode(value) if name == "interpolation" else value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def forward(self, img: Any) -> Any:
        """Transforms a PIL image, or a tensor of the shape (..., C, H, W)."""
        return self._compiled_call(img)


class RandomApplyModule(Sometimes, Module):
    """Applies with probability `p`."""

    _SHOWN: ClassVar[tuple[str, ...]] = ("p",)
    p: float

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p=p)

    def _run(self, sample: Any, several: bool) -> Any:
        return self._apply_sometimes(self._apply_to, to_plain_image(sample))

    def _run_directly(self, sample: Any) -> Any:
        return self._apply_sometimes(self._apply_to, to_plain_image(sample), True)
