import re
import runpy
import shutil
import textwrap

import pytest

from stoker._frontends.dali.graph.calls import make_function
from tests.support.parity import random_images, require, run
from tests.support.paths import ROOT
from tests.support.videos import write_video

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": textwrap.dedent(code)
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?) *```", page.read_text(), re.DOTALL), 1)
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(name, photo_folder, tmp_path, monkeypatch):
    for word, module in (("pytorch", "torch"), ("numba", "numba")):
        if word in EXAMPLES[name]:
            require(module)
    shutil.copytree(photo_folder, tmp_path / "photos")
    if '"videos"' in EXAMPLES[name]:
        for label in ("run", "walk"):
            write_video(tmp_path / "videos" / label / "0.mp4", 20)
    (tmp_path / "example.py").write_text(EXAMPLES[name])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(tmp_path / "example.py"), run_name="__main__")


def test_the_recipe_makes_a_working_operator():
    exec(EXAMPLES["architecture-2"], names := {})
    images = random_images()
    (trimmed,) = run(lambda lib, x: make_function(names["trim_top"])(x), images)
    assert [sample.tolist() for sample in trimmed.samples] == [image[1:].tolist() for image in images]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"]\(([^):]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            text = target.read_text().replace("'", "")
            assert re.search(f"^#+ {anchor.replace('-', '[ -]')}$", text, re.MULTILINE | re.IGNORECASE), anchor
