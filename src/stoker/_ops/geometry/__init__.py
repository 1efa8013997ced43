"""Resizing, cropping and warping."""
