"""Convergence diagnostics, by ArviZ."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray

SCREENED_COUNT = 30


def compute_diagnostics(values: NDArray) -> pd.DataFrame:
    """Return ``ess_bulk`` and ``r_hat`` for draws of (chains, draws, quantities). A constant has NaN."""
    diagnostics = pd.DataFrame(np.nan, range(values.shape[2]), ["ess_bulk", "r_hat"])
    is_free = np.ptp(values, axis=(0, 1)) > 1e-12 * np.abs(values).max(axis=(0, 1))
    axes = {"chain_axis": 0, "draw_axis": 1}
    if is_free.any():
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A stuck chain divides by 0.
            diagnostics.loc[is_free, "ess_bulk"] = np.nan_to_num(
                array_stats.ess(values[..., is_free], **axes)
            )
            diagnostics.loc[is_free, "r_hat"] = np.nan_to_num(
                array_stats.rhat(values[..., is_free], **axes), nan=np.inf
            )
    return diagnostics


def select_worst_mixing(values: NDArray) -> NDArray:
    """Return those of the quantities in (chains, draws, quantities) whose half-chains differ most in mean or spread.

    ArviZ takes milliseconds to rank the draws of one quantity, and a fit can have thousands of random effects.
    """
    halves = values[:, : values.shape[1] // 2 * 2].reshape(2 * len(values), -1, values.shape[2])
    selected = [
        np.argsort(array.mean(axis=1).var(axis=0) / (array.var(axis=(0, 1)) + 1e-300))[-SCREENED_COUNT:]
        for array in (halves, np.abs(halves - halves.mean(axis=(0, 1))))
    ]
    return values[..., np.union1d(*selected)]


def find_convergence_failure(
    diagnostics: pd.DataFrame, names: Sequence[str], max_r_hat: float, min_ess: float
) -> str:
    """Return how the ``diagnostics`` of the quantities ``names`` fall short, or an empty string."""
    r_hat, ess = diagnostics["r_hat"], diagnostics["ess_bulk"]
    if r_hat.isna().all():
        return "the chains did not move"
    if r_hat.max() > max_r_hat:
        return f"R-hat of {names[r_hat.argmax()]!r} is {r_hat.max():.3f}, above {max_r_hat}"
    if ess.min() < min_ess:
        return f"{names[ess.argmin()]!r} has {ess.min():.0f} effective draws of the required {min_ess:.0f}"
    return ""


def can_extend_chains(diagnostics: pd.DataFrame, min_ess: float, length: int, max_length: int) -> bool:
    """Return whether chains of ``length`` draws may reach ``min_ess`` effective draws within ``max_length``.

    Short chains underestimate their effective draws, so they are always extended.
    """
    is_promising = diagnostics["ess_bulk"].min() * max_length / length >= min_ess / 2
    return length < max_length and (length < max_length / 10 or is_promising)
