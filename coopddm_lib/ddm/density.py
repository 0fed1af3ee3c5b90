"""The first-passage density (Eq. 6), the choice probability (Eq. 7) and their gradients, for a vector of rows.

The series use a normalised process with boundaries 0 and 1 that is absorbed at 0. It has start ``w``, drift
``m = v·a`` and time ``u = (rt - t0)/a²``. Absorption at the upper boundary follows by reflection.
"""

from math import pi, sqrt

from numpy.typing import NDArray

from . import simd
from .observations import CHOICE, D_A, D_SV, D_T0, D_V, D_Z, EXPONENT, FACTOR, SV, T0, TIME, A, V, Z
from .simd import inline_subroutine, subroutine
from .vectors import LANE_COUNT, Vector, has_any, load, store, where

# Nine images below this u, and three sine terms from _BOUNDARY_THRESHOLD up, both truncate below 1e-13. Under any
# parameters at most 1% of decisions take longer, so most vectors skip the sine series.
SERIES_THRESHOLD = 1.0
# The threshold for a start within _BOUNDARY_DISTANCE of a boundary, where the images cancel.
_BOUNDARY_THRESHOLD, _BOUNDARY_DISTANCE = 0.45, 0.02
LOG_ZERO = -1e300  # A finite substitute for log(0), so that differences are not NaN.


def _expand_coth_remainder(derivative_order: int) -> tuple[float, ...]:
    """Return ten Taylor coefficients in y of a derivative of ``compute_coth_remainder``, highest power first."""
    series = [1 / 3]
    for n in range(1, 10 + derivative_order):  # From the Riccati equation 2yh' = 1 - 3h - yh².
        series.append(-sum(series[k] * series[n - 1 - k] for k in range(n)) / (2 * n + 3))
    for _ in range(derivative_order):
        series = [power * coefficient for power, coefficient in enumerate(series)][1:]
    return tuple(reversed(series))


_COTH_SERIES, _COTH_SLOPE_SERIES, _COTH_CURVATURE_SERIES = map(_expand_coth_remainder, range(3))
_COTH_THRESHOLD = 0.25  # The y below which the closed forms cancel, and the Taylor series are used.


@inline_subroutine
def compute_harmonics(w: Vector, complement: Vector) -> tuple[Vector, Vector]:
    """Return sin(πw) and cos(πw). ``complement`` is 1 - w, and keeps the sine accurate near w = 1."""
    return simd.sinpi(min(w, complement)), simd.sinpi(0.5 - w)


@inline_subroutine
def _sum_images(w: Vector, minus1: Vector, forward_ratio: Vector) -> tuple[Vector, ...]:
    """Return the moments 0 to 3 of the positions w/2 + k of nine images, each weighted relative to the one at k = 0.

    ``minus1`` is exp(-2(1 - w)/u), the weight at k = -1, and ``forward_ratio`` is exp(-2w/u).
    """
    product = minus1 * forward_ratio
    plus1 = product * forward_ratio
    # The ratio of consecutive weights shrinks by this factor with each image. Its powers must not be subnormal.
    decay = where(product > 1e-10, product * product, 0.0)
    minus, plus, minus_ratio, plus_ratio = minus1, plus1, minus1, plus1
    offset1 = offset3 = plus - minus
    offset2 = plus + minus
    sum0 = 1 + offset2
    for k in range(2, 5):
        minus_ratio, plus_ratio = minus_ratio * decay, plus_ratio * decay
        minus, plus = minus * minus_ratio, plus * plus_ratio
        even, odd = plus + minus, plus - minus
        sum0, offset2 = sum0 + even, offset2 + k * k * even
        offset1, offset3 = offset1 + k * odd, offset3 + k * k * k * odd
    shift = 0.5 * w  # From moments of k to moments of the positions.
    sum1, shifted2 = offset1 + shift * sum0, offset2 + shift * offset1
    sum2 = shifted2 + shift * sum1
    return sum0, sum1, sum2, offset3 + shift * (offset2 + shifted2 + sum2)


@inline_subroutine
def _compute_driftless_density(
    rate: Vector, w: Vector, complement: Vector, moments: tuple
) -> tuple[Vector, ...]:
    """Return u times the zero-drift density as ``factor * exp(exponent)``, and two derivatives.

    They are those of the log density in log u and w. ``rate`` is 2/u, and ``moments`` come from ``_sum_images``.
    """
    sum0, sum1, sum2, sum3 = moments
    total = max(sum1, 1e-100)
    inverse_total = 1 / total
    factor, exponent = total * sqrt(rate * (1 / pi)), -(0.5 * w) * (0.5 * w) * rate
    d_log_u, d_w = rate * sum3 * inverse_total - 1.5, (0.5 * sum0 - rate * sum2) * inverse_total

    is_near_boundary = abs(w - 0.5) > 0.5 - _BOUNDARY_DISTANCE
    is_large = rate <= where(is_near_boundary, 2 / _BOUNDARY_THRESHOLD, 2 / SERIES_THRESHOLD)
    if has_any(is_large):  # Eq. 6, with the multiple angles from one sine and one cosine.
        sine, cosine = compute_harmonics(w, complement)
        decay = -pi * pi / rate
        ratio = simd.exp(decay, -45.0)
        cubed, square = ratio * ratio * ratio, 4 * cosine * cosine
        second, third = 4 * cubed, 3 * cubed * cubed * (ratio * ratio)
        term2, term3 = second * cosine, third * (square - 1)  # Relative to the first term.
        total = max(sine * (1 + term2 + term3), 1e-100)
        inverse_total = 1 / total
        slope = cosine * (1 + 3 * third * (square - 3)) + second * (0.5 * square - 1)
        factor, exponent = where(is_large, -2 / pi * decay * total, factor), where(is_large, decay, exponent)
        d_log_u = where(is_large, decay * sine * (1 + 4 * term2 + 9 * term3) * inverse_total, d_log_u)
        d_w = where(is_large, pi * slope * inverse_total, d_w)
    return factor, exponent, d_log_u, d_w


@inline_subroutine
def _load_reflected_parameters(block: NDArray, i: int, spacing: int) -> tuple[Vector, ...]:
    """Return ``reflect_parameters`` for the vector of rows at ``i``."""
    return reflect_parameters(
        load(block, CHOICE * spacing + i), load(block, V * spacing + i), load(block, Z * spacing + i)
    )


@subroutine
def fill_density(block: NDArray, count: int, has_sv: bool, spacing: int) -> None:
    """Write the density of ``count`` TIMED rows and its log gradient to ``block``, whose field F is at F·``spacing``.

    If ``has_sv``, the normal distribution of the drift is integrated in closed form. The work is split into short
    loops, whose iterations overlap in the CPU, and intermediate results pass through the output fields.
    """
    exponents, factors, d_a = EXPONENT * spacing, FACTOR * spacing, D_A * spacing
    d_v, d_z, d_t0 = D_V * spacing, D_Z * spacing, D_T0 * spacing
    for i in range(0, count, LANE_COUNT):
        _, _, w, complement = _load_reflected_parameters(block, i, spacing)
        t, a = load(block, TIME * spacing + i) - load(block, T0 * spacing + i), load(block, A * spacing + i)
        rate = 2 * a * a / t
        # Where the density is 0, the time is stored as 0, and any rate that keeps the series finite will do.
        is_positive = (rate < 1e100) & (rate > 1e-300)
        rate = where(is_positive, rate, 8.0)
        store(block, exponents + i, -1 / simd.LOG_2 * rate * complement)
        store(block, factors + i, -1 / simd.LOG_2 * rate * w)
        store(block, d_v + i, where(is_positive, t, 0.0))
        store(block, d_a + i, rate)
    for i in range(0, count, LANE_COUNT):
        for field in (exponents, factors):  # The floor keeps the products in ``_sum_images`` normal.
            store(block, field + i, simd.exp2(max(load(block, field + i), -200.0)))
    for i in range(0, count, LANE_COUNT):
        w = _load_reflected_parameters(block, i, spacing)[2]
        sum0, sum1, sum2, sum3 = _sum_images(w, load(block, exponents + i), load(block, factors + i))
        store(block, exponents + i, sum0)
        store(block, factors + i, sum1)
        store(block, d_z + i, sum2)
        store(block, d_t0 + i, sum3)
    for i in range(0, count, LANE_COUNT):
        sign, v, w, complement = _load_reflected_parameters(block, i, spacing)
        t, a, rate = load(block, d_v + i), load(block, A * spacing + i), load(block, d_a + i)
        moments = (
            load(block, exponents + i),
            load(block, factors + i),
            load(block, d_z + i),
            load(block, d_t0 + i),
        )
        factor, exponent, d_log_u, d_w = _compute_driftless_density(rate, w, complement, moments)
        half_inverse_a, distance = 0.5 / a, a * w
        inverse_t = 2 * rate * half_inverse_a * half_inverse_a
        # The mean and second moment of the drift, conditional on absorption at time t.
        mean, second_moment, d_drift = v, v * v, -(distance + v * t)
        if has_sv:
            sv = load(block, SV * spacing + i)
            shrinkage = 1 / (1 + sv * sv * t)
            mean, d_drift = (v - sv * sv * distance) * shrinkage, d_drift * shrinkage
            second_moment, factor = mean * mean + sv * sv * shrinkage, factor * sqrt(shrinkage)
            store(block, D_SV * spacing + i, sv * (d_drift * d_drift - t * shrinkage))
        store(block, exponents + i, where(t > 0, exponent + 0.5 * (v * d_drift - mean * distance), LOG_ZERO))
        store(block, factors + i, factor * inverse_t)
        store(block, d_a + i, -mean * w - 4 * half_inverse_a * (1 + d_log_u))
        store(block, d_v + i, sign * d_drift)
        store(block, d_z + i, sign * (d_w - mean * a))
        store(block, d_t0 + i, 0.5 * second_moment - d_log_u * inverse_t)


@inline_subroutine
def compute_choice_probability(m: Vector, w: Vector, complement: Vector) -> tuple[Vector, ...]:
    """Return Eq. 7 for the lower boundary as ``exponent`` and ``factor``, then its log gradient in m and w."""
    speed = abs(m)
    full = compute_coth_remainder(speed, simd.exp(-2 * speed, -45.0))
    partial = compute_coth_remainder(speed * complement, simd.exp(-2 * speed * complement, -45.0))
    return combine_coth_remainders(m, w, complement, full, partial)


@inline_subroutine
def combine_coth_remainders(
    m: Vector, w: Vector, complement: Vector, full: Vector, partial: Vector
) -> tuple[Vector, ...]:
    """Finish ``compute_choice_probability``, given ``compute_coth_remainder`` at |m| and at |m|·(1 - w)."""
    speed = abs(m)
    partial_speed = speed * complement
    return (
        -(speed + m) * w,
        complement * (1 + speed * (1 + speed * full)) / (1 + partial_speed * (1 + partial_speed * partial)),
        m * (complement * complement * partial - full) - w,
        -1 / complement - m - speed * partial_speed * partial,
    )


@inline_subroutine
def compute_coth_remainder(x: Vector, decay: Vector) -> Vector:
    """Return h = (x·coth(x) - 1)/y, where y = x², for ``x`` of at least 0 and ``decay`` = exp(-2x)."""
    y = x * x
    closed_form = (x * (1 + decay) + decay - 1) / (y * (1 - decay))
    return where(y < _COTH_THRESHOLD, simd.evaluate_polynomial(y, _COTH_SERIES), closed_form)


@inline_subroutine
def differentiate_coth_remainder(y: Vector, h: Vector) -> tuple[Vector, Vector]:
    """Return the first and second derivatives in ``y`` of ``h``, the result of ``compute_coth_remainder``."""
    inverse = 0.5 / y
    slope = (1 - h * (3 + y * h)) * inverse
    curvature = -(h * h + slope * (5 + 2 * y * h)) * inverse
    return (
        where(y < _COTH_THRESHOLD, simd.evaluate_polynomial(y, _COTH_SLOPE_SERIES), slope),
        where(y < _COTH_THRESHOLD, simd.evaluate_polynomial(y, _COTH_CURVATURE_SERIES), curvature),
    )


@inline_subroutine
def reflect_parameters(choice: Vector, v: Vector, z: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the sign, drift, start w and 1 - w of the process whose lower boundary is ``choice``, 1.0 or 0.0."""
    other_choice = 1 - choice
    sign = other_choice - choice
    return sign, sign * v, abs(choice - z), abs(other_choice - z)
