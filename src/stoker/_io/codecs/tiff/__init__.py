"""TIFF: Pillow reads the ordinary kinds, and tifffile the rest."""
