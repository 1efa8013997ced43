"""Gives a pipeline's batches to TensorFlow."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.plugin import extras as _extras

_extras.require("tensorflow", "TensorFlow", plugin=__name__, extra="tf")

from stoker._frontends.dali.plugin.tf.dataset import DALIDataset  # noqa: E402

__all__ = ["DALIDataset"]

_publish(__name__)
