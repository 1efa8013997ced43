"""Random numbers and noise."""
