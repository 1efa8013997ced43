"""Turns our own transforms into programs by calling them on stand-ins. The user's code is never traced.

A transform is written once. On `Traced` values its draws are columns and its functionals add primitives. On real
values, as when a user's subclass calls it, its draws are numbers and each functional runs a small program of its own.
"""
