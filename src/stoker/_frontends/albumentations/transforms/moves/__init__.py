"""Transforms that only move pixels: flips, turns, crops and padding."""

from stoker._frontends.albumentations.transforms.moves.flips import HorizontalFlip

__all__ = ["HorizontalFlip"]
