"""Gives a pipeline's batches to JAX."""

from stoker._core.public import publish as _publish
from stoker.plugin import _extras

_extras.require("jax", "JAX", plugin=__name__, extra="jax")

from stoker.plugin.jax._decorator import data_iterator  # noqa: E402
from stoker.plugin.jax._iterator import DALIGenericIterator  # noqa: E402

__all__ = ["DALIGenericIterator", "data_iterator"]

_publish(__name__)
