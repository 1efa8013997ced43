"""The PyTorch iterators: their arguments, their tensors, and counting without `reader_name`."""

import gc
import inspect
import itertools
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import stoker
from stoker import fn, types
from stoker._core.enums import DALI_TYPES
from stoker._io.readers.files import FileSource
from tests.support.numbered import epoch, flat, label_pipeline, numbers, pipeline_of, write_files
from tests.support.parity import _feed, real_dali, require

torch = require("torch")
from stoker.plugin import pytorch as plugin  # noqa: E402
from stoker.plugin.pytorch import DALIGenericIterator, DALIRaggedIterator, LastBatchPolicy  # noqa: E402

FILL, DROP, PARTIAL = LastBatchPolicy
pytestmark = pytest.mark.filterwarnings("ignore:Please set `reader_name`")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("files"), 26)


@pytest.fixture(scope="module")
def libraries():
    return (stoker, plugin), (real_dali(), require("nvidia.dali.plugin.pytorch"))


def array_pipeline(samples, graph=lambda node: [node], lib=stoker):
    return pipeline_of(lambda: graph(_feed(lib, samples, "")), len(samples), lib)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_torch_is_imported_only_by_its_plugin():
    code = "import sys, stoker, stoker.plugin.base_iterator; assert 'torch' not in sys.modules\n"
    result = python(code + "sys.modules['torch'] = None; import stoker.plugin.pytorch")
    assert "pip install 'stoker[torch]'" in result.stderr.splitlines()[-1]
    assert stoker.plugin.pytorch is plugin


@pytest.mark.parametrize(
    "name", ["DALIGenericIterator", "DALIClassificationIterator", "DALIRaggedIterator", "feed_ndarray"]
)
def test_signatures_match_dali(libraries, name):
    ours, theirs = (
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for _, module in libraries
    )
    assert ours == theirs


def test_constants_match_dali(libraries):
    theirs = libraries[1][1]
    assert list(map(repr, LastBatchPolicy)) == list(map(repr, theirs.LastBatchPolicy))
    for dali_type, torch_type in theirs.to_torch_type.items():
        assert plugin.to_torch_type[types.DALIDataType[dali_type.name]] is torch_type


@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
@pytest.mark.parametrize(("size", "pipes", "batch_size"), [(10, 1, 4), (8, 1, 4), (7, 1, 2), (26, 2, 4), (19, 3, 2)])
def test_counting_by_size_matches_dali(libraries, files, size, pipes, batch_size, policy):
    def observe(lib, module, pad, auto_reset):
        shards = [
            label_pipeline(files[:size], batch_size, lib, num_shards=pipes, shard_id=shard, pad_last_batch=pad)
            for shard in range(pipes)
        ]
        iterator = module.DALIGenericIterator(
            shards, ["label"], size, None, auto_reset, None, False, pad, module.LastBatchPolicy[policy]
        )
        for number in range(5):
            yield len(iterator), iterator.size, iterator._num_gpus, iterator.batch_size
            for step in iterator:
                yield [numbers(entry["label"]) for entry in step], iterator._counter
            if number % 2 and not auto_reset:
                iterator.reset()

    for pad, auto_reset in itertools.product((False, True), repeat=2):
        ours, theirs = (list(observe(*library, pad, auto_reset)) for library in libraries)
        assert ours == theirs, (pad, auto_reset)


def test_reset_cannot_leave_a_counted_epoch(files):
    iterator = DALIGenericIterator(label_pipeline(files[:6], 2), ["label"], size=6)
    next(iterator)
    with pytest.warns(UserWarning, match="reset.. is ignored"):
        iterator.reset()
    assert epoch(iterator) == [[2, 3], [4, 5]]


@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
@pytest.mark.parametrize("pad", [False, True])
def test_what_subclasses_read_matches_dali(libraries, files, policy, pad):
    def observe(lib, module):
        pipe = label_pipeline(files, 4, lib, num_shards=4, shard_id=1, pad_last_batch=pad)
        iterator = module.DALIGenericIterator(
            pipe, ["label"], reader_name="reader", last_batch_policy=module.LastBatchPolicy[policy]
        )
        iterator.next()
        assert iterator._pipes == [pipe]
        names = "size _size _counter _num_gpus batch_size output_map _size_no_pad _shards_num _reader_name _auto_reset"
        return [getattr(iterator, name) for name in (*names.split(), "_last_batch_padded", "_first_batch")]

    assert observe(*libraries[0]) == observe(*libraries[1])


def test_a_subclass_can_override_init_next_and_len(files):
    class Loader(plugin.DALIClassificationIterator):
        def __init__(self, pipe):
            self._size = self.batch_size = self._epoch = None
            super().__init__(pipe, reader_name="reader", last_batch_policy=PARTIAL, auto_reset=True)
            self.offset = 100

        def __next__(self):
            (entry,) = super().__next__()
            return numbers(entry["data"] + self.offset), numbers(entry["label"])

        def __len__(self):
            return self._size // self.batch_size

    loader = Loader(pipeline_of(lambda: fn.readers.file(files=files[:3], name="reader"), 2))
    assert list(loader) == [loader.next(), next(loader)] == [([100, 101], [0, 1]), ([102], [2])]
    assert len(loader) == 2


@pytest.mark.parametrize("mode", [{"size": 2}, {"reader_name": "reader"}])
@pytest.mark.parametrize("auto_reset", [True, "yes", "True", False, None, "no", "False"])
def test_auto_reset(files, auto_reset, mode):
    iterator = DALIGenericIterator(label_pipeline(files[:2], 2), ["label"], auto_reset=auto_reset, **mode)
    assert epoch(iterator) == [[0, 1]]
    assert (next(iterator, None) is not None) == (auto_reset in (True, "yes", "True"))


@pytest.mark.parametrize(("fill", "last"), [(True, [2, 0]), (False, [2])])
def test_fill_last_batch(files, fill, last):
    with pytest.warns(DeprecationWarning, match="last_batch_policy"):
        iterator = DALIGenericIterator(label_pipeline(files[:3], 2), ["label"], 3, fill_last_batch=fill)
    assert epoch(iterator) == [[0, 1], last]


@pytest.mark.parametrize("prepare", [True, False])
def test_prepare_first_batch(files, monkeypatch, prepare):
    fetched, fetch = threading.Event(), FileSource.fetch
    monkeypatch.setattr(FileSource, "fetch", lambda *arguments: fetched.set() or fetch(*arguments))
    iterator = DALIGenericIterator(label_pipeline(files, 2), ["label"], prepare_first_batch=prepare)
    assert fetched.wait(30 if prepare else 0.05) == prepare
    assert numbers(next(iterator)[0]["label"]) == [0, 1]


def test_without_size_or_reader_name_it_is_endless(files):
    pipe = label_pipeline(files[:3], 2)
    iterator = DALIGenericIterator(pipe, ["label"])
    assert flat(epoch(itertools.islice(iterator, 30))) == [0, 1, 2] * 20
    assert iterator.size == -1
    assert iterator
    with pytest.raises(TypeError, match="no length"):
        len(iterator)
    with pytest.raises(RuntimeError, match="iterator"):
        pipe.run()
    with pytest.warns(UserWarning, match="DROP has no effect"):
        DALIGenericIterator(pipe, ["label"], last_batch_policy=DROP)


class EndingPipeline(stoker.Pipeline):
    """Ends after two batches. A reset before it has said so does nothing."""

    def __init__(self, files):
        super().__init__(2, 1)
        self.files, self.calls = files, 0

    def define_graph(self):
        return fn.readers.file(files=self.files, name="reader")[1]

    def _peek_outputs(self):
        self.calls += 1
        if self.calls > 2:
            raise StopIteration
        return super()._peek_outputs()

    def reset(self):
        if self.calls > 2:
            self.calls = 0


@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("mode", [{}, {"size": 4}, {"size": 100}, {"reader_name": "reader"}])
def test_a_pipeline_that_ends_ends_the_epoch(files, mode, auto_reset):
    iterator = DALIGenericIterator(EndingPipeline(files[:4]), ["label"], auto_reset=auto_reset, **mode)
    assert [epoch(list(iterator)) for _ in range(3)] == [[[0, 1], [2, 3]]] * 3


@pytest.mark.parametrize("asynchronous", [True, False])
def test_an_interrupt_uses_up_nothing(files, monkeypatch, asynchronous):
    sent, release, fetch = threading.Event(), threading.Event(), FileSource.fetch

    def interrupting_fetch(source, context, samples):
        if samples[0] == 4 and not sent.is_set():
            sent.set()
            threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGUSR1)).start()
            release.wait(30)
        return fetch(source, context, samples)

    monkeypatch.setattr(FileSource, "fetch", interrupting_fetch)
    settings = {"options": {"exec_async": asynchronous}, "num_shards": 2, "stick_to_shard": True}
    pipes = [label_pipeline(files[:8], 2, shard_id=shard, **settings) for shard in range(2)]
    iterator = DALIGenericIterator(pipes, ["label"], reader_name="reader", prepare_first_batch=False)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            next(iterator)
    finally:
        signal.signal(signal.SIGUSR1, before)
        release.set()
    assert [[numbers(entry["label"]) for entry in step] for step in iterator] == [[[0, 1], [4, 5]], [[2, 3], [6, 7]]]


def test_a_dropped_iterator_frees_its_pipeline(files):
    iterator = DALIGenericIterator(label_pipeline(files, 2), ["label"], reader_name="reader")
    (entry,) = next(iterator)
    pipe = weakref.ref(iterator._pipes[0])
    del iterator
    gc.collect()
    assert pipe() is None
    assert numbers(entry["label"]) == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (lambda pipe: {"pipelines": []}, ValueError, "empty"),
        (lambda pipe: {"pipelines": pipe}, TypeError, "call a pipeline_def"),
        (lambda pipe: {"pipelines": [pipe()] * 2, "size": 4}, ValueError, "twice"),
        (lambda pipe: {"pipelines": [pipe(), pipe(3)], "size": 4}, ValueError, r"batch_size.*\[2, 3\]"),
        (lambda pipe: {"pipelines": [pipe(), pipe()]}, ValueError, "need reader_name or size"),
        (lambda pipe: {"pipelines": [pipe(), pipe(num_shards=2)], "reader_name": "reader"}, ValueError, "num_shards"),
        (lambda pipe: {"output_map": ["a", "a"]}, ValueError, "twice"),
        (lambda pipe: {"output_map": ["a", "b"]}, ValueError, "the pipeline has 1"),
        (lambda pipe: {"output_map": 10}, TypeError, "output_map=10"),
        (lambda pipe: {"output_types": ["sparse"]}, ValueError, "output_types"),
        (lambda pipe: {"output_types": ["dense", "dense"]}, ValueError, "output_types"),
        (lambda pipe: {"size": 0}, ValueError, "size=0"),
        (lambda pipe: {"size": "reader"}, TypeError, "size='reader'"),
        (lambda pipe: {"size": 4, "reader_name": "reader"}, ValueError, "size=4 cannot"),
        (lambda pipe: {"last_batch_padded": True, "reader_name": "reader"}, ValueError, "last_batch_padded"),
        (lambda pipe: {"reader_name": "Reader"}, KeyError, "'Reader'.*'reader'"),
        (lambda pipe: {"auto_reset": "maybe"}, ValueError, "auto_reset='maybe'"),
        (lambda pipe: {"last_batch_policy": "drop"}, ValueError, "last_batch_policy='drop'"),
    ],
)
def test_wrong_arguments(files, arguments, kind, message):
    def pipe(batch_size=2, **reader):
        return label_pipeline(files, batch_size, **reader)

    with pytest.raises(kind, match=message):
        DALIRaggedIterator(**({"pipelines": pipe(), "output_map": ["label"]} | arguments(pipe)))


@pytest.mark.parametrize(("dtype", "dali_type"), DALI_TYPES.items())
def test_tensors_share_the_batchs_memory(monkeypatch, dtype, dali_type):
    samples = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    pipe = array_pipeline(list(samples), lambda node: [fn.cast(node + 1, dtype=dali_type)])
    delivered, next_outputs = [], pipe._peek_outputs
    monkeypatch.setattr(pipe, "_peek_outputs", lambda: delivered.append(next_outputs()) or delivered[-1])
    tensor = next(DALIGenericIterator(pipe, ["data"]))[0]["data"]
    assert tensor.dtype == plugin.to_torch_type[dali_type]
    assert tensor.data_ptr() == delivered[0][0].as_array().ctypes.data
    np.testing.assert_array_equal(tensor.numpy(), (samples + 1).astype(dtype), strict=True)


def test_tensors_stay_valid_and_can_be_written(files):
    def graph():
        label = fn.readers.file(files=files)[1]
        doubled = label * 2
        return label, label, doubled, doubled, types.Constant(np.array([5], np.int32))

    kept = [entry for (entry,) in itertools.islice(DALIGenericIterator(pipeline_of(graph, 1), list("abcde")), 20)]
    for tensor in flat(entry.values() for entry in kept):
        tensor += 1
    expected = [[n + 1, n + 1, 2 * n + 1, 2 * n + 1, 6] for n in range(20)]
    assert [flat(map(numbers, entry.values())) for entry in kept] == expected


RAGGED = [np.arange(rows * 2, dtype=np.float32).reshape(rows, 2) for rows in (1, 3, 2)]


def test_a_ragged_output_is_an_error_that_names_it():
    with pytest.raises(RuntimeError, match=r"'boxes'.*\(1, 2\) and \(3, 2\).*DALIRaggedIterator"):
        next(DALIGenericIterator(array_pipeline(RAGGED), ["boxes"]))


def test_ragged_outputs_match_dali(libraries):
    def observe(lib, module):
        kind = module.DALIRaggedIterator
        pipe = array_pipeline([sample.ravel() for sample in RAGGED], lambda node: [node + 1, node + 2, node[0]], lib)
        tags = [kind.SPARSE_LIST_TAG, kind.SPARSE_COO_TAG, kind.DENSE_TAG]
        return next(kind(pipe, ["list", "coo", "dense"], output_types=tags))

    torch.testing.assert_close(observe(*libraries[0]), observe(*libraries[1]), rtol=0, atol=0)


def test_sparse_samples_may_have_several_axes():
    (entry,) = next(DALIRaggedIterator(array_pipeline(RAGGED), ["boxes"], output_types=["sparse_coo"]))
    padded = [np.pad(sample, ((0, 3 - len(sample)), (0, 0))).tolist() for sample in RAGGED]
    assert entry["boxes"].to_dense().tolist() == padded


def test_a_partial_ragged_batch_is_cut():
    tags = [DALIRaggedIterator.SPARSE_LIST_TAG]
    ((entry,),) = DALIRaggedIterator(array_pipeline(RAGGED), ["boxes"], 2, None, tags, last_batch_policy=PARTIAL)
    assert [tensor.tolist() for tensor in entry["boxes"]] == [sample.tolist() for sample in RAGGED[:2]]


@pytest.mark.filterwarnings("ignore:The pipeline runs on the CPU")
def test_only_gpu_outputs_move_and_only_if_there_is_a_gpu():
    pipe = array_pipeline([np.ones(2)], lambda node: [node, node.gpu()])
    (entry,) = next(DALIGenericIterator(pipe, ["host", "device"]))
    assert [tensor.is_cuda for tensor in entry.values()] == [False, torch.cuda.is_available()]
    assert entry["device"].tolist() == [[1, 1]]


def test_feed_ndarray(files):
    (labels,) = label_pipeline(files, 3).run()
    for source in (labels, labels.as_tensor()):
        target = torch.zeros(3, 1, dtype=torch.int32)
        assert plugin.feed_ndarray(source, target) is target
        assert numbers(target) == [0, 1, 2]
    with pytest.raises(TypeError, match=r"int32.*float32"):
        plugin.feed_ndarray(labels, torch.zeros(3, 1))
    with pytest.raises(ValueError, match=r"\[3, 1\].*\[3, 2\]"):
        plugin.feed_ndarray(labels, torch.zeros(3, 2, dtype=torch.int32))


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize(("policy", "size", "last"), [(FILL, 7, [6, 6, 6]), (PARTIAL, 7, [6]), (PARTIAL, 9, [6])])
def test_a_source_of_samples_may_end_within_a_counted_batch(asynchronous, policy, size, last):
    def source(info):
        if info.idx_in_epoch >= 7:
            raise StopIteration
        return np.array(info.idx_in_epoch)

    pipe = stoker.pipeline_def(lambda: fn.external_source(source, batch=False))(batch_size=3, exec_async=asynchronous)
    steps = DALIGenericIterator(pipe, ["x"], size=size, last_batch_policy=policy, auto_reset=True)
    for _ in range(3):
        assert [step[0]["x"].tolist() for step in steps] == [[0, 1, 2], [3, 4, 5], last]


def test_writing_into_listed_samples_leaves_the_sources_arrays():
    arrays = [np.zeros(1), np.zeros(2)]
    pipe = stoker.pipeline_def(lambda: fn.external_source(lambda: arrays, no_copy=True))(batch_size=2)
    next(DALIRaggedIterator(pipe, ["x"], output_types=[DALIRaggedIterator.SPARSE_LIST_TAG]))[0]["x"][0].add_(1)
    assert arrays[0].tolist() == [0]
