"""Random numbers."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.random import choices as _draws
from stoker._frontends.dali.operators.random import distributions as random

CoinFlip = operator_class(random.coin_flip, "CoinFlip")
Uniform = operator_class(random.uniform, "Uniform")
Normal = operator_class(random.normal, "Normal")
Beta = operator_class(_draws.beta, "Beta")
Choice = operator_class(_draws.choice, "Choice")

__all__ = ["Beta", "Choice", "CoinFlip", "Normal", "Uniform"]
