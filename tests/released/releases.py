"""Reads what scripts/record_release.py has recorded."""

import functools
import json
import lzma
import sys
import tarfile
from pathlib import Path

import pytest

from tests.released import public_surface, sample_objects, sample_runs

# The module in which the pickles of 0.1.0 look for the user's own classes.
sys.modules["sample_objects"] = sample_objects

RELEASES = {path.parent.name: path.parent for path in sorted(Path(__file__).parent.glob("*/surface.txt"))}
assert RELEASES


@functools.cache
def surface(version):
    return public_surface.parse((RELEASES[version] / "surface.txt").read_text())


@functools.cache
def pickles(version):
    with tarfile.open(RELEASES[version] / "pickles.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@functools.cache
def states(version):
    return json.loads(lzma.decompress((RELEASES[version] / "states.json.xz").read_bytes()))


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    """Runs the tests in a folder with the files that the samples were made from."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("released"))
        sample_runs.write_files()
        yield
