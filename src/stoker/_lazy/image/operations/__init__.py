"""Pillow's methods on recipes. Each has the method's signature, and returns None for what it leaves to Pillow.

They may also raise one of `UNUSUAL`, with the same meaning: Pillow then raises its own error for bad arguments.

Planning runs for each sample, and each sequence of steps compiles a program. So parameters are computed here, with
Python's numbers, and passed as the values of a few general steps.
"""

UNUSUAL = TypeError, ValueError, ArithmeticError, LookupError
