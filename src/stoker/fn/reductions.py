"""Statistics over some axes."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.tensor import reductions as _reductions

max = make_function(_reductions.max_)
min = make_function(_reductions.min_)
sum = make_function(_reductions.sum_)
mean = make_function(_reductions.mean)
mean_square = make_function(_reductions.mean_square)
rms = make_function(_reductions.rms)
std_dev = make_function(_reductions.std_dev)
variance = make_function(_reductions.variance)

__all__ = export_functions(__name__)
