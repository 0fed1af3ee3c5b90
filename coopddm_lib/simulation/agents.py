"""The agents that a fit provides for a design."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._validation import validate_count
from ..design import Design, Player
from ..features import Scales
from ..models.clusters import encode_keys, label_components, list_key_columns
from ..models.fit import Fit
from ..models.posterior import Draws
from ..models.specification import Model
from ..schedules import get_schedule


@dataclass(frozen=True)
class Population:
    """The part of a fit that a simulation needs. Run r uses entry r of ``draws``, modulo their number."""

    model: Model
    scales: Scales
    first_round: NDArray
    draws: Draws
    agent_count: int
    cluster_codes: list[NDArray]  # For each grouping, the agents' clusters as (rounds or 1, agents).
    cluster_indices: list[NDArray]  # And each cluster's index in ``draws``, or -1 if it is new.
    # Maps the round, the runs, and all agents' parameters and lapse rates to each run's offset to v·a.
    offsets: Callable[[int, NDArray, NDArray, NDArray], NDArray] | None = None

    @classmethod
    def from_fit(cls, fit: Fit, design: Design, draws: int, seed: int) -> Population:
        """Select ``draws`` posterior draws of ``fit`` (its posterior means if 0) for the agents of ``design``."""
        validate_count("draws", draws, 0)
        validate_count("seed", seed, 0)
        if not fit.scales.timed and (design.has_time_limit or any(get_schedule(design.deadline).values())):
            name = "time_limit" if design.has_time_limit else "deadline"
            raise ValueError(
                f"The model {fit.model.name!r} was fitted to choices alone, without response times, so it cannot "
                f"simulate a {name}. Use dataclasses.replace(design, {name}=None), or a fit to response times."
            )
        draw_indices = np.random.default_rng(seed).permutation(len(fit.draws["lapse"]))[:draws]
        is_agent = design.is_agent
        cluster_codes, cluster_indices = [], []
        for grouping in fit.model.random_effects:
            if grouping.name == "player" and not design.cohort:  # Nobody is known, so no label is needed.
                codes, indices = np.arange(is_agent.sum())[None], np.full(is_agent.sum(), -1)
            else:
                keys = np.broadcast_arrays(*_get_cluster_keys(design, grouping.grouping))
                codes, labels = encode_keys([key[:, is_agent].ravel() for key in keys], keep_missing=True)
                codes, indices = (
                    codes.reshape(len(keys[0]), -1),
                    fit.find_clusters(grouping, labels, design.cohort),
                )
            cluster_codes.append(codes)
            cluster_indices.append(indices)
        selected = fit.select_draws(draw_indices if draws else None)
        first_round = fit.get_first_round_parameters()
        return cls(
            fit.model, fit.scales, first_round, selected, is_agent.sum(), cluster_codes, cluster_indices
        )


def _get_cluster_keys(design: Design, grouping: Sequence[str]) -> list[NDArray]:
    """Return the columns that identify a cluster, each as (rounds or 1, players). A plain node has no session."""

    def build_row(values: Sequence[Hashable]) -> NDArray:
        return np.fromiter(values, dtype=object, count=len(values))[None]

    players = [
        node if isinstance(node, Player) else Player(None, index) for index, node in enumerate(design.players)
    ]
    columns = {
        "session": build_row([str(player.session) for player in players]),
        "player": build_row([str(player.id) for player in players]),
        "round": np.arange(1, design.rounds + 1)[:, None].repeat(len(players), axis=1),
    }
    if "group" in grouping and "group" not in design.columns:
        components = label_components(get_schedule(design.network).values())
        columns["group"] = build_row([components[node] for node in design.players])
    return [
        columns[name] if name in columns and name not in design.columns else design.column(name)
        for name in list_key_columns(grouping)
    ]
