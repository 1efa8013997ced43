"""Transforms between PIL images, arrays and tensors, and between element types."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from stoker._frontends.vision.functional import conversion as F
from stoker._frontends.vision.queries import check_type, has_any
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v2.transform import Transform
from stoker._lazy.kinds import PICTURES, TENSORS, Kind, kind_of_class
from stoker._lazy.tracers import Tracer, class_of, kind_of, look_up_by_class

_UNLISTED: Any = object()


@one_call()
class PILToTensor(Transform):
    """Makes PIL images CHW tensors of the same element type."""

    _transformed_types = (Kind.PIL,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.pil_to_tensor(inpt)


@one_call()
class ToImage(Transform):
    """Makes PIL images, HWC arrays and CHW tensors an `Image`. The values do not change."""

    _transformed_types = (Kind.PIL | Kind.ARRAY | Kind.TENSOR,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.to_image(inpt)


@one_call()
class ToTensor(Transform):
    """Makes PIL images and HWC arrays CHW tensors, with bytes scaled to 0 to 1. Prefer `ToImage` and `ToDtype`."""

    _transformed_types = (Kind.PIL | Kind.ARRAY,)

    def __init__(self) -> None:
        warnings.warn(
            "ToTensor is deprecated: use ToImage(), and then ToDtype(torch.float32, scale=True)", stacklevel=3
        )
        super().__init__()

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.to_scaled_tensor(inpt)


@one_call()
class ToPILImage(Transform):
    """Makes CHW tensors and HWC arrays PIL images. By default the mode follows their channels and type."""

    _transformed_types = (Kind.TENSOR | Kind.IMAGE | Kind.ARRAY,)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.to_pil_image(inpt, mode=self.mode)


@one_call()
class ToPureTensor(Transform):
    """Makes every typed tensor a plain one."""

    _transformed_types = (TENSORS & ~Kind.TENSOR,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return (
            inpt.replace(type=torch.Tensor, untouched=inpt.untouched)
            if isinstance(inpt, Tracer)
            else as_plain_tensor(inpt)
        )


@one_call()
class ToDtype(Transform):
    """Converts the elements of images and videos.

    Args:
        dtype: The new type. A dict gives one for each class of typed tensor, and for "others"; None leaves one alone.
        scale: Keeps white white in images and videos, so that 255 becomes 1.0.
    """

    _transformed_types = (TENSORS,)

    def __init__(self, dtype: torch.dtype | dict[type | str, torch.dtype | None], scale: bool = False) -> None:
        super().__init__()
        if not isinstance(dtype, dict | torch.dtype):
            raise ValueError(f"dtype must be a torch.dtype or a dict of them, not {dtype!r}")
        kinds = {kind_of_class(key) for key in dtype if isinstance(key, type)} if isinstance(dtype, dict) else set()
        if Kind.TENSOR in kinds and kinds & {Kind.IMAGE, Kind.VIDEO}:
            warnings.warn(
                "ToDtype: a tensor without a type is never converted beside an Image or a Video", stacklevel=3
            )
        self.dtype = dtype
        self.scale = scale

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        is_picture = kind_of(inpt) in PICTURES
        if isinstance(self.dtype, torch.dtype):
            return F.to_dtype(inpt, self.dtype, self.scale) if is_picture else inpt
        dtype = look_up_by_class(inpt, self.dtype, _UNLISTED)
        if dtype is _UNLISTED:
            raise ValueError(f'dtype has no entry for {class_of(inpt).__name__}, and none for "others"')
        if dtype is None and self.scale and is_picture:
            warnings.warn("ToDtype: images and videos have no dtype to convert to, so none is scaled", stacklevel=1)
        return inpt if dtype is None else self._call_kernel(F.to_dtype, inpt, dtype=dtype, scale=self.scale)


@one_call()
class ConvertImageDtype(Transform):
    """As `ToDtype` with `scale=True`, but it also converts masks, boxes and key points, without scaling."""

    def __init__(self, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.dtype = dtype

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.to_dtype, inpt, dtype=self.dtype, scale=True)


@one_call()
class Normalize(Transform):
    """Subtracts each channel's mean from float images and videos, and divides by its standard deviation."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__()
        self.mean = list(mean)
        self.std = list(std)
        self.inplace = inplace

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if has_any(flat_inputs, Kind.PIL):
            raise TypeError("it takes no PIL images. Convert with ToImage() and ToDtype() first")

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.normalize, inpt, mean=self.mean, std=self.std, inplace=self.inplace)


@one_call()
class Identity(Transform):
    """Changes nothing."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return inpt


@one_call(draws=None)
class Lambda(Transform):
    """Calls a function on each value of a sample that has one of `types`, or on all."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd = lambd
        self.types = types or (object,)

    def _graph_break(self) -> str:
        return "it calls the user's code"

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self.lambd(inpt) if check_type(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        names = [self.lambd.__name__] if hasattr(self.lambd, "__name__") else []
        return ", ".join([*names, f"types={[cls.__name__ for cls in self.types]}"])
