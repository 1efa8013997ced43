"""Gives a pipeline's batches to JAX."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.plugin import extras as _extras

_extras.require("jax", "JAX", plugin=__name__, extra="jax")

# ruff: noqa: E402
from stoker._frontends.dali.plugin.jax.decorator import data_iterator
from stoker._frontends.dali.plugin.jax.iterator import DALIGenericIterator
from stoker.plugin import base_iterator as _base_iterator  # noqa: F401 (it publishes the base class)

__all__ = ["DALIGenericIterator", "data_iterator"]

_publish(__name__)
