"""The iterator for JAX."""
