"""Inverse link functions, and the range rule: a parameter outside its range is clipped to the nearer end.

With W the fit's lapse window in seconds, the ranges are 0.01√W ≤ a ≤ 4√W, |v| ≤ 1000/√W, 0.001 ≤ z ≤ 0.999,
0 ≤ t0, st0 ≤ W, 0 ≤ sv ≤ 1000/√W and 0 ≤ sz ≤ 1.998·min(z, 1 − z). Fitting, prediction and simulation all use
``apply_links``.
"""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ..ddm import simd
from ..ddm.simd import in_place_kernel, inline, kernel, subroutine
from ..ddm.vectors import where
from .specification import Model


def find_identity_links(model: Model) -> NDArray:
    """Return a mask over ``model.parameters`` of those whose predictor is the parameter itself."""
    return np.array([model.links.get(name, "identity") == "identity" for name in model.parameters])


@inline
def _compute_bounded_exp(x: float) -> float:
    x = where(x < -100.0, -100.0, x)
    return simd.exp(where(x > 100.0, 100.0, x))


@inline
def _clip_value(value: float, slope: float, low: float, high: float) -> tuple[float, float]:
    """Return ``value`` within ``low`` and ``high``, or ``low`` if it is NaN, and ``slope`` or 0 if that changed it."""
    raised = where(value > low, value, low)
    clipped = where(raised < high, raised, high)
    return clipped, where(clipped == value, slope, 0.0)


@kernel
def apply_links(linear: NDArray, is_identity: NDArray, window: float) -> tuple[NDArray, NDArray]:
    """Return the parameters for the predictors ``linear``, and the derivative of each in its own predictor.

    A derivative is 0 exactly where the range rule acted. Two more rows hold ∂v/∂a and ∂sz/∂z.
    """
    values, slopes = linear.copy(), np.empty((len(linear) + 2, linear.shape[1]))
    apply_links_in_place(values, slopes, is_identity, window)
    return values, slopes


@subroutine
def apply_links_in_place(values: NDArray, slopes: NDArray, is_identity: NDArray, window: float) -> None:
    """Write the results of ``apply_links`` to ``values``, which holds the predictors, and to ``slopes``."""
    count, row_count = values.shape
    root = sqrt(window)
    lows = 0.01 * root, -1000 / root, 0.001, 0.0, 0.0, 0.0, 0.0
    highs = 4 * root, 1000 / root, 0.999, window, 1000 / root, 1.0, window
    for row in range(count):
        value, slope, low, high = values[row], slopes[row], lows[row], highs[row]
        if is_identity[row]:
            for i in range(row_count):
                value[i], slope[i] = _clip_value(value[i], 1.0, low, high)
        elif row == 1:  # The predictor is v·a.
            for i in range(row_count):
                inverse_a = 1 / values[0, i]
                value[i], slope[i] = _clip_value(value[i] * inverse_a, inverse_a, low, high)
        elif row == 2 or row == 5:  # z and sz have logit links, and the rest log links.
            for i in range(row_count):
                x = 1 / (1 + _compute_bounded_exp(-value[i]))
                value[i], slope[i] = _clip_value(x, x * (1 - x), low, high)
        else:
            for i in range(row_count):
                x = _compute_bounded_exp(value[i])
                value[i], slope[i] = _clip_value(x, x, low, high)
    is_plain = is_identity[1]
    for i in range(row_count):
        slopes[count, i] = 0.0 if is_plain else -values[1, i] * slopes[1, i]
    if count > 4:
        for i in range(row_count):
            z, sz = values[2, i], values[5, i]
            limit = 1.998 * where(z < 0.5, z, 1 - z)
            values[5, i], slopes[5, i] = _clip_value(sz, slopes[5, i], 0.0, limit)
            slopes[count + 1, i] = where(sz > limit, where(z < 0.5, 1.998, -1.998), 0.0)


@in_place_kernel
def pull_back_links(gradient: NDArray, slopes: NDArray) -> None:
    """Turn a ``gradient`` in the parameters into one in the predictors, in place, with ``apply_links``' slopes."""
    count = len(slopes) - 2
    for row, dependent_row, slope_row in ((0, 1, count), (2, 5, count + 1)):
        if dependent_row < count:
            total, dependent, slope = gradient[row], gradient[dependent_row], slopes[slope_row]
            for i in range(len(total)):
                total[i] += dependent[i] * slope[i]
    for row in range(count):
        total, slope = gradient[row], slopes[row]
        for i in range(len(total)):
            total[i] *= slope[i]
