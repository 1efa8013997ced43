"""Random changes to single pixels."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.random import noise as _noise

gaussian = function(_noise.gaussian)
salt_and_pepper = function(_noise.salt_and_pepper)
shot = function(_noise.shot)
dropout = function(_noise.dropout)
invert = function(_noise.invert)

__all__ = export_functions(__name__)
