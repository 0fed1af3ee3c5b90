"""The treatments from which the cross-study model learns, and simulated stand-ins for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, log
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..datasets import catalog, ipd
from ..design import Design
from ..experiment import Experiment
from ..features.conditions import Conditions, compute_mean_index
from ..features.rules import RISK_COLUMN, build_symmetric_game
from ..game import Game
from ..models.cross_study import build_fit, get_packaged_estimate, sample_deviations
from ..simulation import as_experiment, simulate
from .calibration import PairChain
from .counts import Likelihood, count_choices

PAIR = nx.path_graph(2)
MIN_SURVIVAL = 0.01  # The design of an indefinite game stops at the round that this share of games reach.


@dataclass(frozen=True, eq=False)
class Treatment:
    """One treatment of one study.

    Attributes
    ----------
    study, name : str
        The study's label, and a name that is unique among all studies.
    design : Design
        Its rules, with nothing that the players did.
    counts : pandas.DataFrame
        The numbers of ``decisions`` and of those that ``cooperated``, for each value of the model's regressors.
    covariates : pandas.DataFrame or None
        For the two-player collection, Nay and Vorobeychik's variables, indexed by round.
    """

    study: str
    name: str
    design: Design = field(repr=False)
    counts: pd.DataFrame = field(repr=False)
    covariates: pd.DataFrame | None = field(default=None, repr=False)

    @cached_property
    def conditions(self) -> Conditions:
        """The design's average rules."""
        return Conditions.from_design(self.design)

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self.counts)

    @cached_property
    def _chain(self) -> PairChain | None:
        is_single_pair_match = self.conditions.n_coplayers == 1 and not self.design.match_starts.any()
        return PairChain(self.design) if is_single_pair_match else None

    @property
    def cooperation(self) -> float:
        """The share of cooperative choices."""
        return float(self.counts["cooperated"].sum() / self.counts["decisions"].sum())


def load_evidence() -> list[Treatment]:
    """Load the published treatments, downloading their files if necessary.

    They are the 30 two-player treatments that Nay and Vorobeychik (2016) collated from eight studies, Madrid's three
    phases, ``lattice-4x4``, and the three experiments of ``stakes``.

    Returns
    -------
    list of Treatment
    """
    groups = ipd.read_decisions().groupby("group", observed=True)
    return [*(_read_pair_treatment(rows) for _, rows in groups), *_iterate_named_treatments(catalog.load)]


def simulate_evidence(seed: int = 0) -> list[Treatment]:
    """Simulate stand-ins for ``load_evidence``, for the practice edition. They are no evidence about people.

    Parameters
    ----------
    seed : int
        The random seed of the two-player treatments, which the packaged model's agents play.

    Returns
    -------
    list of Treatment
    """
    estimate, rng, treatments = get_packaged_estimate(), np.random.default_rng(seed), []
    for study_index in range(6):
        study_mean = estimate.mean + sample_deviations(estimate.study_covariance, 1, rng)
        for index in range(5 * study_index, 5 * study_index + 5):
            game, is_known = build_symmetric_game(rng.uniform(0.15, 0.6)), bool(study_index % 2)
            length, noise = int(rng.choice([2, 4, 8])), float(rng.choice([0, 0, 0.1]))
            design = _build_pair_design(game, length, is_known, noise, risk=0)
            agents = build_fit(
                estimate, study_mean + sample_deviations(estimate.treatment_covariance, 1, rng)
            )
            experiment = as_experiment(simulate(agents, design, runs=200, seed=seed + index), design)
            values = [game.R, game.R - game.S, 0, noise, 1 - 1 / length, not is_known, 0]
            covariates = pd.DataFrame([values], range(1, design.rounds + 1), ipd.COVARIATES, dtype=float)
            counts = count_choices(experiment, design)
            treatments.append(
                Treatment(f"simulated {study_index + 1}", str(index + 1), design, counts, covariates)
            )
    return [*treatments, *_iterate_named_treatments(catalog.stand_in)]


def _build_pair_design(game: Game, length: float, is_known: bool, noise: float, risk: float) -> Design:
    """Return the design of a game whose known or expected number of rounds is ``length``."""
    settings: dict[str, Any] = {"action_noise": noise, "columns": {RISK_COLUMN: risk} if risk else {}}
    if is_known:
        return Design(game, PAIR, int(length), horizon_known=True, **settings)
    probability = 1 - 1 / length
    rounds = ceil(log(MIN_SURVIVAL, probability))
    return Design(game, PAIR, rounds, continuation_probability=probability, **settings)


def _read_pair_treatment(rows: pd.DataFrame) -> Treatment:
    """Convert one treatment of ``ipd.read_decisions``. It has no player ids, so each trajectory is a player."""
    first, rounds = rows.iloc[0], rows["period"].astype(int)
    game = Game(*(float(first[name]) for name in "rstp"))
    length = 1 / (1 - first["delta"]) if first["infin"] else rounds.max()
    design = _build_pair_design(game, length, not first["infin"], float(first["error"]), float(first["risk"]))
    players = (rounds == 1).cumsum()
    table = pd.DataFrame(
        {
            "session": 1,
            "player": players,
            "round": rounds,
            "choice": rows["my.decision"] == "coop",
            "n_coplayers": 1,
            "n_cooperating": rows["other.decision1"].groupby(players).shift(-1),
        }
    )
    name = str(int(first["group"]))
    counts = count_choices(Experiment(table, game, name, cohort=name), design)
    covariates = rows.groupby(rounds)[ipd.COVARIATES].first()
    covariates = covariates.reindex(range(1, max(design.rounds, rounds.max()) + 1)).ffill()
    return Treatment(str(first["data"]), name, design, counts, covariates)


def _iterate_named_treatments(load: Callable[[str], Experiment]) -> Iterator[Treatment]:
    for name in "madrid-exp1", "madrid-control", "madrid-exp2", "lattice-4x4":
        experiment = load(name)
        replay = experiment.design
        is_reshuffled = len(replay.adjacency_matrices) > 1
        network = replay.network[1]  # type: ignore[index]
        design = Design(
            experiment.game,
            network,
            replay.rounds,
            reshuffle_every=1 if is_reshuffled else None,
            experience=experiment.experience,
        )
        study = "madrid" if name.startswith("madrid") else name
        yield Treatment(study, name, design, count_choices(experiment, design))
    stakes = load("stakes")
    table = stakes.table
    # A random choice that the software made is no evidence, but the partner's reply to it is.
    for number, rows in table.groupby("experiment"):
        experiment = replace(stakes, table=rows)
        game = build_symmetric_game(compute_mean_index(experiment.games))
        design = Design(game, PAIR, int(rows["group_round"].max()))
        counts = count_choices(experiment.subset(~rows["replaced"]), design)
        yield Treatment("stakes", f"stakes-{number}", design, counts)
