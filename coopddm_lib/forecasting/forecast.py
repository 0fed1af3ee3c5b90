"""Forecast a design's cooperation by letting the cross-study model's agents play it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .._validation import validate_count
from ..design import Design
from ..experiment import Experiment
from ..features import Conditions
from ..models.cross_study import Estimate, build_fit, get_packaged_estimate, sample_deviations
from ..models.fit import Fit
from ..schedules import get_schedule
from ..simulation.agents import Population
from ..simulation.responses import validate_dilemmas
from ..simulation.rounds import compute_cooperation_curves
from .counts import count_choices
from .estimation import condition_on_baseline

MAX_ACTION_NOISE = 0.25  # Twice the most in the evidence.
MAX_DRAWS, MIN_DRAWS = 200, 40
MIN_AGENTS = 64  # Per draw. A smaller network is played in several runs, as a laboratory would.
DECISION_BUDGET = 1_600_000  # About a second. Past it, the draws fall towards MIN_DRAWS.
MAX_DECISIONS = 10**9
MIN_SURVIVAL, MIN_KEPT_ROUNDS = 1e-6, 200  # Later rounds of an indefinite game are not simulated.
# The assumed correlation between the random effects of a baseline and of its exact replication.
REPLICATION_CORRELATION = 0.8


@dataclass(frozen=True, eq=False)
class Forecast:
    """The share of cooperative choices that a new experiment will have.

    Attributes
    ----------
    mean : float
        The expected share among unscripted players, pooled over all their decisions.
    low, high : float
        The 95% predictive interval. It covers the uncertainty of the coefficients, the variation between studies
        and treatments, and the sampling noise of the design's players, or of 64 if it has fewer.
    by_round : pandas.DataFrame
        The ``mean``, ``low`` and ``high`` of each ``round``, among the games that reach it. Past round 200, it
        leaves out the rounds that under one game in a million reaches.
    extrapolated_levers : tuple of str
        The levers that lie outside the range of the evidence, for which the interval was widened.
    """

    mean: float
    low: float
    high: float
    by_round: pd.DataFrame = field(repr=False)
    extrapolated_levers: tuple[str, ...] = ()


def forecast_cooperation(
    design: Design,
    baseline: Experiment | None = None,
    seed: int = 0,
    *,
    baseline_design: Design | None = None,
    estimate: Estimate | None = None,
) -> Forecast:
    """Forecast the cooperation in a new experiment from its rules. It needs no fit and no download.

    Parameters
    ----------
    design : Design
        The rules. With a ``continuation_probability`` δ, round t has the weight δ^(t - 1) in the mean, as it has in
        an experiment's pooled share. A ``time_limit`` is not used.
    baseline : Experiment, optional
        An experiment with the same kind of participants, which calibrates the forecast. Its rules may differ from
        the design's, and it needs neither response times nor a network.
    seed : int
        The random seed.
    baseline_design : Design, optional
        The rules of ``baseline``, if it had a known horizon, a continuation probability or noise. Its table records
        none of these.
    estimate : Estimate, optional
        Coefficients from ``forecasting.estimate_model``, in place of those that the package carries.

    Returns
    -------
    Forecast

    Raises
    ------
    ValueError
        If the design has a ``deadline``, an ``action_noise`` above 0.25, no unscripted player or too many decisions,
        or ``baseline`` has no usable decision.
    PayoffError
        Unless 0 < R - P ≤ T - S.

    Examples
    --------
    >>> import networkx as nx
    >>> game, pair = cd.Game(R=3, S=0, T=5, P=1), nx.path_graph(2)
    >>> short, long = (cd.Design(game, pair, 30, continuation_probability=delta) for delta in (0.5, 0.9))
    >>> cd.forecast_cooperation(short).mean < cd.forecast_cooperation(long).mean
    True
    """
    _validate_design(design)
    if design.continuation_probability is not None and not (
        design.horizon_known or design.match_starts.any()
    ):
        count = max(int((design.survival > MIN_SURVIVAL).sum()), MIN_KEPT_ROUNDS)
        design = replace(design, rounds=min(design.rounds, design.start_round - 1 + count))
    agent_count = len(design.players) - len(design.scripted)
    if agent_count == 0:
        raise ValueError("Every player of the design is scripted, so there is nobody to forecast")
    runs_per_draw = -(-MIN_AGENTS // agent_count)
    decision_count = runs_per_draw * len(design.players) * len(design.played_rounds)
    if MIN_DRAWS * decision_count > MAX_DECISIONS:
        raise ValueError(
            f"A forecast of {len(design.players):,} players and rounds={design.rounds:,} would simulate over "
            f"{MAX_DECISIONS:,} decisions. Use a smaller network with the same degrees, or fewer rounds."
        )
    draws = int(np.clip(DECISION_BUDGET // decision_count // 2 * 2, MIN_DRAWS, MAX_DRAWS))
    design, estimate = replace(design, time_limit=None), estimate or get_packaged_estimate()
    agents = build_agents(
        design, baseline, seed, draws=draws, baseline_design=baseline_design, estimate=estimate
    )
    population = Population.from_fit(agents, design, draws, seed)
    curves = compute_cooperation_curves(population, design, runs_per_draw * draws, seed)
    curves = curves.reshape(len(curves), runs_per_draw, draws).mean(axis=1)
    shares = np.vstack([design.pool_rounds(curves), curves])
    # With this method a further draw falls below the q-quantile with probability q, however few the draws are.
    low, high = np.quantile(shares, [0.025, 0.975], axis=1, method="weibull")
    mean = shares.mean(axis=1)
    by_round = pd.DataFrame(
        {"round": design.played_rounds, "mean": mean[1:], "low": low[1:], "high": high[1:]}
    )
    levers = tuple(estimate.measure_extrapolation(Conditions.from_design(design)))
    return Forecast(float(mean[0]), float(low[0]), float(high[0]), by_round, levers)


def build_agents(
    design: Design | None = None,
    baseline: Experiment | None = None,
    seed: int = 0,
    *,
    draws: int = 200,
    baseline_design: Design | None = None,
    estimate: Estimate | None = None,
) -> Fit:
    """Build the forecasting agents, to play any design with ``simulate``, ``sweep`` or ``compare``.

    Parameters
    ----------
    design : Design, optional
        The design that they are meant for. Their draws spread further if it lies outside the evidence, and follow
        ``baseline`` less closely the more its rules differ.
    baseline, seed, baseline_design, estimate
        As in ``forecast_cooperation``.
    draws : int
        The number of draws. Each is the population of one new experiment.

    Returns
    -------
    Fit
        A choice-only fit whose regressors are those of ``features.CROSS_STUDY``.

    Raises
    ------
    ValueError, PayoffError
        As in ``forecast_cooperation``.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5)
    >>> len(cd.simulate(cd.forecasting.build_agents(design), design))
    45
    """
    validate_count("seed", seed, 0)
    estimate = estimate or get_packaged_estimate()
    mean, covariance = estimate.mean, estimate.compute_predictive_covariance()
    planned = observed = None
    if design is not None:
        _validate_design(design)
        planned = Conditions.from_design(design)
    if baseline is not None:
        if not isinstance(baseline, Experiment):
            raise ValueError(f"baseline must be an Experiment, not a {type(baseline).__name__}")
        validate_dilemmas(baseline.games)
        if (counts := count_choices(baseline, baseline_design)).empty:
            raise ValueError(
                f"The baseline {baseline.name!r} has no choice in a first round or after a known round"
            )
        observed = (
            Conditions.from_design(baseline_design)
            if baseline_design
            else Conditions.from_experiment(baseline)
        )
        correlation = REPLICATION_CORRELATION * observed.compute_similarity(planned or observed)
        mean, covariance = condition_on_baseline(estimate, counts, correlation)
    elif baseline_design is not None:
        raise ValueError("baseline_design describes a baseline, and baseline is None")
    if planned is not None:
        covariance = covariance + estimate.compute_extrapolation_covariance(planned, observed)
    deviations = sample_deviations(covariance, draws, np.random.default_rng(seed))
    return build_fit(estimate, mean + deviations)


def _validate_design(design: Design) -> None:
    if not isinstance(design, Design):
        raise ValueError(
            f"design must be a Design, not a {type(design).__name__}. An Experiment has one as .design."
        )
    validate_dilemmas(design.games)
    if any(get_schedule(design.deadline).values()):
        raise ValueError(
            "The cross-study evidence has no treatment with a deadline, so its effect cannot be forecast. Set "
            "deadline=None, or simulate a fit to response times."
        )
    if design.action_noise > MAX_ACTION_NOISE:
        raise ValueError(
            f"action_noise={design.action_noise} is too far outside the cross-study evidence. The limit is "
            f"{MAX_ACTION_NOISE}."
        )
