"""Keeps `torch.load(weights_only=True)` working on the files of version 0.1.0."""

import torch

from stoker._core.old_modules import old_paths


def allow_old_paths(*homes: str) -> None:
    """Allows the classes of these public modules under their old paths.

    That is safe, since constructing one reads no file and runs no code from the pickle.
    """
    if torch.__version__ >= "2.6":  # torch compares this as a version. Earlier ones take no paths.
        torch.serialization.add_safe_globals(old_paths(*homes))
