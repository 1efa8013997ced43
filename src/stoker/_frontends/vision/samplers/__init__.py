"""stoker's own samplers, whose order is a function of the seed, the epoch and the position across all ranks."""
