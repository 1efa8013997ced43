"""TEMP: delete this file."""

from stoker._ir.primitives.decoding import CocoMask as CocoMask  # TEMP
from stoker._ir.primitives.decoding import Inflate as Inflate  # TEMP
