"""Validation and broadcasting of the arguments of the public functions in ``ddm``."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MAX_DRIFT_SPREAD = 1000
# Wide enough for any unit of time, and narrow enough that no product of parameters overflows.
_RANGES = {
    "v": (-1e30, 1e30, "a finite drift rate"),
    "a": (1e-30, 1e30, "a positive, finite boundary separation"),
    "z": (1e-16, 1 - 1e-16, "strictly between 0 and 1 (a share of a)"),
    "t0": (0, 1e30, "a finite time of at least 0"),
    "sv": (0, 1e30, "a finite standard deviation of at least 0"),
    "sz": (0, 1, "a range from 0 to 1 (a share of a)"),
    "st0": (0, 1e30, "a finite time of at least 0"),
    "deadline": (1e-30, np.inf, "a positive time"),
    "rt": (0, np.inf, "a time of at least 0"),
    "q": (0, 1, "a probability"),
}


def broadcast_arguments(
    size: int | tuple[int, ...] = (), **arguments: ArrayLike
) -> tuple[tuple[int, ...], list[NDArray]]:
    """Return the broadcast shape, and each argument validated, broadcast and flattened."""
    arrays = [np.asarray(argument, dtype=float) for argument in arguments.values()]
    for name, values in zip(arguments, arrays, strict=True):
        if name == "choice":
            valid, requirement = (values == 0) | (values == 1), "1 (cooperate) or 0 (defect)"
        else:
            low, high, requirement = _RANGES[name]
            if values.min(initial=low) >= low and values.max(initial=high) <= high:  # Faster than the mask.
                continue
            valid = (values >= low) & (values <= high)
        if not valid.all():
            raise ValueError(f"{name} must be {requirement}, not {values[~valid].flat[0]:g}")
    shape = np.broadcast_shapes(size, *(values.shape for values in arrays))
    named = dict(zip(arguments, arrays, strict=True))
    if named["sz"].any():
        z, sz = np.broadcast_arrays(named["z"], named["sz"])
        if (invalid := sz > 2 * np.minimum(z, 1 - z) + 1e-15).any():
            raise ValueError(
                f"sz must be at most 2 * min(z, 1 - z), so that the starting point lies between the boundaries, "
                f"not {sz[invalid][0]:g} with z={z[invalid][0]:g}"
            )
    if named["sv"].any() and (spread := np.max(named["sv"] * named["a"], initial=0)) > _MAX_DRIFT_SPREAD:
        raise ValueError(f"sv must be such that sv * a is at most {_MAX_DRIFT_SPREAD}, not {spread:g}")
    return shape, [
        (values if values.shape == shape else np.broadcast_to(values, shape)).reshape(-1) for values in arrays
    ]


def drop_zero_variability(parameters: tuple[NDArray, ...]) -> tuple[NDArray, ...]:
    """Return a, v, z, t0, sv, sz and st0, without the last three if they are all zero."""
    # A broadcast scalar has the stride 0, and its first element suffices.
    has_variability = any((values if values.strides[0] else values[:1]).any() for values in parameters[4:])
    return parameters if has_variability else parameters[:4]
