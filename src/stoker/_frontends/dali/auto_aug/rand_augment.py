"""RandAugment (arXiv:1909.13719) and its suites of augmentations."""

from collections.abc import Sequence
from typing import Any

from stoker._core.callers import warn_user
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
    make_factor_enhancements,
    make_translations,
    select_warp_arguments,
)
from stoker._frontends.dali.auto_aug.select import select
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.data_node import DataNode


@do_not_convert
def rand_augment(
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Shape | None = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: Limit | None = None,
    max_translate_rel: Limit | None = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Applies `n` of the standard augmentations, drawn with replacement.

    Args:
        data: uint8 images (HWC), or sequences (FHWC), whose frames all take the same augmentations.
        n: How many each sample takes.
        m: Their magnitude bin, from 0 to `num_magnitude_bins - 1`.
        num_magnitude_bins: How many evenly spaced magnitudes each augmentation's range stands for.
        shape: The height and width of the images or frames. With it, translations are relative to them.
        fill_value: What shearing, translating and rotating bring in from beyond the edges. None repeats the edges.
        interp_type: For the same three: `types.INTERP_LINEAR`, the default, or `types.INTERP_NN`.
        max_translate_abs: Without `shape`, the longest translation in pixels, by default 100. A pair is for the
            height and the width.
        max_translate_rel: With `shape`, the same as a share of it, by default 100 / 224.
        seed: Replaces the pipeline's seed for the choices.
        monotonic_mag: Whether a higher bin is always stronger. If False, see `get_rand_augment_non_monotonic_suite`.
        excluded: The names of augmentations to leave out.
    """
    get_suite = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = exclude(get_suite(shape is not None, max_translate_abs, max_translate_rel), excluded)
    arguments = select_warp_arguments(suite, shape, fill_value, interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **arguments)


@do_not_convert
def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """`rand_augment` with any augmentations.

    Each of `kwargs` goes to the augmentations that have an argument of its name, of which there must be one.
    """
    count = check_integer("num_magnitude_bins", num_magnitude_bins, 1)
    n, m = check_integer("n", n, 0), check_integer("m", m, 0, count - 1)
    if n == 0:
        warn_user("RandAugment with n=0 changes nothing")
        return data
    check_suite(augmentations, kwargs)
    drawn = draw_integers(counts=[len(augmentations), 2] * n, seed=seed)
    for choice, sign in zip(drawn[::2], drawn[1::2], strict=True):
        data = select(augmentations, choice, data, magnitude_bin=SignedBin(m, sign), num_magnitude_bins=count, **kwargs)
    return data


def _make_suite(
    colors: list[Augmentation], use_shape: bool, absolute: Limit | None, relative: Limit | None
) -> list[Augmentation]:
    return [
        *make_translations(use_shape, absolute, relative, 100, 100 / 224),
        *(standard.shear_x, standard.shear_y, standard.rotate),
        *colors,
        *(standard.equalize, standard.auto_contrast, standard.identity),
    ]


@do_not_convert
def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> list[Augmentation]:
    """The 14 standard augmentations, with magnitudes that grow stronger from bin to bin.

    Args:
        use_shape: Whether translations are relative to a `shape`, which `apply_rand_augment` then needs.
        max_translate_abs: As for `rand_augment`.
        max_translate_rel: As for `rand_augment`.
    """
    enhancements = [standard.brightness, standard.contrast, standard.color, standard.sharpness]
    colors = [*enhancements, standard.posterize.augmentation((8, 4)), standard.solarize]
    return _make_suite(colors, use_shape, max_translate_abs, max_translate_rel)


@do_not_convert
def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Limit | None = None, max_translate_rel: Limit | None = None
) -> list[Augmentation]:
    """`get_rand_augment_suite` with AutoAugment's magnitudes.

    Posterize and solarize are strongest in the first bin. Brightness, contrast, color and sharpness are weakest in the
    middle one.
    """
    colors = [*make_factor_enhancements(), standard.posterize, standard.solarize.augmentation((0, 256))]
    return _make_suite(colors, use_shape, max_translate_abs, max_translate_rel)
