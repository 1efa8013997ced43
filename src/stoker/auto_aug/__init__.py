"""Automatic augmentation: see the modules `auto_augment`, `rand_augment` and `trivial_augment`.

A sample pays only for the augmentations that it takes. The pipeline does not need `enable_conditionals=True`.
"""
