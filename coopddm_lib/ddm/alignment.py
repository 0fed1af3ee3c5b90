"""Arrays that start on a cache line, for kernels that load whole vectors."""

from math import prod

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE_BYTES = 64


def allocate_aligned(*shape: int, dtype: DTypeLike = np.float32) -> NDArray:
    """Return zeros that start on a cache line, so that no vector of a padded row straddles two."""
    item_size = np.dtype(dtype).itemsize
    buffer = np.zeros(prod(shape) + CACHE_LINE_BYTES // item_size, dtype)
    offset = -buffer.ctypes.data % CACHE_LINE_BYTES // item_size
    return buffer[offset : offset + prod(shape)].reshape(shape)
