"""Runs a pipeline on Ray actors."""
