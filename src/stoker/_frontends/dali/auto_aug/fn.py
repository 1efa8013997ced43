"""The operators that the augmentations call, as functions. The public `stoker.fn` lies above this package."""

from collections.abc import Callable

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.operators.color import adjustments, histograms
from stoker._frontends.dali.operators.filters import linear
from stoker._frontends.dali.operators.geometry import matrices, warping
from stoker._frontends.dali.operators.random import distributions
from stoker._frontends.dali.operators.tensor import axes, reductions

_Function = Callable[..., DataNode]

brightness: _Function = make_function(adjustments.brightness)
cast_like: _Function = make_function(axes.cast_like)
coin_flip: _Function = make_function(distributions.coin_flip)
equalize: _Function = make_function(histograms.equalize)
filter: _Function = make_function(linear.filter_)
reduce_max: _Function = make_function(reductions.max_)
reduce_mean: _Function = make_function(reductions.mean)
reduce_min: _Function = make_function(reductions.min_)
reduce_sum: _Function = make_function(reductions.sum_)
rotate: _Function = make_function(warping.rotate)
saturation: _Function = make_function(adjustments.saturation)
shear: _Function = make_function(matrices.shear)
translation: _Function = make_function(matrices.translation)
warp_affine: _Function = make_function(warping.warp_affine)
