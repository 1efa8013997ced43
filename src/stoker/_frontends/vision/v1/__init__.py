"""The classes of the first version: each holds its attributes, and calls the second's functionals on one image."""
