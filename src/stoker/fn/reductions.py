"""Statistics over some axes."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.tensor import reductions as _reductions

max = function(_reductions.max_)
min = function(_reductions.min_)
sum = function(_reductions.sum_)
mean = function(_reductions.mean)
mean_square = function(_reductions.mean_square)
rms = function(_reductions.rms)
std_dev = function(_reductions.std_dev)
variance = function(_reductions.variance)

__all__ = export_functions(__name__)
