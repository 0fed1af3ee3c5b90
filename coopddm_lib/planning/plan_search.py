"""Find the best plan for a budget, without enumerating the search space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import validate_count, validate_nonnegative, validate_option
from ..models.fit import Fit
from ..simulation.responses import has_payoff_response
from .evidence import find_payoff_objection
from .plans import LEVERS, Plan, Society
from .scores import OBJECTIVES, QUANTITIES, simulate_plans

# No experiment supports the simulator's account of a deadline, so that lever is searched only on request.
MENU: Mapping[str, Sequence[float]] = {
    "reward": (0.5, 1, 1.5, 2, 4),
    "punishment": (0.5, 1, 1.5, 2, 4),
    "reshuffle": (15, 5, 1),
    "planted": (1, 2, 3),
}

# For each variable, the index of its value among its options. 0 is off.
type _OptionIndices = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Advice:
    """The result of a search. Selection biases its scores upwards, so ``score`` again with another seed.

    Attributes
    ----------
    best : Mapping[float, Plan]
        The best plan within each budget.
    tried : pd.DataFrame
        The mean ``cost``, ``cooperation`` and ``welfare`` of every simulated ``plan``, and its ``adjusted`` share.
    possible : int
        Number of combinations of the options that were searched.
    left_out : Mapping[str, str]
        The reason for each lever that was not searched, and for each single option, such as ``"reward 4"``.
    """

    best: Mapping[float, Plan]
    tried: pd.DataFrame
    possible: int
    left_out: Mapping[str, str]


class _SearchSpace:
    """The decision variables of a menu: one per lever and phase, and one for ``planted``."""

    def __init__(self, menu: Mapping[str, Sequence[float]], phases: int) -> None:
        self.levers = [lever for lever in menu for _ in range(1 if lever == "planted" else phases)]
        self.options = [list(dict.fromkeys([0, *menu[lever]])) for lever in self.levers]
        self.offsets = np.cumsum([0, *map(len, self.options)])

    def build_plan(self, option_indices: _OptionIndices) -> Plan:
        values: dict[str, Any] = {}
        for lever, options, option_index in zip(self.levers, self.options, option_indices, strict=True):
            values[lever] = (
                options[option_index]
                if lever == "planted"
                else [*values.get(lever, []), options[option_index]]
            )
        return Plan(**values)

    def list_initial_candidates(self) -> list[_OptionIndices]:
        """Return the empty plan, and each option alone in one phase and in all phases."""
        variables = range(len(self.levers))
        candidates = [tuple(0 for _ in variables)]
        for variable in variables:
            for option_index in range(1, len(self.options[variable])):
                candidates.append(tuple(option_index * (other == variable) for other in variables))
                candidates.append(
                    tuple(option_index * (lever == self.levers[variable]) for lever in self.levers)
                )
        return list(dict.fromkeys(candidates))

    def list_neighbors(self, option_indices: _OptionIndices) -> list[_OptionIndices]:
        """The plans that differ from this one in at most one variable."""
        return [
            (*option_indices[:variable], option_index, *option_indices[variable + 1 :])
            for variable, options in enumerate(self.options)
            for option_index in range(len(options))
        ]

    def encode_indicators(self, option_indices: Any) -> NDArray:
        """A row per plan and a column per option, with 1 for each option in use."""
        rows = np.eye(self.offsets[-1])[np.asarray(option_indices) + self.offsets[:-1]].sum(axis=1)
        rows[:, self.offsets[:-1]] = 0
        return rows

    def find_pareto_frontier(self, effects: NDArray) -> NDArray:
        """Return the non-dominated plans by increasing cost, assuming additive (cost, gain) ``effects``."""
        option_indices, totals = np.zeros((1, 0), dtype=int), np.zeros((1, 2))
        for options in np.split(effects, self.offsets[1:-1]):
            old, new = np.indices((len(option_indices), len(options))).reshape(2, -1)
            totals = totals[old] + options[new]
            order = np.lexsort((-totals[:, 1], totals[:, 0]))
            running_maximum = np.maximum.accumulate(totals[order, 1])
            nondominated = order[np.diff(running_maximum, prepend=-np.inf) > 0]
            option_indices, totals = (
                np.column_stack([option_indices[old[nondominated]], new[nondominated]]),
                totals[nondominated],
            )
        return option_indices


def _filter_menu(
    fit: Fit, society: Society, menu: Mapping[str, Sequence[float]]
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Return the options of ``menu`` that ``fit`` can judge, and the reasons for leaving out the others."""
    for lever in menu:
        validate_option("Each lever in menu", lever, LEVERS)
    left_out = {lever: "it is not on the menu" for lever in LEVERS if not any(menu.get(lever, ()))}
    if not has_payoff_response(fit.model, fit.scales):
        left_out |= dict.fromkeys(["reward", "punishment"], "the model has no payoff term")
    if not fit.scales.timed:
        left_out["deadline"] = "the model has no response times"
    options = {}
    for lever in [lever for lever in menu if lever not in left_out]:
        plans = {value: Plan(**cast(Any, {lever: value})) for value in menu[lever] if value}
        objections = {
            value: objection
            for value, plan in plans.items()
            if (objection := find_payoff_objection(fit, society.game, society.list_games(plan)))
        }
        if supported_values := [value for value in plans if value not in objections]:
            options[lever] = supported_values
            left_out |= {str(plans[value]): objection for value, objection in objections.items()}
        else:
            left_out[lever] = next(iter(objections.values()))
    if not options:
        raise ValueError(f"No lever is left to search: {left_out}")
    return options, left_out


def search(
    fit: Fit,
    society: Society,
    budgets: Sequence[float],
    objective: str = "cooperation",
    *,
    menu: Mapping[str, Sequence[float]] = MENU,
    phases: int = 3,
    passes: int = 7,
    runs: int = 25,
    seed: int = 0,
    scheduler: str | None = None,
) -> Advice:
    """Search for the plan that maximizes an objective within each budget.

    Each option is first simulated alone. Each pass then fits an additive surrogate of cost and gain, and
    simulates one new plan per budget: the surrogate's optimum or, once that has been evaluated, the best
    neighbour of the incumbent. The result is selected on simulated scores alone. The search is a heuristic, and
    can miss a plan whose levers work only together.

    It leaves out what the model cannot judge: incentives that take the cross-study agents outside a social dilemma,
    and fines that make the allocations of the paper's model negative.

    Parameters
    ----------
    fit : Fit
        The model of the simulated players. ``forecasting.build_agents`` gives the validated cross-study model.
    society : Society
        The game, groups and costs.
    budgets : Sequence[float]
        Limits on the expected cost, in points per person and round.
    objective : str
        ``"cooperation"`` or ``"welfare"``.
    menu : Mapping[str, Sequence[float]]
        The values that each lever of a ``Plan`` may take, besides 0. The default has no deadline, because no
        experiment supports the simulated effect of one.
    phases : int
        Number of equal parts of the game, each with its own values.
    passes : int
        Maximum number of surrogate iterations.
    runs : int
        Number of simulated games per plan.
    seed : int
        Seed of the random number generator.
    scheduler : str | None
        Address of a Dask scheduler. None uses this machine's cores.

    Returns
    -------
    Advice
        The best plans, and all that were evaluated.

    Raises
    ------
    ValueError
        If an argument is out of range, or no lever is left to search.

    Examples
    --------
    >>> society = cd.planning.Society(cd.Game(R=7, S=0, T=10, P=0), rounds=6)
    >>> agents = cd.forecasting.build_agents(society.design(cd.planning.Plan()))
    >>> advice = cd.planning.search(agents, society, [10], menu={"reward": [1, 4]}, phases=1)
    >>> str(advice.best[10]), "reward 4" in advice.left_out
    ('reward 1', True)
    """
    validate_option("objective", objective, OBJECTIVES)
    validate_count("phases", phases, 1)
    if phases > society.rounds:
        raise ValueError(f"{phases} phases are too many for {society.rounds} rounds")
    validate_count("passes", passes, 0)
    for budget in budgets:
        validate_nonnegative("budget", budget)
    options, left_out = _filter_menu(fit, society, menu)
    space = _SearchSpace(options, phases)

    def score_batch(batch: Sequence[_OptionIndices]) -> pd.DataFrame:
        plans = list(map(space.build_plan, batch))
        scores = simulate_plans(fit, society, plans, runs, seed, scheduler)
        return scores.loc[plans, [*QUANTITIES, "adjusted"]].reset_index()

    def is_supported(option_indices: _OptionIndices) -> bool:
        """A reward and a fine that are each within the evidence may together exceed it."""
        games = society.list_games(space.build_plan(option_indices))
        return find_payoff_objection(fit, society.game, games) is None

    def find_best_index(budget: float) -> int:
        affordable = tried[tried["cost"] <= budget].sort_values("cost", kind="stable")
        return affordable[objective].idxmax()

    evaluated = space.list_initial_candidates()
    tried = score_batch(evaluated)
    for _ in range(passes):
        design_matrix, observed = space.encode_indicators(evaluated), tried[["cost", objective]].to_numpy()
        effects = np.linalg.lstsq(design_matrix, observed)[0]
        frontier = space.find_pareto_frontier(effects)
        batch: list[_OptionIndices] = []
        for budget in budgets:
            best_index = find_best_index(budget)
            # Effects are not exactly additive, so the prediction is corrected by its residual at the incumbent.
            offset = observed[best_index] - design_matrix[best_index] @ effects
            affordable = space.encode_indicators(frontier) @ effects[:, 0] + offset[0] <= budget
            optima = filter(is_supported, map(tuple, frontier[affordable][::-1].tolist()))
            candidates = [*islice(optima, 1), *space.list_neighbors(evaluated[best_index])]
            cost, gain = (space.encode_indicators(candidates) @ effects + offset).T
            ranked = (candidates[row] for row in np.argsort(-gain, kind="stable") if cost[row] <= budget)
            untried = (option_indices for option_indices in ranked if option_indices not in evaluated + batch)
            batch.extend(islice(filter(is_supported, untried), 1))
        if not batch:
            break
        evaluated += batch
        tried = pd.concat([tried, score_batch(batch)], ignore_index=True)
    best = {budget: tried.at[find_best_index(budget), "plan"] for budget in budgets}
    return Advice(best, tried, prod(map(len, space.options)), left_out)
