"""The closed loop: assign players to nodes, sample their decisions, compute payoffs and update histories."""

from collections.abc import Callable, Iterator
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ..ddm.streams import derive_key, derive_keys, draw_uniform
from ..design import Design
from ..features import Now, Outcome, Rules
from ..features.move_tables import IndexedOutcome, MoveTable
from ..game import ArrayGame
from ..models.matrices import encode_variable
from ..schedules import get_round_value
from .agent_batch import AgentBatch
from .agents import Population
from .indexing import AgentIndexer
from .matching import Matching, group_by_first_round
from .scripts import ScriptedPlayers

BUILT_IN_COLUMNS = ["round", "group_round", "n_coplayers"]  # The columns that a simulation computes itself.
BATCH_SIZE = 8192  # Players × runs: enough to amortise NumPy's overhead, few enough to fit the CPU cache.
_NOISE_COUNTER, _LENGTH_COUNTER = 64, 2**41  # Past the counters of decisions, and of players and clusters.
_get_payoff = attrgetter("payoff")


def split_runs(design: Design, runs: int) -> list[range]:
    """Return the run indices in the batches that are simulated together."""
    size = max(1, BATCH_SIZE // len(design.players))
    return [range(start, min(start + size, runs)) for start in range(0, runs, size)]


def play_rounds(
    population: Population,
    design: Design,
    runs: range | NDArray,
    seed: int,
    *,
    is_complete: bool = False,
    has_details: bool = False,
    agent_factory: Callable[..., AgentBatch] = AgentBatch,
) -> Iterator[dict[str, NDArray]]:
    """Yield the results of each of ``design.played_rounds`` as (players, runs) arrays; ``n_coplayers`` 0 is absence.

    Every random number depends on the seed, run, player and round alone, so designs share them. Everyone is
    absent once a run has ended at random, unless ``is_complete`` asks for every round. ``has_details`` adds the DDM
    parameters and the regressors. ``agent_factory`` takes the arguments of ``AgentBatch``.
    """
    shape, model, scales = (len(design.players), len(runs)), population.model, population.scales
    runs = np.array(runs)
    run_keys = derive_key(np.random.SeedSequence(seed).generate_state(1, np.uint64), runs)
    player_keys = derive_key(run_keys, np.arange(shape[0])[:, None])
    indexer, matching = AgentIndexer(design, shape), Matching(design, shape)
    scripts, flatten = ScriptedPlayers(design, shape), indexer.flatten_values
    agents = agent_factory(population, runs, run_keys, derive_keys(player_keys[design.is_agent], 0))
    first_moves = group_by_first_round(design, design.first_round)
    table = MoveTable(matching.list_degrees(), design.games[0], scales)
    length_quantiles = 0 if is_complete else draw_uniform(run_keys, _LENGTH_COUNTER)
    design_columns = {
        name: encode_variable(model, name, design.column(name).ravel()).reshape(design.rounds, -1)
        for name in model.columns
        if name not in BUILT_IN_COLUMNS
    }
    rule_values = map(indexer.flatten_rule, vars(Rules.from_design(design)).values())
    round_rules, survivals = map(Rules, *rule_values, strict=True), design.survival.tolist()
    was_present = np.zeros(agents.size, dtype=bool)

    for round, survival, rules in zip(design.played_rounds, survivals, round_rules, strict=True):
        keys, game = derive_keys(player_keys, round), design.get_game(round)
        matching.start_round(round, keys)
        n_coplayers, is_present = matching.n_coplayers, flatten(matching.is_present)
        is_opening: NDArray | None = None
        opening: NDArray | bool = False
        if design.openings is not None:
            is_opening = design.openings[round - 1]
            opening = indexer.repeat_values(is_opening)
            was_present = was_present | opening
            if len(opening_indices := np.flatnonzero(opening)):
                agents.history.start_supergame(opening_indices)
        now = Now(
            round,
            flatten(matching.group_round),
            design.experience + round,
            flatten(n_coplayers).astype(float),
            indexer.flatten_game(game, slice(None)),
            scales,
            opening,
            rules,
        )
        columns = [
            indexer.repeat_values(design_columns[name][round - 1])
            if name in design_columns
            else encode_variable(model, name, np.full(agents.size, getattr(now, name)))
            for name in model.columns
        ]
        deadline = get_round_value(design.deadline, round) or np.inf
        decisions = agents.sample_decisions(
            now, columns, was_present & is_present, flatten(keys), deadline, has_details
        )
        was_present = is_present

        result = {name: indexer.scatter_values(values) for name, values in decisions.items()}
        choice, rt, p_cooperate = result["choice"], result["rt"], result["p_cooperate"]
        scripts.fill_choices(round, keys, is_opening, choice, p_cooperate)
        if round in first_moves:
            rows, moves = first_moves[round]
            choice[rows] = p_cooperate[rows] = moves[:, :1]
            rt[rows] = moves[:, 1:] if scales.timed else np.nan
        time_limit = None
        if design.time_limit is not None:
            time_limit = design.get_time_limit(round)
            rt[rt >= time_limit] = np.nan
        action = choice
        if design.action_noise:
            action = choice ^ (draw_uniform(keys, _NOISE_COUNTER) < design.action_noise)
        n_cooperating = matching.count_cooperators(action)

        active: NDArray | slice = slice(None) if matching.is_everyone_present else np.flatnonzero(is_present)
        fields = (
            flatten(choice)[active].astype(float),
            flatten(scales.impute_rt(rt, time_limit))[active],
            flatten(n_cooperating)[active].astype(float),
            now.n_coplayers[active],
            indexer.flatten_game(game, active),
            scales,
        )
        if isinstance(game, ArrayGame):
            payoff, last = game.payoff(action, n_cooperating, n_coplayers), Outcome(*fields)
        else:
            table.set_game(game)
            indices = table.find_indices(choice, n_cooperating, n_coplayers)
            last = IndexedOutcome(*fields, table, flatten(indices)[active])
            if design.action_noise:
                indices = table.find_indices(action, n_cooperating, n_coplayers)
            payoff = table.look_up(_get_payoff, indices)
        agents.history.update(last, active)
        scripts.record_round(choice, n_cooperating, n_coplayers, payoff)
        yield result | {
            "group_round": matching.group_round,
            "n_coplayers": n_coplayers * (length_quantiles <= survival) if survival < 1 else n_coplayers,
            "action": action,
            "n_cooperating": n_cooperating,
            "payoff": payoff,
        }


def compute_cooperation_curves(population: Population, design: Design, run_count: int, seed: int) -> NDArray:
    """Return the agents' mean probability of cooperating as (rounds, runs), in games that never end early."""
    curves = np.empty((len(design.played_rounds), run_count))
    for batch in split_runs(design, run_count):
        for curve, result in zip(
            curves, play_rounds(population, design, batch, seed, is_complete=True), strict=True
        ):
            is_counted = design.is_agent[:, None] & (result["n_coplayers"] > 0)
            with np.errstate(invalid="ignore"):  # A round without agents is NaN.
                curve[batch] = result["p_cooperate"].sum(axis=0, where=is_counted) / is_counted.sum(axis=0)
    return curves
