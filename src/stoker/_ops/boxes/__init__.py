"""Boxes and points: as NumPy arrays that planning moves, and as tensors that primitives move."""
