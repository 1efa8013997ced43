"""Transforms that choose among a fixed set of augmentations: AutoAugment, RandAugment, TrivialAugment and AugMix."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from stoker._frontends.vision.enums import SharedEnum
from stoker._frontends.vision.functional.conversion import pil_to_tensor, to_pil_image
from stoker._frontends.vision.geometry.arguments import Fills, parse_fills
from stoker._frontends.vision.interpolation import InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.tracing.arguments import make_noise_stream
from stoker._frontends.vision.tracing.draws import as_public, index_below
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.limits import suits_torch
from stoker._frontends.vision.v2.augmentations import (
    ENHANCEMENTS,
    IDENTITY,
    LEVEL_CHANGES,
    WARPS,
    AugmentationOp,
    Limits,
    apply_step,
    grade_steps,
)
from stoker._frontends.vision.v2.transform import Transform
from stoker._ir.columns import PlannedInt, where
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._lazy.kinds import PICTURES, POINTS, Kind
from stoker._lazy.trace import is_batched
from stoker._lazy.tracers import ImageTracer, class_of, kind_of, look_up_by_class, require_usable
from stoker._ops import policies
from stoker._ops.random.distributions import draw_beta
from stoker._ops.tensor.elementwise import to_float, truncate

Interpolation = InterpolationMode | str | int

_ALL = (IDENTITY.name, *WARPS, *ENHANCEMENTS, *LEVEL_CHANGES)
_WIDE = Limits(shear=0.99, translation=32, angle=135, factor=0.99, bits=(8, 2), relative=False)
_FOR_MIXING = Limits(translation=1 / 3, bits=(4, 0))
_BINS = 10
# A policy's probabilities are tenths, and a step has two directions. So this many equally likely outcomes cover it.
_OUTCOMES = 20
_MAX_CHAIN_DEPTH = 3
# A subclass of torchvision's v1 or v2 transforms can override these to change the choices. Ours never read them.
_UNSUPPORTED_OVERRIDES = (
    *("_AUGMENTATION_SPACE", "_PARTIAL_AUGMENTATION_SPACE", "_augmentation_space", "_get_policies", "_policies"),
    *("policies", "_apply_image_or_video_transform", "_get_random_item", "_sample_dirichlet", "get_params"),
)


class AutoAugmentPolicy(SharedEnum):
    """The data sets for which AutoAugment has learned a policy."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


_POLICIES = {"imagenet": policies.REDUCED_IMAGE_NET, "cifar10": policies.REDUCED_CIFAR10, "svhn": policies.SVHN}


@functools.cache
def _list_policy_steps(policy: str, place: int) -> Sequence[AugmentationOp]:
    """Lists `_OUTCOMES` equally likely steps for each sub-policy in turn, for its first or its second `place`."""
    steps: list[AugmentationOp] = []
    for parts in _POLICIES[policy]:
        name, probability, magnitude = parts[place] if place < len(parts) else (IDENTITY.name, 0, 0)
        taken = grade_steps(name, _BINS, Limits())[magnitude or 0] * round(probability * _OUTCOMES / 2)
        steps += [*taken, *[IDENTITY] * (_OUTCOMES - len(taken))]
    return steps


@functools.lru_cache(maxsize=64)
def _list_steps(names: tuple[str, ...], bins: int, limits: Limits, magnitudes: range) -> Sequence[AugmentationOp]:
    return [step for name in names for magnitude in magnitudes for step in grade_steps(name, bins, limits)[magnitude]]


def refuse_other_choices(transform: object) -> None:
    for name in _UNSUPPORTED_OVERRIDES:
        if getattr(transform, name, None) not in (None, AutoAugment.get_params):
            raise NotImplementedError(f"{type(transform).__name__}: its choices cannot be changed through {name}")


class _Automatic(Transform):
    def __init__(self, interpolation: Interpolation, fill: Fills) -> None:
        super().__init__()
        parse_fills(fill)
        self.interpolation, self.fill = interpolation, fill

    def _augment_picture(self, image: Any) -> Any:
        raise NotImplementedError

    def _apply_step(self, image: Any, steps: Sequence[AugmentationOp], index: PlannedInt) -> Any:
        fill = look_up_by_class(image, parse_fills(self.fill), None)
        return apply_step(image, steps, index, to_interpolation_mode(self.interpolation).value, fill)

    def _transform_leaves(self, leaves: list[Any], **more_params: Any) -> list[Any]:
        refuse_other_choices(self)
        for leaf in leaves:
            if kind_of(leaf) in POINTS | Kind.MASK:
                raise TypeError(f"it takes no {class_of(leaf).__name__}, which it would not move with the image")
        wanted = self._needs_transform_list(leaves)
        places = [at for at, leaf in enumerate(leaves) if wanted[at] and kind_of(leaf) in PICTURES]
        if len(places) != 1:
            raise TypeError(f"the sample must have one image or video, not {len(places)}")
        return [self._augment_picture(require_usable(leaf)) if at in places else leaf for at, leaf in enumerate(leaves)]


class AutoAugment(_Automatic):
    """Applies one of a policy's 25 pairs of augmentations (arXiv:1805.09501) to the sample's only image or video.

    Args:
        policy: The data set that the policy was learned on.
        interpolation: For shears and rotations.
        fill: For what those and translations uncover: a number, one for each channel, or a dict of those by class.
    """

    _parameter_draws = 3

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = "nearest",
        fill: Fills = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if getattr(policy, "value", None) not in _POLICIES:
            raise ValueError(f"policy must be an AutoAugmentPolicy, not {policy!r}")
        self.policy = policy

    @staticmethod
    def get_params(transform_num: int) -> tuple[int, torch.Tensor, torch.Tensor]:
        """Draws one of `transform_num` sub-policies, and a uniform number and a sign bit for each of its two steps."""
        return as_public(index_below(transform_num)), torch.rand(2), torch.randint(2, (2,))

    def _augment_picture(self, image: Any) -> Any:
        first = index_below(len(_POLICIES[self.policy.value])) * _OUTCOMES
        for place in range(2):
            image = self._apply_step(
                image, _list_policy_steps(self.policy.value, place), first + index_below(_OUTCOMES)
            )
        return image


class RandAugment(_Automatic):
    """Applies `num_ops` of 14 augmentations at one magnitude (arXiv:1909.13719) to the sample's only image or video.

    `magnitude` counts from 0, and is below `num_magnitude_bins`. The other arguments are as for `AutoAugment`.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Fills = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if not isinstance(num_ops, int) or num_ops < 0:
            raise ValueError(f"num_ops must be an integer from 0 upwards, not {num_ops!r}")
        self.num_ops, self.magnitude, self.num_magnitude_bins = num_ops, magnitude, num_magnitude_bins

    @property
    def _parameter_draws(self) -> int:
        return self.num_ops

    def _augment_picture(self, image: Any) -> Any:
        magnitude, bins = self.magnitude, self.num_magnitude_bins
        if not -bins <= magnitude < bins:
            raise IndexError(f"RandAugment: magnitude is {magnitude}, but there are only {bins} bins")
        steps = _list_steps(_ALL, bins, Limits(), range(magnitude, magnitude + 1))
        for _ in range(self.num_ops):
            image = self._apply_step(image, steps, index_below(len(steps)))
        return image


class TrivialAugmentWide(_Automatic):
    """Applies one of 14 augmentations at a random magnitude (arXiv:2103.10158) to the sample's only image or video.

    `interpolation` and `fill` are as for `AutoAugment`.
    """

    _parameter_draws = 1

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = "nearest", fill: Fills = None
    ) -> None:
        super().__init__(interpolation, fill)
        self.num_magnitude_bins = num_magnitude_bins

    def _augment_picture(self, image: Any) -> Any:
        if self.num_magnitude_bins < 1:
            raise ValueError(f"num_magnitude_bins must be positive, not {self.num_magnitude_bins}")
        steps = _list_steps(_ALL, self.num_magnitude_bins, _WIDE, range(self.num_magnitude_bins))
        return self._apply_step(image, steps, index_below(len(steps)))


def _mix_chains_by_torch(image: torch.Tensor, chains: Sequence[torch.Tensor], alpha: float) -> torch.Tensor | None:
    if not suits_torch(image, -1) or image.ndim > 4:
        return None
    images, axes = image.shape[:-3], (*image.shape[:-3], 1, 1, 1)
    draws = torch.distributions.Gamma(float(alpha), 1.0).sample((*images, 2 + len(chains)))
    own, shares = draws[..., 0] / draws[..., :2].sum(-1), draws[..., 2:] / draws[..., 2:].sum(-1, keepdim=True)
    shares = shares * (1 - own[..., None])
    parts = zip([image, *chains], [own, *shares.unbind(-1)], strict=True)
    return torch.stack([part * share.view(axes).to(image.device) for part, share in parts]).sum(0).to(image.dtype)


@functional(PICTURES, by_torch=_mix_chains_by_torch, by_peer=None)
def _mix_chains(inpt: Any, chains: Sequence[ImageTracer], alpha: float) -> Any:
    """Mixes the input with its augmented copies, by breaking a stick.

    Each in turn takes a beta-distributed share of the remaining weight, so the copies' weights are Dirichlet's.
    """
    dtype = to_float(inpt.tensor).dtype
    is_batch = not is_batched() and len(inpt.leading) > (inpt.kind is Kind.VIDEO)
    shape = (inpt.leading[0], *(1,) * (inpt.tensor.ndim - 1)) if is_batch else ()
    left: Operand = tensor_of(1, dtype)
    parts = []
    for pixels, later in zip([inpt, *chains], [1, *reversed(range(len(chains)))], strict=True):
        weight = left
        if later:
            share = draw_beta(make_noise_stream(), shape, alpha, alpha * later)
            weight = evaluate_term(term("multiply", left, saturate_cast(share, dtype)))
            left = evaluate_term(term("subtract", left, weight))
        parts.append(term("multiply", to_float(pixels.with_layout(inpt.interleaved).tensor), weight))
    total = functools.reduce(functools.partial(term, "add"), parts)
    return inpt.with_tensor(evaluate_term(truncate(total, inpt.tensor.dtype)))


class AugMix(_Automatic):
    """Mixes the sample's only image or video with augmented copies of itself (arXiv:1912.02781).

    The images of a batch share the augmentations, and each has weights of its own.

    Args:
        severity: From 1 to 10: how many of the ten magnitudes are drawn from.
        mixture_width: The number of copies.
        chain_depth: How many augmentations each copy gets. If it is not positive, each draws from 1 to 3.
        alpha: The parameter of the weights' beta and Dirichlet distributions.
        all_ops: Whether to include brightness, saturation, contrast and sharpness.
        interpolation: As for `AutoAugment`.
        fill: As for `AutoAugment`.
    """

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: Interpolation = "bilinear",
        fill: Fills = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if not 1 <= severity <= _BINS:
            raise ValueError(f"severity must be from 1 to {_BINS}, not {severity}")
        self.severity, self.mixture_width, self.chain_depth = severity, mixture_width, chain_depth
        self.alpha, self.all_ops = alpha, all_ops

    def _augment_copy(self, image: Any) -> Any:
        names = (*WARPS, *LEVEL_CHANGES, *(ENHANCEMENTS if self.all_ops else ()))
        steps = [IDENTITY, *_list_steps(names, _BINS, _FOR_MIXING, range(self.severity))]
        depth = self.chain_depth if self.chain_depth > 0 else 1 + index_below(_MAX_CHAIN_DEPTH)
        for place in range(self.chain_depth if self.chain_depth > 0 else _MAX_CHAIN_DEPTH):
            image = self._apply_step(image, steps, where(place < depth, 1 + index_below(len(steps) - 1), 0))
        return image

    def _augment_picture(self, image: Any) -> Any:
        if not self.alpha > 0:
            raise ValueError(f"alpha must be positive, not {self.alpha}")
        if kind_of(image) is Kind.PIL:
            return to_pil_image(self._augment_picture(pil_to_tensor(image)))
        return _mix_chains(image, [self._augment_copy(image) for _ in range(self.mixture_width)], self.alpha)
