"""The `stoker` command."""

from stoker.cli._main import main

__all__ = ["main"]
