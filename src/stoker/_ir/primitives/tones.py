"""TEMP: delete this file."""

from stoker._ir.primitives.pointwise import ShiftHue as ShiftHue  # TEMP
from stoker._ir.primitives.statistics import SteppedTable as SteppedTable  # TEMP
