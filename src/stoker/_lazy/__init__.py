"""Traces functions of a sample, and compiles and runs their programs. It does not import torch.

A transform is written once. Called on tracers, its draws are columns and its steps add primitives to a graph. Called
on real values, as by a user's subclass, its draws are numbers and each step runs a small program of its own.
"""
