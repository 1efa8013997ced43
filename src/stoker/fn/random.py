"""Random numbers."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.random import choices as _choices
from stoker._frontends.dali.operators.random import distributions as _distributions

coin_flip = make_function(_distributions.coin_flip)
uniform = make_function(_distributions.uniform)
normal = make_function(_distributions.normal)
beta = make_function(_choices.beta)
choice = make_function(_choices.choice)

__all__ = export_functions(__name__)
