"""Where batches lie: in reused memory, with no needless copy, and never in memory that somebody else writes to."""

import contextlib
import gc
import multiprocessing
import os
import resource
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision.tv_tensors
from torch.utils import data
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from stoker import DataLoader, tv_tensors
from stoker._runtime.workers import parcels
from stoker._runtime.workers.arena import Arena
from stoker.transforms import v2 as T
from tests.support.loading import labels_of, numbered_set, write_numbered

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads /proc")
with_and_without_workers = pytest.mark.parametrize("workers", [0, 1])
TO_FLOAT = T.Compose([T.RandomRotation(0), T.ToDtype(torch.float32)])  # a lone conversion would be left to torch


class Made(data.Dataset):
    def __init__(self, make, count=24):
        self.make, self.count = make, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.make(index)


def transformed(index):
    return TO_FLOAT(torch.full((3, 96, 96), index, dtype=torch.uint8))


def numbers_in(images):
    return [image.unique().item() for image in images]


def find_mapping(address):
    """The inode, the offset in the file, the mapping's size and the file's name."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, _, _, _, inode, *name = line.split()
        start, end = (int(number, 16) for number in span.split("-"))
        if start <= address < end:
            return int(inode), address - start, end - start, " ".join(name)


def locate(tensor):
    """The same in all processes for shared memory."""
    inode, offset, _, _ = find_mapping(tensor.data_ptr())
    return (inode, offset) if inode else (0, tensor.data_ptr())


def as_lists(samples):
    return tuple(zip(*samples, strict=True))


class Subclass(torch.Tensor):
    pass


def make_odd_values(side):
    image = torch.arange(3.0 * side * side).view(3, side, side)
    read_only = image.numpy().copy()
    read_only.flags.writeable = False
    boxes = {"format": "XYWH", "canvas_size": (5, 7)}
    return [
        *(image, image.permute(1, 2, 0), image[:, ::2], image[0].expand(2, -1, -1), image[:0], image[0, 0, 1]),
        *(image.bfloat16(), image > 9, image.cfloat().conj(), image.to_sparse(), image.clone().requires_grad_()),
        *(image.as_subclass(Subclass), torch.nn.Parameter(image), tv_tensors.Mask(image.long())),
        tv_tensors.BoundingBoxes(image.view(-1, 4), **boxes),
        torchvision.tv_tensors.BoundingBoxes(image.view(-1, 4), **boxes),
        *(image.numpy(), image.numpy().T, image.numpy()[:, ::2], read_only, bytes(side**2 * 8)),
    ]


@pytest.mark.parametrize("side", [4, 128])
def test_any_value_crosses_without_dev_shm(side):
    (got,) = DataLoader(Made(lambda _: make_odd_values(side), 1), num_workers=1, collate_fn=lambda samples: samples[0])
    for ours, theirs in zip(got, make_odd_values(side), strict=True):
        assert type(ours) is type(theirs)
        if isinstance(ours, torch.Tensor):
            assert (ours.requires_grad, vars(ours)) == (theirs.requires_grad, vars(theirs))
            torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
            assert ours.is_sparse or not ours.is_shared()
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
            assert isinstance(ours, bytes) or ours.flags.writeable
    assert got[1].stride() == (side, 1, side * side)
    assert ("memfd:" in find_mapping(got[0].data_ptr())[3]) == (side == 128)


def test_a_batch_that_cannot_be_pickled_raises():
    with pytest.raises(TypeError, match="pickle"):
        list(DataLoader([0], num_workers=1, collate_fn=lambda _: threading.Lock()))


@with_and_without_workers
@pytest.mark.parametrize("collate_fn", [None, lambda samples: data.default_collate(samples) + 0])
def test_memory_is_reused_but_never_that_of_a_held_batch(workers, collate_fn):
    loader = DataLoader(Made(transformed, 80), 2, num_workers=workers, collate_fn=collate_fn)
    # How many blocks are needed at once depends on timing, and spare ones are dropped and made again.
    assert not workers or len({locate(batch) for batch in loader}) < len(loader) // 2
    descriptors = len(os.listdir("/proc/self/fd"))
    held = [batch[1:, 0] for _ in range(2) for batch in loader]
    assert numbers_in(held) == [*range(1, 80, 2)] * 2
    assert len(os.listdir("/proc/self/fd")) < descriptors + 20


@pytest.mark.parametrize("share", [0, 1e6])
def test_persistent_workers_give_memory_up_if_that_is_cheap(monkeypatch, share):
    monkeypatch.setattr("stoker._frontends.vision.loading.workers._MIN_SHRINKING_SECONDS", 0)
    monkeypatch.setattr("stoker._runtime.workers.arena._REGAINING_SHARE", share)
    dataset = Made(lambda index: torch.full((2**20 + 1,), float(index)), 5)
    loader = DataLoader(dataset, 1, num_workers=2, persistent_workers=True)
    for _ in range(2):
        first, *others = loader
        assert numbers_in([first, *others]) == [*range(5)]
        inodes = {str(locate(batch)[0]) for batch in others}
        del others
        for process in [os.getpid(), *(child.pid for child in multiprocessing.active_children())] if share else ():
            assert inodes.isdisjoint(Path(f"/proc/{process}/maps").read_text().split())
        assert share or inodes <= {*Path("/proc/self/maps").read_text().split()}
        assert numbers_in([first]) == [0]


def test_a_spare_block_stays_while_getting_it_again_would_cost_more():
    arena = Arena(shared=True, patience=1)
    held, spare = arena.take(2**16), arena.find_block(arena.take(2**16).ctypes.data)
    spare.cost = 1000
    assert [number for _ in range(4) for number in arena.tick()] == [0]
    spare.cost = 0
    assert arena.tick() == [spare.number] and len(held)


def test_a_forked_child_keeps_the_batch_that_it_inherits():
    epoch = iter(DataLoader(Made(transformed, 40), 2, num_workers=1))
    held, (reading, writing) = next(epoch), os.pipe()
    if (child := os.fork()) == 0:
        os.read(reading, 1)
        os._exit(int(held.numpy().max()))
    del held
    for _ in epoch:
        pass
    os.write(writing, b"x")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    os.close(reading), os.close(writing)


@with_and_without_workers
def test_after_a_fork_neither_process_sees_the_others_writes(workers):
    side = 512  # a block of huge pages
    epoch = iter(DataLoader(Made(lambda index: torch.full((3, side, side), index + 1.0), 16), 2, num_workers=workers))
    held, (reading, writing) = next(epoch).numpy(), os.pipe()
    if (child := os.fork()) == 0:
        held[0] = 7
        os.read(reading, 1)
        os._exit(int(held[1].max()))
    held[1] = 9
    rest = [number for batch in epoch for number in batch[:, 0, 0, 0].tolist()]
    os.write(writing, b"x")
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(reading), os.close(writing)
    assert (status, held[0].max(), held[1].min(), rest) == (2, 1, 9, [*range(3, 17)])


def count_blocks():
    return Path("/proc/self/maps").read_text().count("batch of stoker")


def test_a_fork_at_each_step_makes_nothing_pile_up():
    before, counts = count_blocks(), []
    for step, images in enumerate(DataLoader(Made(transformed, 16), 1, num_workers=1)):
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        assert numbers_in(images) == [step]
        counts.append(count_blocks() - before)
    assert max(counts) <= 12


def test_many_held_batches_take_one_mapping_each(monkeypatch):
    monkeypatch.setattr(parcels, "_MAX_LOANS", 4)
    before, held = count_blocks(), list(DataLoader(Made(transformed), num_workers=1))
    assert [numbers_in(batch) for batch in held] == [[number] for number in range(24)]
    assert count_blocks() - before <= 24 + 4


@with_and_without_workers
def test_a_batch_that_has_gone_through_a_queue_stays(workers):
    queue, received = multiprocessing.Queue(), []
    for images in DataLoader(Made(transformed), 2, num_workers=workers):
        queue.put(images)
        received.append(queue.get())
    queue.close()
    assert [number for images in received for number in numbers_in(images)] == [*range(24)]


def test_a_small_part_pins_no_large_block():
    def collate(samples):
        images = data.default_collate(samples)
        return images[3], images[:, 0, 0, 0]

    ((image, labels),) = DataLoader(Made(transformed), 24, num_workers=1, collate_fn=collate)
    assert find_mapping(image.data_ptr())[2] < 2 * image.nbytes and "memfd" not in find_mapping(labels.data_ptr())[3]
    assert numbers_in([image]) == [3] and labels.tolist() == [*range(24)]


@pytest.mark.parametrize("limit", [resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE])
def test_a_worker_that_gets_no_shared_memory_loses_nothing(limit):
    def set_limit(_):
        os.close(lowest := os.dup(0))
        resource.setrlimit(limit, (lowest + 3,) * 2)

    loader = DataLoader(Made(transformed, 8), 2, num_workers=1, worker_init_fn=set_limit, on_error="skip")
    assert [number for images in loader for number in numbers_in(images)] == [*range(8)]


def test_more_tensors_than_descriptors():
    dataset = Made(lambda index: (torch.full((2**14,), index),), 1200)

    def limit_descriptors(_):
        resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 200,) * 2)

    batches = list(DataLoader(dataset, 300, num_workers=1, collate_fn=as_lists, worker_init_fn=limit_descriptors))
    assert [int(row[-1]) for (rows,) in batches for row in rows] == [*range(1200)]


@with_and_without_workers
@pytest.mark.parametrize("way", ["each", "together", "stream"])
def test_results_are_written_into_the_batch(workers, way):
    def make(index):
        first, second = transformed(index), transformed(index + 1)
        return {"views": [first, second], "same": first, "at": torch.tensor([locate(first), locate(second)])}

    class Together(Made):
        def __getitems__(self, indices):
            firsts, seconds = ([transformed(index + more) for index in indices] for more in (0, 1))
            pairs = zip(firsts, seconds, strict=True)
            return [{"views": pair, "same": pair[0], "at": torch.tensor([*map(locate, pair)])} for pair in pairs]

    class Stream(data.IterableDataset):
        def __iter__(self):
            return map(make, range(24))

    dataset = {"each": Made(make), "together": Together(make), "stream": Stream()}[way]
    for number, batch in enumerate(DataLoader(dataset, 4, num_workers=workers)):
        for more, view in enumerate(batch["views"]):
            assert [list(locate(row)) for row in view] == batch["at"][:, more].tolist()
            assert numbers_in(view) == [4 * number + more + row for row in range(4)]
            view.zero_()
        assert numbers_in(batch["same"]) == [4 * number + row for row in range(4)]


@with_and_without_workers
@pytest.mark.parametrize("is_stream", [False, True])
def test_other_codes_tensors_do_not_pile_up(workers, is_stream):
    alive = weakref.WeakSet()

    def make(index):
        alive.add(image := torch.full((3, 96, 96), index))
        return {"views": (image, image.mT) if index >= 8 else [image], "alive": len(alive)}

    class Stream(data.IterableDataset):
        def __iter__(self):
            return map(make, range(12))

    batches = list(DataLoader(Stream() if is_stream else Made(make, 12), 4, num_workers=workers))
    assert [batch["alive"].tolist() for batch in batches[:2]] == [[1] * 4] * 2
    assert numbers_in(torch.cat([view for batch in batches for view in batch["views"]])) == [*range(12), *range(8, 12)]


def test_a_workers_collections_leave_inherited_objects_alone():
    inherited = []
    dataset = Made(lambda _: any(item is inherited for item in gc.get_objects()), 1)
    assert list(DataLoader(dataset, None, num_workers=1)) == [False] and dataset[0]


def test_loose_results_and_a_collations_cross_in_place():
    dataset = Made(lambda index: (image := transformed(index), locate(image)))
    for images, places in list(DataLoader(dataset, 4, num_workers=1, collate_fn=as_lists))[1:]:
        assert tuple(map(locate, images)) == places

    def collate(samples):
        stacked = data.default_collate(samples)[0]
        changed = TO_FLOAT(stacked.byte())
        return [(tensor, locate(tensor)) for tensor in (stacked, changed)]

    for batch in DataLoader(dataset, 4, num_workers=1, collate_fn=collate):
        assert all(locate(tensor) == place for tensor, place in batch)


def test_batches_that_take_turns_at_a_few_sizes_are_written_in_place():
    def make(index):
        image = TO_FLOAT(torch.zeros(3, 96, 96 + index // 4 % 3, dtype=torch.uint8))
        return image, image.data_ptr()

    placed = [images.data_ptr() == addresses[0] for images, addresses in DataLoader(Made(make, 36), 4)]
    assert all(placed[3:])


def test_results_that_miss_the_batch_leave_the_arena():
    dataset = Made(lambda index: ((image := transformed(index)) + 0, locate(image)[0]), 80)
    assert sum(bool(inodes.any()) for _, inodes in DataLoader(dataset, 4, num_workers=1)) <= 4


@with_and_without_workers
@pytest.mark.parametrize("collate_fn", [None, list])
def test_samples_that_the_data_set_keeps_are_not_the_batchs(workers, collate_fn):
    cache = {}

    def make(index):
        return cache.setdefault(index, transformed(index)) if index > 7 else transformed(index)

    options = {"num_workers": workers, "persistent_workers": workers > 0, "collate_fn": collate_fn}
    loader = DataLoader(Made(make), 4, **options)
    for _ in range(2):
        images = [image for batch in loader for image in batch]
        assert numbers_in(images) == [*range(24)]
        for image in images if workers or not collate_fn else ():
            image.zero_()


@with_and_without_workers
def test_a_substitute_never_shows_the_failed_sample(workers):
    def make(index):
        image = transformed(index)
        if index % 3 == 0:
            raise OSError("late")
        return image, index

    with pytest.warns(UserWarning, match="Skipped"):
        for images, labels in DataLoader(Made(make), 4, num_workers=workers, on_error="skip"):
            assert numbers_in(images) == labels.tolist() and (labels % 3).all()


@with_and_without_workers
def test_the_users_entries_get_real_tensors_of_their_own(monkeypatch, tmp_path, workers):
    class Scan:
        def __init__(self, index):
            self.pixels = transformed(index)

    def collate_scans(scans, collate_fn_map):
        return collate([scan.pixels for scan in scans], collate_fn_map=collate_fn_map).add_(1) - scans[0].pixels

    monkeypatch.setitem(default_collate_fn_map, Scan, collate_scans)
    assert [numbers_in(batch) for batch in DataLoader(Made(Scan, 8), 4, num_workers=workers)] == [[1, 2, 3, 4]] * 2
    monkeypatch.setitem(default_collate_fn_map, torch.Tensor, lambda batch, collate_fn_map: len(batch))
    assert list(DataLoader(Made(transformed, 3), 2, num_workers=workers)) == [2, 1]
    compiled = DataLoader(numbered_set(write_numbered(tmp_path), "engine"), 6, num_workers=workers)
    assert [count for count, _ in compiled] == [6, 4]


@pytest.fixture
def pinned(monkeypatch):
    """A stand-in for a GPU. It lists each pinned copy, with the thread that made it."""
    copies, storages, empty = [], [], torch.empty

    def allocate(*shape, pin_memory=False, **options):
        tensor = empty(*shape, **options)
        storages.extend([tensor.untyped_storage()] * pin_memory)
        return tensor

    def pin(tensor, *device):
        if any(tensor.untyped_storage() is storage for storage in storages):
            return tensor
        copies.append((tensor.clone(), threading.current_thread()))
        return copies[-1][0]

    monkeypatch.setattr(torch, "empty", allocate)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    answers = {"is_available": True, "current_accelerator": None, "current_device_index": 0, "set_device_index": None}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.accelerator, name, lambda *arguments, answer=answer, **options: answer)
    return copies


@pytest.mark.parametrize(
    ("way", "options"),
    [("engine", {}), ("engine", {"num_workers": 1, "worker_init_fn": id}), ("processes", {"num_workers": 1})],
)
def test_pinning_happens_on_another_thread(tmp_path, pinned, way, options):
    batches = list(DataLoader(numbered_set(write_numbered(tmp_path), way), 5, pin_memory=True, **options))
    assert labels_of(batches) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert {tensor.data_ptr() for batch in batches for tensor in batch} == {copy.data_ptr() for copy, _ in pinned}
    assert threading.current_thread() not in {thread for _, thread in pinned}


def test_without_workers_only_the_users_results_are_pinned_by_the_caller(tmp_path, pinned):
    dataset = numbered_set(write_numbered(tmp_path), "engine")
    dataset.target_transform = int
    assert labels_of(DataLoader(dataset, 10, pin_memory=True)) == [[*range(10)]]
    assert [(copy.ndim, thread is threading.current_thread()) for copy, thread in pinned] == [(4, False), (1, True)]
    ((images, _),) = DataLoader(dataset, 10, pin_memory=True, collate_fn=lambda batch: data.default_collate(batch))
    assert images.data_ptr() == pinned[2][0].data_ptr()


def test_without_workers_tensors_are_collated_in_pinned_memory(pinned):
    dataset = Made(lambda index: (transformed(index), torch.full((5,), index), np.full(3, index, "f2"), index), 10)
    batches = list(DataLoader(dataset, 4, pin_memory=True))
    assert [[*map(numbers_in, batch)] for batch in batches] == [[[*range(at, min(at + 4, 10))]] * 4 for at in (0, 4, 8)]
    assert [copy.data_ptr() for copy, _ in pinned] == [batch[3].data_ptr() for batch in batches]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_pinned_rows_outlast_their_upload():
    uploads = []
    for batch in DataLoader(Made(transformed), 4, pin_memory=True):
        assert batch.is_pinned()
        torch.cuda._sleep(10**8)
        uploads.append(batch[1:].cuda(non_blocking=True))
    assert numbers_in(torch.cat(uploads).cpu()) == [number for number in range(24) if number % 4]


def with_views(samples):
    whole = torch.stack(samples)
    return whole[:, 1], whole, whole[1:].view(torch.int32), whole[:0]


@with_and_without_workers
@pytest.mark.parametrize("length", [5, 50_000])
def test_views_in_a_batch_share_its_memory(workers, length):
    dataset = Made(lambda index: torch.arange(2.0 * length).reshape(2, -1) + index, 8)
    options = {"batch_size": 4, "num_workers": workers, "collate_fn": with_views}
    for got, expected in zip(DataLoader(dataset, **options), data.DataLoader(dataset, **options), strict=True):
        got[1].add_(1), expected[1].add_(1)
        assert all(map(torch.equal, got, expected))
