"""No sample is lost, repeated or unpaired, whatever interrupts a run. `--seeds` makes the search longer."""

import random

import pytest

from tests.end_to_end.model.machine import Machine
from tests.end_to_end.model.subjects import IteratorSubject, LoaderSubject, PipelineSubject

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
subjects = pytest.mark.parametrize("subject", [PipelineSubject, IteratorSubject, LoaderSubject])


def pytest_generate_tests(metafunc):
    seeds = metafunc.config.getoption("seeds")
    metafunc.parametrize("seed", range(seeds if metafunc.function is test_on_threads else -(-seeds // 6)))


@subjects
def test_on_threads(subject, seed, tmp_path):
    rng = random.Random(seed)
    Machine(subject(rng, with_processes=False), rng, tmp_path).run(150)


@subjects
def test_in_worker_processes(subject, seed, tmp_path):
    rng = random.Random(-1 - seed)
    Machine(subject(rng, with_processes=True), rng, tmp_path).run(60)
