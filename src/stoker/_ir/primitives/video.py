"""TEMP: delete this file."""

from stoker._ir.primitives.decoding import Clip as Clip  # TEMP
