"""Simulate games as tables."""

from collections.abc import Mapping
from math import ceil, prod

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from .._parallel import run_tasks
from .._validation import validate_count
from ..design import Design, Player
from ..models.fit import Fit
from .borrowing import Borrow, build_population
from .rounds import play_rounds, split_runs

MAX_ROWS = 50_000_000  # About 5 GB.
_BUFFER_SIZE = 2**17  # Entries per column: 16 rounds of a full batch.
_COLUMNS = {
    "choice": int,
    "rt": float,
    "payoff": float,
    "n_coplayers": int,
    "n_cooperating": int,
    "group_round": int,
    "p_cooperate": float,
    "adjusted": bool,
}


def simulate(
    fit: Fit,
    design: Design,
    runs: int = 1,
    seed: int = 0,
    *,
    draws: int | None = None,
    details: bool = False,
    workers: int | None = None,
    borrow: Borrow = "rules",
) -> pd.DataFrame:
    """Let a fit's agents play a design in closed loop: each reacts to the others' simulated choices.

    Parameters
    ----------
    fit : Fit
        The model of the agents. Players whom it does not know get new effects in each run.
    design : Design
        The rules of the game.
    runs : int
        The number of games.
    seed : int
        The random seed. Designs with the same seed share random numbers.
    draws : int, optional
        The number of posterior draws, which the runs use in turn. By default each run has its own, and with 0 all
        use the posterior means.
    details : bool
        Add the DDM parameters and regressors of each decision.
    workers : int, optional
        The number of threads, by default one per core. The result does not depend on it.
    borrow : {"rules", "all", "none"} or Estimate
        Where the design differs from the training data in a lever for which the model has no term, ``"rules"``
        takes that lever's effect, with its uncertainty, from the cross-study model (see
        ``forecasting.find_borrowed_levers``). ``"all"`` also does so for payoffs that would raise ``PayoffError``.
        An estimate from ``forecasting.estimate_model`` acts as ``"rules"`` with its coefficients.

    Returns
    -------
    pandas.DataFrame
        A row per ``run``, player and ``round``, with ``choice``, ``rt`` (seconds; NaN for a time-out, a scripted
        player or a fit to choices alone), ``payoff``, the counts of co-players, ``p_cooperate``, ``scripted``,
        ``adjusted`` (a parameter or the time was clipped to its range), the design's columns, and with
        ``action_noise`` the executed ``action``. A run that ends at random has no rows for its later rounds.

    Raises
    ------
    ValueError
        If the result would exceed 50 million rows, the design lacks a column that the model names, or a fit to
        choices alone meets a deadline or a time limit.
    PayoffError
        If the design has payoffs to which the model cannot respond.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5)
    >>> len(cd.simulate(cd.published(), design, runs=2))
    90
    """
    validate_count("runs", runs, 1)
    shape = runs, len(design.players), len(design.played_rounds)
    if (row_count := shape[0] * shape[1] * shape[2]) > MAX_ROWS:
        raise ValueError(
            f"{runs:,} runs × {shape[1]:,} players × {shape[2]:,} rounds make {row_count:,} rows, past the limit of "
            f"{MAX_ROWS:,}. Use sweep, which returns summaries."
        )
    population = build_population(fit, design, runs if draws is None else draws, seed, borrow)
    detail_names = (
        [*fit.model.parameters, *(regressor.name for regressor in fit.model.used)] if details else []
    )
    reserved_names = {"run", "round", *_COLUMNS, *fit.model.columns}
    dtypes = _COLUMNS | {name: float for name in detail_names if name not in reserved_names}
    if design.action_noise:
        dtypes["action"] = int
    results = _allocate_columns({"run": int, "round": int} | dtypes, shape)
    results["run"][:], results["round"][:] = np.arange(runs)[:, None, None], design.played_rounds
    design_columns = {
        name: _expand_column(design, name, runs)
        for name in design.column_names
        if name not in (*results, "session", "player", "scripted")
        # After a reshuffle, a player's group label no longer says who their co-players are.
        and not (name == "group" and design.reshuffle_every and name not in design.setting_columns)
    }

    def fill_batch(batch: range) -> None:
        # Rounds are buffered, because writing one at a time would stride through the whole result.
        length = min(max(_BUFFER_SIZE // (shape[1] * len(batch)), 8), shape[2])
        buffers = _allocate_columns(dtypes, (length, shape[1], len(batch)))
        for index, result in enumerate(play_rounds(population, design, batch, seed, has_details=details)):
            slot = index % length
            for name, buffer in buffers.items():
                buffer[slot] = result[name]
            if slot == length - 1 or index == shape[2] - 1:
                target = np.s_[batch.start : batch.stop, :, index - slot : index + 1]
                for name, buffer in buffers.items():
                    results[name][target] = buffer[: slot + 1].T

    list(run_tasks(fill_batch, split_runs(design, runs), label="Simulating", workers=workers))
    sessions, ids = zip(*list_player_labels(design), strict=True)
    columns = {
        "run": results.pop("run").ravel(),
        "session": _tile_runs(pd.Series(sessions).array.repeat(shape[2]), runs),
        "player": _tile_runs(pd.Series(ids).array.repeat(shape[2]), runs),
        **{name: values.ravel() for name, values in results.items()},
        **design_columns,
        "scripted": np.tile(~design.is_agent.repeat(shape[2]), runs),
    }
    table = pd.DataFrame(columns, copy=False)
    n_coplayers = results["n_coplayers"].ravel()
    return table if n_coplayers.min() > 0 else table[n_coplayers > 0].reset_index(drop=True)


def _allocate_columns(dtypes: Mapping[str, type], shape: tuple[int, ...]) -> dict[str, NDArray]:
    """Return an empty array of ``shape`` for each of ``dtypes``, as views of one allocation.

    One large allocation gets huge pages or reused memory, whereas separate ones cost a page fault every 4 kB.
    """
    sizes = [ceil(prod(shape) * np.dtype(dtype).itemsize / 8) for dtype in dtypes.values()]
    chunks = np.split(np.empty(sum(sizes)), np.cumsum(sizes)[:-1])
    return {
        name: np.ndarray(shape, dtype, chunk)
        for (name, dtype), chunk in zip(dtypes.items(), chunks, strict=True)
    }


def _expand_column(design: Design, name: str, runs: int) -> ExtensionArray | NDArray:
    """Return a column of ``design`` with an entry per run, player and played round."""
    values = pd.Series(design.column(name)[design.start_round - 1 :].T.ravel())
    if (categories := design.get_categories(name)) is not None:
        values = values.astype(pd.CategoricalDtype(categories))
    elif name == "supergame" and design.supergame_lengths is not None:
        values = values.astype(int)
    return _tile_runs(values.infer_objects().array, runs)


def _tile_runs(values: ExtensionArray, runs: int) -> ExtensionArray | NDArray:
    """Return ``runs`` copies of ``values``, one after another."""
    if isinstance(values, pd.arrays.NumpyExtensionArray) and values.dtype.kind in "biuf":
        return np.tile(values.to_numpy(), runs)
    return values.take(np.tile(np.arange(len(values)), runs))


def list_player_labels(design: Design) -> list[Player]:
    """Return the session and id of each node."""
    return list(map(Player, design.column("session")[0], design.column("player")[0], strict=True))
