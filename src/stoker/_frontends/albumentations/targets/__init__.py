"""Boxes, key points and their labels."""

__all__: list[str] = []
