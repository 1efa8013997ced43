import itertools
import runpy
import subprocess
import sys

import numpy as np
import pytest

from tests.support.parity import random_images, real_dali, require, run
from tests.support.paths import EXAMPLES


def two_views(library, folder, tmp_path, **options):
    require("torch")
    source = (EXAMPLES / "two_views.py").read_text().replace("from stoker", f"from {library}")
    (script := tmp_path / f"{library.replace('.', '_')}_views.py").write_text(source)
    return runpy.run_path(str(script))["make_loader"](folder, size=32, **options)


@pytest.mark.slow
def test_two_views_has_the_statistics_of_the_same_code_on_dali(photo_folder, tmp_path):
    real_dali()
    found = {}
    for library in ("stoker", "nvidia.dali"):
        batches = [step[0] for step in itertools.islice(two_views(library, photo_folder, tmp_path, batch_size=60), 25)]
        found[library] = {name: np.concatenate([batch[name].numpy() for batch in batches]) for name in batches[0]}
    ours, theirs = found.values()
    assert {name: (a.shape, a.dtype) for name, a in ours.items()} == {n: (a.shape, a.dtype) for n, a in theirs.items()}
    assert np.bincount(ours["label"].ravel()).tolist() == [500, 500, 500]
    for name in ("first", "second"):
        for measure in (
            lambda x: x.mean(axis=(1, 2, 3)),
            lambda x: x.std(axis=(1, 2, 3)),
            lambda x: np.abs(np.diff(x)).mean(axis=(1, 2, 3)),
            lambda x: x.std(axis=1).mean(axis=(1, 2)),
        ):
            assert require("scipy.stats").ks_2samp(measure(ours[name]), measure(theirs[name])).pvalue > 1e-4


@pytest.mark.filterwarnings("ignore:The pipeline runs on the CPU")
def test_two_views_written_for_the_gpu_gives_the_same_batches(photo_folder, tmp_path):
    (on_cpu,), (on_gpu,) = (next(two_views("stoker", photo_folder, tmp_path, device=d)) for d in ("cpu", "gpu"))
    for name, tensor in on_cpu.items():
        assert tensor.equal(on_gpu[name].cpu())


@pytest.mark.slow
def test_two_views_runs_as_a_script(photo_folder):
    require("torch")
    done = subprocess.run([sys.executable, EXAMPLES / "two_views.py", photo_folder], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("(32, 3, 224, 224)") == 6


@pytest.mark.parametrize("language", ["python", pytest.param("numba", marks=pytest.mark.slow), "cpp"])
def test_mean_filters(language):
    if language == "numba":
        require("numba")
    mean_filter = runpy.run_path(str(EXAMPLES / "mean_filter" / f"in_{language}.py"))["mean_filter"]
    images = random_images()
    radii = [np.int32(index % 4) for index in range(len(images))]
    fixed, varying = run(lambda lib, x, r: (mean_filter(x), mean_filter(lib.fn.flip(x), radius=r)), images, radii)
    assert fixed.layout == varying.layout == "HWC"

    def expected(image, radius):
        side = 2 * radius + 1
        return require("scipy.ndimage").uniform_filter(image.astype(float), (side, side, 1), mode="nearest").round()

    for image, radius, first, second in zip(images, radii, fixed.samples, varying.samples, strict=True):
        np.testing.assert_array_equal(first, expected(image, 1))
        np.testing.assert_array_equal(second, expected(image[:, ::-1], radius))
