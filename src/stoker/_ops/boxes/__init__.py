"""Boxes and points."""
