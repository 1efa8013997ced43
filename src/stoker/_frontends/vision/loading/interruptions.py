"""Puts the caller's state back after a batch was made on its thread, wherever an interrupt lands."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def call_with_cleanup(function: Callable[[], T], cleanup: Callable[[], object]) -> T:
    """As `try` and `finally`, but a cleanup that is interrupted is called again. A `with` block may miss its exit."""
    try:
        return function()
    finally:
        try:
            cleanup()
        except BaseException:
            cleanup()
            raise
