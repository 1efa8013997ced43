"""Adapters for frameworks. Each imports its framework."""
