"""Gives a pipeline's batches to TensorFlow."""

from stoker._core.public import publish as _publish
from stoker.plugin import _extras

_extras.require("tensorflow", "TensorFlow", plugin=__name__, extra="tf")

from stoker.plugin.tf._dataset import DALIDataset  # noqa: E402

__all__ = ["DALIDataset"]

_publish(__name__)
