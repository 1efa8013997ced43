"""A mean filter in NumPy, as an operator."""

import numpy as np

from stoker import fn


def average(image, radius):
    reach = int(radius)
    side, (height, width, _) = 2 * reach + 1, image.shape
    padded = np.pad(image, [(reach, reach), (reach, reach), (0, 0)], mode="edge").astype(np.uint32)
    columns = sum(padded[v : v + height] for v in range(side))
    total = sum(columns[:, u : u + width] for u in range(side))
    return ((total + side**2 // 2) // side**2).astype(np.uint8)


def mean_filter(images, radius=1):
    # NumPy releases the GIL, so threads are enough.
    return fn.python_function(images, radius, function=average, output_layouts="HWC", parallel="threads")
