"""The iterators and the Python operator for PyTorch."""
