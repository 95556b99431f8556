"""Names for the kinds of array that kernels take."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[Any]  # float32 or float64, C-contiguous
Labels = NDArray[np.int32]  # cluster numbers; noise is -1
Indices = NDArray[np.intp]  # row numbers

# Casts for kernels. An unsigned index skips Numba's check for negative ones, and `signed(0)` in
# place of a literal 0 keeps a subkernel from being compiled again for that value.
signed: Any = np.intp
unsigned: Any = np.uintp

CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but starting on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.empty(size + CACHE_LINE, np.uint8)
    offset = -raw.__array_interface__["data"][0] % CACHE_LINE
    return np.ndarray(shape, dtype, raw, offset)
