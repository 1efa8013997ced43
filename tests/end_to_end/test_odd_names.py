"""A file's name reaches the terminal only with its control characters spelled out."""

import json
import traceback
import warnings

import numpy as np
import pytest

import stoker
from stoker import fn
from stoker._core.display import make_showable
from tests.support import images, records

ODD = "猫\x1b[2J\r\nepoch 9\x9b\u202e\u2028"
SHOWN = "猫\\x1b[2J\\r\\nepoch 9\\x9b\\u202e\\u2028"


def test_ordinary_names_stay_readable():
    ordinary = "猫\u3000café\xa0می\u200cشود 👩\u200d🔬\\1.jpg"
    assert make_showable(ordinary) == ordinary
    assert make_showable(ordinary + ODD + "\udce9\x7f") == ordinary + SHOWN + "\\udce9\\x7f"
    assert make_showable(SHOWN) == SHOWN


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / ODD).joinpath(ODD).mkdir(parents=True)
    (root / ODD / "sound.jpg").write_bytes(images.jpeg(images.picture()))
    for extension in ("jpg", "png", "npy", "mp4"):
        (root / ODD / f"{ODD}.{extension}").write_bytes(b"damaged")
    (root / "a.tar").write_bytes(records.tar([(f"{ODD}.jpg", b"damaged")]))
    listed = [{"id": 1, "file_name": f"{ODD}.jpg", "width": 1, "height": 1}]
    (root / "coco.json").write_text(json.dumps({"images": listed, "annotations": [], "categories": []}))
    return root


def run(graph, **options):
    with stoker.Pipeline(batch_size=3, num_threads=1, **options) as pipe:
        pipe.set_outputs(graph())
    pipe.run()
    return pipe


def decode(reader, **arguments):
    outputs = getattr(fn.readers, reader)(**arguments)
    return fn.decoders.image(outputs[0] if isinstance(outputs, list | tuple) else outputs)


def load(root, **options):
    from stoker import datasets, transforms

    loader = stoker.DataLoader(datasets.ImageFolder(root, transforms.ToTensor()), batch_size=3, **options)
    list(loader)
    return loader


CALLS = {
    "a batch": lambda root: run(lambda: decode("file", file_root=root)),
    "a skip": lambda root: run(lambda: decode("file", file_root=root), on_error="skip"),
    "no classes": lambda root: run(lambda: decode("file", file_root=root / ODD)),
    "no folder": lambda root: run(lambda: decode("file", file_root=root / "gone")),
    "no list": lambda root: run(lambda: decode("file", file_list=root / "a.tar")),
    "an array": lambda root: run(lambda: fn.readers.numpy(file_root=root)),
    "a video": lambda root: run(lambda: fn.readers.video(file_root=root, sequence_length=1)[0]),
    "a member": lambda root: run(lambda: decode("webdataset", paths=[root / "a.tar"], ext=["jpg"])),
    "no records": lambda root: run(lambda: decode("mxnet", path=[root / "a.tar"])),
    "coco": lambda root: run(lambda: decode("coco", file_root=root, annotations_file=root / "coco.json")),
    "a function": lambda root: run(lambda: fn.python_function(fn.readers.file(file_root=root)[0], function=np.load)),
    "a loader": load,
    "a loader's skip": lambda root: load(root, on_error="skip"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_errors_and_warnings_spell_them_out(root, call):
    said = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            call(root)
        except Exception as error:
            said = traceback.format_exception(error)
    text = "".join([*said, *(str(warning.message) for warning in caught)])
    assert SHOWN in text
    assert text.replace("\n", "").isprintable()
    assert "\nepoch 9" not in text


def test_attributes_keep_the_true_name(root):
    with pytest.warns(UserWarning, match="Skipped"):
        pipe = CALLS["a skip"](root)
    assert set(pipe.skipped) == {str(root / ODD / f"{ODD}.{kind}") for kind in ("jpg", "png")}
    assert f"{pipe.explain()}{pipe.stats()}{pipe.run()!r}".replace("\n", "").isprintable()
