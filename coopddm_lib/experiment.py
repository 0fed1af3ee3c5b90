"""One experiment: a tidy table of decisions and the rules under which they were made."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._validation import suggest_name, validate_count
from .cohorts import compute_cohort_digest, extract_decisions, has_same_players
from .coplayers import KEY_COLUMNS, encode_players
from .design import Design
from .game import ArrayGame, Game, build_game, list_distinct_games
from .replay import build_replay_design
from .resolution import detect_rt_resolutions
from .schedules import (
    ByRound,
    GameSetting,
    SecondsSetting,
    list_setting_columns,
    resolve_payoffs,
    resolve_seconds,
)

# An absent rt is filled with NaN.
REQUIRED_COLUMNS = [*KEY_COLUMNS, "choice", "rt", "n_coplayers", "n_cooperating"]
OUTCOME_COLUMNS = ["choice", "rt", "n_cooperating", "payoff"]  # Not known until the round is over.
_HISTORY_SETTINGS = ("game", "experience", "time_limit", "rt_resolution")
_GRID_NOTE = "Times were recorded in steps of "


@dataclass(frozen=True, eq=False)
class _Lineage:
    """What ``subset`` and ``dataclasses.replace`` pass on. The new experiment checks it against its own table.

    Attributes
    ----------
    source, source_indices
        For a subset, the whole experiment and the indices of the subset's rows in its table.
    cohort_digest, cohort_decisions
        For an automatic cohort, the digest and the decisions from which it was computed.
    """

    source: Experiment | None = None
    source_indices: Any = None
    cohort_digest: str = ""
    cohort_decisions: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """The decisions of one experiment. ``read_experiment`` builds one from a file, and ``load`` by name.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per player and round: ``session``, ``player``, ``round`` (from 1), ``choice`` (1 cooperate, 0 defect,
        NaN none), ``rt`` (seconds, NaN if missing; optional), ``n_coplayers``, ``n_cooperating`` (co-players, same
        round), ``group_round`` (rounds with these co-players in this supergame; by default ``round``), ``payoff``
        (always computed from ``game``), and any other columns, such as ``group`` and ``supergame``.
    game : Game, list, dict, ByColumn or four column names
        The payoffs: one ``Game``, a list or ``{round: Game}``, a ``ByColumn``, or the columns of R, S, T and P.
    name : str
        The name in charts and messages.
    experience : int
        Rounds that everyone had played before round 1.
    time_limit : float, list, dict, ByColumn or column name, optional
        The limit on total time in seconds; None or a blank cell means no limit. In a row with a limit, a missing
        time is a time-out, censored there.
    network : networkx.Graph, list or dict, optional
        Who played whom, with ``Player`` nodes. A ``group`` column serves instead.
    simulated : bool
        Whether the data are simulated.
    notes : tuple of str
        What was assumed or changed between the file and this table.
    cohort : str
        Identifies the people: a fit applies its player effects only to data of its own cohort. The default is a
        digest of the decisions, which ``subset`` keeps, as does ``dataclasses.replace`` unless the new table holds
        other people. Give two experiments the same name to declare that equal ids are the same people.
    rt_resolution : float, ByColumn or column name, optional
        The step in seconds of the grid on which times were recorded, or 0 for exact times. By default it is
        detected for each session.
    rt_from_timestamps : bool
        Whether each time is the difference of two truncated time stamps, as oTree's page times are.

    Raises
    ------
    ValueError
        If a column is missing, a row is invalid, or a setting does not cover every row.

    Examples
    --------
    >>> demo = cd.load("demo")
    >>> late = demo.subset(demo.table["round"] > 20)
    >>> bool(late.complete.all()), late.cohort == demo.cohort, late.design.start_round
    (True, True, 21)
    """

    table: pd.DataFrame = field(repr=False)
    game: GameSetting
    name: str = "experiment"
    experience: int = 0
    time_limit: SecondsSetting = None
    network: ByRound[nx.Graph] | None = field(default=None, repr=False)
    simulated: bool = False
    notes: tuple[str, ...] = ()
    cohort: str = ""
    rt_resolution: SecondsSetting = None
    rt_from_timestamps: bool = False
    _lineage: _Lineage = field(default=_Lineage(), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        validate_count("experience", self.experience, 0)
        if not isinstance(self.cohort, str):
            raise ValueError(f"cohort must be a string, not {self.cohort!r}")
        table = _validate_table(self.table)
        self._set_fields(table=table, notes=tuple(self.notes))
        self._resolve_source()
        self._resolve_cohort()
        self._resolve_times()
        if self._lineage.source is None and self.openings.any():
            opening_rounds = table["round"].where(self.openings, -np.inf).iloc[self._row_order]
            last_opening = opening_rounds.groupby(self._player_codes[self._row_order]).cummax().sort_index()
            supergame_rounds = table["round"] - last_opening + 1
            table["group_round"] = np.minimum(table["group_round"], supergame_rounds).astype(int)
        moves = table[["choice", "n_cooperating", "n_coplayers"]].to_numpy(float).T
        game = self.game if isinstance(self.game, Game) else ArrayGame(*self._payoffs)
        table["payoff"] = np.where(np.isnan(moves[0]), np.nan, game.payoff(*moves))

    def _set_fields(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _add_note(self, note: str) -> None:
        self._set_fields(notes=tuple(dict.fromkeys([*self.notes, note])))

    def _get_column(self, setting_name: str, name: str) -> NDArray:
        if name not in self.table:
            raise ValueError(
                f"{setting_name} names the column {name!r}, which the table lacks."
                + suggest_name(name, map(str, self.table.columns))
            )
        return self.table[name].to_numpy()

    def _resolve_source(self) -> None:
        """Keep the source of a subset only while the columns that history depends on equal the source's."""
        source, indices = self._lineage.source, self._lineage.source_indices
        if source is None:
            return
        settings = {name: getattr(self, name) for name in _HISTORY_SETTINGS}
        names = [*REQUIRED_COLUMNS, "group_round"]
        names += [name for setting in settings.values() for name in list_setting_columns(setting)]
        names += ["supergame"] if "supergame" in self.table or "supergame" in source.table else []
        if not all(
            name in self.table
            and name in source.table
            and _are_equal(self.table[name], source.table[name][indices])
            for name in names
        ):
            source = None
            self._add_note("The table of a subset was edited, so its history comes from its own rows alone.")
        elif any(value is not getattr(source, name) for name, value in settings.items()):
            source = replace(source, **settings)
        self._set_fields(_lineage=replace(self._lineage, source=source))

    def _resolve_cohort(self) -> None:
        """Compute the automatic cohort, unless one is given or an inherited one still describes the table."""
        lineage = self._lineage
        if self.cohort and (self.cohort != lineage.cohort_digest or lineage.source is not None):
            return
        decisions = extract_decisions(self.table)
        if not (self.cohort and has_same_players(decisions, lineage.cohort_decisions)):
            digest = compute_cohort_digest(decisions)
            self._set_fields(
                cohort=digest, _lineage=replace(lineage, cohort_digest=digest, cohort_decisions=decisions)
            )

    def _resolve_times(self) -> None:
        """Censor the times that reach their limit, and describe the grid."""
        table, is_whole = self.table, self._lineage.source is None
        if np.isfinite(self.time_limits).any() and is_whole and not self.timed:
            self._set_fields(time_limit=None, time_limits=np.full(len(table), np.inf))
            self._add_note("No row has a response time, so time_limit is not used.")
        _raise_for_invalid_rows(
            table,
            (table["rt"] == 0) & (self.rt_resolutions == 0),
            "Response times must be positive seconds, unless rt_resolution gives a grid on which 0 can occur",
        )
        if (is_late := table["rt"] >= self.time_limits).any():
            table["rt"] = table["rt"].mask(is_late)
            limits = _format_seconds(self.time_limits[is_late])
            self._add_note(f"{is_late.sum():,} times reach the limit of {limits} and count as time-outs.")
        self._set_fields(notes=tuple(note for note in self.notes if not note.startswith(_GRID_NOTE)))
        if (is_on_grid := self.rt_resolutions > 0).any():
            scope = "" if is_on_grid.all() else f" in {is_on_grid.sum():,} of the {len(table):,} rows"
            self._add_note(
                f"{_GRID_NOTE}{_format_seconds(self.rt_resolutions[is_on_grid])}{scope}, so each stands for an "
                "interval, and 0 is a real time. rt_resolution overrides this."
            )

    @property
    def label(self) -> str:
        """The name, marked if the data are simulated."""
        return self.name + (" (simulated)" if self.simulated else "")

    @property
    def timed(self) -> bool:
        """Whether any row has a response time."""
        return bool(self.table["rt"].notna().any())

    @cached_property
    def games(self) -> tuple[Game, ...]:
        """The distinct payoff matrices that were played, in order of first appearance."""
        return (self.game,) if isinstance(self.game, Game) else list_distinct_games(self._payoffs)

    @cached_property
    def _payoffs(self) -> NDArray:
        return resolve_payoffs(self.game, partial(self._get_column, "game"))

    def get_game(self, rows: NDArray | slice) -> Game:
        """Get the payoffs of some rows.

        Parameters
        ----------
        rows : numpy.ndarray or slice
            Indices into the table, or a mask.

        Returns
        -------
        Game
            Where the rows' payoffs differ, its R, S, T and P are arrays with an entry per row.
        """
        return self.game if isinstance(self.game, Game) else build_game(self._payoffs[:, rows])

    def subset(self, rows: pd.Series | NDArray) -> Experiment:
        """Select some rows, for instance to hold out the others. They keep their history in the whole experiment.

        Parameters
        ----------
        rows : array_like of bool
            A mask with an entry per row of the table.

        Returns
        -------
        Experiment
            The selected rows. Their regressors, ``follows``, ``complete``, ``openings`` and cohort are unchanged.

        Raises
        ------
        ValueError
            If the mask has the wrong length or selects nothing.
        """
        mask = np.asarray(rows, dtype=bool)
        if mask.shape != (len(self.table),):
            raise ValueError(f"rows must be a mask of {len(self.table):,} values, not of shape {mask.shape}")
        source, indices = self.get_source()
        lineage = replace(self._lineage, source=source, source_indices=indices[mask])
        return replace(self, table=self.table[mask], _lineage=lineage)

    def get_source(self) -> tuple[Experiment, NDArray]:
        """Get the experiment that holds the history of these rows.

        Returns
        -------
        source : Experiment
            The whole experiment for a subset, and otherwise this one.
        indices : numpy.ndarray
            The index of each of these rows in the source's table.
        """
        if self._lineage.source is None:
            return self, np.arange(len(self.table))
        return self._lineage.source, self._lineage.source_indices

    def _get_source_values(self, attribute: str) -> NDArray:
        return np.asarray(getattr(self._lineage.source, attribute))[self._lineage.source_indices]

    @cached_property
    def time_limits(self) -> NDArray:
        """Each row's time limit in seconds, or inf where it has none."""
        if self._lineage.source is not None:
            return self._get_source_values("time_limits")
        return resolve_seconds("time_limit", self.time_limit, partial(self._get_column, "time_limit"), np.inf)

    @cached_property
    def rt_resolutions(self) -> NDArray:
        """Each row's grid step in seconds, or 0 where times are exact or the grid is negligible."""
        if self._lineage.source is not None:
            return self._get_source_values("rt_resolutions")
        if self.rt_resolution is None:
            return detect_rt_resolutions(self.table["rt"].to_numpy(), self.table["session"])
        return resolve_seconds(
            "rt_resolution", self.rt_resolution, partial(self._get_column, "rt_resolution"), 0
        )

    @cached_property
    def positive_rt(self) -> NDArray:
        """Each row's time in seconds, with a quarter of the grid step in place of 0; NaN if it is missing."""
        rt = self.table["rt"].to_numpy()
        return np.where(rt == 0, self.rt_resolutions / 4, rt)

    @cached_property
    def timeouts(self) -> NDArray:
        """A mask of the rows with a time limit and no time. The software may have made their ``choice``."""
        return np.isnan(self.positive_rt) & np.isfinite(self.time_limits)

    @cached_property
    def own_choices(self) -> pd.Series:
        """The column ``choice``, with NaN in the rows of ``timeouts``."""
        return self.table["choice"].mask(self.timeouts)

    @cached_property
    def signed_rt(self) -> NDArray:
        """``positive_rt``, negated for a defection; the limit for a time-out; NaN without a choice or a time."""
        signs = 2 * self.table["choice"].to_numpy(float) - 1
        return np.where(self.timeouts, self.time_limits, self.positive_rt * signs)

    @cached_property
    def _player_codes(self) -> NDArray:
        return encode_players(self.table)[0]

    @cached_property
    def _row_order(self) -> NDArray:
        return np.lexsort((self.table["round"].to_numpy(), self._player_codes))

    @cached_property
    def _previous_rows(self) -> NDArray:
        """The index of the same player's preceding row, or -1 for their first."""
        order, previous = self._row_order, np.full(len(self.table), -1)
        previous[order[1:]] = np.where(np.diff(self._player_codes[order]) == 0, order[:-1], -1)
        return previous

    @cached_property
    def openings(self) -> NDArray:
        """A mask of each player's first round of each supergame after their first."""
        if self._lineage.source is not None:
            return self._get_source_values("openings")
        if "supergame" not in self.table:
            return np.zeros(len(self.table), dtype=bool)
        codes = pd.factorize(self.table["supergame"])[0]
        return (self._previous_rows >= 0) & (codes != codes[self._previous_rows])

    @cached_property
    def follows(self) -> NDArray:
        """A mask of the rows whose regressors are defined.

        In the round before, the player's and the co-players' choices are known. For an opening, any earlier round
        serves.
        """
        if self._lineage.source is not None:
            return self._get_source_values("follows")
        is_known = self.table[["choice", "n_cooperating"]].notna().all(axis=1)
        rounds, previous = self.table["round"].to_numpy(), self._previous_rows
        first_known_round = self.table["round"].where(is_known).groupby(self._player_codes).transform("min")
        follows_known = (previous >= 0) & (rounds - rounds[previous] == 1) & is_known.to_numpy()[previous]
        return follows_known | (self.openings & (rounds > first_known_round.to_numpy()))

    @cached_property
    def complete(self) -> pd.Series:
        """A mask of the rows whose decision and previous decision are known, with their times if the data have any."""
        if self._lineage.source is not None:
            return pd.Series(self._get_source_values("complete"), name="complete")
        if not (self.timed or np.isfinite(self.time_limits).any()):
            return pd.Series(self.follows & self.table["choice"].notna(), name="complete")
        is_observed = ~np.isnan(self.signed_rt)
        return pd.Series(is_observed & self.follows & is_observed[self._previous_rows], name="complete")

    @cached_property
    def design(self) -> Design:
        """The design that replays this experiment from each player's first observed move, with all its columns."""
        if self.network is None and "group" not in self.table:
            raise ValueError(
                f"{self.name} has counts of co-players but does not say who they were, so it cannot be replayed. "
                "Give a group or partner column, or a network."
            )
        return build_replay_design(
            self.table.assign(rt=self.positive_rt),
            self.network,
            game=self.game,
            experience=self.experience,
            time_limit=self.time_limit,
            cohort=self.cohort,
        )

    @property
    def fingerprint(self) -> str:
        """A digest of everything that a fit depends on."""
        source, indices = self.get_source()
        settings = (
            list(self.table.columns),
            [column.cat.categories.tolist() for _, column in self.table.select_dtypes("category").items()],
            self.game,
            self.name,
            self.experience,
            self.simulated,
            self.cohort,
            self.rt_from_timestamps,
            source is self or source.fingerprint,
        )
        digest = hashlib.sha256(repr(settings).encode())
        row_hashes = pd.util.hash_pandas_object(self.table, index=False).to_numpy()
        for values in row_hashes, indices, self.time_limits, self.rt_resolutions:
            digest.update(values.tobytes())
        return digest.hexdigest()


def _are_equal(first: pd.Series, second: pd.Series) -> bool:
    """Return whether two columns hold the same values in order, whatever their indices and numeric dtypes."""
    if pd.api.types.is_numeric_dtype(first) and pd.api.types.is_numeric_dtype(second):
        return np.array_equal(first.astype(float), second.astype(float), equal_nan=True)
    return first.astype(str).array.equals(second.astype(str).array)


def _format_seconds(values: NDArray) -> str:
    """Return the range of ``values`` as text, such as ``3 s`` or ``0.5 to 2 s``."""
    return " to ".join(dict.fromkeys(f"{value:g}" for value in (values.min(), values.max()))) + " s"


def _raise_for_invalid_rows(table: pd.DataFrame, is_invalid: pd.Series, message: str) -> None:
    """Raise ``ValueError`` with ``message`` and the first four rows of the mask ``is_invalid``, if it has any."""
    if is_invalid.any():
        examples = table.loc[is_invalid, KEY_COLUMNS].head(4).itertuples(name=None)
        locations = "; ".join(
            f"row {index} (session {session}, player {player}, round {round:g})"
            for index, session, player, round in examples
        )
        raise ValueError(f"{message}, in {is_invalid.sum():,} of the rows: {locations}")


def _validate_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of ``table`` with standard dtypes, or raise ``ValueError`` naming the first invalid rows."""
    if "rt" not in table:
        table = table.assign(rt=np.nan)
    if missing := [name for name in REQUIRED_COLUMNS if name not in table]:
        raise ValueError(f"The table lacks the columns {', '.join(missing)}")
    if table.empty:
        raise ValueError("The table has no decisions")
    if "group_round" not in table:
        table = table.assign(group_round=table["round"])
    counts = ["round", "choice", "n_coplayers", "n_cooperating", "group_round"]
    table = table.astype(dict.fromkeys([*counts, "rt"], float))
    is_integer = {name: table[name] % 1 == 0 for name in counts}
    checks = {
        "A session or player is missing": table[["session", "player"]].isna().any(axis=1),
        "Rounds must be whole numbers from 1": ~(is_integer["round"] & (table["round"] >= 1)),
        "group_round must be a whole number from 1": ~(
            is_integer["group_round"] & (table["group_round"] >= 1)
        ),
        "A player appears twice in one round": table.duplicated(KEY_COLUMNS, keep=False),
        "Choices must be 1 (cooperate) or 0 (defect)": table["choice"].notna()
        & ~table["choice"].isin([0, 1]),
        "Response times must be positive seconds": (table["rt"] < 0) | np.isinf(table["rt"]),
        "n_coplayers must be a whole number from 0": ~(
            is_integer["n_coplayers"] & (table["n_coplayers"] >= 0)
        ),
        "n_cooperating must be a whole number from 0": table["n_cooperating"].notna()
        & ~(is_integer["n_cooperating"] & (table["n_cooperating"] >= 0)),
        "There are more cooperators than co-players": table["n_cooperating"] > table["n_coplayers"],
    }
    if "supergame" in table:
        checks["The supergame is missing"] = table["supergame"].isna()
    for message, is_invalid in checks.items():
        _raise_for_invalid_rows(table, is_invalid, message)
    return table.astype({name: int for name in counts if is_integer[name].all()}).reset_index(drop=True)
