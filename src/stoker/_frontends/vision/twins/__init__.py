"""Runs torchvision's and timm's transforms as twins: transforms of ours with the same settings."""
