"""Random numbers."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.random import choices as _choices
from stoker._frontends.dali.operators.random import distributions as _distributions

coin_flip = function(_distributions.coin_flip)
uniform = function(_distributions.uniform)
normal = function(_distributions.normal)
beta = function(_choices.beta)
choice = function(_choices.choice)

__all__ = export_functions(__name__)
