"""DALI's compiled plug-ins link against DALI itself. Loading one says so."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.graph.unsupported import load_library

__all__ = ["load_library"]


_publish(__name__)
