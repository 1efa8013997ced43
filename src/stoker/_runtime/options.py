"""Checks the options that pipelines and loaders share."""

from typing import Annotated, Any, Literal

from stoker._core.decode_options import DecodeOptions
from stoker._ops.arguments import at_least, kind_of

Count = Annotated[int, at_least(1)]
Size = Annotated[int, at_least(0)]
OnError = Literal["raise", "skip"]


def check(name: str, value: Any, annotation: Any) -> Any:
    return kind_of(annotation).check_optional(name, value)


def is_strict(on_error: OnError, strict_decoding: bool) -> bool:
    """Whether a sign of damage makes a sample bad. Whoever skips bad samples loses little by skipping a sound one."""
    return strict_decoding or on_error == "skip"


def check_decode_options(image_cache_bytes: Any, scaled_decoding: Any, optimize: bool = True) -> DecodeOptions:
    scaled = bool(check("scaled_decoding", scaled_decoding, bool))
    if scaled and not optimize:
        raise ValueError("scaled_decoding needs optimize=True")
    return DecodeOptions.create(check("image_cache_bytes", image_cache_bytes, Size) or 0, scaled)
