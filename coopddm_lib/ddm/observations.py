"""The kinds of observation, and the buffer in which a block of them is evaluated.

==============  =====================================================================================
``TIMED``       Joint density of the choice and the time.
``CHOICE_ONLY`` Probability of the choice. The time is ignored.
``CENSORED``    Probability of a response at or after the time, with either choice.
``ROUNDED``     Probability of the choice within ``time ± resolution/2``, divided by the resolution.
``STAMPED``     The same for a difference of two truncated time stamps: a triangular kernel of
                half-width ``resolution``.
``COMPLETED``   Probability of the choice at or before the time: the defective CDF.
==============  =====================================================================================
"""

from .simd import inline_subroutine
from .vectors import LANE_COUNT, Vector, where

TIMED, CHOICE_ONLY, CENSORED, ROUNDED, STAMPED, COMPLETED = range(6)

# A block is one flat array, and field F of its row i is ``block[F + i]``. Rows are padded to whole vectors.
# The most rows in a block: a multiple of 32 for unrolled loops, but no power of 2, so that fields map to different
# cache sets.
FIELD_LENGTH = 288
BLOCK_SIZE = FIELD_LENGTH - LANE_COUNT  # The most rows that a whole vector of padding can follow.
BLOCK_LENGTH = 22 * FIELD_LENGTH
# The inputs, with the parameters in the order of their array's rows.
CHOICE, TIME, RESOLUTION, A, V, Z, T0, SV, SZ, ST0 = range(0, 10 * FIELD_LENGTH, FIELD_LENGTH)
# The diffusion's likelihood is FACTOR * exp(EXPONENT), and the D_ fields are derivatives of its logarithm.
# The derivative in the lapse rate follows that in the last parameter, t0 or st0. LAPSE is the likelihood of a
# lapse, and ERROR bounds the absolute error of a closed form.
EXPONENT, FACTOR, D_A, D_V, D_Z, D_T0, D_SV, D_SZ, D_ST0, _, LAPSE, ERROR = range(
    10 * FIELD_LENGTH, BLOCK_LENGTH, FIELD_LENGTH
)


@inline_subroutine
def get_half_width(kind: int, resolution: float) -> float:
    """Return the largest difference between a recorded time and the true time."""
    return resolution if kind == STAMPED else 0.5 * resolution if kind == ROUNDED else 0.0


@inline_subroutine
def compute_recording_error(kind: int, error: Vector, resolution: Vector) -> tuple[Vector, Vector]:
    """Return the density and CDF of ``error``, the true minus the recorded time, for ROUNDED or STAMPED."""
    x = error / resolution
    if kind == ROUNDED:
        return where(abs(x) < 0.5, 1 / resolution, 0.0), min(max(x + 0.5, 0.0), 1.0)
    height = max(1 - abs(x), 0.0)
    return height / resolution, where(x < 0, 0.5 * height * height, 1 - 0.5 * height * height)
