"""The functions of `stoker.transforms.v2.functional`."""
