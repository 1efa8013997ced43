"""Files."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.io import files as _files

read = make_function(_files.read)

__all__ = export_functions(__name__)
