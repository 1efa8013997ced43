"""Operators that crop, pad, resize and warp."""
