"""Parses the geometric transforms' arguments, draws their parameters, and applies them to tracers."""

from stoker._ops.geometry import matrices as matrices  # TEMP
