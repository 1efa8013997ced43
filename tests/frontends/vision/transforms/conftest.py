import pytest
import torch

from tests.support.vision import direct_forms


@pytest.fixture(autouse=True)
def programs_only():
    """These tests' images are small, and would else mostly test Pillow and torch."""
    with direct_forms(False):
        yield


@pytest.fixture(autouse=True)
def distributions_check_arguments(monkeypatch):
    """The first `torch.compile` of a process turns that off, and torchvision's errors depend on it."""
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)
