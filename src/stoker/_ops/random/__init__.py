"""Tensors of random numbers, and noise."""
