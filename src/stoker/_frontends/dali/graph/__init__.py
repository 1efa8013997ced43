"""Builds a graph from the user's calls."""
