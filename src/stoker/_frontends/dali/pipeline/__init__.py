"""Builds, runs and resumes a pipeline."""
