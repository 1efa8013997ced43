"""What an installed copy holds. scripts/check-packaging runs this against wheels too."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest

import stoker
from tests.support.paths import ROOT

SOURCE = ROOT / "src"


@pytest.fixture(scope="module")
def distribution():
    if Path(stoker.__file__).resolve().is_relative_to(SOURCE):
        pytest.skip("stoker is imported from the source tree, not installed")
    return importlib.metadata.distribution("stoker")


def test_version(distribution):
    assert distribution.version == stoker.__version__


def test_holds_the_sources_stubs_and_headers_and_one_module(distribution):
    installed = {str(file) for file in distribution.files if file.parts[0] == "stoker" and file.suffix != ".pyc"}
    sources = {
        str(file.relative_to(SOURCE)) for file in SOURCE.rglob("*") if file.suffix in (".py", ".pyi", ".typed", ".h")
    }
    assert {"stoker/py.typed", "stoker/_native.pyi"} <= sources
    assert installed == sources | {f"stoker/{Path(stoker._native.__file__).name}"}


def test_holds_nothing_outside_the_package(distribution):
    outside = {file.name for file in distribution.files if not file.parts[0].startswith("stoker")}
    assert outside == {"stoker"}  # the command


def test_carries_its_licences(distribution):
    assert "Apache License" in distribution.read_text("licenses/LICENSE")
    notice = distribution.read_text("licenses/NOTICE")
    assert "based in part on the work of the Independent JPEG Group" in notice
    assert "Wenzel Jakob" in notice


@pytest.mark.slow
def test_the_command_is_installed(distribution):
    (command,) = (file.locate() for file in distribution.files if file.parts[-2:] == ("bin", "stoker"))
    assert subprocess.check_output([command, "--version"], text=True) == f"stoker {stoker.__version__}\n"


@pytest.mark.slow
def test_import_loads_no_framework():
    modules = subprocess.check_output([sys.executable, "-c", "import sys, stoker.cli; print(*sys.modules)"], text=True)
    assert not {"torch", "torchvision", "nvidia", "jax", "tensorflow", "numba", "cv2", "scipy"} & set(modules.split())
