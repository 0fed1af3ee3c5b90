"""Find an experiment's treatment columns, and the unit to which each was assigned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import suggest_name
from ..coplayers import encode_players
from ..experiment import OUTCOME_COLUMNS, REQUIRED_COLUMNS, Experiment
from ..features import BUILT_IN
from ..models.clusters import encode_clusters, has_groups, is_nested
from ..models.terms import format_level
from ..schedules import ByColumn
from .formatting import format_count, format_sessions, join_words, quote_label

MAX_LEVELS, MAX_CONDITIONS = 12, 24
MIN_UNITS = 3  # The fewest clusters that a within-player effect or a cross-validation is replicated over.
MATCHING_GROUP = "matching group"  # A column: the players who are ever connected, where groups change.
_TREATMENT_HEADER = re.compile(
    r"(?i)(.*\.)?(treat(ment|ed)?|cond(ition)?|arm)([\W_]?(name|id|label|code|group))?"
)
_CONTROL_LABEL = re.compile(r"(?i)control|ctrl|base(line)?|none|untreated|placebo|(no|without)[\W_].*")


@dataclass(frozen=True)
class TreatmentFactor:
    """One treatment column.

    Attributes
    ----------
    column : str
        The column of the table.
    unit_counts : dict
        The number of units that met each level, with the reference level first.
    unit : str
        The grouping that replicates the comparison: ``"session"``, ``"group"``, ``MATCHING_GROUP`` or ``"player"``.
    unit_count : int
        The number of such clusters.
    is_within : bool
        Whether players met several levels.
    has_fixed_order : bool
        Whether all who met several levels met them in one order.
    """

    column: str
    unit_counts: dict[str, int]
    unit: str
    unit_count: int
    is_within: bool
    has_fixed_order: bool

    @property
    def degrees_of_freedom(self) -> int:
        """The number of units less the means that they estimate."""
        return self.unit_count - (1 if self.is_within else len(self.unit_counts))


@dataclass(frozen=True)
class Treatment:
    """The ``factors`` of an experiment, and the categorical ``column`` of their combinations, the conditions."""

    factors: tuple[TreatmentFactor, ...]
    column: str


def find_treatment_columns(experiment: Experiment, names: Sequence[str] | None) -> list[str]:
    """Return the columns ``names``, or if it is None those whose headers denote a treatment.

    If no header does, they are the user's columns on which the payoffs or the time limit depend.
    """
    table = experiment.table
    if names is not None:
        return list(dict.fromkeys(find_column(table, name, "--treatment") for name in names))
    rule_columns = [
        setting.column
        for setting in (experiment.game, experiment.time_limit)
        if isinstance(setting, ByColumn) and setting.column not in (*REQUIRED_COLUMNS, "group", "supergame")
    ]
    columns: list[str] = []
    for name in list(filter(_TREATMENT_HEADER.fullmatch, table.columns)) or rule_columns:
        codes = pd.factorize(table[name])[0]
        is_duplicate = any(np.array_equal(codes, pd.factorize(table[other])[0]) for other in columns)
        if 2 <= codes.max() + 1 <= MAX_LEVELS and not is_duplicate:
            columns.append(name)
    return columns


def list_pooled_columns(table: pd.DataFrame) -> list[str]:
    """Return the user's columns that could be a treatment: those with few levels that vary only between players."""
    names = table.columns.difference([*REQUIRED_COLUMNS, "group", "group_round", "payoff"], sort=False)
    names = [name for name in names if 2 <= table[name].nunique() <= MAX_LEVELS]
    players = encode_players(table)[0]
    return [name for name in names if is_nested(players, pd.factorize(table[name])[0])]


def find_column(table: pd.DataFrame, name: str, option: str) -> str:
    """Return the column of ``table`` that the header ``name`` of ``option`` became in reading."""
    spellings = [name, name.removeprefix("player.")]
    for spelling in [*(f"{spelling}_in_file" for spelling in spellings), *spellings]:
        if spelling in table and (spelling != "session_in_file" or name != "session"):
            return spelling
    raise ValueError(
        f"{option} names the column {name!r}, which the data lack.{suggest_name(name, table.columns)} "
        f"As read, the columns are {', '.join(map(repr, table.columns[:40]))}."
    )


def resolve_treatment(
    experiment: Experiment, names: Sequence[str] | None = None, references: Sequence[str] = ()
) -> tuple[Experiment, Treatment | None]:
    """Return ``experiment`` with categorical treatment columns and notes on any change, and its treatment."""
    table = experiment.table.copy()
    notes: list[str] = []
    columns = []
    for name in find_treatment_columns(experiment, names):
        if name in OUTCOME_COLUMNS:
            raise ValueError(f"--treatment must name something that was assigned, not the outcome {name!r}.")
        # A formula cannot quote a backtick, and reads these names as a regressor or a grouping.
        is_reserved = name in (*BUILT_IN, "session", "player", "group", "round", "supergame", "group_round")
        column = f"{name} (treatment)" if is_reserved else re.sub(r"[`\\]", "'", name)
        table[column] = _fill_within_players(table, name, notes)
        columns.append(column)
    is_assigned = table[columns].notna().all(axis=1)
    for column in columns:
        table[column] = _order_levels(table[column].where(is_assigned), references)
    labels = [format_level(level) for column in columns for level in table[column].cat.categories]
    if unknown := [reference for reference in references if reference not in labels]:
        raise ValueError(
            f"--reference must be a level of a treatment, one of {labels}, not {unknown[0]!r}."
            + suggest_name(unknown[0], labels)
        )
    if not columns:
        return experiment, None

    condition_column = " × ".join(columns)
    if len(columns) > 1:
        cells = table.groupby(columns, observed=True)
        if cells.ngroups > MAX_CONDITIONS:
            raise ValueError(
                f"{condition_column} has {cells.ngroups} conditions; the limit is {MAX_CONDITIONS}."
            )
        conditions = [", ".join(map(format_level, levels)) for levels in cells.size().index]
        table[condition_column] = pd.Categorical.from_codes(cells.ngroup().fillna(-1).astype(int), conditions)
        if cells.ngroups < prod(len(table[column].cat.categories) for column in columns):
            notes.append(
                f"Not every combination of {join_words(map(quote_label, columns))} occurs, so the "
                f"{cells.ngroups} that do are compared as one factor."
            )
            columns = [condition_column]
    if not is_assigned.all():
        sessions = sorted(set(table["session"]) - set(table["session"][is_assigned]), key=str)
        notes.append(
            f"{format_count((~is_assigned).sum(), 'decision')} without a value of {quote_label(condition_column)} "
            "are left out" + (f", including all of {format_sessions(sessions)}." if sessions else ".")
        )
    if (matching_groups := _find_matching_groups(experiment)) is not None:
        table[MATCHING_GROUP] = matching_groups
    experiment = replace(experiment, table=table, notes=(*experiment.notes, *notes))
    experiment = experiment if is_assigned.all() else experiment.subset(is_assigned)
    return experiment, Treatment(
        tuple(_describe_factor(experiment, name) for name in columns), condition_column
    )


def list_groupings(experiment: Experiment) -> list[str]:
    """Return the groupings in which players are nested, coarsest first."""
    groups = [MATCHING_GROUP] if MATCHING_GROUP in experiment.table else ["group"] * has_groups(experiment)
    return ["session", *groups, "player"]


def _fill_within_players(table: pd.DataFrame, name: str, notes: list[str]) -> pd.Series:
    """Fill blanks of the column ``name`` if no player has two values. Lab software often writes it in round 1 only."""
    by_player = table.groupby(["session", "player"])[name]
    if table[name].notna().all() or by_player.nunique().max() > 1:
        return table[name]
    filled = by_player.transform("first")
    if count := (filled.notna() & table[name].isna()).sum():
        notes.append(
            f"{quote_label(name)} is blank in {format_count(count, 'row')}, which take the player's one value."
        )
    return filled


def _order_levels(values: pd.Series, references: Sequence[str]) -> pd.Categorical:
    """Return ``values`` as a categorical whose first level is in ``references``, or else is named like a control."""
    levels = pd.Categorical(values).remove_unused_categories().categories.tolist()
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise ValueError(
            f"A treatment needs 2 to {MAX_LEVELS} levels, and {values.name!r} has {len(levels):,}."
            + " Put a numeric covariate in --formula instead." * (len(levels) > MAX_LEVELS)
        )
    levels.sort(
        key=lambda level: (format_level(level) not in references, not _CONTROL_LABEL.fullmatch(str(level)))
    )
    return pd.Categorical(values, levels)


def _find_matching_groups(experiment: Experiment) -> NDArray | None:
    """Number the sets of players who are ever connected, or return None unless players change groups."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not has_groups(experiment):
        return None
    players, groups = (encode_clusters(experiment, [name]).codes for name in ("player", "group"))
    if is_nested(players, groups):
        return None
    group_nodes = np.where(groups < 0, players, groups + players.max() + 1)
    graph = coo_array((np.ones(len(players)), (players, group_nodes)), shape=(group_nodes.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][players] + 1


def _describe_factor(experiment: Experiment, column: str) -> TreatmentFactor:
    values = experiment.table[column]
    level_codes = values.cat.codes.to_numpy()
    codes = {name: encode_clusters(experiment, [name]).codes for name in list_groupings(experiment)}
    unit = next((name for name in codes if is_nested(codes[name], level_codes)), None)
    is_within, has_fixed_order = unit is None, False
    if unit is None:
        # Co-players react to each other, so their responses to a change of treatment are not independent.
        units = [name for name in reversed(codes) if name != "player" and len(set(codes[name])) >= MIN_UNITS]
        unit = next(iter(units), "player")
        rounds = experiment.table["round"].groupby([codes["player"], level_codes])
        first, last = (rounds.agg(name).unstack().to_numpy() for name in ("min", "max"))
        precedes = (first[:, :, None] < last[:, None, :]).any(axis=0)
        has_fixed_order = not np.triu(precedes & precedes.T, 1).any()
    counts = pd.Series(codes[unit]).groupby(level_codes).nunique().tolist()
    unit_counts = dict(zip(map(format_level, values.cat.categories), counts, strict=True))
    return TreatmentFactor(column, unit_counts, unit, len(set(codes[unit])), is_within, has_fixed_order)
