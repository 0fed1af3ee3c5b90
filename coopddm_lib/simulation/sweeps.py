"""Simulate many designs, keeping only running sums."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._parallel import run_tasks
from .._validation import validate_count
from ..design import Design
from ..models.fit import Fit
from .agents import Population
from .borrowing import Borrow, build_population
from .rounds import play_rounds, split_runs

MAX_DECISIONS = 10**11  # About seven hours of one core.
MAX_SUMMARY_ROWS = 20_000_000
# DDM agents per batch. With fewer, threads mostly wait for the interpreter lock, so one is faster.
MIN_AGENTS_FOR_THREADS = 3000
_MEAN_COLUMNS = {"cooperation": "p_cooperate", "chosen": "choice", "payoff": "payoff"}
_SUM_COLUMNS = [*_MEAN_COLUMNS, "rt", "timed", "adjusted", "decisions"]

type _Task = tuple[Population, Design, range, int, int]


def sweep(
    fit: Fit,
    designs: Mapping[Hashable, Design],
    runs: int = 125,
    seed: int = 0,
    *,
    draws: int = 25,
    by_draw: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    borrow: Borrow = "rules",
) -> pd.DataFrame:
    """Simulate several designs with common random numbers, and summarise their DDM agents by round.

    Memory use does not grow with ``runs``.

    Parameters
    ----------
    fit : Fit
        The model of the agents.
    designs : mapping of hashable to Design
        The designs by scenario name.
    runs : int
        The number of games per design.
    seed : int
        The random seed.
    draws : int
        The runs are split into this many groups, each with one posterior draw. The band is the spread of the
        group means, so it includes some simulation noise. For a fit without draws, such as ``published()``, it
        is the Monte Carlo error of the overall mean.
    by_draw : bool
        Return a row per ``draw`` as well, and no band, for paired comparisons of scenarios.
    workers : int, optional
        The number of local threads: by default one per core, or 1 where the designs are too small to gain.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    borrow : {"rules", "all", "none"} or Estimate
        As in ``simulate``. The band includes the uncertainty of a borrowed effect.

    Returns
    -------
    pandas.DataFrame
        A row per ``scenario`` and ``round``: ``cooperation`` (the mean probability) with its 95% band from
        ``low`` to ``high``, ``chosen`` (the share of cooperative choices), mean ``payoff`` and ``rt`` (seconds),
        and how many of the ``decisions`` were ``adjusted``.

    Raises
    ------
    ValueError
        If a design has no DDM agents, the sweep exceeds 100 billion decisions or 20 million summary rows, or a
        fit to choices alone meets a deadline or a time limit.
    PayoffError
        If a design has payoffs to which the model cannot respond.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=3)
    >>> cd.sweep(cd.published(), {"plain": design}, runs=10)["decisions"].tolist()
    [90, 90, 90]
    """
    validate_count("runs", runs, 1)
    validate_count("draws", draws, 1)
    if not (
        isinstance(designs, Mapping)
        and designs
        and all(isinstance(design, Design) for design in designs.values())
    ):
        raise ValueError("designs must map at least one scenario's name to its Design")
    draws = min(draws, runs)
    decisions = runs * sum(len(design.players) * len(design.played_rounds) for design in designs.values())
    if decisions > MAX_DECISIONS:
        raise ValueError(f"This sweep has {decisions:,} decisions, past the limit of {MAX_DECISIONS:,}")
    if (rows := sum(draws * len(design.played_rounds) for design in designs.values())) > MAX_SUMMARY_ROWS:
        raise ValueError(
            f"Scenarios × rounds × draws make {rows:,} rows, past the limit of {MAX_SUMMARY_ROWS:,}"
        )

    names: list[Hashable] = []
    tasks: list[_Task] = []
    for name, design in designs.items():
        if len(design.scripted) == len(design.players):
            raise ValueError(f"The scenario {name!r} has no DDM agents to summarise. Use simulate for it.")
        population, batches = build_population(fit, design, draws, seed, borrow), split_runs(design, runs)
        names += [name] * len(batches)
        tasks += [(population, design, batch, seed, draws) for batch in batches]
    sums = {
        name: np.zeros((len(design.played_rounds), draws, len(_SUM_COLUMNS)))
        for name, design in designs.items()
    }
    agent_counts = [len(batch) * population.agent_count for population, _, batch, *_ in tasks]
    if workers is None and scheduler is None and np.mean(agent_counts) < MIN_AGENTS_FOR_THREADS:
        workers = 1
    results = run_tasks(_sum_batch, tasks, label="Sweeping", workers=workers, scheduler=scheduler)
    for name, result in zip(names, results, strict=True):
        sums[name] += result

    is_borrowed = any(population.offsets for population, *_ in tasks)
    multiplier = None if by_draw else compute_interval_multiplier(fit, draws, is_borrowed)
    frames = [
        _build_summary(name, sums[name], design.start_round, multiplier) for name, design in designs.items()
    ]
    return pd.concat(frames, ignore_index=True)


def _build_summary(
    scenario: Hashable, sums: NDArray, start_round: int, multiplier: float | None
) -> pd.DataFrame:
    """Return a scenario's rows: by round with a band of ``multiplier`` SDs, or by round and draw if it is None."""
    columns = _compute_means(sums, start_round)
    if multiplier is not None:
        margin = multiplier * pd.DataFrame(columns["cooperation"]).std(axis=1).to_numpy()[:, None]
        pooled = _compute_means(sums.sum(axis=1, keepdims=True), start_round)
        mean = pooled["cooperation"]
        band = {"low": (mean - margin).clip(0, 1), "high": (mean + margin).clip(0, 1)}
        columns = {"round": pooled["round"], "cooperation": mean} | band | pooled
        del columns["draw"]
    labels = {"scenario": [scenario] * columns["round"].size}
    return pd.DataFrame(labels | {name: values.ravel() for name, values in columns.items()})


def compute_interval_multiplier(fit: Fit, draws: int, is_borrowed: bool) -> float:
    """Return the half-width of a 95% band in SDs of the ``draws`` group means; NaN for one group."""
    return stdtrit(draws - 1, 0.975) / (1 if is_borrowed or len(fit.draws["lapse"]) > 1 else np.sqrt(draws))


def _sum_batch(task: _Task) -> NDArray:
    """Return one batch's ``_SUM_COLUMNS`` by round and draw."""
    population, design, batch, seed, draws = task
    rows = np.flatnonzero(design.is_agent) if design.scripted else slice(None)
    sums = np.empty((len(design.played_rounds), draws, len(_SUM_COLUMNS)))
    bins = (np.array(batch) % draws * len(_SUM_COLUMNS) + np.arange(len(_SUM_COLUMNS))[:, None]).ravel()
    for round_sums, result in zip(sums, play_rounds(population, design, batch, seed), strict=True):
        is_present, rt = result["n_coplayers"][rows] > 0, result["rt"][rows]
        values = [result[name][rows] for name in _MEAN_COLUMNS.values()]
        values += [np.fmax(rt, 0), ~np.isnan(rt), result["adjusted"][rows], is_present]
        stacked = np.array(values)
        if np.count_nonzero(is_present) < is_present.size:
            stacked *= is_present
        round_sums.flat = np.bincount(bins, stacked.sum(axis=1).ravel(), round_sums.size)
    return sums


def _compute_means(sums: NDArray, start_round: int) -> dict[str, NDArray]:
    """Return the summary's columns as arrays of rounds × draws, with NaN for a round without decisions."""
    total = dict(zip(_SUM_COLUMNS, np.moveaxis(sums, 2, 0), strict=True))
    indices = np.indices(sums.shape[:2])
    with np.errstate(invalid="ignore"):
        means = {name: total[name] / total["decisions"] for name in _MEAN_COLUMNS}
        means["rt"] = total["rt"] / total["timed"]
    counts = {name: total[name].astype(int) for name in ["adjusted", "decisions"]}
    return {"round": indices[0] + start_round, "draw": indices[1]} | means | counts
