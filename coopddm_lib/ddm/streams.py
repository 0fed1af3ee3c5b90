"""Counter-based random numbers: each is a function of a key and a counter (SplitMix64).

Each decision has a key of its own, so its draws do not depend on how many numbers other decisions used, on how
work is split, or on the scenario. NumPy's generators cannot do that for millions of keys at once.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .simd import kernel

_INCREMENT, _MIX1, _MIX2 = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


@register_jitable(forceinline=True)
def advance_key(key: Any, count: Any) -> Any:
    """Return the key whose stream is that of ``key`` without its first ``count`` variates."""
    return key + np.multiply(np.uint64(count), _INCREMENT)


@register_jitable(forceinline=True)
def derive_key(key: Any, counter: Any) -> Any:
    """Return the key of substream ``counter``. ``key`` is a uint64 array, or a scalar in compiled code."""
    x = advance_key(key, np.uint64(counter) + np.uint64(1))
    x = (x ^ (x >> np.uint64(30))) * _MIX1
    x = (x ^ (x >> np.uint64(27))) * _MIX2
    return x ^ (x >> np.uint64(31))


@register_jitable(forceinline=True)
def draw_scalar_uniform(key: Any, counter: Any) -> Any:
    """Return variate number ``counter`` of the stream ``key``, uniform on the open interval (0, 1)."""
    return (np.int64(derive_key(key, counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def derive_keys(keys: np.ndarray, counter: int) -> np.ndarray:
    """Apply ``derive_key`` to the C-contiguous ``keys`` in one loop, where NumPy would take ten."""
    results = np.empty_like(keys)
    source, target = keys.reshape(-1), results.reshape(-1)
    for i in range(len(source)):
        target[i] = derive_key(source[i], counter)
    return results


@kernel
def draw_uniform(keys: np.ndarray, counter: int) -> np.ndarray:
    """Apply ``draw_scalar_uniform`` to each of ``keys``, in one loop."""
    results = np.empty(keys.shape)
    source, target = keys.ravel(), results.reshape(-1)
    for i in range(len(source)):
        target[i] = draw_scalar_uniform(source[i], counter)
    return results
