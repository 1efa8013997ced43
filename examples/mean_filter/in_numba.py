"""A mean filter in Numba, as an operator."""

import numba

import stoker


@numba.njit
def average(output, image, radius):
    height, width, channels = image.shape
    reach = int(radius)
    area = (2 * reach + 1) ** 2
    for y in range(height):
        for x in range(width):
            for channel in range(channels):
                total = 0
                for v in range(y - reach, y + reach + 1):
                    for u in range(x - reach, x + reach + 1):
                        total += image[min(max(v, 0), height - 1), min(max(u, 0), width - 1), channel]
                output[y, x, channel] = (total + area // 2) // area


mean_filter = stoker.native_operator(average, parameters={"radius": 1}, name="mean_filter")
