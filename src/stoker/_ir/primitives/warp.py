"""TEMP: delete this file."""

from stoker._ir.primitives.resampling import Interpolation as Interpolation  # TEMP
from stoker._ir.primitives.resampling import Rim as Rim  # TEMP
from stoker._ir.primitives.resampling import Warp as Warp  # TEMP
