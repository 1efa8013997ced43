"""TrivialAugment (arXiv:2103.10158) and its suite of augmentations."""

from collections.abc import Sequence
from typing import Any

from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.auto_aug import standard
from stoker._frontends.dali.auto_aug.augmentation import Augmentation
from stoker._frontends.dali.auto_aug.bins import SignedBin, check_integer
from stoker._frontends.dali.auto_aug.choices import draw_integers
from stoker._frontends.dali.auto_aug.schemes import (
    Limit,
    Shape,
    check_suite,
    exclude,
    make_translations,
    select_warp_arguments,
)
from stoker._frontends.dali.auto_aug.select import select
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.data_node import DataNode


@do_not_convert
def trivial_augment_wide(
    data: DataNode,
    num_magnitude_bins: int = 31,
    shape: Shape | None = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: Limit | None = None,
    max_translate_rel: Limit | None = None,
    seed: int | None = None,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Applies one of the standard augmentations, with the paper's wide ranges of magnitudes.

    Args:
        data: uint8 images (HWC), or sequences (FHWC), whose frames all take the same augmentation.
        num_magnitude_bins: How many evenly spaced magnitudes each augmentation's range stands for.
        shape: The height and width of the images or frames. With it, translations are relative to them.
        fill_value: What shearing, translating and rotating bring in from beyond the edges. None repeats the edges.
        interp_type: For the same three: `types.INTERP_LINEAR`, the default, or `types.INTERP_NN`.
        max_translate_abs: Without `shape`, the longest translation in pixels, by default 32. A pair is for the
            height and the width.
        max_translate_rel: With `shape`, the same as a share of it, by default 1.
        seed: Replaces the pipeline's seed for the choices.
        excluded: The names of augmentations to leave out.
    """
    suite = exclude(get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel), excluded)
    arguments = select_warp_arguments(suite, shape, fill_value, interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **arguments)


@do_not_convert
def apply_trivial_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """`trivial_augment_wide` with any augmentations.

    Each of `kwargs` goes to the augmentations that have an argument of its name, of which there must be one.
    """
    count = check_integer("num_magnitude_bins", num_magnitude_bins, 1)
    check_suite(augmentations, kwargs)
    choice, magnitude_bin, sign = draw_integers(counts=[len(augmentations), count, 2], seed=seed)
    signed = SignedBin(magnitude_bin, sign)
    result: DataNode = select(augmentations, choice, data, magnitude_bin=signed, num_magnitude_bins=count, **kwargs)
    return result


@do_not_convert
def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> list[Augmentation]:
    """The 14 standard augmentations, with the wide ranges.

    Args:
        use_shape: Whether translations are relative to a `shape`, which `apply_trivial_augment` then needs.
        max_translate_abs: As for `trivial_augment_wide`.
        max_translate_rel: As for `trivial_augment_wide`.
    """
    enhancements = standard.brightness, standard.contrast, standard.color, standard.sharpness
    return [
        *make_translations(use_shape, max_translate_abs, max_translate_rel, 32, 1.0),
        *(shear.augmentation((0, 0.99)) for shear in (standard.shear_x, standard.shear_y)),
        standard.rotate.augmentation((0, 135)),
        *(enhancement.augmentation((0.01, 0.99)) for enhancement in enhancements),
        standard.posterize.augmentation((8, 2)),
        *(standard.solarize, standard.equalize, standard.auto_contrast, standard.identity),
    ]
