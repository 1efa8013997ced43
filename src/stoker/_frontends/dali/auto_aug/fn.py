"""The operators that the augmentations call, as functions. The public `stoker.fn` lies above this package."""

from collections.abc import Callable

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.operators.color import adjustments, histograms
from stoker._frontends.dali.operators.filters import linear
from stoker._frontends.dali.operators.geometry import matrices, warping
from stoker._frontends.dali.operators.random import distributions
from stoker._frontends.dali.operators.tensor import axes, reductions

_Function = Callable[..., DataNode]

brightness: _Function = function(adjustments.brightness)
cast_like: _Function = function(axes.cast_like)
coin_flip: _Function = function(distributions.coin_flip)
equalize: _Function = function(histograms.equalize)
filter: _Function = function(linear.filter_)
reduce_max: _Function = function(reductions.max_)
reduce_mean: _Function = function(reductions.mean)
reduce_min: _Function = function(reductions.min_)
reduce_sum: _Function = function(reductions.sum_)
rotate: _Function = function(warping.rotate)
saturation: _Function = function(adjustments.saturation)
shear: _Function = function(matrices.shear)
translation: _Function = function(matrices.translation)
warp_affine: _Function = function(warping.warp_affine)
