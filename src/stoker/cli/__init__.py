"""The `stoker` command."""

from stoker._core.public import publish as _publish
from stoker.cli._main import main

__all__ = ["main"]

_publish(__name__)
