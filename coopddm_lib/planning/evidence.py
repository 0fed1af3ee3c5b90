"""Keep a plan within what its model's data support, and measure the error that remains."""

from collections.abc import Sequence

import numpy as np

from ..features import EQ11_READINGS, Conditions
from ..game import Game
from ..models import cross_study
from ..models.fit import Fit
from ..simulation.responses import PayoffError, validate_dilemmas


def is_cross_study(fit: Fit) -> bool:
    """Return whether ``fit`` holds the agents of ``forecasting.build_agents``."""
    return fit.model.name == cross_study.MODEL.name


def floor_allocations(fit: Fit) -> Fit:
    """Return ``fit`` with negative allocations read as 0, so that no score depends on the branch of Eq. 11.

    A regressor that the user has redefined is kept, and so is a fit whose training data had negative payoffs.
    """
    if any(min(game.R, game.S, game.T, game.P) < 0 for game in fit.games):
        return fit
    readings = zip(EQ11_READINGS["as printed"], EQ11_READINGS["floored"], strict=True)
    replacements = [floored for printed, floored in readings if printed in fit.model.used]
    return fit.with_regressors(*replacements) if replacements else fit


def find_payoff_objection(fit: Fit, original: Game, games: Sequence[Game]) -> str | None:
    """Return why ``fit`` is no evidence about changing ``original`` to ``games``, or None."""
    if is_cross_study(fit):
        try:
            validate_dilemmas(games)
        except PayoffError:
            return "the cross-study evidence needs 0 < R − P ≤ T − S"
    allocation_names = {regressor.name for regressor in EQ11_READINGS["floored"]}
    if any(regressor.name in allocation_names for regressor in fit.model.used) and any(
        min(game.T, game.P) < min(original.T, original.P, 0) for game in games
    ):
        return "a fine makes allocations negative, where the branch of Eq. 11 decides the effect"
    return None


def add_treatment_error(agents: Fit, reference: Conditions, planned: Conditions, seed: int) -> Fit:
    """Add to each draw of ``agents`` the part of the model's error that the two sets of rules do not share.

    Two treatment effects with variance σ² and correlation ρ differ with variance 2 (1 − ρ) σ². As in borrowing, ρ is
    the similarity of the rules, and ``planned`` adds the variance of any further extrapolation.
    """
    estimate = cross_study.get_packaged_estimate()
    covariance = 2 * (1 - planned.compute_similarity(reference)) * estimate.treatment_covariance
    covariance += estimate.compute_extrapolation_covariance(planned, reference)
    coefficients = agents.draws["coefficient"]
    # build_agents seeds its generator with a plain integer, so this stream is independent of the draws.
    rng = np.random.default_rng(seed).spawn(1)[0]
    deviations = cross_study.sample_deviations(covariance, len(coefficients), rng)
    return cross_study.build_fit(estimate, coefficients + deviations)
