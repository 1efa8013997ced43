"""Automatic augmentation: each augmentation's pixels, the published tables, and what the schemes draw."""

import importlib
import inspect
from collections import Counter

import numpy as np
import pytest

import stoker
from stoker import fn
from stoker.auto_aug import augmentations, auto_augment, core, rand_augment, trivial_augment
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, real_dali, require, run

WARPS = ["shear_x", "shear_y", "translate_x", "translate_y", "translate_x_no_shape", "translate_y_no_shape", "rotate"]
EXACT = ["posterize", "solarize", "solarize_add", "invert", "equalize", "identity"]
NAMES = [*WARPS, *EXACT, "brightness", "contrast", "color", "sharpness", "auto_contrast"]
POLICIES = ["image_net", "reduced_image_net", "reduced_cifar10", "svhn"]
SUITES = [
    ("rand_augment", "get_rand_augment_suite"),
    ("rand_augment", "get_rand_augment_non_monotonic_suite"),
    ("trivial_augment", "get_trivial_augment_wide_suite"),
]
LIMITS = [{}, {"use_shape": True}, {"max_translate_abs": (10, 20)}, {"use_shape": True, "max_translate_rel": 0.3}]
PICTURE = random_images(shapes=[(12, 14)])


def part(lib, name):
    return importlib.import_module(f"{lib.__name__}.auto_aug.{name}")


def numbers(values):
    return [np.array(value, np.int32) for value in values]


def compare(chosen, images, bins=11, *, layout="HWC", exact=False, **arguments):
    """Each image takes another bin and sign of the augmentation `chosen(lib)`."""

    def graph(lib, data, magnitude_bin, sign, shape):
        signed = part(lib, "core").signed_bin(magnitude_bin, sign)
        return chosen(lib)(data, magnitude_bin=signed, num_magnitude_bins=bins, shape=shape, **options(lib))

    def options(lib):
        return {k: getattr(lib.types, v) if isinstance(v, str) else v for k, v in arguments.items()}

    rows = range(len(images))
    inputs = numbers(7 * i % bins for i in rows), numbers(i // bins % 2 for i in rows)
    shapes = numbers(image.shape[-3:-1] for image in images)
    assert_matches_dali(graph, images, *inputs, shapes, layouts=[layout, "", "", ""], exact=exact)


def standard(name):
    return lambda lib: getattr(part(lib, "augmentations"), name)


def varied_images():
    """Also some that use few levels, or a single one in a channel."""
    images = random_images(shapes=SHAPES * 2)
    images[10:] = [image // 3 + 40 for image in images[10:]]
    return [*images, np.full((40, 30, 3), 77, np.uint8), images[9] * np.array([1, 0, 1], np.uint8)]


@pytest.mark.parametrize("name", NAMES)
def test_augmentation_matches_dali(name):
    compare(standard(name), varied_images(), exact=name in EXACT)


@pytest.mark.parametrize("name", NAMES)
def test_augmentation_of_frames_matches_dali(name):
    clips = [np.stack([image, image // 2, image // 4 + 99][: 1 + i % 3]) for i, image in enumerate(random_images())]
    compare(standard(name), clips, 5, layout="FHWC", exact=name in EXACT)


@pytest.mark.parametrize("name", ["contrast", "auto_contrast", "equalize", "sharpness", "rotate"])
def test_grey_images_match_dali(name):
    compare(standard(name), random_images(channels=1), 5)


@pytest.mark.parametrize("name", WARPS)
@pytest.mark.parametrize("arguments", [{"fill_value": None}, {"fill_value": 7, "interp_type": "INTERP_NN"}])
def test_warp_options_match_dali(name, arguments):
    # Magnitudes that put no pixel exactly between two.
    def chosen(lib):
        return standard(name)(lib).augmentation(
            mag_range=(0.0137, 17.13 if "shape" in name or "rot" in name else 0.2913)
        )

    compare(chosen, random_images(shapes=SHAPES[:7] * 2), 5, **arguments)


def test_rotation_can_grow():
    compare(standard("rotate"), random_images(), 5, rotate_keep_size=False)


@pytest.mark.parametrize("module", ["auto_augment", "rand_augment", "trivial_augment", "augmentations", "core"])
def test_names_and_signatures_are_dalis(module):
    def described(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    theirs = part(real_dali(), module)
    public = {
        name: value
        for name, value in vars(theirs).items()
        if name[0] != "_"
        and getattr(value, "__module__", "").startswith((theirs.__name__, f"{theirs.__package__}.core"))
    }
    public = {name: value for name, value in public.items() if name != "signed_bin" or module == "core"}
    assert len(public) >= 3
    for name, value in public.items():
        ours = getattr(part(stoker, module), name)
        assert described(getattr(ours, "op", ours)) == described(getattr(value, "op", value)), name


def assert_same_augmentation(ours, theirs):
    for attribute in "name", "mag_range", "randomly_negate", "param_device":
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert ours.op.__name__ == theirs.op.__name__
    for magnitude in np.linspace(*ours.mag_range, 31, dtype=np.float32) if ours.mag_range else ():
        got, expected = np.asarray(ours.mag_to_param(magnitude)), np.asarray(theirs.mag_to_param(magnitude))
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got, expected, atol=1e-6)


@pytest.mark.parametrize("name", POLICIES)
def test_policy_is_dalis(name):
    for limits in LIMITS[:1] if name == "reduced_image_net" else LIMITS:
        ours, theirs = (
            getattr(part(lib, "auto_augment"), f"get_{name}_policy")(**limits) for lib in (stoker, real_dali())
        )
        assert repr(ours).partition("augmentations=")[0] == repr(theirs).partition("augmentations=")[0]
        assert list(ours.augmentations) == list(theirs.augmentations)
        for key, augmentation in ours.augmentations.items():
            assert_same_augmentation(augmentation, theirs.augmentations[key])


@pytest.mark.parametrize(("module", "name"), SUITES)
def test_suite_is_dalis(module, name):
    for limits in LIMITS:
        for pair in zip(*(getattr(part(lib, module), name)(**limits) for lib in (stoker, real_dali())), strict=True):
            assert_same_augmentation(*pair)


@pytest.mark.parametrize("count", [2, 10, 11])
def test_equal_names_are_numbered_as_in_dali(count):
    def names(lib):
        steps = [(part(lib, "augmentations").rotate.augmentation((0, i)), 0.5, 1) for i in range(count)]
        return list(part(lib, "core").Policy("twins", 3, [steps]).augmentations)

    assert names(stoker) == names(real_dali())


def test_parameters_are_dalis():
    def graph(lib, magnitude_bin, sign):
        library = part(lib, "core")
        plain = library.augmentation(parameter_itself, mag_range=(0.1, 10))
        variants = [
            plain,
            plain.augmentation(randomly_negate=True, mag_to_param=part(lib, "augmentations").warp_y_param),
            plain.augmentation(mag_range=np.array([1, 2, 5, 9]), randomly_negate=True),
        ]
        bins = [library.signed_bin(magnitude_bin, sign), library.signed_bin(2, sign)]
        return [variant(sign, magnitude_bin=one, num_magnitude_bins=4) for variant in variants for one in bins]

    assert_matches_dali(graph, numbers([0, 1, 2, 3] * 2), numbers([0] * 4 + [1] * 4), exact=True)


def parameter_itself(data, parameter):
    return parameter


def recording(lib, augmentation, number):
    """In place of the augmentation, one that appends its number and its signed magnitude bin to a float's digits."""

    def record(data, parameter):
        return data * 2000 + (100 * number + 50 + (0 if parameter is None else parameter))

    bins = None if augmentation.mag_range is None else np.arange(1, 12, dtype=np.float32)
    return part(lib, "core").augmentation(
        record, mag_range=bins, randomly_negate=augmentation.randomly_negate, name=augmentation.name
    )


def recorded_scheme(lib, data, scheme, seed=None):
    if scheme in POLICIES:
        policy = getattr(part(lib, "auto_augment"), f"get_{scheme}_policy")()
        new = {name: recording(lib, old, i) for i, (name, old) in enumerate(policy.augmentations.items())}
        rows = [[(new[old.name], chance, level) for old, chance, level in row] for row in policy.sub_policies]
        policy = part(lib, "core").Policy("recording", 11, rows)
        return part(lib, "auto_augment").apply_auto_augment(policy, data, seed=seed)
    suite = [recording(lib, old, i) for i, old in enumerate(part(lib, "rand_augment").get_rand_augment_suite())]
    if scheme == "rand":
        return part(lib, "rand_augment").apply_rand_augment(suite[8:], data, 2, 4, 11, seed=seed)
    return part(lib, "trivial_augment").apply_trivial_augment(suite[7:], data, 11, seed=seed)


def choices(lib, scheme, seed=None):
    zero = [np.zeros((), np.float32)]
    options = {"batch_size": 4000, "conditionals": lib is not stoker}
    (output,) = run(lambda lib, data: recorded_scheme(lib, data, scheme, seed), zero, lib=lib, **options)
    return Counter(float(sample) for sample in output.samples)


@pytest.mark.parametrize("scheme", ["image_net", "reduced_cifar10", "rand", "trivial"])
@pytest.mark.slow
def test_scheme_draws_as_dali_does(scheme):
    theirs = choices(real_dali(), scheme)
    # With a seed too, the choice, the chances and the signs must be independent.
    for ours in choices(stoker, scheme), choices(stoker, scheme, seed=5):
        table = [[ours[key], theirs[key]] for key in ours | theirs]
        assert len(table) > 30
        assert require("scipy.stats").chi2_contingency(table).pvalue > 1e-3


SCHEMES = {
    "auto": auto_augment.auto_augment_image_net,
    "svhn": lambda data, **options: auto_augment.auto_augment(data, "svhn", **options),
    "rand": lambda data, **options: rand_augment.rand_augment(data, 2, 17, **options),
    "trivial": trivial_augment.trivial_augment_wide,
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_scheme_gives_the_same_bytes_however_it_is_run(scheme):
    def graph(lib, data):
        return SCHEMES[scheme](data, shape=data.shape(), fill_value=None, seed=3)

    images = random_images(shapes=SHAPES * 6)
    plain = run(graph, images)
    assert [sample.shape for sample in plain[0].samples] == [image.shape for image in images]
    assert sum(not np.array_equal(a, b) for a, b in zip(plain[0].samples, images, strict=True)) > 30
    assert_same_bytes(plain, run(graph, images, optimize=False, conditionals=True, seed=2))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_frames_take_the_same_augmentations(scheme):
    def graph(lib, data):
        return SCHEMES[scheme](data, shape=(12, 14), interp_type=stoker.types.INTERP_NN, seed=3)

    (single,) = run(graph, PICTURE, batch_size=60)
    (clips,) = run(graph, [np.stack(PICTURE * 2)], layouts=["FHWC"], batch_size=60)
    assert clips.layout == "FHWC"
    np.testing.assert_array_equal(clips.samples, np.stack([single.samples] * 2, axis=1))


def test_draws_follow_the_seed():
    def draw(own, pipelines):
        return run(lambda _, data: SCHEMES["auto"](data, seed=own), PICTURE, batch_size=20, seed=pipelines)[0].samples

    assert not np.array_equal(draw(1, 1), draw(2, 1))
    assert not np.array_equal(draw(None, 1), draw(None, 2))


@pytest.mark.parametrize("kept", ["translate_x", "solarize"])
def test_excluded_leaves_the_outcomes_of_dali(kept):
    excluded = [one.name for one in rand_augment.get_rand_augment_suite() if one.name not in (kept, "identity")]

    def graph(lib, data):
        module = part(lib, "rand_augment")
        if lib is not stoker and kept == "solarize":  # DALI refuses a suite in which nothing takes fill_value
            suite = [one for one in module.get_rand_augment_suite() if one.name not in excluded]
            return module.apply_rand_augment(suite, data, 1, 15)
        return module.rand_augment(data, 1, 15, max_translate_abs=(2, 8), excluded=excluded)

    ours, theirs = (
        {sample.tobytes() for sample in run(graph, PICTURE, lib=lib, batch_size=64, conditionals=True)[0].samples}
        for lib in (stoker, real_dali())
    )
    assert ours == theirs
    assert len(ours) == (3 if kept == "translate_x" else 2)


def test_statistics_end_no_segment():
    def segments(transform):
        @stoker.pipeline_def(batch_size=2, num_threads=1, device_id=None)
        def define():
            return transform(fn.external_source(lambda: PICTURE * 2, layout="HWC"))

        pipeline = define()
        pipeline.run()
        return pipeline.explain().count("then for each sample")

    flipped = segments(lambda data: fn.flip(data, horizontal=fn.random.coin_flip()))
    assert segments(SCHEMES["rand"]) == flipped > 0


def test_select_runs_one_function_and_merges_several_results():
    def divided(value, *, by):
        return value // by, value

    ops = [lambda value, by: (value + 1, by), divided, lambda value, by: (-value, by)]
    inputs = numbers([0, 1, 2, 1]), numbers([10, 20, 30, 40]), numbers([0, 5, 0, 8])
    first, second = run(lambda _, index, value, by: core.select(ops, index, value, by=by), *inputs)
    assert (np.ravel(first.samples).tolist(), np.ravel(second.samples).tolist()) == ([11, 4, -30, 5], [0, 20, 0, 40])


@pytest.mark.parametrize("conditionals", [False, True])
def test_own_augmentation_can_test_nodes(conditionals):
    @core.augmentation(mag_range=(0, 10))
    def raised(data, amount, limit):
        if data < limit:
            return data + amount
        return data * 1.0

    def graph(lib, data):
        return rand_augment.apply_rand_augment([raised], data, 2, 1, 3, limit=7)

    assert np.ravel(run(graph, numbers([1, 4, 9]), conditionals=conditionals)[0].samples).tolist() == [11, 9, 9]


def test_scheme_inside_a_branch():
    def graph(lib, data, wanted):
        if wanted:
            data = trivial_augment.apply_trivial_augment([augmentations.invert] * 2, data)
        return data

    (output,) = run(graph, PICTURE * 2, numbers([0, 1]), conditionals=True)
    np.testing.assert_array_equal(output.samples, [PICTURE[0], 255 - PICTURE[0]])


def test_signs_are_drawn_when_missing_and_can_be_indexed():
    signed = core.augmentation(parameter_itself, mag_range=(0, 2), randomly_negate=True)

    def graph(lib, data):
        several = core.signed_bin(1, shape=(2,))
        return [signed(data, magnitude_bin=one, num_magnitude_bins=2) for one in (1, several[0], several[1])]

    outputs = run(graph, numbers([0]), batch_size=200)
    assert len(set(zip(*(np.ravel(output.samples).tolist() for output in outputs), strict=True))) == 8


def test_copies_change_only_what_is_given():
    class Own(core._Augmentation):
        pass

    copy = augmentations.sharpness.augmentation(mag_range=(1, 2), mag_to_param=None, augmentation_cls=Own)
    assert (copy.mag_range, copy.randomly_negate, copy.param_device, copy.name) == ((1, 2), True, "auto", "sharpness")
    assert copy.mag_to_param(3) == 3
    assert type(copy.augmentation(name="other")) is Own
    assert augmentations.sharpness.mag_range == (0, 0.9)


def node(value):
    return fn.random.uniform(values=[value], dtype=stoker.types.INT32)


rotate = augmentations.rotate
MISTAKES = [
    (lambda x: rotate(x, num_magnitude_bins=3), "rotate.*needs magnitude_bin"),
    (lambda x: rotate(x, magnitude_bin=1), "num_magnitude_bins must be"),
    (lambda x: rotate(x, magnitude_bin=3, num_magnitude_bins=3), "from 0 to 2, but magnitude_bin=3"),
    (lambda x: rotate(x, magnitude_bin=node(3), num_magnitude_bins=3), "magnitude_bin must be .* 0 to 2, not 3"),
    (lambda x: rotate(x, magnitude_bin=core.signed_bin(0, node(2)), num_magnitude_bins=3), "random_sign must be"),
    (lambda x: rotate.augmentation(np.arange(4))(x, magnitude_bin=1, num_magnitude_bins=3), "lists 4 magnitudes"),
    (lambda x: rotate.augmentation((1, 2, 3)), "mag_range must be"),
    (lambda x: rotate.augmentation(param_device="tpu"), "param_device must be"),
    (
        lambda x: rotate.augmentation(mag_to_param=np.arange)(x, magnitude_bin=node(1), num_magnitude_bins=2),
        "one type and shape",
    ),
    (lambda x: augmentations.translate_x(x, magnitude_bin=1, num_magnitude_bins=3), "translate_x.*shape"),
    (lambda x: augmentations.solarize_add_shift(128), "below 128"),
    (lambda x: core.augmentation(lambda data: data), "the data and a parameter"),
    (lambda x: core.augmentation(rotate), "an augmentation already"),
    (lambda x: core.augmentation(3), "of a function"),
    (lambda x: core.select([], node(0)), "at least one"),
    (lambda x: core.select([fn.flip, fn.copy], node(2), x), "selected_op_idx must be .* 0 to 1, not 2"),
    (lambda x: core.Policy("p", 3, [[(rotate, 2, 1)]]), "probability of rotate"),
    (lambda x: core.Policy("p", 3, [[(rotate, 1, None)]]), "rotate's magnitude bin"),
    (lambda x: core.Policy("p", 3, [(rotate, 1, 1)]), "triples"),
    (lambda x: core.Policy("p", 3, [[(len, 1, 1)]]), "not an augmentation"),
    (lambda x: auto_augment.apply_auto_augment(core.Policy("p", 3, []), x), "no sub-policy"),
    (lambda x: auto_augment.apply_auto_augment(auto_augment.get_svhn_policy(), x, fill=1), "argument 'fill'"),
    (lambda x: auto_augment.auto_augment(x, "mnist"), "policy_name must be"),
    (lambda x: auto_augment.auto_augment(x, "reduced_image_net", shape=(1, 1)), "no translations"),
    (lambda x: auto_augment.auto_augment(x, shape=(1, 1), max_translate_abs=1), "use max_translate_rel"),
    (lambda x: auto_augment.auto_augment(x, max_translate_rel=1), "use max_translate_abs"),
    (lambda x: auto_augment.auto_augment(x, max_translate_abs=(1, 2, 3)), "max_translate_abs must be"),
    (lambda x: auto_augment.auto_augment(x, shape=224), "shape must be"),
    (lambda x: rand_augment.rand_augment(x, -1, 3), "n must be"),
    (lambda x: rand_augment.rand_augment(x, 1, 31), "m must be an integer from 0 to 30"),
    (lambda x: rand_augment.rand_augment(x, 1, 3, excluded=["blur"]), "excluded has 'blur'"),
    (lambda x: trivial_augment.apply_trivial_augment([], x), "at least one"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_mistakes_are_named(mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda _, data: mistake(data), PICTURE)


def test_arguments_without_effect_warn():
    with pytest.warns(UserWarning, match="n=0"):
        (output,) = run(lambda _, data: rand_augment.rand_augment(data, 0, 3), PICTURE)
    np.testing.assert_array_equal(output.samples, PICTURE)
    with pytest.warns(UserWarning, match="invert has no mag_range"):
        core.Policy("p", 3, [[(augmentations.invert, 1, 1)]])
