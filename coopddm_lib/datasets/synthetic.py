"""Simulated substitutes for the published data sets, in the shapes that their loaders return."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from .. import ddm
from ..design import Design, Player
from ..experiment import Experiment
from ..models.presets import MADRID_GAME, assumed
from ..models.specification import Model
from ..networks import torus
from ..simulation import as_experiment, simulate
from . import igt, ipd, lattice, madrid, rr98, stakes, time_pressure

# Arbitrary coefficients, not estimates from any experiment.
_MODEL = Model(a="novelty", v="last_choice * last_share + habit + novelty", by_player=["a", "v"])
_COEFFICIENTS = {
    "a: novelty": 0.5,
    "a: intercept": 1.4,
    "v: last_choice": 0.2,
    "v: last_share": -0.2,
    "v: last_choice:last_share": 1.5,
    "v: habit": 0.3,
    "v: novelty": 1.0,
    "v: intercept": -1.2,
    "z: intercept": 0.1,
    "t0: intercept": 0.0,
}


def _simulate_experiment(design: Design, name: str, seed: int) -> Experiment:
    game = design.games[0]
    players = assumed(_MODEL, _COEFFICIENTS, spreads=[0.15, 0.9], lapse=0.01, game=game)
    return as_experiment(simulate(players, design, seed=seed), design, name)


def simulate_demo() -> Experiment:
    """Simulate 30 rounds of the Madrid game on an 8×8 torus."""
    return _simulate_experiment(Design(MADRID_GAME, torus(8), rounds=30), "demo", seed=0)


def simulate_lattice(seed: int) -> Experiment:
    """Simulate nine sessions of 50 rounds on a 4×4 torus."""
    sessions = [f"group {number}" for number in range(1, 10)]
    groups = (
        nx.relabel_nodes(torus(4, diagonals=False), {id: Player(session, id) for id in range(16)})
        for session in sessions
    )
    experiment = _simulate_experiment(
        Design(lattice.GAME, nx.union_all(groups), rounds=50), "lattice-4x4", seed
    )
    return replace(
        experiment,
        table=experiment.table.assign(
            payoffs_shown=experiment.table["session"].isin(sessions[::2]).astype(int)
        ),
    )


def simulate_madrid(name: str, seed: int) -> Experiment:
    """Simulate the Madrid phase ``name``, such as ``"madrid-exp1"``."""
    phase, rng = name.removeprefix("madrid-"), np.random.default_rng(seed)
    rounds = madrid.ROUNDS[phase]
    layouts = [
        (rng.permutation(madrid.SIDE**2) + 1).tolist() for _ in range(rounds if phase == "control" else 1)
    ]
    experiment = _simulate_experiment(Design(MADRID_GAME, madrid.build_networks(layouts), rounds), name, seed)
    moves = experiment.table[["player", "round", "choice", "rt"]]
    # Some times are missing, as in the real data.
    moves = moves.assign(rt=moves["rt"].mask(rng.random(len(moves)) < 0.005))
    return replace(
        madrid.build_experiment(moves, layouts, phase), simulated=True, cohort="madrid (simulated)"
    )


def _sample_responses(
    intercept: NDArray,
    last_choice: NDArray,
    last_share: NDArray,
    t0: NDArray | float,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """Sample one round of choices and times, from a DDM whose drift follows the previous round's choices."""
    v = intercept + 0.8 * (last_choice - 0.5) + 0.6 * (last_share - 0.5)
    return ddm.sample(v=v, a=2.4, z=0.5, t0=t0, seed=rng)


def simulate_time_pressure(seed: int, session_count: int = 50, session_size: int = 15) -> Experiment:
    """Simulate games on rewired networks. In alternate games, a time-out repeats the previous choice."""
    rng, shape = np.random.default_rng(seed), (session_count, session_size)
    session, player = np.indices(shape) + 1
    treatment = np.where(session % 2, "control", "time limit")
    is_limited = treatment == "time limit"
    intercept, t0 = rng.normal(-0.15, 0.4, shape), rng.uniform(0.8, 1.5, shape)
    choice, share = np.zeros(shape, dtype=int), np.full(shape, 0.5)
    edge_draws, rounds = rng.random((*shape, session_size)), []
    path_edges = np.eye(session_size, k=1, dtype=bool)  # These permanent edges give every player a neighbour.
    for round in range(1, time_pressure.ROUND_COUNT + 1):
        edge_draws = np.where(rng.random(edge_draws.shape) < 0.3, rng.random(edge_draws.shape), edge_draws)
        adjacency = np.triu(edge_draws < 0.3, k=1) | path_edges
        adjacency = adjacency | adjacency.mT
        response, rt = _sample_responses(intercept, choice if round > 1 else share, share, t0, rng)
        is_timeout = is_limited & (rt >= time_pressure.TIME_LIMIT.values["time limit"])
        choice = np.where(is_timeout, choice, response)
        coplayer_count, cooperator_count = adjacency.sum(axis=2), np.matvec(adjacency, choice)
        share = cooperator_count / coplayer_count
        columns = {
            "session": session,
            "player": 100 * session + player,
            "choice": choice,
            "rt": np.where(is_timeout, np.nan, rt),
            "n_coplayers": coplayer_count,
            # As in the real data, the last round's count is unknown.
            "n_cooperating": np.where(round < time_pressure.ROUND_COUNT, cooperator_count, np.nan),
            "treatment": treatment,
            "punished": (1 - choice) * (rng.random(shape) < 0.1),
            "replaced": is_timeout,
        }
        rounds.append(
            pd.DataFrame({name: values.ravel() for name, values in columns.items()}).assign(round=round)
        )
    table = pd.concat(rounds).sort_values(["player", "round"])
    return Experiment(
        table, time_pressure.GAME, time_pressure.NAME, time_limit=time_pressure.TIME_LIMIT, simulated=True
    )


def simulate_stakes(seed: int) -> Experiment:
    """Simulate 20 round-robin sessions of six players, whose choices and times ignore the payoffs."""
    rng = np.random.default_rng(seed)
    experiment = np.repeat([1, 2, 3], [24, 48, 48])
    player = np.arange(len(experiment))
    session, seat = np.divmod(player, 6)
    time_limit = np.array([stakes.TIME_LIMIT.values[number] for number in experiment])
    run_length = np.where(experiment == 1, 5, 3)  # Consecutive rounds with one matrix.
    intercept, is_excluded = (
        rng.normal(0, 0.4, len(player)),
        np.isin(player, rng.choice(player, 6, replace=False)),
    )
    rounds = []
    for block in range(stakes.BLOCK_COUNT):
        # The circle method: seat 5 meets seat `block`, and the other pairs' seats sum to 2 × block modulo 5.
        partner = 6 * session + np.select([seat == 5, seat == block], [block, 5], (2 * block - seat) % 5)
        pair_index = np.minimum(player, partner)
        labels = [
            f"{low + 1}-{high + 1}" for low, high in zip(pair_index, np.maximum(player, partner), strict=True)
        ]
        matrix_codes = rng.integers(20, size=(len(player), stakes.BLOCK_LENGTH))
        choice = np.full(len(player), 0.5)
        for trial in range(stakes.BLOCK_LENGTH):
            run_index, repetition = np.divmod(trial, run_length)
            scale_index, category = np.divmod(matrix_codes[pair_index, run_index], 5)
            t0 = np.where(repetition == 0, 1.0, 0.1)
            choice, rt = _sample_responses(intercept, choice, choice[partner], t0, rng)
            is_timeout = rt >= time_limit
            choice = np.where(is_timeout, rng.integers(2, size=len(player)), choice)
            columns = {
                "experiment": experiment,
                "session": session + 1,
                "player": player + 1,
                "round": block * stakes.BLOCK_LENGTH + trial + 1,
                "repetition": repetition + 1,
                "supergame": block + 1,
                "scale": np.where(experiment == 3, 2.0 ** (scale_index - 1), 1.0),
                "shift": 8.0 - 4 * category,
                "category": category + 1,
                "rt": np.where(is_timeout, np.nan, rt),
                "choice": choice,
                "n_cooperating": choice[partner],
                "group": labels,
                "n_coplayers": 1,
                "replaced": is_timeout,
                "excluded": is_excluded,
            }
            rounds.append(pd.DataFrame(columns))
    table = pd.concat(rounds).sort_values(["player", "round"])
    for name, base_payoff in {"T": 6, "R": 2, "P": -2, "S": -6}.items():
        table[name] = table["scale"] * (base_payoff + table["shift"])
    return Experiment(table, stakes.PAYOFF_COLUMNS, stakes.NAME, time_limit=stakes.TIME_LIMIT, simulated=True)


def simulate_rr98(seed: int) -> Experiment:
    """Simulate three people for ten sittings of 800 trials, with variability of the drift and the starting point."""
    rng = np.random.default_rng(seed)
    person, sitting, trial = np.indices((3, 10, 800)).reshape(3, -1)
    is_speed = trial // 200 % 2 == 1
    strength = np.clip(rng.normal(16, 7, len(trial)).round(), 0, rr98.MAX_STRENGTH).astype(int)
    choice, rt = ddm.sample(
        v=rng.normal(3 * np.tanh((strength - 16) / 7), 0.7),
        a=np.where(is_speed, 0.8, 1.8) + 0.1 * person,
        z=rng.uniform(0.4, 0.6, len(trial)),
        t0=0.19 + 0.02 * person,
        seed=rng,
    )
    trials = pd.DataFrame(
        {
            "player": np.array(["s1", "s2", "s3"])[person],
            "choice": choice,
            "rt": rt,
            "instruction": np.where(is_speed, "speed", "accuracy"),
            "strength": strength,
            "sitting": sitting + 2,
            "outlier": (rt < rr98.MIN_RT) | (rt > rr98.MAX_RT),
        }
    )
    return rr98.build_experiment(
        trials, "The trials are simulated with arbitrary parameters.", simulated=True
    )


def simulate_ipd(seed: int, pair_count: int = 1000) -> tuple[NDArray, dict[str, NDArray], pd.DataFrame]:
    """Simulate logistic players with random intercepts, who condition on the previous move of each side."""
    rng = np.random.default_rng(seed)
    games = pd.DataFrame(
        {"treatment": [1, 2, 3, 4], "R": [6.0, 7.0, 8.0, 9.0], "S": 0.0, "T": 10.0, "P": 3.0}
        | {"risk": 0.0, "error": [0, 0, 0, 0.1], "infin": [0.0, 0, 1, 1], "contin": 0.0}
        | {"delta": [1, 1, 0.9, 0.9]}
    ).eval("r1 = (R - P) / (T - S)\nr2 = (R - S) / (T - S)")
    pair = np.repeat(np.arange(pair_count), 2)
    metadata = games.iloc[pair % len(games)].reset_index(drop=True).assign(group=pair, study="simulated")
    intercept = rng.normal(4 * metadata["r1"] - 2, 1)
    choice, played, other = np.zeros((3, len(pair), ipd.ROUND_COUNT), dtype=int)
    for t in range(ipd.ROUND_COUNT):
        history_effect = 1.5 * choice[:, t - 1] + 2.5 * other[:, t - 1] - 2 - 0.05 * t if t else 0
        choice[:, t] = rng.random(len(pair)) < expit(intercept + history_effect)
        played[:, t] = ipd.apply_action_noise(choice[:, t], metadata["error"], rng)
        other[:, t] = played[np.arange(len(pair)) ^ 1, t]
    return choice, {"other": other, "played": played}, metadata


def simulate_igt(
    seed: int, players_per_scheme: int = 150
) -> tuple[NDArray, dict[str, NDArray], pd.DataFrame]:
    """Simulate delta-rule learners with individual learning rates and perseveration weights."""
    rng = np.random.default_rng(seed)
    player_count = 2 * players_per_scheme
    player_indices, scheme = np.arange(player_count), np.repeat([1, 2], players_per_scheme)
    learning_rate, perseveration = rng.uniform(0.05, 0.4, player_count), rng.normal(1, 1, (player_count, 1))
    value, previous_choice = np.zeros((2, player_count, 4))
    choice, win, loss = np.zeros((3, player_count, igt.TRIAL_COUNT), dtype=int)
    for t in range(igt.TRIAL_COUNT):
        deck = choice[:, t] = (
            2 * value + perseveration * previous_choice + rng.gumbel(size=(player_count, 4))
        ).argmax(axis=1)
        for scheme_id in (1, 2):
            rows = scheme == scheme_id
            win[rows, t], loss[rows, t] = igt.draw_cards(deck[rows], scheme_id, rng)
        value[player_indices, deck] += learning_rate * (
            (win[:, t] + loss[:, t]) / 100 - value[player_indices, deck]
        )
        previous_choice = np.eye(4)[deck]
    metadata = pd.DataFrame({"group": player_indices, "study": "simulated", "scheme": scheme})
    return choice, {"win": win, "loss": loss}, metadata


def simulate_ipd_treatments(seed: int) -> pd.DataFrame:
    """Simulate counts for 30 treatments, whose log odds of cooperation have slope 2 in r1 and 1 in r2."""
    rng, study = np.random.default_rng(seed), np.arange(30) // 5
    study_effect = rng.normal(size=6)[study]
    r1 = 0.35 + 0.05 * study_effect + rng.uniform(-0.2, 0.2, 30)  # Studies differ in their payoffs too.
    table = pd.DataFrame({"study": [f"simulated {study_index + 1}" for study_index in study], "r1": r1})
    table["r2"] = r1 + rng.uniform(0.15, 0.4, 30)
    for name, values in zip(ipd.CONTROLS, [(0.5, 0.75, 0.9), (0, 1), (0, 0.1), (0, 1)], strict=True):
        table[name] = rng.choice(values, 30).astype(float)
    log_odds = (
        table.eval("2 * r1 + r2 + 2 * delta - 2 * error - 3") + study_effect / 2 + rng.normal(0, 0.25, 30)
    )
    table = table.assign(decisions=2000, cooperated=rng.binomial(2000, expit(log_odds)))
    return table.rename_axis("treatment")
