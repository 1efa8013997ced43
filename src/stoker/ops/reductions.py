"""Statistics over some axes."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.tensor import reductions as _reductions

Max = operator_class(_reductions.max_, "Max")
Min = operator_class(_reductions.min_, "Min")
Sum = operator_class(_reductions.sum_, "Sum")
Mean = operator_class(_reductions.mean, "Mean")
MeanSquare = operator_class(_reductions.mean_square, "MeanSquare")
RMS = operator_class(_reductions.rms, "RMS")
StdDev = operator_class(_reductions.std_dev, "StdDev")
Variance = operator_class(_reductions.variance, "Variance")

__all__ = ["RMS", "Max", "Mean", "MeanSquare", "Min", "StdDev", "Sum", "Variance"]
