"""The typed tensors."""
