"""Runs a pipeline or a `DataLoader` on Ray actors, so that other machines' processors feed this one."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.plugin import extras as _extras

_extras.require("ray", "Ray", plugin=__name__, extra="ray")

from stoker._ray import distribute  # noqa: E402

__all__ = ["distribute"]

_publish(__name__)
