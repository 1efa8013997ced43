"""Operators that call the user's code."""
