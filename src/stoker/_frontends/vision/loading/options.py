"""The arguments that stoker's loader adds to those of torch's."""

from typing import Any

import torch

from stoker._core.context import DEFAULT_MAX_PIXELS
from stoker._core.decode_options import DecodeOptions
from stoker._frontends.vision.tracing.devices import check_device
from stoker._runtime import options

# With their defaults, in the order of the signature.
OWN_OPTIONS: dict[str, Any] = {
    "on_error": "raise",
    "max_pixels": DEFAULT_MAX_PIXELS,
    "device": "cpu",
    "require_gpu": False,
    "image_cache_bytes": 0,
    "scaled_decoding": False,
    "lazy_images": True,
    "strict_decoding": False,
}


def check_options(given: dict[str, Any]) -> tuple[dict[str, Any], DecodeOptions]:
    own = given | {
        "on_error": options.check("on_error", given["on_error"], options.OnError) or "raise",
        "max_pixels": options.check("max_pixels", given["max_pixels"], options.Count) or DEFAULT_MAX_PIXELS,
        "device": check_device(given["device"]),
        "lazy_images": bool(options.check("lazy_images", given["lazy_images"], bool)),
        "strict_decoding": bool(options.check("strict_decoding", given["strict_decoding"], bool)),
    }
    return own, options.check_decode_options(own["image_cache_bytes"], own["scaled_decoding"])


def get_own_options(loader: Any) -> dict[str, Any]:
    """As arguments for another loader. A subclass may use the attribute `device` for a purpose of its own."""
    device = "cpu" if loader._gpu is None else torch.device("cuda", loader._gpu)
    return {name: getattr(loader, name) for name in OWN_OPTIONS} | {"device": device}
