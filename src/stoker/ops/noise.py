"""Random changes to single pixels."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.random import noise as _noise

Gaussian = operator_class(_noise.gaussian, "Gaussian")
SaltAndPepper = operator_class(_noise.salt_and_pepper, "SaltAndPepper")
Shot = operator_class(_noise.shot, "Shot")
Dropout = operator_class(_noise.dropout, "Dropout")
Invert = operator_class(_noise.invert, "Invert")

__all__ = ["Dropout", "Gaussian", "Invert", "SaltAndPepper", "Shot"]
