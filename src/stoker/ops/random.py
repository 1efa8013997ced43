"""Random numbers."""

from stoker._calls import operator_class
from stoker._operators import random

CoinFlip = operator_class(random.coin_flip, "CoinFlip")
Uniform = operator_class(random.uniform, "Uniform")
Normal = operator_class(random.normal, "Normal")

__all__ = ["CoinFlip", "Normal", "Uniform"]
