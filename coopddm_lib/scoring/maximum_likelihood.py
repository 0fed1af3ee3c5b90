"""Maximum-likelihood estimation of a DDM with one drift rate per condition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import ddm
from .._validation import validate_option
from ..models.posterior import ConvergenceError
from ..models.specification import VARIABILITIES

# The optimiser's coordinates before the drift rates, with initial values and bounds for a mean time of 1.
# ``gap`` is 1 - t0 / (minimum rt). The starting point is uniform between ``first_edge`` and ``second_edge``, so that
# box bounds keep it within the boundaries. The likelihood is even in sv and in the edges' difference, so these may
# change sign: a bound at 0, where their gradient vanishes, would trap the optimiser.
_COORDINATES = {
    "log_a": (0.5, (-4, 4)),
    "log_gap": (-1.5, (-12, 0)),
    "first_edge": (0.4, (1e-3, 1 - 1e-3)),
    "second_edge": (0.6, (1e-3, 1 - 1e-3)),
    "sv": (0.5, (-15, 15)),
    "st0": (0.1, (0, 10)),
}
_MAX_DRIFT = 50
_MAX_ITERATIONS = 300


class LikelihoodMaximum(NamedTuple):
    """The result of ``maximize_likelihood``.

    Attributes
    ----------
    parameters : dict of str to float
        ``a``, ``z``, ``t0``, ``sv``, ``sz`` and ``st0``, as ``cd.ddm.logpdf`` takes them.
    drifts : pandas.Series
        The drift rate of each condition, in evidence per second.
    negative_log_likelihood : float
        The minimum, in nats, for densities per second.
    """

    parameters: dict[str, float]
    drifts: pd.Series
    negative_log_likelihood: float

    def compare_median_times(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Compare the observed and the fitted median time of each choice in each condition.

        Parameters
        ----------
        trials : pandas.DataFrame
            Decisions in the fitted conditions, as ``maximize_likelihood`` takes them.

        Returns
        -------
        pandas.DataFrame
            The condition, ``choice``, ``count``, and in seconds the ``observed`` median, its distribution-free 95%
            interval (``low``, ``high``; NaN for fewer than 6 decisions) and the ``fitted`` median.
        """
        from scipy.stats import quantile_test

        drift_by = self.drifts.index.name
        medians = pd.DataFrame(
            [
                (*keys, len(rt), rt.median(), *quantile_test(rt).confidence_interval())
                for keys, rt in trials.groupby([drift_by, "choice"])["rt"]
            ],
            columns=[drift_by, "choice", "count", "observed", "low", "high"],
        )
        drifts = self.drifts.loc[medians[drift_by]]
        return medians.assign(fitted=ddm.quantile(0.5, medians["choice"], v=drifts, **self.parameters))


def maximize_likelihood(
    trials: pd.DataFrame, drift_by: str, variabilities: Sequence[str] = ()
) -> LikelihoodMaximum:
    """Fit a DDM with no lapse by maximum likelihood, from initial values that depend only on the times' scale.

    Parameters
    ----------
    trials : pandas.DataFrame
        A row per decision, with ``rt`` in seconds and ``choice``.
    drift_by : str
        The column whose levels each have a drift rate. They share the other parameters.
    variabilities : sequence of str
        Those of ``"sv"``, ``"sz"`` and ``"st0"`` to estimate. The others are 0.

    Returns
    -------
    LikelihoodMaximum
        The estimates and their negative log likelihood.

    Raises
    ------
    ValueError
        If a name is unknown, a value is missing or out of range, only one choice occurs, or there are no more rows
        than parameters.
    ConvergenceError
        If the optimiser fails.

    Examples
    --------
    >>> choice, rt = cd.ddm.sample(v=1, a=2, z=0.5, t0=0.3, size=5000, seed=0)
    >>> trials = pd.DataFrame({"choice": choice, "rt": rt, "condition": "easy"})
    >>> round(cd.scoring.maximize_likelihood(trials, "condition").parameters["a"], 1)
    2.0
    """
    from scipy.optimize import minimize

    variabilities = [variabilities] if isinstance(variabilities, str) else variabilities
    for name in variabilities:
        validate_option("A variability", name, VARIABILITIES)
    for name in ("rt", "choice", drift_by):
        validate_option("A column of trials", name, list(map(str, trials.columns)))
        if missing_count := trials[name].isna().sum():
            raise ValueError(f"{name} is missing in {missing_count:,} rows; select the rows to fit first")
    condition, levels = pd.factorize(trials[drift_by], sort=True)
    if len(trials) <= (parameter_count := 3 + len(variabilities) + len(levels)):
        raise ValueError(f"trials has {len(trials)} rows, too few for {parameter_count} parameters")
    rt, choice = trials["rt"].to_numpy(float), trials["choice"].to_numpy(float)
    if (is_invalid := ~np.isfinite(rt) | (rt <= 0)).any():
        raise ValueError(f"rt must be positive and finite, not {rt[is_invalid][0]:g}")
    if not 0 < np.count_nonzero(choice == 1) < len(choice):
        raise ValueError("choice must be 1 or 0, and trials must contain both choices to identify a and z")
    mean_rt, min_rt = rt.mean(), rt.min()
    evidence_unit = np.sqrt(mean_rt)
    has_sv, has_sz, has_st0 = (name in variabilities for name in VARIABILITIES)

    def decode_parameters(position: NDArray) -> tuple[dict[str, float], NDArray]:
        log_a, log_gap, first_edge, second_edge, sv, st0 = position[: len(_COORDINATES)]
        parameters = {
            "a": np.exp(log_a) * evidence_unit,
            "z": (first_edge + second_edge) / 2,
            "t0": (1 - np.exp(log_gap)) * min_rt,
            "sv": has_sv * abs(sv) / evidence_unit,
            "sz": has_sz * abs(second_edge - first_edge),
            "st0": has_st0 * st0 * mean_rt,
        }
        drifts = position[len(_COORDINATES) :] / evidence_unit
        return {name: float(value) for name, value in parameters.items()}, drifts

    def compute_mean_loss(position: NDArray) -> tuple[float, NDArray]:
        parameters, drifts = decode_parameters(position)
        scores = ddm.logpdf_gradient(rt, choice, v=drifts[condition], **parameters)
        total = {name: values.sum() for name, values in scores.items()}
        _, _, first_edge, second_edge, sv, _ = position[: len(_COORDINATES)]
        edge_gradient = has_sz * np.sign(second_edge - first_edge) * total["sz"]
        gradient = [
            total["a"] * parameters["a"],
            total["t0"] * (parameters["t0"] - min_rt),
            total["z"] / 2 - edge_gradient,
            total["z"] / 2 + edge_gradient,
            has_sv * np.sign(sv) * total["sv"] / evidence_unit,
            has_st0 * total["st0"] * mean_rt,
            *np.bincount(condition, scores["v"]) / evidence_unit,
        ]
        log_densities = ddm.logpdf(rt, choice, v=drifts[condition], **parameters)
        return -log_densities.mean(), -np.array(gradient) / len(rt)

    initial_values, bounds = zip(
        *_COORDINATES.values(), *[(0, (-_MAX_DRIFT, _MAX_DRIFT))] * len(levels), strict=True
    )
    optimum = minimize(
        compute_mean_loss,
        initial_values,
        jac=True,
        bounds=bounds,
        method="L-BFGS-B",
        options={"maxiter": _MAX_ITERATIONS, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-5},
    )
    if not optimum.success:
        raise ConvergenceError(f"L-BFGS-B failed after {optimum.nit} iterations: {optimum.message}")
    parameters, drifts = decode_parameters(optimum.x)
    return LikelihoodMaximum(
        parameters, pd.Series(drifts, pd.Index(levels, name=drift_by), name="v"), float(optimum.fun * len(rt))
    )
