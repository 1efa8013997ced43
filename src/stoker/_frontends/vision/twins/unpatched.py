"""Translates the transforms that stoker's own data sets and loader are given. No class is patched for that."""

from typing import Any

from stoker._frontends.vision.twins import names
from stoker._frontends.vision.twins.plans import Translator, Twin, find_twin
from stoker._frontends.vision.twins.translation import Untranslatable, check_own, describe, find_known, join
from stoker._lazy.arrays.pipelines import find_pipeline, to_pixels
from stoker._lazy.tracers import GraphBreak

_translator = Translator(draws=False)


def call_transform(transform: Any, sample: Any) -> Any:
    """Fuses the steps of torchvision's `Compose` that draw nothing. The others keep their numbers.

    A pipeline of arrays gets the sample as its image.
    """
    if (pipeline := find_pipeline(transform)) is not None:
        return pipeline(to_pixels(sample))
    cls = type(transform)
    if cls.__name__ != "Compose" or find_known(cls) is None:
        return transform(sample)
    try:
        check_own(transform)
    except Untranslatable:
        return transform(sample)
    if names.get_home(getattr(cls, "forward", cls.__call__)) == "stoker":
        return transform(sample)  # stoker.accel translates all of it
    return _translator.call_in_order(transform.transforms, sample, False)


def translate_for_engine(transform: Any) -> Any:
    """The twin of a peer's transform, and anything else itself. Raises `GraphBreak` if it has to be called."""
    if find_known(type(transform)) is None:
        return transform
    if wanted := names.find_call_reason():
        raise GraphBreak(wanted)
    try:
        description = join([describe(transform)])
    except Untranslatable as reason:
        raise GraphBreak(f"the transform is {type(transform).__name__}: {reason}") from None
    return (find_twin([transform], description) or Twin([transform])).transform
