"""The transforms, by family."""
