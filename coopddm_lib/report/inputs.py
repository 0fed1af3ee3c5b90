"""Read a user's files with payoffs and time limits given as the command's rules, ``[COLUMN=LEVEL:]VALUE``."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._validation import validate_option
from ..experiment import OUTCOME_COLUMNS, Experiment
from ..game import Game
from ..io.errors import ReadError
from ..io.reader import read_experiment
from ..models.terms import format_level
from ..schedules import ByColumn
from .formatting import format_payoffs, format_sessions
from .treatments import find_column

PAYOFF_TOLERANCE = 0.01  # Points.
MIN_MATCH_RATE = 0.95  # The share of a session's recorded payoffs that a matrix must reproduce.
_UNSET = object()


def read_files(files: Sequence[str | Path], payoffs: Sequence[float | str], **options: Any) -> Experiment:
    """Read an experiment as the ``analyse`` command does.

    If the file records payoffs, and those of some sessions follow another matrix than the one given, these sessions
    get that matrix and a note names them.

    Parameters
    ----------
    files : sequence of str or pathlib.Path
        The data files.
    payoffs : sequence of float or str
        R, S, T and P, or the values of ``--payoffs``, as in ``["3,0,4,1", "treatment=high:30,0,40,10"]``.
    **options
        Keyword arguments of ``read_experiment``. ``time_limit`` and ``where`` may also list the values of their
        options, as in ``["treatment=fast:3"]`` and ``["session!=pilot"]``.

    Returns
    -------
    Experiment

    Raises
    ------
    ValueError
        If a rule or the data are invalid.
    """
    payoff_rules = list(map(str, payoffs))
    if not any("," in rule for rule in payoff_rules):
        payoff_rules = [",".join(payoff_rules)]
    rules = {"game": _parse_rules("--payoffs", payoff_rules, _parse_payoffs)}
    if isinstance(time_limit := options.get("time_limit"), list):
        rules["time_limit"] = {None: None} | _parse_rules("--time-limit", time_limit, _parse_time_limit)
    roles = {header: role for role, header in (options.get("columns") or {}).items()}

    def read_labels(**changes: Any) -> pd.DataFrame:
        """Read the table without the rules. Their levels are text, and only the table says which values those are."""
        placeholders: dict[str, Any] = {"game": Game(0, 0, 0, 0)} | (
            {"time_limit": inf} if "time_limit" in rules else {}
        )
        return read_experiment(files, **options | placeholders | changes).table

    unfiltered = None
    if isinstance(conditions := options.get("where"), list):
        try:
            unfiltered = read_labels(where=None)
        except ReadError:  # The filter may be what removes the invalid rows.
            if any("!=" in condition for condition in conditions):
                raise
        options["where"] = _build_filter(conditions, unfiltered, roles)
    has_levels = any(key is not None for parsed in rules.values() for key in parsed)
    table = read_labels() if has_levels else pd.DataFrame()
    settings = {name: _build_setting(name, parsed, table, roles) for name, parsed in rules.items()}
    if settings.get("time_limit", inf) is None:
        settings["time_limit"] = inf  # With None, the reader would look for a limit.
    experiment = read_experiment(files, **options | settings)

    sessions, notes = experiment.table["session"].unique().tolist(), []
    if games := infer_session_games(experiment):
        settings["game"] = ByColumn("session", {name: games.get(name, experiment.game) for name in sessions})
        experiment = read_experiment(files, **options | settings)
    for game in dict.fromkeys(games.values()):
        notes.append(
            f"The recorded payoffs of {format_sessions([name for name in games if games[name] == game])} differ from "
            f"those given. They follow R, S, T, P = {format_payoffs(astuple(game))}, which is used there."
        )
    if unfiltered is not None:
        all_sessions = map(format_level, unfiltered["session"].unique())
        if excluded := [name for name in all_sessions if name not in set(map(format_level, sessions))]:
            notes.append(f"The filter left out {format_sessions(excluded)}.")
    return replace(experiment, notes=(*experiment.notes, *notes)) if notes else experiment


def infer_session_games(experiment: Experiment) -> dict[Any, Game]:
    """Return the matrix of each session whose recorded payoffs identify another one than ``experiment.game``.

    It is empty unless some session confirms ``experiment.game``: otherwise the file may be in another unit.
    """
    table, games = experiment.table, {}
    if not pd.api.types.is_numeric_dtype(table.get("payoff_in_file")):
        return {}
    is_confirmed = False
    for session, rows in table.dropna(subset=["payoff", "payoff_in_file"]).groupby("session"):
        recorded = rows["payoff_in_file"].to_numpy(float)
        if (np.abs(recorded - rows["payoff"]) <= PAYOFF_TOLERANCE).mean() >= MIN_MATCH_RATE:
            is_confirmed = True
            continue
        moves = rows["choice"], rows["n_cooperating"], rows["n_coplayers"]
        outcome_counts = np.column_stack([Game(*unit).payoff(*moves) for unit in np.eye(4)])
        payoffs, _, rank, _ = np.linalg.lstsq(outcome_counts, recorded)
        if (
            rank == 4
            and recorded.any()
            and np.abs(outcome_counts @ payoffs - recorded).max() <= PAYOFF_TOLERANCE
        ):
            games[session] = Game(*(payoffs.round(4) + 0.0).tolist())
    return games if is_confirmed else {}


def format_time_limit_rules(time_limit: float | ByColumn) -> list[str]:
    """Return the values of ``--time-limit`` that give ``time_limit``."""
    if not isinstance(time_limit, ByColumn):
        return [f"{time_limit:g}"]
    limits = time_limit.values.items()
    return [
        f"{time_limit.column}={format_level(level)}:{limit:g}" for level, limit in limits if limit is not None
    ]


def _build_filter(
    conditions: Sequence[str], table: pd.DataFrame | None, roles: dict[str, str]
) -> dict[str, list]:
    """Return the reader's ``where`` for ``COLUMN=VALUE`` and ``COLUMN!=VALUE``, which needs all of ``table``."""
    kept: dict[str, list] = {}
    excluded: dict[str, list[str]] = {}
    for condition in conditions:
        name, separator, value = (piece.strip() for piece in condition.partition("="))
        if not (separator and name.removesuffix("!")) or name[-1] in "<>":
            raise ValueError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}.")
        (excluded if name.endswith("!") else kept).setdefault(name.removesuffix("!").strip(), []).append(
            value
        )
    for name, values in excluded.items():
        assert table is not None
        column = find_column(table, roles.get(name, name), "--where")
        if column in (*OUTCOME_COLUMNS, "round", "group"):
            raise ValueError(
                f"Reading can recode {name!r}, so list the values to keep: --where {name}=VALUE."
            )
        labels = ["" if pd.isna(level) else format_level(level) for level in table[column].unique()]
        for value in values:
            validate_option(f"The value of {name} in --where", value, labels)
        kept[name] = [label for label in kept.get(name, labels) if label not in values]
    return kept


def _parse_rules(option: str, rules: Sequence[str], parse_value: Callable[[str], Any]) -> dict[Any, Any]:
    """Return the value of each rule by ``(column, level)``, or by None for the rule without a condition."""
    parsed = {}
    for rule in map(str, rules):
        condition, _, value = rule.rpartition(":")
        column, separator, level = (piece.strip() for piece in condition.partition("="))
        if condition and not (column and separator and level):
            raise ValueError(f"{option} takes VALUE or COLUMN=LEVEL:VALUE, not {rule!r}.")
        if (key := (column, level) if condition else None) in parsed:
            raise ValueError(f"{option} is given twice for {condition or 'all rows'}.")
        parsed[key] = parse_value(value.strip())
    return parsed


def _parse_payoffs(text: str) -> Game | tuple[str, ...]:
    pieces = [piece.strip() for piece in text.replace("−", "-").strip("()[] ").split(",")]
    if len(pieces) == 4 and all(piece[:1].isalpha() for piece in pieces):
        return tuple(pieces)
    try:
        return Game(*map(float, pieces))
    except TypeError, ValueError:
        raise ValueError(
            f"--payoffs takes four numbers, R,S,T,P, as in 7,0,10,0, or four column names, not {text!r}. They are a "
            "player's gain from one co-player if both cooperate, only the player does, only the co-player does, or "
            "neither."
        ) from None


def _parse_time_limit(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return None if text.casefold() == "none" else text


def _build_setting(name: str, rules: dict[Any, Any], table: pd.DataFrame, roles: dict[str, str]) -> Any:
    """Return the ``game`` or ``time_limit`` for ``rules``. A later column's rules take precedence."""
    option, setting = {"game": "--payoffs", "time_limit": "--time-limit"}[name], rules.get(None, _UNSET)
    for header in dict.fromkeys(key[0] for key in rules if key):
        column = find_column(table, roles.get(header, header), option)
        levels = {format_level(level): level for level in table[column].dropna().unique().tolist()}
        given = {key[1]: value for key, value in rules.items() if key and key[0] == header}
        for label in given:
            validate_option(f"The level of {header} in {option}", label, levels)
        values = {level: given.get(label, setting) for label, level in levels.items()}
        setting = ByColumn(column, {level: value for level, value in values.items() if value is not _UNSET})
    return setting
