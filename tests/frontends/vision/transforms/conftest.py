import pytest

from tests.support.vision import direct_forms


@pytest.fixture(autouse=True)
def programs_only():
    """These tests' images are small, and would else mostly test Pillow and torch."""
    with direct_forms(False):
        yield
