"""A planned study: copies of one matching group in several sessions, with a treatment assigned among them."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import networkx as nx
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .._validation import validate_count, validate_option
from ..design import ID_COLUMNS, Design, Player
from ..experiment import Experiment
from ..models.clusters import format_cluster
from ..models.fit import Fit
from ..models.posterior import build_posterior_dataset
from ..networks import reshuffle_nodes
from ..schedules import get_round_value, get_schedule
from .conversion import as_experiment
from .games import simulate

_COHORT = "planned study"


@dataclass(frozen=True)
class Study:
    """The size of a planned experiment, and how its treatment is assigned.

    Attributes
    ----------
    design : Design
        The rules of one matching group: the players who can ever meet. Reshuffles stay within it. Its ``game`` and
        ``time_limit`` may depend on the treatment, if its ``columns`` hold a placeholder for that column.
    sessions : int
        The number of sessions, over all arms.
    groups : int
        The number of matching groups in each session.
    treatment : str, optional
        The column that the model names for the treatment. It takes the model's ``levels``, or else 0 and 1.
    assigned_by : {"session", "group", "player", "round"}
        The unit that gets one level. Arms are as equal as possible: groups within each session, and players within
        each group. With ``"round"``, every player has each level for one block of rounds, in an order that rotates
        between groups.

    Raises
    ------
    ValueError
        If a size is invalid, or ``design`` has several sessions or ends at random.

    Examples
    --------
    >>> design = cd.Design(cd.Game(5, 0, 6, 1), cd.networks.torus(3), rounds=10)
    >>> cd.Study(design, sessions=4, groups=2, treatment="treated").player_count
    72
    """

    design: Design
    sessions: int = 1
    groups: int = 1
    treatment: str | None = None
    assigned_by: Literal["session", "group", "player", "round"] = "session"

    def __post_init__(self) -> None:
        if not isinstance(self.design, Design):
            raise ValueError(f"design must be a Design, not a {type(self.design).__name__}")
        validate_count("sessions", self.sessions, 1)
        validate_count("groups", self.groups, 1)
        validate_option("assigned_by", self.assigned_by, ["session", "group", "player", "round"])
        if self.treatment in (*ID_COLUMNS, "round"):
            raise ValueError(f"treatment must name a new column, not {self.treatment!r}. See assigned_by.")
        if (count := len(set(self.design.column("session")[0]))) > 1:
            raise ValueError(f"design must describe one matching group, and it has {count} sessions")
        if self.design.continuation_probability not in (None, 1):
            raise ValueError(
                "A study needs a fixed number of rounds. In place of continuation_probability, draw the lengths "
                "beforehand and give them as supergame_lengths."
            )

    @property
    def player_count(self) -> int:
        """The number of players in all sessions, scripted ones excluded."""
        return self.sessions * self.groups * (len(self.design.players) - len(self.design.scripted))


def simulate_study(fit: Fit, study: Study, seed: int = 0) -> Experiment:
    """Simulate the data of a planned study, with new sessions, groups and players.

    Parameters
    ----------
    fit : Fit
        A pilot fit, whose posterior means are used, or the result of ``assumed``.
    study : Study
        The planned study.
    seed : int
        The random seed.

    Returns
    -------
    Experiment
        Simulated decisions, with the treatment's column and a ``group`` column for the matching group.

    Raises
    ------
    ValueError
        If the model does not name the treatment, or the study has fewer units than the treatment has levels.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5)
    >>> len(cd.simulate_study(cd.published(), cd.Study(design, sessions=2)).table)
    90
    """
    validate_count("seed", seed, 0)
    return sample_study(fit, study, seed)[0]


def sample_study(fit: Fit, study: Study, seed: int) -> tuple[Experiment, xr.Dataset]:
    """Return a simulated experiment and its true parameters, players' effects included, as a one-draw posterior."""
    rng = np.random.default_rng(seed)
    design = _build_design(study, get_treatment_levels(fit, study), rng)
    arrays = {name: values.mean(axis=0) for name, values in fit.draws.items()}
    cluster_labels = []
    for grouping, (root,) in zip(fit.model.random_effects, fit.select_draws().roots, strict=True):
        # The simulation draws the effects of clusters that have no label, and does not return them.
        players: list[Any] = design.players if grouping.name == "player" else []
        arrays[grouping.qualify_name("effect")] = root @ rng.normal(size=(len(root), len(players)))
        cluster_labels.append([format_cluster(player) for player in players])
    arrays = {name: np.asarray(values)[None, None] for name, values in arrays.items()}
    truth = build_posterior_dataset(fit.model, arrays, cluster_labels)
    generator = replace(fit, idata=xr.DataTree.from_dict({"posterior": truth}), cohort=_COHORT)
    games = simulate(generator, design, seed=seed, draws=0, workers=1, borrow="none")
    # Without scripts in the design, as_experiment keeps the group column that the random effects need.
    return as_experiment(games, replace(design, scripted={}), "study"), truth


def get_treatment_levels(fit: Fit, study: Study) -> NDArray:
    """Return the values of the treatment's column, or raise ``ValueError`` if ``study`` cannot assign them all."""
    if study.treatment is None:
        return np.zeros(1)
    if study.treatment not in study.design.setting_columns:
        validate_option("The treatment, a column of the model,", study.treatment, fit.model.columns)
    levels = np.array(fit.model.levels.get(study.treatment, [0, 1]))
    unit_count = {
        "session": study.sessions,
        "group": study.sessions * study.groups,
        "player": study.player_count,
        "round": len(study.design.played_rounds),
    }[study.assigned_by]
    if unit_count < len(levels):
        raise ValueError(
            f"{study.treatment!r} has {len(levels)} levels, so assigned_by={study.assigned_by!r} needs at least "
            f"{len(levels)} {study.assigned_by}s, and the study has {unit_count}"
        )
    return levels


def _assign_levels(study: Study, level_count: int, rng: np.random.Generator) -> NDArray:
    """Return each player's index into the treatment's levels, as (rounds or 1, matching groups, players)."""
    design, group_count = study.design, study.sessions * study.groups
    indices = np.arange(group_count)[None, :, None] + np.zeros(len(design.players), int)
    if study.assigned_by == "session":
        indices //= study.groups
    elif study.assigned_by == "player":
        indices[..., design.is_agent] = rng.permuted(
            np.arange(study.player_count).reshape(group_count, -1), axis=1
        )
    elif study.assigned_by == "round":
        elapsed_rounds = np.arange(1, design.rounds + 1) - design.start_round
        indices = indices + (elapsed_rounds * level_count // len(design.played_rounds))[:, None, None]
    return indices % level_count


def _build_design(study: Study, levels: NDArray, rng: np.random.Generator) -> Design:
    """Return one design for all matching groups, with each reshuffle drawn as a network of its own."""
    design, group_count = study.design, study.sessions * study.groups
    size, node_indices = len(design.players), {node: index for index, node in enumerate(design.players)}
    players = [
        Player(index // (size * study.groups) + 1, index % (size * study.groups) + 1)
        for index in range(group_count * size)
    ]
    copies = np.arange(len(players)).reshape(group_count, size).T
    reshuffle_rounds = [round for round in design.played_rounds[1:] if design.reshuffles[round - 1]]
    networks, occupants = {}, copies
    for round in sorted({*get_schedule(design.network), *reshuffle_rounds}):
        if round in reshuffle_rounds:
            occupants = copies[0] + reshuffle_nodes(np.arange(size), rng.random(copies.shape))
        graph: Any = get_round_value(design.network, round)
        edges = np.array([[node_indices[node] for node in edge] for edge in graph.edges()], int).reshape(
            -1, 2
        )
        networks[round] = nx.Graph()
        networks[round].add_nodes_from(players[index] for index in np.unique(occupants[edges]))
        networks[round].add_edges_from(
            (players[first], players[second]) for first, second in occupants[edges].mT.reshape(-1, 2)
        )

    # Columns follow the order in which players first appear, which differs from ``players`` if some join late.
    player_indices = {player: index for index, player in enumerate(players)}
    order = list(dict.fromkeys(player_indices[node] for graph in networks.values() for node in graph))
    names = [name for name in design.columns if name not in ID_COLUMNS]
    columns = {name: np.tile(design.column(name), group_count)[:, order] for name in names}
    columns["group"] = np.array(order) // size % study.groups + 1
    categories = {name: values for name in names if (values := design.get_categories(name))}
    if study.treatment is not None:
        columns[study.treatment] = levels[_assign_levels(study, len(levels), rng)].reshape(-1, len(players))[
            :, order
        ]
        categories.pop(study.treatment, None)
    by_player: dict[str, Any] = {
        name: {
            players[index]: value
            for node, value in getattr(design, name).items()
            for index in copies[node_indices[node]]
        }
        for name in ("scripted", "first_round", "first_group_round")
    }
    return replace(
        design,
        network=networks,
        reshuffle_every=None,
        restarts={*design.restarts, *reshuffle_rounds},
        columns=columns,
        categories=categories,
        cohort=_COHORT,
        **by_player,
    )
