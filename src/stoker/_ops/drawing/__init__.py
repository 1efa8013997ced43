"""Figures and text."""
