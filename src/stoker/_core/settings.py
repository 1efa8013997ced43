"""Reads environment variables."""

from collections.abc import Mapping


def read_mib(settings: Mapping[str, str], name: str, meaning_of_zero: str) -> int | None:
    """A budget in bytes, or None if it is not set."""
    if not (text := settings.get(name, "")):
        return None
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise ValueError(f"{name} must be a whole number of MiB, or 0 for {meaning_of_zero}, but it is {text!r}")
    return int(text) * 2**20
