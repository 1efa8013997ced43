"""Connects `stoker._lazy` to torch: tensors in and out, draws from its generator, and chains of transforms."""
