"""What `readers.parquet` makes of files, columns and cells."""

import datetime
import decimal
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import stoker
from stoker import fn
from stoker._io.readers.parquet.files import make_context
from tests.support.parquet_files import (
    IMAGE,
    LARGE,
    PLAIN,
    SMALL_PAGES,
    content,
    make_pipeline,
    make_table,
    open_source,
    write,
)
from tests.support.parquet_files import run_numbers as run
from tests.support.records import read_all
from tests.support.stores import WebServer


def read(paths, *columns, **arguments):
    """For each row, its cells as bytes or lists, or the cause of its failure."""
    samples = read_all("parquet", paths=paths, columns=columns, **arguments)
    return [
        sample.cause
        if isinstance(sample, stoker.DataError)
        else [cell.tobytes() if cell.dtype == np.uint8 else cell.tolist() for cell in sample]
        for sample in samples
    ]


WRITERS = {
    "plain": PLAIN,
    "plain with an index": PLAIN | SMALL_PAGES | {"write_page_index": True},
    "plain with checksums": PLAIN | SMALL_PAGES | {"write_page_checksum": True},
    "plain dictionary": {"compression": "none", "dictionary_pagesize_limit": 3 * LARGE} | SMALL_PAGES,
    "snappy": {},
    "zstd": {"compression": "zstd", "dictionary_pagesize_limit": 1, "write_page_index": True} | SMALL_PAGES,
    "gzip": {"compression": "gzip", "compression_level": 1, "use_dictionary": False},
    "lz4": {"compression": "lz4"},
    "delta": {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"} | SMALL_PAGES,
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_kind_of_page_gives_each_row_its_cell(tmp_path, writer, version):
    cells = [None if 8 <= row < 13 or row == 2 else b"" if row == 5 else content(row % 17, LARGE) for row in range(22)]
    table = pa.table({"image": pa.array([cell if cell is None else {"bytes": cell} for cell in cells], IMAGE)})
    path = write(tmp_path / "a.parquet", table, row_group_size=16, data_page_version=version, **WRITERS[writer])
    for window_bytes in 1 << 29, 2000:
        source = open_source(path, ["image"], window_bytes=window_bytes)
        batches = [source.fetch_values(make_context(), rows, ["image"]) for rows in np.arange(22).reshape(-1, 2)]
        assert batches == [([cells[row : row + 2]], {}) for row in range(0, 22, 2)]


@pytest.mark.parametrize("options", [PLAIN, {}])
def test_all_types_of_bytes_are_read_side_by_side(tmp_path, options):
    cells = [bytes([row]) * 6 for row in range(5)]
    kinds = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(6), pa.string(), pa.large_string()]
    arrays = [pa.array(cells, kind) for kind in kinds] + [
        pa.DictionaryArray.from_arrays([5, 4, 3, 2, 1], [b"unused", *cells[::-1]])
    ]
    fields = [pa.field(f"c{number}", array.type, nullable=bool(number % 2)) for number, array in enumerate(arrays)]
    path = write(tmp_path / "a.parquet", pa.table(arrays, pa.schema(fields)), **options)
    assert read(path, *(field.name for field in fields)) == [[cell] * len(fields) for cell in cells]


@pytest.mark.parametrize(
    ("array", "name", "dtype", "expected"),
    [
        (pa.array([1, None, 3], pa.int16()), "c", "int16", [1, "it is null", 3]),
        (pa.array([True, None, False]), "c", "bool", [True, "it is null", False]),
        (pa.array([np.float16(0.5), None]), "c", "float16", [0.5, "it is null"]),
        (pa.array([datetime.date(1970, 1, 3)]), "c", "int32", [2]),
        (pa.array([decimal.Decimal("1.25")]), "c", "float64", [1.25]),
        (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8())), "c", "int8", [[1, 2], "it is null", [3, 4]]),
        (pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)), "c", "float32", [[1, 2], [3, 4]]),
        (
            pa.array([[[1, 2]], [[1], [2, 3]], [], [[1, None]], [[3], [4]]]),
            "c",
            "int64",
            [[[1, 2]], "its lists differ in length, so they make no array", [], "it holds a null", [[3], [4]]],
        ),
        (pa.array([{"a": "x", "b": {"c": 1}}, None]), "c.b.c", "int64", [1, "it is null"]),
        (pa.array([[{"a": "x", "b": [1, 2]}], None, []]), "c.b", "int64", [[[1, 2]], "it is null", []]),
        (pa.array([{"a": "é", "b": [1]}]), "c", "uint8", ['{"a": "é", "b": [1]}'.encode()]),
        (pa.array([[{"a": "x"}, {"a": None}]]), "c.a", "uint8", [b'["x", null]']),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "c", "uint8", [b'[["k", 1]]']),
    ],
)
def test_other_cells_become_arrays_or_json(tmp_path, array, name, dtype, expected):
    table = pa.table({"before": [{"x": [1], "y": 2}] * len(array), "c": array})
    path = write(tmp_path / "a.parquet", table)
    wanted = [f"column {name!r}: {cell}" if isinstance(cell, str) else [cell] for cell in expected]
    assert read(path, name) == read(path, name, window_bytes=1) == wanted
    assert open_source(path, [name]).types[0].dtype == dtype


def test_an_image_without_boxes_keeps_their_width(tmp_path):
    path = write(tmp_path / "a.parquet", pa.table({"boxes": [[[1.0, 2, 3, 4]], []]}))
    assert [sample[0].shape for sample in read_all("parquet", paths=path, columns="boxes")] == [(1, 4), (0, 4)]


@pytest.mark.parametrize("options", [PLAIN, {}])
def test_a_cell_with_only_a_path_gives_that_file(tmp_path, monkeypatch, options):
    (tmp_path / "data").mkdir()
    for name in "data/near.jpg", "absolute.PNG", "working.wav":
        (tmp_path / name).write_text(name)
    monkeypatch.chdir(tmp_path)
    cells = [{"path": path} for path in ("near.jpg", str(tmp_path / "absolute.PNG"), "working.wav", "gone.jpg", None)]
    table = pa.table({"image": pa.array([*cells, {"bytes": b"own", "path": "near.jpg"}], IMAGE)})
    found = read(write(tmp_path / "data/a.parquet", table, **options), "image")
    assert found[:3] == [[b"data/near.jpg"], [b"absolute.PNG"], [b"working.wav"]]
    assert f"only the path '{tmp_path}/data/gone.jpg': the file cannot be read" in found[3]
    assert found[4:] == ["column 'image': it is null", [b"own"]]


def test_a_path_leads_neither_to_another_store_nor_to_other_kinds_of_file(tmp_path):
    for name in "a.jpg", "secret":
        (tmp_path / name).write_text(name)
    with WebServer(tmp_path) as own, WebServer(tmp_path) as other:
        links = ["a.jpg", f"{own.url}/a.jpg", f"{tmp_path}/a.jpg", f"{other.url}/a.jpg", "secret", "secret\0.jpg"]
        path = write(tmp_path / "a.parquet", pa.table({"image": pa.array([{"path": link} for link in links], IMAGE)}))
        for location, followed in (path, [0, 2]), (f"{own.url}/a.parquet", [0, 1]):
            found = read(location, "image")
            assert [row for row, cell in enumerate(found) if "may only name" not in cell] == followed
            assert [found[row] for row in followed] == [[b"a.jpg"]] * 2
        assert not other.requests


def test_a_users_own_dictionary_is_not_taken_for_damage(tmp_path):
    table = pa.table({"c": pa.DictionaryArray.from_arrays([2, 1], [b"unused", b"a", b"b"])})
    assert read(write(tmp_path / "a.parquet", table, store_schema=False), "c") == [[b"b"], [b"a"]]


def test_files_may_differ_in_layout_and_width_or_be_empty(tmp_path):
    write(tmp_path / "0.parquet", pa.table({"other": pa.nulls(0)}))
    write(tmp_path / "1.parquet", make_table([0, 1]).set_column(1, "label", pa.array([0, 1], pa.int8())))
    (tmp_path / "2.parquet").touch()
    write(tmp_path / "3.parquet", pa.table({"label": [1000], "image": [content(1000)]}), **PLAIN)
    with pa.parquet.ParquetWriter(tmp_path / "4.parquet", make_table([]).schema) as writer:
        for numbers in [], [2], [], [3]:
            writer.write_table(make_table(numbers))
    (tmp_path / "README.md").write_text("not data")
    for paths in tmp_path, f"{tmp_path}/*.parquet", sorted(tmp_path.glob("*.parquet")):
        with pytest.warns(stoker.DataWarning, match="2.parquet: the file is empty"):
            pipe = make_pipeline(paths, 5)
        assert run(pipe, 1) == [0, 1, 1000, 2, 3]
    assert pipe.run()[0][4].source_info() == f"{tmp_path}/4.parquet at row 1"


def test_mistakes_are_told_when_the_pipeline_is_built(tmp_path):
    good = write(tmp_path / "good.parquet", make_table([0]))
    (tmp_path / "cut.parquet").write_bytes(good.read_bytes()[:-1])
    for name, label in ("words", ["cat"]), ("lists", [[b"x"]]):
        write(tmp_path / f"{name}.parquet", make_table([0]).set_column(1, "label", pa.array(label)))
    write(tmp_path / "unlabelled.parquet", make_table([0]).drop_columns("label"))
    write(tmp_path / "none.parquet", make_table([]))
    for names, kind, words in [
        ("good unlabelled", ValueError, "unlabelled.parquet' has no column 'label'. Its columns are 'image', 'image.b"),
        ("good words", ValueError, "words.parquet' has string in its column 'label'"),
        ("good cut", ValueError, "cut.parquet' cannot be read: it is not Parquet, or was cut short"),
        ("good gone", FileNotFoundError, "gone.parquet"),
        ("lists", ValueError, "'label' holds bytes inside a list"),
        ("none", ValueError, "there are no samples"),
    ]:
        with pytest.raises(kind, match=words):
            make_pipeline([tmp_path / f"{name}.parquet" for name in names.split()], 1)
    with pytest.raises(ValueError, match="columns is empty"):
        read(good)


def test_resuming_warns_of_a_file_that_has_changed(tmp_path):
    checkpoint = make_pipeline(path := write(tmp_path / "a.parquet", make_table([0, 1])), 1).checkpoint()
    write(path, make_table([1, 0]))
    with pytest.warns(stoker.DataWarning, match="changed since the checkpoint"):
        make_pipeline(path, 1, {"checkpoint": checkpoint})


def test_other_class_names_in_a_later_file_are_reported(tmp_path):
    for number, names in enumerate([["cat", "dog"], ["dog", "cat"]]):
        features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": names}}}}
        table = make_table([number]).replace_schema_metadata({"huggingface": json.dumps(features)})
        write(tmp_path / f"{number}.parquet", table)
    with pytest.warns(stoker.DataWarning, match="1.parquet: its column 'label' has other class names"):
        make_pipeline(tmp_path, 1)


@pytest.mark.slow
def test_a_file_from_datasets_decodes_like_its_folder(tmp_path, photo_folder):
    import datasets

    paths = sorted(photo_folder.glob("*/*"))
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=list("abc")))
    columns = {"image": [path.read_bytes() for path in paths], "label": [int(path.parent.name[-1]) for path in paths]}
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "a.parquet")

    @stoker.pipeline_def(batch_size=len(paths))
    def both():
        cells, labels = stoker.ops.readers.Parquet(paths=tmp_path, columns=["image", "label"])()
        files, classes = fn.readers.file(file_root=photo_folder)
        return fn.decoders.image(cells), fn.decoders.image(files), labels, classes

    ours, theirs, labels, classes = both().run()
    assert all(np.array_equal(ours.at(row), theirs.at(row)) for row in range(len(paths)))
    assert labels.as_array().tolist() == classes.as_array().ravel().tolist()


@pytest.mark.slow
def test_pyarrow_is_needed_only_by_this_reader():
    script = """
import sys
sys.modules["pyarrow"] = None
import stoker
stoker.pipeline_def(lambda: stoker.fn.readers.parquet(paths="a", columns="b"), batch_size=1)().build()
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "pip install 'stoker[parquet]'" in errors.splitlines()[-1]
