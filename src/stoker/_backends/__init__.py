"""Runs a program's segments on a device."""
