"""What the three data sets over record files share."""

import io
import pickle
import threading

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms.v2 as V
from torch.utils.data import ConcatDataset, Subset

import stoker
from stoker import albumentations as A
from stoker import datasets
from stoker._lazy.contexts import make_sample_context
from stoker.transforms import v2 as T
from tests.support.loading import labels_of, unchanged, write_numbered
from tests.support.record_sets import FORMATS, make_meta, make_samples, make_set, write_records
from tests.support.stores import WebServer

SAMPLES = make_samples()
CROP = T.Compose([T.RandomCrop(8), T.ToImage()])
CALLED = T.Compose([T.RandomCrop(8), T.ToImage(), unchanged])
each_format = pytest.mark.parametrize("format", FORMATS)
each_way = pytest.mark.parametrize("transform", [CROP, CALLED], ids=["compiled", "called"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("records")
    for format in FORMATS:
        write_records(root, format, SAMPLES)
    return root


@pytest.fixture(scope="module")
def server(folder):
    with WebServer(folder) as server:
        yield server


def open_set(format, *arguments, **options):
    return getattr(datasets, format)(*arguments, **options)


def is_compiled(loader):
    return loader.explain().startswith("Everything is compiled")


@each_format
def test_a_sample_is_its_image_and_its_label(format, folder):
    dataset = open_set(format, folder)
    assert len(dataset) == 12 and set(dataset.fields) == {"png", "cls", "txt", "json"}
    for index in 0, 7, -1, np.int32(3), torch.tensor(6):
        image, label = dataset[index]
        assert (type(label), label) == (int, SAMPLES[index]["cls"])
        assert np.array_equal(image, PIL.Image.open(io.BytesIO(SAMPLES[index]["png"])))
    with pytest.raises(IndexError, match="no sample 12 among 12"):
        dataset[12]


@each_format
def test_targets_take_the_shape_that_was_asked_for(format, folder):
    assert open_set(format, folder, target="txt")[7][1] == "café 7\n"
    assert open_set(format, folder, target="nothing;json")[7][1] == make_meta(7)
    wanted = ["json.width", "json.tags.0", "cls:float", "txt:bytes", "__index__"]
    assert open_set(format, folder, target=wanted)[7][1] == (39, "a", 7.0, "café 7\n".encode(), 7)
    dataset = open_set(format, folder, image="jpg;png", target={"key": "__key__", "file": "__url__"})
    key = "key007" if format == "WebDataset" else f"{dataset.files[1].rpartition('/')[2]}/1"
    assert dataset[7][1] == {"key": key, "file": dataset.files[1]}


@each_format
def test_the_default_target_is_never_a_guess(format, tmp_path):
    def only(**names):
        return [{"png": sample["png"], **{new: sample[old] for new, old in names.items()}} for sample in SAMPLES]

    assert make_set(tmp_path / "a", format, only(json="json", txt="txt"))[2][1] == "café 2\n"
    assert make_set(tmp_path / "b", format, only())[2][1] == 2
    with pytest.raises(ValueError, match=r"name one with target=.*The samples have .*'fine'"):
        make_set(tmp_path / "c", format, only(fine="cls"))
    with pytest.raises(ValueError, match=r"'(jpg|png)' and '(jpg|png)' may each be the image"):
        make_set(tmp_path / "d", format, only(jpg="png", cls="cls"))


@each_format
@pytest.mark.parametrize("arguments", [{"image": "jpg"}, {"image": "txt"}, {"target": "label"}, {"target": "cls.a"}])
def test_a_wrong_field_lists_the_right_ones(format, arguments, folder):
    with pytest.raises(ValueError, match=rf"{format}: .*'{next(iter(arguments.values()))}'.*The samples have .*'json'"):
        open_set(format, folder, **arguments)


@pytest.mark.parametrize("format", ["WebDataset", "TFRecord"])
def test_a_field_that_was_not_seen_is_read_when_its_type_is_given(format, tmp_path):
    samples = [SAMPLES[0]] * 99
    samples[40] = SAMPLES[0] | {"rank": 7, "note": b"rare"}
    dataset = open_set(format, write_records(tmp_path, format, samples, files=3))
    with pytest.raises(ValueError, match="If only a few samples have it, add its type, as in 'note:str'"):
        dataset.read_field("note")
    assert dataset.read_field("note:str") == [None] * 40 + ["rare"] + [None] * 58
    assert open_set(format, tmp_path, target=["rank:int", "note:bytes"])[40][1] == (7, b"rare")


def test_only_stokers_own_types_are_registered_for_collation():
    entries = torch.utils.data._utils.collate.default_collate_fn_map
    added = [key for key, entry in entries.items() if getattr(entry, "__module__", "").startswith("stoker")]
    assert added and all(key.__module__.startswith("stoker") for key in added)


@each_format
def test_every_loader_collates_alike(format, folder):
    transform = T.Compose([T.CenterCrop(8), T.ToImage()])
    dataset = open_set(format, folder, transform, target=["cls", "txt", "json", "json.tags"])
    loader = stoker.DataLoader(dataset, 4)
    assert is_compiled(loader)
    for images, (labels, captions, metas, tags) in (
        next(iter(one)) for one in (loader, torch.utils.data.DataLoader(dataset, 4))
    ):
        assert labels_of([(images, labels)]) == [[0, 1, 2, 3]]
        assert captions == tuple(f"café {number}\n" for number in range(4))
        assert metas == [make_meta(number) for number in range(4)] and type(metas[0]) is dict
        assert tags == [[], ["a"], ["a", "a"], []]
    captioned = open_set(format, folder, transform, target="txt")
    assert next(iter(stoker.DataLoader(captioned, 4)))[1] == captions


@pytest.mark.parametrize(
    "transform",
    [
        T.Compose([T.RandomResizedCrop(8), T.ToImage()]),
        V.Compose([V.RandomResizedCrop(8), V.PILToTensor()]),
        A.Compose([A.RandomCrop(8, 8), A.HorizontalFlip()]),
    ],
    ids=["stoker", "torchvision", "albumentations"],
)
def test_all_formats_and_a_folder_compile_together(transform, folder, tmp_path):
    own = transform if not isinstance(transform, V.Compose) else T.Compose([T.RandomResizedCrop(8), T.PILToTensor()])
    parts = [Subset(open_set(format, folder, transform), [11, 3, 5]) for format in FORMATS]
    dataset = ConcatDataset([*parts, datasets.ImageFolder(write_numbered(tmp_path, 2), own)])
    loader = stoker.DataLoader(dataset, 11, shuffle=True)
    assert is_compiled(loader)
    assert sorted(labels_of(loader)[0]) == sorted([0, 1, *[11, 3, 5] * len(FORMATS)])


@each_format
def test_the_draws_are_those_of_a_list_of_the_same_files(format, folder):
    listed = datasets.ImageList([sample["png"] for sample in SAMPLES], transform=CROP)
    batches = [
        next(iter(stoker.DataLoader(dataset, 12, shuffle=True, generator=torch.Generator().manual_seed(1))))
        for dataset in (open_set(format, folder, CROP), listed)
    ]
    assert all(map(torch.equal, *batches))


FAULTS = {
    "png": (b"\x89PNG\r\n\x1a\nno", "PNG"),
    "txt": (b"caf\xe9", "'txt'.*UTF-8"),
    "json": (b'{"width": ', "its 'json' is not valid JSON"),
    "cls": (None, "its 'cls' is missing or null"),
}


@each_format
@each_way
@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_bad_field_makes_a_bad_sample(format, transform, tmp_path):
    samples = make_samples()
    for number, (name, (value, _)) in enumerate(FAULTS.items(), 7):
        samples[number] = {k: v for k, v in (samples[number] | {name: value}).items() if v is not None}
    dataset = make_set(tmp_path, format, samples, transform=transform, target=["cls", "txt", "json"])
    for number, (_, cause) in enumerate(FAULTS.values(), 7):
        for load in dataset.__getitem__, lambda index: next(iter(stoker.DataLoader(Subset(dataset, [0, index]), 2))):
            with pytest.raises(stoker.DataError, match=cause) as caught:
                load(number)
            assert dataset.files[1] in caught.value.source and isinstance(caught.value, OSError)
            assert format != "WebDataset" or f"key{number:03}" in caught.value.source
    loader = stoker.DataLoader(dataset, 6, on_error="skip")
    for images, (labels, captions, metas) in loader:
        (numbers,) = labels_of([(images, labels)])
        assert [*zip(captions, metas, strict=True)] == [(f"café {n}\n", make_meta(n)) for n in numbers]
    assert len(loader.skipped) == 4


class Doubled(datasets.WebDataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return CROP(image), 2 * label


class Wrapper(torch.utils.data.Dataset):
    def __init__(self, dataset):
        self.dataset = dataset

    def __len__(self):
        return len(self.dataset)

    def __getitem__(self, index):
        return self.dataset[index]


@pytest.mark.slow
def test_a_batch_is_one_fetch_however_it_is_asked_for(server):
    url = f"{server.url}/part-00.tar"
    plain, doubled = datasets.WebDataset(url, CALLED, target=["cls", "txt"]), Doubled(url)
    loaders = [
        stoker.DataLoader(datasets.WebDataset(url, CROP, target=["cls", "txt"]), 6),
        *(stoker.DataLoader(dataset, 6) for dataset in (plain, doubled, ConcatDataset([plain]), Wrapper(plain))),
        *(torch.utils.data.DataLoader(dataset, 6) for dataset in (plain, Subset(doubled, range(6)))),
    ]
    for loader in loaders:
        server.requests.clear()
        ((images, _),) = loader
        assert len(server.requests) == 1 and images[:, 0, 0, 0].tolist() == [0, 10, 20, 30, 40, 50]
    assert next(iter(loaders[2]))[1].tolist() == [0, 2, 4, 6, 8, 10]
    assert "Fused into one program" in loaders[2].explain()
    assert ["waits for its remote records" in loader.explain() for loader in loaders[:2]] == [False, True]


@pytest.mark.parametrize("kind", ["records", "list"])
def test_more_batches_wait_for_remote_data(kind, tmp_path):
    write_records(tmp_path, "WebDataset", SAMPLES)
    (tmp_path / "a.png").write_bytes(SAMPLES[0]["png"])
    together = threading.Barrier(6, timeout=20)
    with WebServer(tmp_path) as server:
        if kind == "records":
            dataset = datasets.WebDataset(f"{server.url}/part-00.tar", CROP)
        else:
            dataset = datasets.ImageList([f"{server.url}/a.png?{number}" for number in range(6)], transform=CROP)
        server.interfere = lambda handler: together.wait() < 0
        assert len(list(stoker.DataLoader(dataset, 1))) == 6 and not together.broken


@each_format
def test_remote_files_are_found_and_read(format, server, folder):
    local = open_set(format, folder)
    suffix = local.files[0].rpartition(".")[2]
    for pattern in f"part-{{00..01}}.{suffix}", f"*.{suffix}", "":
        dataset = open_set(format, f"{server.url}/{pattern}", CROP)
        assert dataset._describe_files() == local._describe_files()
    assert labels_of(stoker.DataLoader(dataset, 12)) == [[*range(12)]]


@each_format
def test_a_pickle_names_no_private_module(format, folder):
    dataset = open_set(format, folder, target=["json", "cls"])
    stored = pickle.dumps([dataset, dataset[5][1]])
    copy, target = pickle.loads(stored)
    assert b"stoker._" not in stored and copy[5][1] == target == (make_meta(5), 5)


def test_a_copy_does_not_scan_the_shards_again(server):
    dataset = datasets.WebDataset(f"{server.url}/part-{{00,01}}.tar")
    server.requests.clear()
    assert pickle.loads(pickle.dumps(dataset))[11][1] == 11 and len(server.requests) == 1


def keep_captions(samples):
    return torch.utils.data.default_collate([(image, label) for image, (label, _) in samples]), samples[0][1][1]


@pytest.mark.slow
def test_workers_run_the_users_code(folder):
    dataset = ConcatDataset([open_set(format, folder, CROP, list, target=["cls", "txt"]) for format in FORMATS])
    loader = stoker.DataLoader(dataset, 12, collate_fn=keep_captions, num_workers=2, persistent_workers=True)
    for _ in range(2):
        batches, captions = zip(*loader, strict=True)
        assert labels_of(batches) == [[*range(12)]] * len(FORMATS) and set(captions) == {"café 0\n"}


@each_format
def test_a_state_knows_the_files(format, folder, tmp_path):
    loader = stoker.DataLoader(open_set(format, folder, CROP), 4, shuffle=True)
    next(batches := iter(loader))
    state = loader.state_dict()
    moved = stoker.DataLoader(make_set(tmp_path / "same", format, SAMPLES, transform=CROP), 4, shuffle=True)
    rest = labels_of(batches)
    moved.load_state_dict(state)
    assert labels_of(moved) == rest
    other = make_set(tmp_path / "other", format, [*SAMPLES[:-1], SAMPLES[0] | {"txt": b"x" * 20000}], transform=CROP)
    with pytest.raises(ValueError, match="another data set"):
        stoker.DataLoader(other, 4, shuffle=True).load_state_dict(state)


@each_format
def test_a_field_of_all_samples(format, tmp_path):
    samples = make_samples()
    samples[3]["json"] = b"null"
    dataset = make_set(tmp_path, format, samples)
    widths = [None if number == 3 else 32 + number for number in range(12)]
    assert dataset.read_field("json.width") == widths and dataset.read_field("cls") == [*range(12)]
    np.testing.assert_array_equal(dataset._read_numbers(["width", "cls"]), np.array([widths, range(12)], float).T)
    with pytest.raises(ValueError, match=r"no sample has a number for 'height'.*there are 'width', 'tags'"):
        dataset._read_numbers(["height"])
    starts, failures = dataset._read_image_starts(make_sample_context(), np.array([1, 8]), 100)
    assert not failures and [start[:100].tobytes() for start in starts.samples()] == [
        samples[n]["png"][:100] for n in (1, 8)
    ]
