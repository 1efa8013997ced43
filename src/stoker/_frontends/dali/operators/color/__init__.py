"""Operators on colours and levels."""
