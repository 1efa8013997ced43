"""Traces functions of a sample, and compiles and caches their programs. It does not import torch."""
