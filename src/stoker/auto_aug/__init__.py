"""Automatic augmentation: see the modules `auto_augment`, `rand_augment` and `trivial_augment`.

A sample pays only for the augmentations that it takes. The pipeline does not need `enable_conditionals=True`.
"""

# Every scheme uses the classes and functions that these two publish.
from stoker.auto_aug import augmentations as augmentations
from stoker.auto_aug import core as core
