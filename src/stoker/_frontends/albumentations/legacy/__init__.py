"""The spellings of Albumentations 1.3.1."""
