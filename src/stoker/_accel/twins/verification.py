"""Runs the originals beside their twins, with the same parameters.

The bounds are those of one step, and a later step can amplify a difference. So each step is compared on the same
input, and a fused run with its own steps one by one.
"""

import contextlib
import importlib
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import PIL.Image
import torch

from stoker._accel.record import record
from stoker._accel.twins.bounds import Bound, find_bound, find_difference
from stoker._accel.twins.modes import Mode, call_in_mode
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.chains import Fusable, get_chain, name_of
from stoker._frontends.vision.twins.counterparts import CLASSES
from stoker._frontends.vision.twins.names import FIXED_TRANSFORMS, PRESETS, V1, V2
from stoker._frontends.vision.twins.originals import call_with_twins_draws
from stoker._frontends.vision.twins.plans import Run, Translator
from stoker._frontends.vision.twins.translation import is_container, make_twin
from stoker._frontends.vision.v2.augmentations import AugmentationOp
from stoker._ir.columns import expect_int
from stoker._lazy.image.image import LazyImage
from stoker._lazy.trees import flatten, unflatten

Function = Callable[..., Any]

_AUTOMATIC = ("AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide")
# A program draws their noise itself. Outside one it is a parameter, which the original can be given.
_WITH_DRAWN_NOISE = ("ElasticTransform", "RandomErasing")
# Here no parameter holds the noise.
INCOMPARABLE = ("GaussianNoise", "gaussian_noise")
# These are several steps. The original's code runs on our functionals, of which each call is compared.
_CHAINS = ("ColorJitter", "RandomPhotometricDistort", *FIXED_TRANSFORMS[PRESETS])


def _copy_value(value: Any, plain: bool) -> Any:
    if not (plain and isinstance(value, LazyImage)):
        return value.clone() if isinstance(value, torch.Tensor) else value
    image = PIL.Image.frombytes(value.mode, value.size, value.tobytes())
    if value.mode == "P":
        image.putpalette(value.getpalette() or [])
    image.info = value.info.copy()
    return image


def _copy(sample: Any, *, plain: bool = False) -> Any:
    """A step may write into its tensors. With `plain`, a lazy image becomes one of Pillow's."""
    leaves, structure = flatten(sample)
    return unflatten([_copy_value(leaf, plain) for leaf in leaves], structure)


def _compare(name: str, ours: Any, bound: Bound, original: Function, *arguments: Any) -> None:
    try:
        theirs = call_in_mode(
            Mode.CHECKED if name in _CHAINS else Mode.ORIGINAL, original, *_copy(arguments, plain=True)
        )
    except Exception as error:
        record.add_check(name, f"it gives a result, and the original raises {type(error).__name__}: {error}")
    else:
        record.add_check(name, find_difference(ours, theirs, bound))


def _call_as_program(transform: Fusable, sample: Any, several: bool) -> Any:
    """As inside a fused run. Alone, a step may leave a small image to Pillow or to torch."""
    return get_chain(transform).run(sample, several)


class _Functional(Fusable):
    def __init__(self, function: Function) -> None:
        self._function = function

    def _run(self, sample: Any, several: bool) -> Any:
        return self._function(sample)


@record.pause()
def check_functional(
    name: str, function: Function, original: Function, arguments: tuple[Any, ...], options: dict[str, Any], fused: bool
) -> Any:
    """Returns our result for a copy of the input. With `fused`, it is a program's."""
    first, *others = _copy(arguments)
    step = _Functional(lambda given: function(given, *others, **options))
    ours = _call_as_program(step, first, False) if fused else step._run(first, False)
    (bound := inspect.signature(function).bind(*arguments, **options)).apply_defaults()
    interpolation = bound.arguments.get("interpolation")
    _compare(name, ours, find_bound(name, interpolation), partial(original, **options), *arguments)
    return ours


def _apply_augmentation(step: Any, image: Any, op: AugmentationOp) -> Any:
    """One of an automatic transform's choices, as torchvision applies it."""
    name, amount = op.name.title().replace("_", ""), op.amount
    if op.relative and op.name.startswith("translate"):
        amount *= expect_int(dimensions_of(image)[2 if op.name == "translate_x" else 1])
    if hasattr(step, "_fill"):
        return step._apply_image_or_video_transform(image, name, amount, step.interpolation, step._fill)
    apply = importlib.import_module(f"{V1}.autoaugment")._apply_op
    return apply(image, name, amount * 255 if name == "Solarize" else amount, step.interpolation, step.fill)


def _check_choices(step: Any, sample: Any, several: bool) -> None:
    twin: Any = object.__new__(CLASSES[V2][name_of(step)])

    def apply_step(image: Any, steps: Sequence[AugmentationOp], index: int) -> Any:
        result, op = type(twin)._apply_step(twin, image, steps, index), steps[index]
        bound = find_bound(op.name, step.interpolation)
        _compare(f"{name_of(step)}: {op.name}", result, bound, partial(_apply_augmentation, step, op=op), image)
        return result

    vars(twin).update(vars(make_twin(step)), _apply_step=apply_step)
    twin._run(sample, several)


def _check_parts(translator: Translator, container: Any, sample: Any, several: bool) -> None:
    """Also those that this call leaves out, which may well refuse the sample."""
    for part in container.transforms:
        with contextlib.suppress(Exception):
            result = _check_step(translator, part, sample, several)
            sample = sample if name_of(container) == "RandomChoice" else result


@record.pause()
def _check_step(translator: Translator, step: Any, sample: Any, several: bool, fused: bool = True) -> Any:
    """Returns the twin's result, and leaves the generator as the twin does."""
    name, twin, start = name_of(step), translator.find_run(step).twin, torch.get_rng_state()
    transform = make_twin(step) if twin is None else twin.transform
    call = partial(_call_as_program, transform) if fused else transform._compiled_call
    result, end = call(_copy(sample), several), torch.get_rng_state()
    torch.set_rng_state(start)
    if is_container(step):
        _check_parts(translator, step, sample, several)
    elif name in _AUTOMATIC:
        _check_choices(step, sample, several)
    elif name not in INCOMPARABLE:
        ours = transform._run(_copy(sample), several) if name in _WITH_DRAWN_NOISE else result
        torch.set_rng_state(start)
        bound = find_bound(name, getattr(step, "interpolation", None))
        _compare(name, ours, bound, call_with_twins_draws, step, sample, several)
    torch.set_rng_state(end)
    return result


def check_run(translator: Translator, run: Run, call: Callable[[], Any], sample: Any, several: bool) -> Any:
    """Returns the result of `call`, which is the twin's on the sample, and leaves the generator as that does."""
    sample, start = _copy(sample), torch.get_rng_state()
    result, end = call(), torch.get_rng_state()
    torch.set_rng_state(start)
    try:
        for step in run.steps:
            sample = _check_step(translator, step, sample, several, fused=len(run.steps) > 1)
    except Exception as error:
        record.add_check(name_of(step), f"the comparison fails with {type(error).__name__}: {error}")
    else:
        if len(run.steps) > 1:
            name = f"{', '.join(map(name_of, run.steps))}: fused, against one by one"
            with record.pause():
                record.add_check(name, find_difference(result, sample, Bound()))
    torch.set_rng_state(end)
    return result
