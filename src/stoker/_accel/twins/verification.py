"""Runs the originals beside their twins, with the same parameters.

The bounds are those of one step, and a later step can amplify a difference. So each step is compared on the same
input, and a fused run with its own steps one by one.
"""

import contextlib
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image
import torch

from stoker._accel.record import record
from stoker._accel.twins.bounds import Bound, find_bound, find_difference
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.chains import name_of
from stoker._frontends.vision.twins.counterparts import CLASSES
from stoker._frontends.vision.twins.names import V1, V2
from stoker._frontends.vision.twins.originals import call_with_twins_draws
from stoker._frontends.vision.twins.plans import Run, Translator
from stoker._frontends.vision.twins.translation import is_container, make_twin
from stoker._frontends.vision.v2.augmentations import WARPS, AugmentationOp
from stoker._lazy.trees import flatten, unflatten

Function = Callable[..., Any]

_AUTOMATIC = ("AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide")
# A program draws their noise itself. Outside one it is a parameter, which the original can be given.
_WITH_DRAWN_NOISE = ("ElasticTransform", "RandomErasing")
# Here no parameter holds the noise.
_INCOMPARABLE = ("GaussianNoise", "gaussian_noise")


def _copy_value(value: Any, plain: bool) -> Any:
    if isinstance(value, PIL.Image.Image):
        copy = value.copy()
        return copy._new(copy.im) if plain else copy
    return value.clone() if isinstance(value, torch.Tensor) else value


def _copy(sample: Any, *, plain: bool = False) -> Any:
    """A step may write into its input. With `plain`, a lazy image becomes one of Pillow's."""
    leaves, structure = flatten(sample)
    return unflatten([_copy_value(leaf, plain) for leaf in leaves], structure)


def _apply_augmentation(step: Any, image: Any, op: AugmentationOp) -> Any:
    """One of an automatic transform's choices, as torchvision applies it."""
    name, amount = op.name.title().replace("_", ""), op.amount
    if op.relative and op.name.startswith("translate"):
        amount *= dimensions_of(image)[2 if op.name == "translate_x" else 1]
    if hasattr(step, "_fill"):
        return step._apply_image_or_video_transform(image, name, amount, step.interpolation, step._fill)
    apply = importlib.import_module(f"{V1}.autoaugment")._apply_op
    return apply(image, name, amount * 255 if name == "Solarize" else amount, step.interpolation, step.fill)


class Verifier:
    """Adds its comparisons to the record. It leaves torch's generator as the call without it would.

    Args:
        call_unpatched: Calls a function with none of torchvision replaced.
    """

    def __init__(self, translator: Translator, call_unpatched: Function) -> None:
        self._translator, self._call_unpatched = translator, call_unpatched

    def _compare(
        self, name: str, ours: Any, bound: Bound, original: Function, /, *arguments: Any, **named: Any
    ) -> None:
        try:
            theirs = self._call_unpatched(original, *_copy(arguments, plain=True), **named)
        except Exception as error:
            record.add_check(name, f"it gives a result, and the original raises {type(error).__name__}: {error}")
        else:
            record.add_check(name, find_difference(ours, theirs, bound))

    @record.pause()
    def check_functional(
        self, name: str, function: Function, original: Function, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        if name not in _INCOMPARABLE:
            self._compare(
                name, function(*_copy(arguments), **options), find_bound(name), original, *arguments, **options
            )

    def _check_choices(self, step: Any, sample: Any, several: bool) -> None:
        twin: Any = object.__new__(CLASSES[V2][name_of(step)])

        def apply_step(image: Any, steps: Sequence[AugmentationOp], index: int) -> Any:
            result, op = type(twin)._apply_step(twin, image, steps, index), steps[index]
            bound = find_bound("warp" if op.name in WARPS else op.name)
            self._compare(f"{name_of(step)}: {op.name}", result, bound, _apply_augmentation, step, image, op=op)
            return result

        vars(twin).update(vars(make_twin(step)), _apply_step=apply_step)
        twin._run(sample, several)

    def _check_parts(self, container: Any, sample: Any, several: bool) -> None:
        """Also those that this call leaves out, which may well refuse the sample."""
        for part in container.transforms:
            with contextlib.suppress(Exception):
                result = self._check_step(part, sample, several)
                sample = sample if name_of(container) == "RandomChoice" else result

    def _check_step(self, step: Any, sample: Any, several: bool) -> Any:
        """Returns the twin's result, and leaves the generator as the twin does."""
        name, twin, start = name_of(step), self._translator.find_run(step).twin, torch.get_rng_state()
        transform = make_twin(step) if twin is None else twin.transform
        result, end = transform._compiled_call(_copy(sample), several), torch.get_rng_state()
        torch.set_rng_state(start)
        if is_container(step):
            self._check_parts(step, sample, several)
        elif name in _AUTOMATIC:
            self._check_choices(step, sample, several)
        elif name not in _INCOMPARABLE:
            ours = transform._run(_copy(sample), several) if name in _WITH_DRAWN_NOISE else result
            torch.set_rng_state(start)
            self._compare(name, ours, find_bound(name, step), call_with_twins_draws, step, sample, several)
        torch.set_rng_state(end)
        return result

    def check_run(self, run: Run, call: Callable[[], Any], sample: Any, several: bool) -> Any:
        """Returns the result of `call`, which is the twin's on the sample."""
        sample, start = _copy(sample), torch.get_rng_state()
        result, end = call(), torch.get_rng_state()
        try:
            torch.set_rng_state(start)
            with record.pause():
                for step in run.steps:
                    sample = self._check_step(step, sample, several)
                if len(run.steps) > 1:
                    name = f"{', '.join(map(name_of, run.steps))}: fused, against one by one"
                    record.add_check(name, find_difference(result, sample, Bound()))
        finally:
            torch.set_rng_state(end)
        return result
