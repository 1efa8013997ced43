"""Operators on boxes, points and masks."""
