"""The v1 transforms. Each class holds its attributes, and calls v2's functionals on one image."""
