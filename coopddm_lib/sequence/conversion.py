"""Convert an experiment to padded trajectories, the one format that the predictors and scores read."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..coplayers import encode_players
from ..experiment import Experiment
from ..models.clusters import encode_clusters, has_groups, is_nested
from .trajectories import Trajectories

type Choices = Trajectories | Experiment

MIN_GROUPS = 3  # The fewest of which a fifth rounds to one.
MAX_CELLS = 10_000_000
# An experiment does not record these rules of the two-player studies. A constant has no effect on a predictor.
_CONSTANT_RULES = {"risk": 0, "error": 0, "delta": 1, "infin": 0, "contin": 0}


def as_trajectories(data: Choices, by: str | None = None) -> Trajectories:
    """Convert an experiment to trajectories. Every predictor and score does this with the defaults.

    There is a row for each player and supergame that has a choice to predict, and a step for each round from its
    first. A missing choice or count takes the row's last known value as an input, and shorter rows are padded
    likewise; ``scored`` leaves out those steps, and time-outs. A subset keeps its history, and only its own decisions
    are scored.

    Parameters
    ----------
    data : Experiment or Trajectories
        The decisions. Trajectories are returned as they are.
    by : str, optional
        The column whose clusters stay on one side of a split, and are resampled for intervals. By default it is
        the first of ``"group"`` and ``"session"`` that has at least 3 clusters, which no player leaves, and
        otherwise ``"player"``.

    Returns
    -------
    Trajectories
        ``feedback["other"]`` is the share of co-players who cooperated. ``about`` has ``group``, ``session``,
        ``player``, the first ``round``, and that round's payoff indices ``r1`` and ``r2``.

    Raises
    ------
    ValueError
        If no choice follows a known one, ``by`` changes within a row, or padding would pass 10 million steps.

    Examples
    --------
    >>> train, test = cd.sequence.as_trajectories(cd.load("demo")).split()
    >>> set(train.group) & set(test.group)
    set()
    """
    if isinstance(data, Trajectories):
        return data
    if not isinstance(data, Experiment):
        raise ValueError(f"data must be an Experiment or Trajectories, not a {type(data).__name__}")
    source, selected_indices = data.get_source()
    groups = _encode_groups(source, by)
    table = source.table[["session", "player", "round", "choice"]].assign(
        row=encode_sequences(source),
        share=source.table["n_cooperating"] / source.table["n_coplayers"],
        selected=np.isin(np.arange(len(source.table)), selected_indices) & ~source.timeouts,
    )
    table = table.sort_values(["row", "round"])
    is_known = table["choice"].notna()
    table["scored"] = table["selected"] & is_known & (is_known.groupby(table["row"]).cumsum() > 1)
    table = table[
        table["round"] <= table["round"].where(table["scored"]).groupby(table["row"]).transform("max")
    ]
    if table.empty:
        raise ValueError(
            f"{data.name} has no choice that follows one by the same player in the same supergame"
        )

    rows, first = pd.factorize(table["row"])[0], table.drop_duplicates("row")
    if not is_nested(rows, groups[table.index]) or (groups[table.index] < 0).any():
        raise ValueError(f"by={by!r} must have one value for each player and supergame")
    steps = table["round"].to_numpy() - first["round"].to_numpy()[rows]
    shape = len(first), int(steps.max()) + 1
    if shape[0] * shape[1] > MAX_CELLS:
        raise ValueError(
            f"{shape[0]:,} rows of up to {shape[1]:,} rounds pass the limit of {MAX_CELLS:,} steps"
        )

    def pivot_column(name: str) -> pd.DataFrame:
        values = np.full(shape, np.nan)
        values[rows, steps] = table[name]
        return pd.DataFrame(values)

    choice = pivot_column("choice").ffill(axis=1).fillna(0).to_numpy(int)
    other = pivot_column("share").ffill(axis=1).fillna(0.5).to_numpy()
    game = source.get_game(first.index.to_numpy())
    payoff_range = np.where(game.T == game.S, np.inf, game.T - game.S)
    about = first[["session", "player", "round"]].assign(
        group=groups[first.index],
        r1=(game.R - game.P) / payoff_range,
        r2=(game.R - game.S) / payoff_range,
        **_CONSTANT_RULES,
    )
    mask = pivot_column("scored").to_numpy()[:, 1:] == 1
    feedback = {"other": other, "played": choice}
    return Trajectories("ipd", choice, feedback, about.reset_index(drop=True), data.simulated, mask)


def encode_sequences(experiment: Experiment) -> NDArray:
    """Return a code for each decision's player and supergame, which increases with the player, then the round."""
    players = encode_players(experiment.table)[0]
    order = np.lexsort((experiment.table["round"], players))
    codes = np.empty(len(order), int)
    codes[order] = np.cumsum(experiment.openings[order] | (np.diff(players[order], prepend=-1) != 0))
    return codes


def _encode_groups(experiment: Experiment, by: str | None) -> NDArray:
    """Return each decision's cluster of ``by``, or of the default grouping."""
    if by is not None:
        return encode_clusters(experiment, [by]).codes
    players = encode_players(experiment.table)[0]
    for name in ["group", "session"] if has_groups(experiment) else ["session"]:
        codes, labels = encode_clusters(experiment, [name])
        if len(labels) >= MIN_GROUPS and codes.min() >= 0 and is_nested(players, codes):
            return codes
    return players
