"""AutoAugment (arXiv:1805.09501) and its published policies."""

from typing import Any

import numpy as np

from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.auto_aug import standard
from stoker._frontends.dali.auto_aug.bins import SignedBin
from stoker._frontends.dali.auto_aug.choices import draw_steps
from stoker._frontends.dali.auto_aug.policy import Policy
from stoker._frontends.dali.auto_aug.schemes import (
    Limit,
    Shape,
    check_suite,
    make_factor_enhancements,
    make_translations,
    select_warp_arguments,
)
from stoker._frontends.dali.auto_aug.select import select
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._ops import policies


@do_not_convert
def auto_augment(
    data: DataNode,
    policy_name: str = "image_net",
    shape: Shape | None = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: Limit | None = None,
    max_translate_rel: Limit | None = None,
    seed: int | None = None,
) -> DataNode:
    """Applies one of the published policies.

    Args:
        data: uint8 images (HWC), or sequences (FHWC), whose frames all take the same augmentations.
        policy_name: "image_net", "reduced_image_net", "reduced_cifar10" or "svhn". The second has no translations,
            and so takes neither `shape` nor their limits.
        shape: The height and width of the images or frames. With it, translations are relative to them.
        fill_value: What shearing, translating and rotating bring in from beyond the edges. None repeats the edges.
        interp_type: For the same three: `types.INTERP_LINEAR`, the default, or `types.INTERP_NN`.
        max_translate_abs: Without `shape`, the longest translation in pixels, by default 250. A pair is for the
            height and the width.
        max_translate_rel: With `shape`, the same as a share of it, by default 1.
        seed: Replaces the pipeline's seed for the choices.
    """
    translating = {
        "image_net": get_image_net_policy,
        "reduced_cifar10": get_reduced_cifar10_policy,
        "svhn": get_svhn_policy,
    }
    if policy_name in translating:
        policy = translating[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    elif policy_name != "reduced_image_net":
        names = ", ".join(map(repr, translating))
        raise ValueError(f"policy_name must be {names} or 'reduced_image_net', but policy_name={policy_name!r}")
    elif any(value is not None for value in (shape, max_translate_abs, max_translate_rel)):
        raise ValueError("reduced_image_net has no translations, so it takes no shape, max_translate_abs or _rel")
    else:
        policy = get_reduced_image_net_policy()
    arguments = select_warp_arguments(policy.augmentations.values(), shape, fill_value, interp_type)
    return apply_auto_augment(policy, data, seed, **arguments)


@do_not_convert
def auto_augment_image_net(
    data: DataNode,
    shape: Shape | None = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: Limit | None = None,
    max_translate_rel: Limit | None = None,
    seed: int | None = None,
) -> DataNode:
    """`auto_augment` with the policy "image_net"."""
    return auto_augment(data, "image_net", shape, fill_value, interp_type, max_translate_abs, max_translate_rel, seed)


@do_not_convert
def apply_auto_augment(policy: Policy, data: DataNode, seed: int | None = None, **kwargs: Any) -> DataNode:
    """Applies any policy.

    Args:
        policy: The sequences, which are equally likely.
        data: What to transform.
        seed: Replaces the pipeline's seed for the choices.
        kwargs: Each goes to the augmentations that have an argument of its name, of which there must be one.
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, but policy={policy!r}")
    if not policy.sub_policies:
        raise ValueError(f"the policy {policy.name!r} has no sub-policy to choose")
    check_suite([standard.identity, *policy.augmentations.values()], kwargs)
    size = len(policy.sub_policies), max(map(len, policy.sub_policies))
    if not size[1]:
        return data

    # The graph has a branch for each augmentation at each position, and not for each sub-policy.
    candidates = [[standard.identity] for _ in range(size[1])]
    choices, chances, bins = np.zeros(size, np.int32), np.zeros(size), np.zeros(size, np.int32)
    for row, steps in enumerate(policy.sub_policies):
        for position, (augmentation, chance, magnitude_bin) in enumerate(steps):
            if augmentation not in candidates[position]:
                candidates[position].append(augmentation)
            choices[row, position] = candidates[position].index(augmentation)
            chances[row, position], bins[row, position] = chance, magnitude_bin or 0

    drawn = iter(draw_steps(choices=choices, chances=chances, bins=bins, seed=seed))
    for ops in candidates:
        choice, signed = next(drawn), SignedBin(next(drawn), next(drawn))
        data = select(ops, choice, data, magnitude_bin=signed, num_magnitude_bins=policy.num_magnitude_bins, **kwargs)
    return data


def _make_policy(
    name: str, table: policies.Table, use_shape: bool, absolute: Limit | None, relative: Limit | None
) -> Policy:
    suite = [
        *make_translations(use_shape, absolute, relative, 250, 1.0),
        *(standard.shear_x, standard.shear_y, standard.rotate),
        *make_factor_enhancements(),
        *(standard.posterize, standard.solarize.augmentation((0, 256)), standard.solarize_add),
        *(standard.invert, standard.equalize, standard.auto_contrast),
    ]
    named = {augmentation.name: augmentation for augmentation in suite}
    rows = [[(named[step], chance, level) for step, chance, level in row] for row in table]
    return Policy(name, policies.MAGNITUDE_BINS, rows)


@do_not_convert
def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> Policy:
    """The policy for ImageNet.

    Args:
        use_shape: Whether translations are relative to a `shape`, which `apply_auto_augment` then needs.
        max_translate_abs: As for `auto_augment`.
        max_translate_rel: As for `auto_augment`.
    """
    return _make_policy("ImageNetPolicy", policies.IMAGE_NET, use_shape, max_translate_abs, max_translate_rel)


@do_not_convert
def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> Policy:
    """The policy that was found on a part of CIFAR-10. The arguments are those of `get_image_net_policy`."""
    return _make_policy(
        "ReducedCifar10Policy", policies.REDUCED_CIFAR10, use_shape, max_translate_abs, max_translate_rel
    )


@do_not_convert
def get_svhn_policy(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> Policy:
    """The policy for SVHN. The arguments are those of `get_image_net_policy`."""
    return _make_policy("SvhnPolicy", policies.SVHN, use_shape, max_translate_abs, max_translate_rel)


@do_not_convert
def get_reduced_image_net_policy() -> Policy:
    """The policy that was found on a part of ImageNet. It has no translations."""
    return _make_policy("ReducedImageNetPolicy", policies.REDUCED_IMAGE_NET, False, None, None)
