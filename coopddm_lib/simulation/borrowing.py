"""Borrow from the cross-study model the effect of a lever to which a fit cannot respond.

The cross-study agents play the design, and a reference design with the fit's training conditions. The difference in
their log odds of cooperation is the effect. The fit's agents play the reference design too, and pilot runs find the
offset to their v·a, round by round, that moves them from there by that effect. A one-step coefficient cannot be
copied in its place, because each model's feedback amplifies it differently.
"""

import warnings
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Any, Literal

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logit, ndtri

from .._validation import validate_option
from ..ddm.decisions import compute_cooperation_probability
from ..design import Design
from ..features import Conditions
from ..features.rules import HORIZON_COLUMN, build_symmetric_game, compute_greed_and_fear
from ..game import Game
from ..models.cross_study import Estimate, build_fit, get_packaged_estimate, sample_deviations
from ..models.fit import Fit
from ..models.presets import PAPER
from ..schedules import get_schedule
from .agents import Population
from .responses import has_payoff_response, has_rule_response, validate_dilemmas, validate_payoffs
from .rounds import BUILT_IN_COLUMNS, compute_cooperation_curves, play_rounds

type Borrow = Literal["rules", "all", "none"] | Estimate

PILOT_DRAWS, AGENTS_PER_DRAW = 64, 64  # Of the cross-study model.
PILOT_AGENTS = 1024  # Of the fit, for each of PILOT_SCORES.
PILOT_SCORES = np.array([-2.5, -1, 0, 1, 2.5])  # The effect's distances from its mean, in SDs.
MAX_ADJUSTMENT = 0.5  # An atypical population changes the effect by at most this share, so its sign is kept.
MAX_OFFSET = 12.0  # In log odds. A target beyond the lapse rate is unattainable, and gets this offset.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class _BorrowedOffsets:
    """Each round's offsets at ``PILOT_SCORES``. Run r takes the score of draw r modulo ``draw_count``."""

    offsets: dict[int, NDArray]
    draw_count: int

    def __call__(self, round: int, runs: NDArray, parameters: NDArray, lapse: NDArray) -> NDArray:
        # A low-discrepancy sequence that starts at the median, so that any number of draws covers the range evenly.
        scores = ndtri((0.5 + runs % max(self.draw_count, 1) * _GOLDEN_RATIO) % 1)
        return np.interp(scores, PILOT_SCORES, self.offsets[round])


@dataclass
class _OffsetSolver:
    """Finds and records, in each round of a pilot, the offsets that give the log odds in ``targets``.

    The pilot's runs form one consecutive block for each of ``PILOT_SCORES``. A round without a target gets 0.
    """

    targets: dict[int, NDArray]
    offsets: dict[int, NDArray] = field(default_factory=dict)

    def __call__(self, round: int, runs: NDArray, parameters: NDArray, lapse: NDArray) -> NDArray:
        block_size = len(runs) // len(PILOT_SCORES)
        blocks = np.arange(len(lapse)) % len(runs) // block_size
        self.offsets[round] = np.zeros(len(PILOT_SCORES))
        for index, target in enumerate(self.targets.get(round, ())):
            rows = np.flatnonzero(blocks == index)
            self.offsets[round][index] = _solve_offset(parameters.take(rows, axis=1), lapse[rows], target)
        return self.offsets[round].repeat(block_size)


def _solve_offset(parameters: NDArray, lapse: NDArray, target: float) -> float:
    """Return the offset to v·a at which the mean probability of cooperating has the log odds ``target``."""
    shifted = parameters.copy()

    def compute_error(offset: float) -> float:
        shifted[1] = parameters[1] + offset / parameters[0]
        return _compute_log_odds(compute_cooperation_probability(shifted, lapse).mean()) - target

    limit = MAX_OFFSET if (error := compute_error(0)) < 0 else -MAX_OFFSET
    return brentq(compute_error, 0, limit, xtol=1e-3) if error * compute_error(limit) <= 0 else limit


def find_borrowed_levers(fit: Fit, design: Design, borrow: Borrow = "rules") -> list[str]:
    """List the levers whose effect a simulation takes from the cross-study model.

    These are the levers in which the design differs from ``fit.conditions``, and for which the model has no term.
    The paper's model and fits with assumed coefficients borrow nothing.

    Parameters
    ----------
    fit : Fit
        The model of the agents.
    design : Design
        The game to simulate.
    borrow : {"rules", "all", "none"} or Estimate
        As in ``simulate``.

    Returns
    -------
    list of str
        Some of ``"matching"`` (reshuffles, changing networks, restarts, supergames and the continuation
        probability), ``"group size"``, ``"payoffs"``, ``"horizon_known"`` and ``"action_noise"``.

    Examples
    --------
    >>> demo = cd.load("demo")
    >>> design = cd.Design(demo.game, cd.networks.torus(8), rounds=30, reshuffle_every=1)
    >>> cd.forecasting.find_borrowed_levers(cd.logistic(demo, "last_choice"), design)
    ['matching']
    """
    if not isinstance(borrow, Estimate):
        validate_option("borrow", borrow, ["rules", "all", "none"])
    model, trained = fit.model, fit.conditions
    if borrow == "none" or trained is None or model.name == PAPER.name or has_rule_response(model):
        return []
    planned, names = Conditions.from_design(design), {factor.name for factor in model.factors}
    has_clock = bool(names & {"clock", "group_round"}) and design.continuation_probability is None
    is_unmodelled = {
        "matching": not has_clock and not isclose(planned.restart_rate, trained.restart_rate, rel_tol=0.1),
        "group size": "n_coplayers" not in names
        and not isclose(
            planned.n_coplayers or 1, trained.n_coplayers or planned.n_coplayers or 1, rel_tol=0.05
        ),
        "payoffs": _list_incentives(design.games) != _list_incentives(fit.games)
        and not has_payoff_response(model, fit.scales),
        "horizon_known": planned.horizon_known != trained.horizon_known,
        "action_noise": planned.action_noise != trained.action_noise,
    }
    # A column of the experiment may encode a lever that varied in training, whose effect would then count twice.
    encoded_levers = trained.varied_levers if set(model.columns) - set(BUILT_IN_COLUMNS) else ()
    return [lever for lever, value in is_unmodelled.items() if value and lever not in encoded_levers]


def build_population(fit: Fit, design: Design, draws: int, seed: int, borrow: Borrow) -> Population:
    """Return ``Population.from_fit``, with the offsets of any borrowed levers."""
    levers = find_borrowed_levers(fit, design, borrow)
    if borrow == "all" and fit.conditions is not None and not has_payoff_response(fit.model, fit.scales):
        validate_dilemmas([game for game in design.games if game not in fit.games])
    else:
        validate_payoffs(fit, design)
    population = Population.from_fit(fit, design, draws, seed)
    if not levers:
        _warn_of_ignored_levers(fit, design, borrow)
        return population
    if population.agent_count == 0:
        return population
    estimate = borrow if isinstance(borrow, Estimate) else get_packaged_estimate()
    return replace(population, offsets=_calibrate_offsets(fit, design, levers, draws, estimate))


def _warn_of_ignored_levers(fit: Fit, design: Design, borrow: Borrow) -> None:
    """Warn where a model that never borrows meets a lever that acts only through players' expectations."""
    is_fixed = fit.conditions is None or fit.model.name == PAPER.name
    is_set = {
        "continuation_probability": design.continuation_probability is not None,
        "horizon_known": design.horizon_known,
    }
    if is_fixed and borrow != "none" and not has_rule_response(fit.model) and any(is_set.values()):
        warnings.warn(
            f"The agents of the model {fit.model.name!r} do not react to "
            f"{' or '.join(name for name, value in is_set.items() if value)}, so this is no forecast of its effect. "
            'Use forecast_cooperation for that, or pass borrow="none" to accept it.',
            stacklevel=4,
        )


def _list_incentives(games: Iterable[Game]) -> set[tuple[float, ...]]:
    return {tuple(np.round(compute_greed_and_fear(game), 6)) for game in games}


def _compute_log_odds(probability: Any) -> Any:
    return logit(np.clip(probability, 1e-3, 1 - 1e-3))


def _spread_log_odds(centre: NDArray, sd: float, scores: NDArray) -> NDArray:
    """Return normal log odds at ``scores``, whose mean probability has about the log odds ``centre``.

    Noise in log odds pulls a mean probability towards one half, which would credit a lever for being uncertain. The
    factor on ``centre`` undoes that, by the probit approximation of the logistic-normal integral.
    """
    return centre * np.sqrt(1 + np.pi * sd**2 / 8) + sd * scores


def _calibrate_offsets(
    fit: Fit, design: Design, levers: list[str], draw_count: int, estimate: Estimate
) -> _BorrowedOffsets:
    """Run the pilots. They have no scripts and no deadline, to which the fit responds itself."""
    assert fit.conditions is not None
    planned = replace(design, scripted={}, deadline=None)
    reference = _build_reference_design(planned, fit, levers)
    planned_curves, perturbed_curves, reference_curves = _simulate_cross_study(
        planned, reference, fit.conditions, levers, estimate
    )
    runs = np.arange(max(1, PILOT_AGENTS // len(planned.players)))
    own_curve = compute_cooperation_curves(
        Population.from_fit(fit, reference, 0, 0), reference, len(runs), 0
    ).mean(axis=1)

    # A regression over the draws says how much of these people's gap from typical ones carries over to the design.
    typical_new, typical_old = planned_curves.mean(axis=1), reference_curves.mean(axis=1)
    perturbed, old, own, mean_new, mean_old = (
        _compute_log_odds(planned.pool_rounds(curves))
        for curves in (perturbed_curves, reference_curves, own_curve, typical_new, typical_old)
    )
    slope = np.polyfit(old, perturbed, 1)[0]
    limit = MAX_ADJUSTMENT * abs(mean_new - mean_old)
    adjustment = np.clip((slope - 1) * (own - mean_old), -limit, limit)
    effect_sd = np.std(perturbed - slope * old, ddof=2)

    gaps = _compute_log_odds(own_curve) - _compute_log_odds(typical_old)
    if "matching" in levers and fit.conditions.restart_rate:  # The two designs' matches are out of step.
        gaps = np.full_like(gaps, np.nanmean(gaps))
    centres = _compute_log_odds(typical_new) + gaps + adjustment
    targets = _spread_log_odds(centres[:, None], effect_sd, PILOT_SCORES)
    solver = _OffsetSolver(
        {round: row for round, row in zip(design.played_rounds, targets, strict=True) if np.isfinite(row[0])}
    )
    if design.first_round:
        solver.targets.pop(design.start_round, None)
    population = replace(Population.from_fit(fit, planned, 0, 0), offsets=solver)
    # Every block repeats the runs of the reference pilot, so that they share its random numbers.
    deque(play_rounds(population, planned, np.tile(runs, len(PILOT_SCORES)), 0, is_complete=True), maxlen=0)
    return _BorrowedOffsets(solver.offsets, draw_count)


def _simulate_cross_study(
    planned: Design, reference: Design, trained: Conditions, levers: list[str], estimate: Estimate
) -> list[NDArray]:
    """Return the cross-study agents' cooperation in ``planned``, twice, and in ``reference``, as (rounds, draws).

    The first and last results share their coefficients, and give the effect. The second adds the error that the
    designs do not share, and gives the effect's spread only, since feedback turns that noise into bias.
    """
    if "matching" in levers and not trained.restart_rate and trained.horizon and not reference.horizon_known:
        # Fixed co-players expected the length of the training game, whatever the length of this one.
        reference = replace(reference, columns={**reference.columns, HORIZON_COLUMN: trained.horizon})
    rng = np.random.default_rng(0)
    designs = [replace(design, first_round={}, time_limit=None) for design in (planned, reference)]
    new, old = map(Conditions.from_design, designs)
    # The model's error in one treatment carries over to another in so far as their rules are alike.
    correlation = new.compute_similarity(old)
    study, treatment, unshared = (
        sample_deviations(covariance, PILOT_DRAWS, rng)
        for covariance in (
            estimate.covariance + estimate.study_covariance,
            estimate.treatment_covariance,
            (1 - correlation**2) * estimate.treatment_covariance
            + estimate.compute_extrapolation_covariance(new, old),
        )
    )
    coefficients = (
        estimate.mean + study + np.array([treatment, correlation * treatment + unshared, treatment])
    )
    results = []
    for design, draws in zip([designs[0], *designs], coefficients, strict=True):
        population = Population.from_fit(build_fit(estimate, draws), design, PILOT_DRAWS, 0)
        run_count = PILOT_DRAWS * max(1, AGENTS_PER_DRAW // len(design.players))
        curves = compute_cooperation_curves(population, design, run_count, 0)
        results.append(curves.reshape(len(curves), -1, PILOT_DRAWS).mean(axis=1))
    return results


def _build_reference_design(design: Design, fit: Fit, levers: list[str]) -> Design:
    """Return ``design`` with each of ``levers`` as it was in the training data of ``fit``."""
    trained = fit.conditions
    assert trained is not None
    changes: dict[str, Any] = {"horizon_known": trained.horizon_known, "action_noise": trained.action_noise}
    columns = {name: design.column(name) for name in design.columns}
    if "payoffs" in levers:
        is_single = len(_list_incentives(fit.games)) == 1
        changes["game"] = fit.games[0] if is_single else build_symmetric_game(trained.cooperation_index)
    if "matching" in levers:
        length = min(
            round(1 / trained.restart_rate if trained.restart_rate else design.rounds), design.rounds
        )
        columns.pop("supergame", None)
        changes |= {
            "restarts": (),
            "continuation_probability": None,
            "reshuffle_every": length if trained.restart_rate else None,
            "supergame_lengths": length if trained.has_supergames else None,
        }
    if "group size" in levers or ("matching" in levers and len(get_schedule(design.network)) > 1):
        source = trained if "group size" in levers else Conditions.from_design(design)
        changes["network"] = graph = _build_regular_graph(design.players, round(source.n_coplayers or 1))
        columns = {
            name: _fill_column(values, design.presence, len(graph)) for name, values in columns.items()
        }
        if "matching" not in levers and len(get_schedule(design.network)) > 1 and not design.reshuffle_every:
            changes["restarts"] = (np.flatnonzero(design.match_starts.mean(axis=1) > 0.5) + 1).tolist()
    return replace(design, columns=columns, **changes)


def _build_regular_graph(players: list[Any], degree: int) -> nx.Graph:
    """Return a random regular graph whose first nodes are ``players``, with as many further nodes as it needs."""
    node_count = max(len(players), degree + 1)
    node_count += node_count * degree % 2
    nodes = [*players, *(object() for _ in range(node_count - len(players)))]
    graph = nx.empty_graph(nodes)
    edges = nx.random_regular_graph(degree, node_count, seed=0).edges
    graph.add_edges_from((nodes[source], nodes[target]) for source, target in edges)
    return graph


def _fill_column(values: NDArray, presence: NDArray, node_count: int) -> NDArray:
    """Extend (rounds, players) ``values`` to rounds of absence and to ``node_count`` players, by repetition."""
    rounds = np.where(presence, np.arange(len(presence))[:, None], presence.argmax(axis=0))
    players = np.resize(np.flatnonzero(presence.any(axis=0)), node_count)
    return values[rounds[:, players], players]
