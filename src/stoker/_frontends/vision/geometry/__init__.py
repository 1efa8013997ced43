"""Parses the geometric transforms' arguments, draws their parameters, and applies them to tracers."""
