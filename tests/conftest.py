from pathlib import Path

import pytest

from stoker import _native


@pytest.fixture(scope="session")
def shared():
    """An optional folder of real files beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(f"no real sample files at {folder}")
    return folder


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    """Runs the test once on each instruction set that this processor has."""
    before = _native.instruction_set()
    _native.select_instruction_set(request.param)
    yield request.param
    _native.select_instruction_set(before)
