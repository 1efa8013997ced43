"""Going on after an interrupt, wherever it lands, gives what an undisturbed run gives."""

import itertools
import signal
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import DataError, fn
from stoker._runtime.user_code.replay import Replay
from stoker._runtime.user_code.sources import Iteration
from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy
from tests.support.interrupts import count_points, interrupt_at
from tests.support.numbered import label_pipeline, numbers, pipeline_of, write_files

# How many points of a call each test tries, evenly spread. A large number tries all.
POINTS = count_points(8)
MODES = {"prefetched": {}, "on the caller": {"exec_async": False}}
modes = pytest.mark.parametrize("options", MODES.values(), ids=MODES)


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, 10)


def attempt(function):
    try:
        return function()
    except (StopIteration, DataError, ZeroDivisionError) as raised:
        return type(raised).__name__


def call_through(function, point, error=KeyboardInterrupt):
    """Calls it, and again if it was interrupted. Returns what it gave or raised, and the probe."""
    with interrupt_at(point, error) as probe:
        outcome = attempt(function)
    return attempt(function) if probe.escaped else outcome, probe


def assert_survives(script, error=KeyboardInterrupt, points=POINTS):
    """`script(call)` makes its calls through `call`, and returns a list. Each run interrupts them all at one point."""
    probes = []

    def run(point):
        def call(function):
            outcome, probe = call_through(function, point, error)
            probes.append(probe)
            return outcome

        probes.clear()
        return script(call)

    expected = script(attempt)
    assert run(10**9) == expected
    counts = sorted(probe.points for probe in probes)
    typical, most = counts[len(counts) // 2], counts[-1]
    assert most > 5
    spread = {*np.linspace(0, most, min(points, most + 1), dtype=int), *np.linspace(0, typical, points, dtype=int)}
    for point in sorted(spread):
        assert run(point) == expected, (point, [probe.where for probe in probes])
    return expected


def show(outcome):
    if isinstance(outcome, str):
        return outcome
    return [numbers(item["label"] if isinstance(item, dict) else item) for item in outcome]


def run_epochs(pipe, call, steps):
    seen = []
    for _ in range(steps):
        seen.append(show(call(pipe.run)))
        if seen[-1] == "StopIteration":
            call(pipe.reset)
    return seen


@modes
@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, TimeoutError])
def test_a_reader_and_its_checkpoints(files, options, error):
    def script(call):
        pipe, seen = label_pipeline(files, 2, options=options), []
        for _ in range(3):
            seen += [show(call(pipe.run)), call(pipe.state_dict)["offset"]]
        return seen

    assert assert_survives(script, error, POINTS // 2) == [[[0, 1]], 2, [[2, 3]], 4, [[4, 5]], 6]


@modes
@pytest.mark.parametrize("seed", [1, 2])
def test_loading_a_state(files, options, seed):
    other = label_pipeline(files, 2, options={"seed": seed})
    other.run()
    state = other.state_dict()

    def script(call):
        pipe = label_pipeline(files, 2, options=options)
        pipe.schedule_run()
        call(lambda: pipe.load_state_dict(state))
        return [show(pipe.run()), pipe.seed]

    assert assert_survives(script) == [[[2, 3]], seed]


class Counting:
    """An iterator that reuses its buffer, and fails at 3."""

    def __init__(self, batched):
        self.batched, self.buffer = batched, np.zeros(1, np.int64)

    def __iter__(self):
        self.numbers = iter(range(5))
        return self

    def __next__(self):
        self.buffer[0] = number = next(self.numbers)
        1 / (number - 3)
        return [self.buffer, self.buffer] if self.batched else self.buffer


def doubling(sample):
    sample *= 2
    return sample


def from_index(info):
    if info.idx_in_epoch >= 5:
        raise StopIteration
    return np.int64(10 * info.epoch_idx + info.idx_in_epoch)


GRAPHS = {
    "samples": lambda: [fn.external_source(Counting(False), batch=False, cycle="raise")],
    "batches": lambda: [fn.external_source(Counting(True), cycle="quiet"), fn.random.uniform()],
    "function of the index": lambda: [fn.external_source(from_index, batch=False)],
    "two generators": lambda: [fn.external_source(np.full(2, n) for n in range(99)) for _ in range(2)],
    "written into": lambda: [
        fn.python_function(fn.external_source([np.full(2, n) for n in range(9)]), function=doubling)
    ],
    "on threads": lambda: [
        fn.python_function(fn.external_source(from_index, batch=False), function=doubling, parallel="threads")
    ],
}


@modes
@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_external_sources(graph, options):
    expected = assert_survives(lambda call: run_epochs(pipeline_of(graph, 2, **options), call, 6))
    assert len({str(batch) for batch in expected}) > 2


@pytest.mark.parametrize(("cycle", "expected"), [("raise", "StopIteration"), ("quiet", 0)])
def test_an_iteration_loses_no_item_and_no_error(cycle, expected):
    def script(call):
        iteration = Iteration(Counting(False), cycle)
        source = SimpleNamespace(callback=iteration, import_outputs=lambda item: int(item[0]))

        def pull(replay):
            replay.rewind()
            return replay()

        return [call(partial(pull, Replay(source))) for _ in range(6)]

    assert assert_survives(script, points=1000) == [0, 1, 2, "ZeroDivisionError", 4, expected]


def test_debug_mode(files):
    def script(call):
        source = Counting(True)

        @stoker.pipeline_def(batch_size=2, num_threads=1, seed=1, debug=True)
        def define():
            return (
                fn.readers.file(files=files)[1],
                fn.external_source(source, cycle="raise"),
                fn.external_source(name="x"),
            )

        pipe = define()
        for number in range(5):
            pipe.feed_input("x", np.full(2, number))
        return run_epochs(pipe, call, 5)

    assert assert_survives(script)[2:] == [[[4, 5], [2, 2], [2, 2]], "ZeroDivisionError", [[8, 9], [4, 4], [4, 4]]]


@modes
def test_a_graph_is_defined_once(options):
    class Drawing(stoker.Pipeline):
        def define_graph(self):
            return fn.random.uniform()

    def script(call):
        return [show(call(Drawing(2, 1, seed=1, **options).run)), stoker.Pipeline.current()]

    assert assert_survives(script)[1] is None


@modes
def test_fed_data(options):
    def script(call):
        pipe, seen = pipeline_of(lambda: [fn.external_source(name=name) for name in "ab"], 1, **options), []
        for number in range(3):
            data = np.array([number])
            call(lambda data=data: pipe.feed_input("a", data))
            seen.append(show(call(lambda data=data: pipe.run(b=data))))
        return seen

    assert assert_survives(script) == [[[0], [0]], [[1], [1]], [[2], [2]]]


@modes
def test_iter_setup_never_feeds_half_a_batch(options):
    class Feeding(stoker.Pipeline):
        number = 0

        def define_graph(self):
            return [fn.external_source(name=name) for name in "ab"]

        def iter_setup(self):
            self.feed_input("a", np.array([self.number]))
            self.feed_input("b", np.array([self.number]))
            self.number += 1

    def script(call):
        pipe = Feeding(1, 1, **options)
        pipe.build()
        return run_epochs(pipe, call, 3)

    assert assert_survives(script) == [[[0], [0]], [[1], [1]], [[2], [2]]]


ITERATORS = {
    "fill": {"reader_name": "reader", "auto_reset": True},
    "partial": {"reader_name": "reader", "last_batch_policy": LastBatchPolicy.PARTIAL, "prepare_first_batch": False},
    "counted drop": {"size": 10, "last_batch_policy": LastBatchPolicy.DROP, "auto_reset": True},
}


@modes
@pytest.mark.filterwarnings("ignore:.*size")
@pytest.mark.parametrize("settings", ITERATORS.values(), ids=ITERATORS)
def test_an_iterator_over_two_pipelines(files, options, settings):
    def make():
        pipes = [label_pipeline(files[:9], 2, options=options, num_shards=2, shard_id=shard) for shard in range(2)]
        return DALIGenericIterator(pipes, ["label"], **settings)

    def script(call):
        iterator, seen = make(), []
        for step in range(6):
            seen.append(show(call(iterator.next)))
            if seen[-1] == "StopIteration" and "auto_reset" not in settings:
                call(iterator.reset)
            if step == 0:
                state = call(iterator.state_dict)
        call(lambda: iterator.load_state_dict(state))
        return [*seen, show(call(iterator.next))]

    expected = assert_survives(script)
    assert "StopIteration" in expected
    assert expected[-1] == expected[1]


@modes
def test_an_iterator_over_sources_that_end(options):
    def script(call):
        pipes = [pipeline_of(GRAPHS[name], 2, **options) for name in ("samples", "function of the index")]
        iterator = DALIGenericIterator(
            pipes, ["label"], size=99, auto_reset=True, last_batch_policy=LastBatchPolicy.PARTIAL
        )
        return [show(call(iterator.next)) for _ in range(5)]

    first, failed, last, end, again = assert_survives(script)
    assert (first, failed, last, end) == ([[0, 1], [0, 1]], "ZeroDivisionError", [[4], [4]], "StopIteration")
    assert again == [[0, 1], [10, 11]]


@pytest.mark.parametrize("auto_reset", [False, True])
def test_a_state_saved_at_an_interrupt_resumes_with_the_awaited_step(files, auto_reset):
    def make():
        pipes = [label_pipeline(files[:4], 2, num_shards=2, shard_id=shard) for shard in range(2)]
        return DALIGenericIterator(pipes, ["label"], reader_name="reader", auto_reset=auto_reset)

    def script(call):
        iterator, seen = make(), []
        states = []

        def step():
            if states:
                iterator.load_state_dict(states.pop())
            try:
                return iterator.next()
            except KeyboardInterrupt:
                states.append(iterator.state_dict())
                raise

        for _ in range(3):
            seen.append(show(call(step)))
        return seen

    assert assert_survives(script)[:2] == [[[0, 1], [2, 3]], "StopIteration"]


@modes
@pytest.mark.parametrize("reader_name", ["reader", None])
def test_a_handler_saves_a_state_in_the_middle_of_a_step_and_goes_on(files, options, reader_name):
    def source(info):
        if info.iteration == 2:
            raise StopIteration
        return np.full(3, 10 * info.epoch_idx + info.iteration)

    def make():
        def graph():
            return fn.readers.file(files=files, name="reader")[1], fn.external_source(source, batch_info=True)

        pipe = pipeline_of(graph, 3, **options)
        return DALIGenericIterator(pipe, ["label", "index"], reader_name=reader_name, auto_reset=True)

    def take(iterator):
        step = attempt(iterator.next)
        return step if isinstance(step, str) else [numbers(values) for values in step[0].values()]

    iterator, resumed, states = make(), make(), []
    expected = [take(iterator) for _ in range(5)]
    assert expected[2] == "StopIteration"
    for point in range(0, 500, max(1, 500 // POINTS)):
        iterator = make()
        for index in range(4):
            with interrupt_at(point, instead=lambda saved=iterator: states.append(saved.state_dict())) as probe:
                assert take(iterator) == expected[index], probe.where
            if states:
                resumed.load_state_dict(states.pop())
                # A state from after the epoch's end is at the start of the next.
                assert take(resumed) in expected[index : 4 if index == 2 else index + 1], probe.where


@pytest.mark.slow
def test_a_generator_in_a_worker_process():
    def generate():
        yield from ([np.int64(number)] for number in itertools.count())

    pipe = pipeline_of(lambda: [fn.external_source(generate, batch=True, parallel=True)], 1, exec_async=False)
    seen = [show(call_through(pipe.run, point)[0]) for point in range(150)]
    assert seen == [[[number]] for number in range(150)]


def test_a_generator_that_an_interrupt_has_ended_is_reported():
    def generate():
        yield np.zeros(1)
        signal.raise_signal(signal.SIGUSR1)
        yield np.zeros(1)

    pipe = pipeline_of(lambda: [fn.external_source(generate)], 1, exec_async=False)
    pipe.run()
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            pipe.run()
    finally:
        signal.signal(signal.SIGUSR1, before)
    with pytest.raises(RuntimeError, match="interrupt landed inside the source's generator"):
        pipe.run()


def test_a_state_is_saved_while_the_awaited_batch_hangs():
    class TimedOutError(Exception):
        pass

    def source(iteration):
        if iteration == 1:
            asked.wait(30)
            while not release.wait(0.01):  # again, in case one comes just before the caller goes to sleep
                if not fired:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return np.array([iteration])

    def handle(*_):
        if not fired and pipe._get_runner().build().is_awaited:
            fired.append(True)
            raise TimedOutError

    asked, release, fired = threading.Event(), threading.Event(), []
    pipe = pipeline_of(lambda: [fn.external_source(source)], 1)
    pipe.run()
    before = signal.signal(signal.SIGUSR1, handle)
    try:
        asked.set()
        with pytest.raises(TimedOutError):
            pipe.run()
        assert pipe.state_dict()["source_iteration"] == 1
    finally:
        release.set()
        seen = show(pipe.run())
        signal.signal(signal.SIGUSR1, before)
    assert seen == [[1]]


def test_images_are_the_same_after_an_interrupt_in_the_first_run(tmp_path):
    paths = [str(tmp_path / name) for name in ("0.jpg", "1.png", "2.bmp", "3.jpg")]
    for number, path in enumerate(paths):
        Image.fromarray(np.random.default_rng(number).integers(0, 255, (20, 24, 3), np.uint8)).save(path)

    def graph():
        images = fn.decoders.image(fn.readers.file(files=paths, random_shuffle=True)[0])
        return [fn.crop_mirror_normalize(fn.random_resized_crop(images, size=4), mirror=fn.random.coin_flip())]

    def script(call):
        pipe = pipeline_of(graph, 2, exec_async=False, image_cache_bytes=10**6)
        return run_epochs(pipe, call, 3)

    assert len({str(batch) for batch in assert_survives(script)}) == 3
