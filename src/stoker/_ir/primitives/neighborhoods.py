"""TEMP: delete this file."""

from stoker._ir.primitives.filters import Correlate as Correlate  # TEMP
from stoker._ir.primitives.filters import Order as Order  # TEMP
from stoker._ir.primitives.filters import Rank as Rank  # TEMP
