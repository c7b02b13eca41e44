"""The fractal orders, element by element as their definitions state them."""

import numpy as np


def up(size, step):
    return -(-size // step) * step


def stored(matrix, layout, c0):
    (height, width), (r, c) = matrix.shape, np.indices(matrix.shape)
    index, size = {
        "nz": (c // c0 * up(height, 16) * c0 + r * c0 + c % c0, up(height, 16) * up(width, c0)),
        "zz": (r // 16 * 16 * up(width, c0) + c // c0 * 16 * c0 + r % 16 * c0 + c % c0, up(height, 16) * up(width, c0)),
        "zn": (r // c0 * up(width, 16) * c0 + c * c0 + r % c0, up(height, c0) * up(width, 16)),
    }[layout]
    flat = np.zeros(size, matrix.dtype)
    flat[index] = matrix
    return flat
