import os
import pickle
import warnings
from multiprocessing import context, popen_spawn_posix
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import stoker
from stoker import datasets
from stoker.transforms import v2 as T
from tests.support.loading import labels_of, unchanged
from tests.support.parity import require
from tests.support.record_sets import make_samples, write_records

CROP = T.Compose([T.RandomCrop(8), T.ToImage()])
SAMPLES = make_samples(24)
WINDOW = 60000  # about a sixth of the data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    samples = [sample | {"number": number} for number, sample in enumerate(SAMPLES * 5)]
    samples[50]["png"] = None
    return write_records(tmp_path_factory.mktemp("parquet"), "Parquet", samples, use_dictionary=False)


@pytest.mark.slow
def test_it_reads_what_the_datasets_package_writes_as_that_does(tmp_path):
    hub = require("datasets")
    features = {
        "image": hub.Image(),
        "depth": hub.Image(),
        "label": hub.ClassLabel(names=["cat", "dog"]),
        "captions": hub.List(hub.Value("string")),
        "objects": {"area": hub.List(hub.Value("float32")), "note": hub.Value("string")},
        "is_good": hub.Value("bool"),
    }
    rows = [
        {
            "image": {"bytes": sample["png"], "path": f"{number}.png"},
            "depth": {"bytes": SAMPLES[0]["png"], "path": None},
            "label": number % 2,
            "captions": ["é"] * number,
            "objects": {"area": [0.5] * number, "note": None},
            "is_good": number == 1,
        }
        for number, sample in enumerate(SAMPLES[:3])
    ]
    expected = hub.Dataset.from_list(rows, hub.Features(features))
    expected.to_parquet(tmp_path / "train-00000-of-00001.parquet")
    names = [*features][2:]
    dataset = datasets.Parquet(tmp_path, target={name: name for name in names})
    for (image, target), row in zip(dataset, expected, strict=True):
        assert np.array_equal(image, row["image"]) and target == {name: row[name] for name in names}
    assert datasets.Parquet(tmp_path)[1][1] == 1 and dataset.classes == ["cat", "dog"]
    assert dataset.read_field("image.path") == ["0.png", "1.png", "2.png"]
    assert dataset.read_field("objects.area.1") == [None, None, 0.5]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_shuffle_within_windows_has_every_sample_and_no_warning(folder):
    dataset = datasets.Parquet(folder, CROP, target="number", window_bytes=WINDOW)
    loader = stoker.DataLoader(dataset, 4, shuffle=True, on_error="skip")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*row groups")
        numbers = torch.cat([numbers for _, numbers in loader]).tolist()
    assert set(numbers) == set(range(120)) - {50} and numbers != sorted(numbers)
    assert "decompressed (snappy)" in loader.explain().lower()


@pytest.mark.slow
def test_a_random_order_warns_without_stokers_loader_too(folder):
    dataset = datasets.Parquet(folder, window_bytes=WINDOW // 4)
    indices = [index for index in range(120) if index != 50]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [dataset[index][1] for index in indices] == [index % 24 for index in indices]
    with pytest.warns(UserWarning, match="again and again") as warned:
        for index in np.random.default_rng(0).permutation(indices):
            dataset[index]
    assert len(warned) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("window_bytes", [WINDOW, 1 << 29])
def test_workers_load_each_row_group_once_between_them(window_bytes, folder, tmp_path, monkeypatch):
    dataset = datasets.Parquet(folder, T.Compose([CROP, unchanged]), window_bytes=window_bytes)
    source, log = dataset._record_table.source, os.open(tmp_path / "log", os.O_CREAT | os.O_APPEND | os.O_WRONLY)
    fetch = source.fetch

    def note_fetch(context, samples):
        os.write(log, b"%d\n" * len(samples) % tuple(samples))
        return fetch(context, samples)

    monkeypatch.setattr(source, "fetch", note_fetch)
    monkeypatch.setattr(source, "read_ahead", None)
    loader = stoker.DataLoader(dataset, 2, num_workers=2, on_error="skip")
    labels = [label for batch in labels_of(loader) for label in batch]
    os.close(log)
    assert labels[:50] + labels[51:] == [number % 24 for number in range(120) if number != 50]
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted([*range(120), 50])
    assert len(loader.skipped) == 1 and "row 50" in loader.skipped[0]


def test_a_spawned_worker_shares_the_row_groups_and_another_copy_does_not(folder):
    dataset = datasets.Parquet(folder)
    context.set_spawning_popen(SimpleNamespace(duplicate_for_child=os.dup, DupFd=popen_spawn_posix.Popen.DupFd))
    try:
        sent = pickle.dumps(dataset)
    finally:
        context.set_spawning_popen(None)
    copies = pickle.loads(sent), pickle.loads(pickle.dumps(dataset))
    dataset._record_table._shared._ring.offer(0, lambda block: [[np.zeros(1, np.uint8)] * 2])
    assert [copy._record_table._shared._ring.lacks(0) for copy in copies] == [False, True]
    assert [copy[30][1] for copy in copies] == [6, 6]
