"""The steps that make a batch."""
