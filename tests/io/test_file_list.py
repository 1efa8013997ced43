import csv
import io
import os
import random
import subprocess
import sys

import pytest

from stoker._io.formats.clip_list import read_clip_list
from stoker._io.listing.file_index import index_file_list
from tests.io.test_file_index import listing, make

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(kind, folder, text, encoding="utf-8"):
    path = folder / "list"
    path.write_bytes(text.encode(encoding))
    if kind == "videos":
        index, ranges = read_clip_list(str(path))
        return [(*sample, *limits) for sample, limits in zip(listing(index), ranges.tolist(), strict=True)]
    return listing(index_file_list(str(path), None, labelled=kind == "images"))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text",
    [
        "猫/it's a.jpg 3\nb.png -1",
        "\r\n猫/it's a.jpg\t3\r\n \r\n  b.png   -1  \r\n",
        "猫/it's a.jpg, +3\rb.png,-1.0\r",
        'path,label\n"猫/it\'s a.jpg","3"\n,,\nb.png,-1,,\n',
        '"猫/it\'s a.jpg","3.0","",""\n"b.png","-1","",""\n',
        "label,path\n3,猫/it's a.jpg\n-1,b.png",
        ",path,label,note\n0,猫/it's a.jpg,3,\n1,b.png,-1,blurred\n",
        "My files\n\nsep=;\nDatei;Klasse\n猫/it's a.jpg;3\nb.png;-1\n\x1a",
        "'猫/it''s a.jpg';3\n\ufeffb.png;-1\n",
    ],
)
def test_file_list_forms(tmp_path, text, encoding):
    expected = [("猫/it's a.jpg", 3), ("b.png", -1)]
    assert read("images", tmp_path, text, encoding) == expected
    assert read("videos", tmp_path, text, encoding) == [(*sample, 0, 0) for sample in expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"b.jpg", "integer label"),
        (b"b.jpg cat", "integer label"),
        (b"b.jpg 1.000", "integer label"),
        (b"b.jpg 1.5", "integer label"),
        (b"b.jpg 2147483648", "int32"),
        (b"b\0.jpg 1", "NUL"),
        (b"b.jpg 1 2", "other columns"),
        (b"b.jpg 1,000", "other columns"),
        (b"7,b.jpg,1", "other columns"),
        (b'"7","b.jpg","1"', "other columns"),
        (b"Total 12", "titles"),
        (b"# b.jpg 1", "comments"),
        (b"cat\\b.jpg 1", "'/'"),
        (b"caf\xe9.jpg 1", "UTF-8"),
        (b"'a.jpg' 1", "both exist"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    make(tmp_path, "a.jpg", "'a.jpg'")
    (tmp_path / "list").write_bytes(b"a.jpg 0\n\n" + line + b"\n")
    with pytest.raises(ValueError, match=f"list', line 3: .*{cause}"):
        index_file_list(str(tmp_path / "list"), None)


def test_a_list_is_read_the_same_in_an_ascii_locale(tmp_path):
    (tmp_path / "list").write_bytes("é.jpg 1".encode())
    script = "from stoker._io.listing.file_index import *; print(index_file_list('list', None).names.tobytes().hex())"
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True)
    assert bytes.fromhex(output) == "é.jpg".encode()


def test_a_missing_file_stays_in_a_list_of_bare_names(tmp_path):
    make(tmp_path, "one")
    (tmp_path / "list").write_text("one 1\ntwo 2\n")
    assert listing(index_file_list(str(tmp_path / "list"), None)) == [("one", 1), ("two", 2)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("a.mp4 1 2.5", (1, 2.5, 0)),
        ("a.mp4\t\t1\t\t2\t\t-3", (1, 2, -3)),
        ("a.mp4\t\t1", (1, 0, 0)),
        ("a.mp4,1.0,2,3,,", (1, 2, 3)),
        ("a.mp4,1.000000,2.000000", (1, 2, 0)),
        ("a.mp4,0.000,2.000", (0, 2, 0)),
        ("a.mp4,1,,3", (1, 0, 3)),
        ("a.mp4; 1; ; 3", (1, 0, 3)),
        ('"a.mp4","1","","3"', (1, 0, 3)),
        ("path\tlabel\tstart\tend\na.mp4\t1\t\t3", (1, 0, 3)),
        ("path;label;start;end\na.mp4;1;0,125;2,5", (1, 0.125, 2.5)),
        ("path,label,end\na.mp4,1,3", (1, 0, 3)),
        ("Video,Start (s),End (s),Class ID\na.mp4,2,3,1", (1, 2, 3)),
        ("path start end label\na.mp4 2 3 1", (1, 2, 3)),
        ("path,frames,label\na.mp4,250,1", (1, 0, 0)),
        ("path,label,t0,t1,fps\na.mp4,1,2,3,25", (1, 2, 3)),
        ("Datei;Klasse;Anfang;Ende\na.mp4;1;2;3", (1, 2, 3)),
    ],
)
def test_a_videos_numbers_keep_their_columns(tmp_path, text, numbers):
    assert read("videos", tmp_path, text) == [("a.mp4", *numbers)]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("images", "a.jpg,0\nb.jpg,,5", "line 2: the label's cell is empty"),
        ("images", "path,label,fold\nb.jpg,,5", "line 2: the label's cell is empty"),
        ("images", "path,label,fold\n,1,5", "line 2: the file name's cell is empty"),
        ("videos", "a.mp4,,2,3", "line 1: the label's cell is empty"),
        ("videos", "a.mp4,,2", "line 1: the label's cell is empty"),
        ("videos", "\t1\t2\t3", "line 1: read the name as '1'"),
        ("videos", "a.mp4\t1\t\t3", "line 1: its tabs could enclose an empty cell"),
        ("videos", "a.mp4\t1\t2\t3\nb.mp4\t\t2\t3", "line 2: its tabs could enclose an empty cell"),
        ("videos", "a.mp4\t\t2\t\nb.mp4\t1\t\t", "line 1: its tabs could enclose an empty cell"),
        ("videos", "path\t\tlabel\tend\nlong.mp4\t1\t2", "line 2: it does not have the header's columns"),
        ("videos", "a.mp4,1,2,,3", "line 1: it has a number after"),
        ("videos", "a.mp4;1;2,5", "line 1: its comma could be part of a number"),
        ("videos", "a.mp4;1;2,5;3,5", "line 1: .*comma"),
        ("videos", "a.mp4 1 2 3 4", "line 1: read the name as 'a.mp4 1'"),
        ("videos", "a.mp4 cat 2 3", "line 1: read the name as 'a.mp4 cat'"),
        ("videos", "take 1 2", "line 1: it could mean 'take 1' or 'take'"),
        ("videos", "path,label,duration\na.mp4,1,2", "line 2: the column 'duration' could be a start"),
        ("videos", "path;label;end\na.mp4;1;2,500", "line 2: expected a start or an end"),
        ("videos", "path,label,end\na.mp4,1,2\nTotal,1,2", "line 3: read the name as 'Total'"),
        ("videos", "path,start,end\na.mp4,1,2", "line 1: the columns .* are unclear"),
        ("videos", "path,label,start,end\na.mp4,1,0:02,3", "line 2: expected a start or an end"),
        ("videos", "path,start,end,label\na.mp4 1 2 3", "line 2: it does not have the header's columns"),
    ],
)
def test_what_could_shift_a_column_is_refused(tmp_path, kind, text, message):
    make(tmp_path, "take", "take 1")
    with pytest.raises(ValueError, match=message):
        read(kind, tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "a.mp4\t\t1\t2\nlonger.mp4\t3\t4",
        "a.mp4\t\t1\t2\nb.mp4\t\t3\t4",
        "a.mp4\t\t1\t\t2\nlonger.mp4\t3\t\t4",
        "a.mp4\t\t1\t2\t3\nb.mp4\t\t4\t5\nlonger.mp4\t6\t7\t8",
        "a.mp4\t\t1\t\nlonger.mp4\t3\t",
        "a.mp4       1   2\nlonger.mp4  3   4  5",
        "path\t\tlabel\tstart\tend\na.mp4\t\t1\t2\t3\nlonger.mp4\t4\t5\t6",
        "path\t\t\tlabel\na.jpg\t\t1\nlonger.jpg\t2",
    ],
)
def test_aligned_columns_have_no_empty_cells(tmp_path, text):
    kind, width = ("videos", 3) if "mp4" in text else ("images", 1)
    rows = [line.split() for line in text.split("\n") if "." in line]
    assert read(kind, tmp_path, text) == [(name, *map(int, [*row, 0, 0][:width])) for name, *row in rows]


def test_the_disk_settles_what_has_two_readings(tmp_path):
    make(tmp_path, "take 1", "a,b.jpg", '"q.npy"')
    assert read("videos", tmp_path, "take 1 2\ngone.3gp 0") == [("take 1", 2, 0, 0), ("gone.3gp", 0, 0, 0)]
    assert read("images", tmp_path, "path,note,label\na,b.jpg,1\nc.jpg,,2") == [("a,b.jpg", 1), ("c.jpg", 2)]
    assert read("images", tmp_path, "a.jpg,,1\nb.jpg,,2") == [("a.jpg", 1), ("b.jpg", 2)]
    assert read("names", tmp_path, 'path\n"a, b.npy",\n"q.npy"') == [("a, b.npy", 0), ('"q.npy"', 0)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_settles_the_encoding(tmp_path, encoding):
    assert read("images", tmp_path, "\ufeffpath,label,title\na.jpg,1,子猫", encoding) == [("a.jpg", 1)]
    assert read("names", tmp_path, "\ufeff子猫", encoding) == [("子猫", 0)]


def test_a_list_may_be_a_pipe(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, "猫.jpg 1\n".encode("utf-16"))
    os.close(writing)
    with open(reading):
        assert listing(index_file_list(f"/dev/fd/{reading}", str(tmp_path))) == [("猫.jpg", 1)]


@pytest.mark.parametrize("kind", ["images", "videos"])
def test_reads_back_what_a_spreadsheet_writes(tmp_path, kind):
    rng = random.Random(0)
    names = ["a.mp4", "b c.jpg", "一/猫.3gp", "d,e;f.png", 'say "hi".mp4', "it's 1.mp4", "2 3.mp4", "g\t.mp4", "bare"]
    make(tmp_path, *names)
    titles = ["path", "label", "start", "end"][: 4 if kind == "videos" else 2]
    for _ in range(250):
        delimiter, text = rng.choice(",;\t"), io.StringIO(newline="")
        quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
        writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
        order, padding, expected = list(range(len(titles))), [""] * rng.randrange(3), []
        if has_header := rng.random() < 0.5:
            rng.shuffle(order)
            writer.writerow([titles[column] for column in order] + padding)
        limits = [0, 2, -1.5] + [""] * (has_header or delimiter != "\t")
        for name in rng.choices(names, k=3):
            row = [name, rng.choice([int, float])(rng.randrange(-1, 2000)), *rng.choices(limits, k=len(titles) - 2)]
            writer.writerow([row[column] for column in order] + padding)
            expected.append(tuple(cell or 0 for cell in row))
        assert read(kind, tmp_path, text.getvalue(), rng.choice(ENCODINGS)) == expected, text.getvalue()
