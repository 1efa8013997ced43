import time

import numpy as np
import pytest
import torch

import stoker
from stoker import fn, pipeline_def
from stoker._core import profile as profile
from stoker._core.profile import PLANNING, READING, Activity, Profile, call_timed, record_into
from stoker._io.readers.files import FileSource
from stoker._runtime.profiling.advice import Capacity, diagnose
from stoker.datasets import ImageFolder
from stoker.transforms import v2

NAP = 0.05

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*on one thread")]


def nap(value):
    time.sleep(NAP)
    return value


def stats_of(folder, change=lambda images: images, batches=4, between=0.0, threads=2):
    @pipeline_def(batch_size=4, num_threads=threads)
    def define():
        images = fn.decoders.image(fn.readers.file(file_root=str(folder))[0])
        return change(fn.resize(images, size=[64, 64]))

    pipe = define()
    for _ in range(batches):
        pipe.run()
        time.sleep(between)
    return pipe.stats()


def seconds_of(stats, word):
    (seconds,) = [seconds for name, seconds in stats.parts.items() if word in name]
    return seconds


def test_time_goes_to_the_operator_that_spent_it(photo_folder):
    def change(images):
        blurred = fn.gaussian_blur(fn.warp_affine(images, matrix=[0.1, 0, 0, 0, 0.1, 0], size=[640, 640]), sigma=20.0)
        return blurred, fn.flip(images[:2, :2])

    stats = stats_of(photo_folder, change)
    assert (stats.batches, stats.samples) == (4, 16)
    assert seconds_of(stats, "gaussian_blur") > 3 * seconds_of(stats, "flip")
    assert all(stats.seconds[kind] > 0 for kind in ("reading", "decoding", "operators"))
    assert stats.seconds["user code"] == 0
    assert sum(stats.parts.values()) == pytest.approx(sum(stats.seconds.values()))
    assert "test_stats.py:" in str(stats)


def test_fused_operators_are_named_together(photo_folder):
    stats = stats_of(photo_folder, lambda images: fn.cast(stoker.math.sqrt(images), dtype=stoker.types.INT16))
    assert any(" + cast" in name for name in stats.parts), stats.parts


def test_a_slow_model(photo_folder):
    stats = stats_of(photo_folder, between=0.5)
    assert stats.bottleneck == "model"
    assert stats.waiting < 0.15 < 1.5 <= stats.elapsed


def test_a_slow_disk(photo_folder, monkeypatch):
    fetch = FileSource.fetch
    monkeypatch.setattr(FileSource, "fetch", lambda *arguments: time.sleep(0.3) or fetch(*arguments))
    stats = stats_of(photo_folder)
    assert (stats.bottleneck, "disk" in stats.advice) == ("reading", True)
    assert stats.seconds["reading"] >= 1.2


@pytest.mark.parametrize(("parallel", "advice"), [(False, 'pass parallel="threads"'), ("threads", "mostly waits")])
def test_a_slow_function(photo_folder, parallel, advice):
    stats = stats_of(photo_folder, lambda images: fn.python_function(images, function=nap, parallel=parallel))
    assert (stats.bottleneck, advice in stats.advice, stats.advice.split()[0]) == ("user code", True, "nap")
    assert 16 * NAP <= seconds_of(stats, "nap") == stats.seconds["user code"]
    assert stats.seconds["planning"] < 8 * NAP


def test_a_slow_source_and_reset():
    pipe = pipeline_def(lambda: fn.external_source(lambda: nap(np.zeros((1, 2)))))(batch_size=1)
    assert (pipe.stats().bottleneck, "0 samples" in str(pipe.stats())) == ("unknown", True)
    for _ in range(5):
        pipe.run()
    assert "parallel=True" in pipe.stats(reset=True).advice
    pipe.run()
    assert pipe.stats().batches == 1


@pytest.mark.parametrize(("cpu", "advice"), [(10, "holds the GIL"), (78, "Make that cheaper"), (0.5, "mostly waits")])
def test_cpu_time_tells_what_a_function_on_threads_does(cpu, advice):
    totals = {Activity("user code", "f", mode="threads", parallelism=8): (80.0, cpu), READING: (1.0, 0.0)}
    assert advice in diagnose(totals, Capacity(8), 10.0, 9.0)[1]


def test_hidden_latency_is_not_blamed_and_an_unexplained_wait_is_admitted():
    totals = {READING: (60.0, 0.0), Activity("decoding", "decoding"): (19.0, 0.0)}
    assert diagnose(totals, Capacity(2, reads=18), 10.0, 9.0)[0] == "decoding"
    bottleneck, advice = diagnose(totals, Capacity(2, reads=18, uses_gpu=True), 100.0, 90.0)
    assert (bottleneck, "GPU" in advice) == ("unknown", True)


def test_a_span_excludes_those_inside_it():
    with record_into(Profile(shares_gil=False)) as profile:
        call_timed(PLANNING, lambda: [call_timed(READING, time.sleep, 0.2) for _ in range(2)])
    totals = profile.totals()
    assert totals[PLANNING][0] < 0.2 < 0.4 <= totals[READING][0]


def loader_of(folder, *steps, **options):
    transform = v2.Compose([v2.Resize((32, 32)), *steps, v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    return stoker.DataLoader(torch.utils.data.Subset(ImageFolder(folder, transform), [0, 1] * 4), 2, **options)


def test_a_compiled_loader_counts_all_epochs_but_not_the_time_between(photo_folder):
    loader = loader_of(photo_folder, v2.GaussianBlur(5))
    list(loader)
    time.sleep(1)
    list(loader)
    stats = loader.stats()
    assert (stats.batches, stats.samples, stats.seconds["user code"]) == (8, 16, 0)
    assert min(seconds_of(stats, word) for word in ("GaussianBlur", "Resize", "reading")) > 0
    assert stats.elapsed - stats.waiting < 0.9


@pytest.mark.parametrize("workers", [0, 2])
def test_the_figures_of_a_called_data_set_come_back(photo_folder, workers):
    loader = loader_of(photo_folder, v2.Lambda(lambda image: time.sleep(0.2) or image), num_workers=workers)
    list(loader)
    stats = loader.stats()
    assert (stats.samples, stats.bottleneck, "Lambda" in stats.advice) == (8, "user code", True)
    assert seconds_of(stats, "Lambda") >= 1.6
    assert min(seconds_of(stats, "Resize"), stats.seconds["reading"], stats.seconds["decoding"]) > 0


def test_a_slow_collate_fn(photo_folder):
    loader = loader_of(photo_folder, collate_fn=lambda samples: time.sleep(0.2))
    list(loader)
    assert "collate_fn" in loader.stats().advice


def test_a_data_pipe_has_figures():
    loader = stoker.DataLoader(torch.utils.data.datapipes.iter.IterableWrapper(range(3)))
    assert len(list(loader)) == loader.stats().batches == 3


def test_quick_batches_share_a_ledger(monkeypatch):
    clock, audited = [0.0], []
    monkeypatch.setattr(profile.time, "perf_counter", lambda: clock[0])

    def make(seconds):
        clock[0] += seconds
        audited.append(profile.this_thread.profile is not None)

    profiler = profile.BatchProfiler()
    totals = [profiler.run(make, seconds)[1] for seconds in (0.004, 0.004, 0.004, 1, 1, 0.004, 0.004)]
    assert audited == [True, False, False, True, True, True, False]
    assert totals[2] is totals[0] and profile.PLANNING in totals[0]
