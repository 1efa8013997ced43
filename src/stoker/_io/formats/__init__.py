"""Parsers of containers, indexes and annotations."""
