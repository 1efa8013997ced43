"""Random numbers."""

from stoker._calls import function
from stoker._operators import draws as _draws
from stoker._operators import random

coin_flip = function(random.coin_flip)
uniform = function(random.uniform)
normal = function(random.normal)
beta = function(_draws.beta)
choice = function(_draws.choice)

__all__ = ["beta", "choice", "coin_flip", "normal", "uniform"]
