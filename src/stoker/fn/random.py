"""Random numbers."""

from stoker._calls import function
from stoker._operators import random

coin_flip = function(random.coin_flip)
uniform = function(random.uniform)
normal = function(random.normal)

__all__ = ["coin_flip", "normal", "uniform"]
