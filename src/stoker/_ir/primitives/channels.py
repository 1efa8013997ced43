"""TEMP: delete this file."""

from stoker._ir.primitives.movement import Take as Take  # TEMP
from stoker._ir.primitives.pointwise import Lab as Lab  # TEMP
