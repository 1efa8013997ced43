"""The external source, under the name that DALI gives its module."""

from stoker.fn import external_source
from stoker.ops import ExternalSource

__all__ = ["ExternalSource", "external_source"]
