"""Video readers, and operators on sequences."""
