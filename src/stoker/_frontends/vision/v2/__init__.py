"""The classes of `stoker.transforms.v2`."""
