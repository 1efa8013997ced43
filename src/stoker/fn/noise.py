"""Random changes to single pixels."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.random import noise as _noise

gaussian = make_function(_noise.gaussian)
salt_and_pepper = make_function(_noise.salt_and_pepper)
shot = make_function(_noise.shot)
dropout = make_function(_noise.dropout)
invert = make_function(_noise.invert)

__all__ = export_functions(__name__)
