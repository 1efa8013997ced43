"""How functions travel to worker processes, and what pickles of stoker's objects call."""

from stoker._core.public import publish as _publish
from stoker._core.stored import restore
from stoker._frontends.dali.pickling import pickle_by_value

__all__ = ["pickle_by_value", "restore"]

_publish(__name__)
