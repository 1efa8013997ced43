"""Shaping, reductions and element-wise arithmetic on tensors of any shape."""
