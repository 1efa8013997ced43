"""Runs code written for torch, torchvision, Pillow and OpenCV on stoker, by replacing attributes of those libraries."""
