"""Run regressors through a game one round at a time, so that none depends on a later round."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..coplayers import encode_players, group_rows_by_round
from ..experiment import Experiment
from .builtin import BUILT_IN, resolve_regressor
from .regressor import Now, Outcome, Regressor, Scales
from .rules import Rules


class History:
    """Each regressor's memory of each player.

    Parameters
    ----------
    regressors : sequence of Regressor
        The regressors to run.
    player_count : int
        The number of players.
    """

    def __init__(self, regressors: Sequence[Regressor], player_count: int) -> None:
        self.regressors = regressors
        # Regressors that differ only in how they read their memory share it.
        keys = [
            (id(entry.update), np.asarray(entry.start).tolist(), entry.persistent) for entry in regressors
        ]
        first_indices = [keys.index(key) for key in keys]
        self.readers = [
            (regressor.read, index) for regressor, index in zip(regressors, first_indices, strict=True)
        ]
        self.memories = {
            index: np.multiply.outer(regressors[index].start, np.ones(player_count))
            for index in set(first_indices)
        }
        self.updaters = [
            (regressors[index].update, index) for index in self.memories if regressors[index].has_memory
        ]

    def read(self, now: Now, players: NDArray | slice) -> NDArray:
        """Read the regressors at the start of a round.

        Parameters
        ----------
        now : Now
            The round about to be played.
        players : numpy.ndarray or slice
            The players' indices.

        Returns
        -------
        numpy.ndarray
            A row per regressor and a column per player.
        """
        values = np.empty((len(self.regressors), len(now.group_round)))
        memories = self.memories
        if not _selects_all(players):
            memories = {index: memory[..., players] for index, memory in memories.items()}
        for row, (read, index) in enumerate(self.readers):
            values[row] = read(memories[index], now)
        return values

    def update(self, last: Outcome, players: NDArray | slice) -> None:
        """Update the memories after a round.

        Parameters
        ----------
        last : Outcome
            The finished round.
        players : numpy.ndarray or slice
            The players' indices.
        """
        selects_all = _selects_all(players)
        for update, index in self.updaters:
            memory = self.memories[index]
            result = update(memory if selects_all else memory[..., players].copy(), last)
            if not selects_all:
                memory[..., players] = result
            elif result is not memory:
                # A tuple may hold rows of the old memory in another order, so it needs a new buffer.
                if memory.ndim > 1:
                    memory = self.memories[index] = np.empty_like(memory)
                memory[...] = result

    def start_supergame(self, players: NDArray) -> None:
        """Reset the memories that are not persistent to their start values.

        Parameters
        ----------
        players : numpy.ndarray
            The players' indices.
        """
        for index, memory in self.memories.items():
            if not self.regressors[index].persistent:
                memory[..., players] = np.expand_dims(self.regressors[index].start, -1)


def _selects_all(players: NDArray | slice) -> bool:
    return isinstance(players, slice) and players == slice(None)


def compute(
    experiment: Experiment,
    regressors: Sequence[str | Regressor] = tuple(BUILT_IN),
    scales: Scales | None = None,
    *,
    rules: Rules | None = None,
) -> pd.DataFrame:
    """Compute the regressors of each row of an experiment's table.

    Parameters
    ----------
    experiment : Experiment
        The data. The rows of a subset get the values that they have in the whole experiment.
    regressors : sequence of str or Regressor
        Regressors, or names of built-in ones. The default is every built-in one.
    scales : Scales, optional
        By default those of the whole experiment. For held-out data, pass those of the training data.
    rules : Rules, optional
        The rules of each row of the whole experiment. By default they are inferred from its table.

    Returns
    -------
    pandas.DataFrame
        A column per regressor, NaN where ``experiment.follows`` is False.

    Raises
    ------
    ValueError
        If a name is not that of a built-in regressor.

    Examples
    --------
    >>> cd.features.compute(cd.load("demo"), ["novelty"])["novelty"][:2].tolist()
    [nan, 0.5]
    """
    source, indices = experiment.get_source()
    table, scales = source.table, scales or Scales.from_experiment(source)
    rules = rules or Rules.from_experiment(source)
    resolved = [resolve_regressor(regressor) for regressor in regressors]
    codes, players = encode_players(table)
    choice, n_cooperating, n_coplayers, group_round = (
        table[name].to_numpy(float) for name in ["choice", "n_cooperating", "n_coplayers", "group_round"]
    )
    rt, openings = scales.impute_rt(source.positive_rt, source.time_limits), source.openings
    is_known = ~np.isnan(choice + n_cooperating)

    history = History(resolved, len(players))
    values = np.full((len(resolved), len(table)), np.nan)
    for round, round_rows in group_rows_by_round(table):
        if len(rows := round_rows[openings[round_rows]]):
            history.start_supergame(codes[rows])
        if len(rows := round_rows[source.follows[round_rows]]):
            game, experience = source.get_game(rows), source.experience + round
            now = Now(
                round,
                group_round[rows],
                experience,
                n_coplayers[rows],
                game,
                scales,
                openings[rows],
                rules.select_rows(rows),
            )
            values[:, rows] = history.read(now, codes[rows])
        if len(rows := round_rows[is_known[round_rows]]):
            game = source.get_game(rows)
            last = Outcome(choice[rows], rt[rows], n_cooperating[rows], n_coplayers[rows], game, scales)
            history.update(last, codes[rows])
    selected = values if source is experiment else values[:, indices]
    return pd.DataFrame(selected.T, columns=[regressor.name for regressor in resolved], copy=False)
