"""Random numbers."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.operators.random import choices as _draws
from stoker._frontends.dali.operators.random import distributions as random

coin_flip = function(random.coin_flip)
uniform = function(random.uniform)
normal = function(random.normal)
beta = function(_draws.beta)
choice = function(_draws.choice)

__all__ = ["beta", "choice", "coin_flip", "normal", "uniform"]
