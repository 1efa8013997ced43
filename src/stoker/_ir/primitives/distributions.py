"""TEMP: delete this file."""

from stoker._ir.primitives.random import RandomBeta as RandomBeta  # TEMP
from stoker._ir.primitives.random import RandomIndex as RandomIndex  # TEMP
from stoker._ir.primitives.random import RandomPoisson as RandomPoisson  # TEMP
