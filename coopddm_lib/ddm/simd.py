"""Elementary functions without branches or library calls, so that loops over them use vector instructions.

A loop that calls the C library's ``exp`` stays scalar. These are polynomials after range reduction, accurate to a
few ULP. Each takes a float or a ``vectors.Vector``.
"""

from collections.abc import Callable
from math import factorial, pi
from typing import Any

from numba import njit
from numpy.typing import NDArray

from .kernel_cache import enable_cache
from .vectors import (
    LANE_COUNT,
    Vector,
    load,
    move_exponent_to_mantissa,
    move_mantissa_to_exponent,
    store,
    where,
)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_REDUCTION_OPTIONS: dict[str, Any] = _OPTIONS | {"fastmath": {"contract", "reassoc"}}
_IN_PLACE_OPTIONS: dict[str, Any] = _OPTIONS | {"_nrt": False}
inline = njit(forceinline=True, **_OPTIONS)
# For functions that only compiled code calls, and that neither allocate nor return arrays. They compile faster
# without Python wrappers, and run faster without reference counting.
_OPTIONS_WITHOUT_RUNTIME: dict[str, Any] = _IN_PLACE_OPTIONS | {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
reduction_subroutine = njit(**_OPTIONS_WITHOUT_RUNTIME | _REDUCTION_OPTIONS)
inline_subroutine = njit(forceinline=True, **_OPTIONS_WITHOUT_RUNTIME)
# LLVM optimises all callees again at each level of calls. A function with large callees is therefore
# expanded in its caller before compilation.
expanded_subroutine = njit(inline="always", **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` in nopython mode, without the GIL, and cache it on disk."""
    return enable_cache(njit(nogil=True, **_OPTIONS)(function))


def in_place_kernel(function: Callable[..., Any]) -> Any:
    """Compile as ``kernel`` does, without reference counting: ``function`` neither allocates nor returns arrays."""
    return enable_cache(njit(nogil=True, **_IN_PLACE_OPTIONS)(function))


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile ``function`` for compiled callers only, and cache it on disk for kernels that compile later."""
    return enable_cache(njit(**_OPTIONS_WITHOUT_RUNTIME)(function))


def reduction_kernel(function: Callable[..., Any]) -> Any:
    """Compile as ``kernel`` does, and allow reassociation, without which sums do not vectorise."""
    return enable_cache(njit(nogil=True, **_REDUCTION_OPTIONS)(function))


# Chebyshev interpolant (mpmath.chebyfit) of exp on ±log(2)/2.
_EXP_COEFFICIENTS = (
    2.5110046444457486e-08, 2.76326511328741e-07, 2.7557240894691074e-06, 2.4801485451264055e-05,
    0.00019841269890069431, 0.0013888888952343797, 0.008333333333319592, 0.04166666666648799,
    0.1666666666666668, 0.5000000000000019, 1.0, 1.0,
)  # fmt: skip
LOG_2 = 0.6931471805599453
_EXP2_COEFFICIENTS = tuple(value * LOG_2 ** (11 - index) for index, value in enumerate(_EXP_COEFFICIENTS))
_ARTANH_COEFFICIENTS = tuple(1 / k for k in range(19, 0, -2))
_SINE_COEFFICIENTS = tuple((-1) ** (k // 2) * pi**k / factorial(k) for k in range(19, 0, -2))
# Chebyshev interpolant (mpmath.chebyfit) of (x + 5) * mills_ratio(x) in the variable (x - 5) / (x + 5).
_MILLS_COEFFICIENTS = (
    1.3515990755087705e-09, 1.2401133980442927e-08, -1.3040741682711164e-08, -1.4317350442869585e-07,
    9.084093631967981e-08, 1.0518405364537404e-06, -8.312058543802341e-07, -6.911540871716396e-06,
    9.972185047784481e-06, 4.1797125108612746e-05, -0.0001247347706242904, -0.00014882715858108018,
    0.001365858972460602, -0.001999963221976319, -0.00750328279751953, 0.052125502566804774,
    -0.17325473408858127, 0.41364471572283257, -0.785911075546513, 1.241547061574112,
    -1.6678665951889602, 1.9280810471531566,
)  # fmt: skip
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # _LN2_HIGH * exponent is exact.
# Adding it rounds to an integer, and leaves that integer plus the exponent bias in the low mantissa bits.
_ROUNDING_OFFSET = 2.0**52 + 1023


@inline_subroutine
def evaluate_polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """Apply Horner's rule to odd and even powers separately, which halves the dependency chain.

    ``coefficients`` has an even length, and starts with the highest power.
    """
    square = x * x
    odd, even = coefficients[0] * square + coefficients[2], coefficients[1] * square + coefficients[3]
    for pair in range(2, len(coefficients) // 2):
        odd, even = odd * square + coefficients[2 * pair], even * square + coefficients[2 * pair + 1]
    return odd * x + even


@inline_subroutine
def exp(x: Vector, floor: float = -700.0) -> Vector:
    """Return exp(x) for ``x`` up to 700, and exactly 0 below ``floor``, which avoids slow subnormals."""
    shifted = x * 1.4426950408889634 + _ROUNDING_OFFSET
    exponent = shifted - _ROUNDING_OFFSET
    remainder = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    value = evaluate_polynomial(remainder, _EXP_COEFFICIENTS) * move_mantissa_to_exponent(shifted)
    return where(x < floor, 0.0, value)


@inline_subroutine
def exp2(x: Vector) -> Vector:
    """Return 2**x for ``x`` from -1000 to 1000. Its range reduction is cheaper than that of ``exp``."""
    shifted = x + _ROUNDING_OFFSET
    remainder = x - (shifted - _ROUNDING_OFFSET)
    return evaluate_polynomial(remainder, _EXP2_COEFFICIENTS) * move_mantissa_to_exponent(shifted)


@subroutine
def apply_exp(block: NDArray, field: int, count: int, floor: float) -> None:
    """Replace ``count`` values of ``block`` from the index ``field`` on, in whole vectors, with their ``exp``.

    Iterations of a short loop overlap in the CPU, whereas ``exp`` inside a long loop waits on its own latency.
    """
    for i in range(field, field + count, LANE_COUNT):
        store(block, i, exp(load(block, i), floor))


@inline_subroutine
def frexp(x: Vector) -> tuple[Vector, Vector]:
    """Return a mantissa from 1/√2 to √2 and its exponent of 2, for ``x`` from 1e-307 to 1e307."""
    exponent = move_exponent_to_mantissa(x * 2**0.5) - _ROUNDING_OFFSET
    return x * move_mantissa_to_exponent(_ROUNDING_OFFSET - exponent), exponent


@inline_subroutine
def log(x: Vector) -> Vector:
    """Return the natural logarithm of ``x``, from 1e-307 to 1e307."""
    mantissa, exponent = frexp(x)
    ratio = (mantissa - 1) / (mantissa + 1)
    return 2 * ratio * evaluate_polynomial(ratio * ratio, _ARTANH_COEFFICIENTS) + exponent * LOG_2


@inline_subroutine
def sinpi(x: Vector) -> Vector:
    """Return sin(πx) for ``x`` from -1/2 to 1/2."""
    return x * evaluate_polynomial(x * x, _SINE_COEFFICIENTS)


@inline_subroutine
def mills_ratio(x: Vector) -> Vector:
    """Return the standard normal survival function divided by its density, for ``x`` of at least 0."""
    inverse = 1 / (x + 5)
    return inverse * evaluate_polynomial((x - 5) * inverse, _MILLS_COEFFICIENTS)
