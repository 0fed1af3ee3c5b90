"""Read a user's experiment. ``book/manual/data.md`` describes what is accepted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .._validation import validate_count, validate_option, validate_seconds
from ..experiment import REQUIRED_COLUMNS, Experiment
from ..schedules import GameSetting, SecondsSetting
from . import headers, timeouts, ztree
from .cells import Source
from .coplayer_search import has_coplayer_source, report_missing_coplayers
from .counts import add_coplayer_counts, parse_count_columns
from .decisions import check_both_choices_timed, normalize_labels, parse_decisions, resolve_timeout_codes
from .edges import Network, Roster
from .errors import ReadError
from .headers import EXCLUDED_COLUMN, TEMPORARY_COLUMNS, UNKNOWN_TIME_COLUMN
from .log import ReadLog
from .page_times import read_page_times
from .payoffs import compare_payoffs
from .rounds import drop_absent_rows, note_missing_data, parse_key_columns
from .selection import RowFilter, Where
from .shares import derive_cooperating_counts
from .sources import SourceReader
from .times import UNITS_PER_SECOND, parse_response_times
from .values import infer_column_type, parse_durations, parse_flags

__all__ = ["read_experiment"]


def read_experiment(
    source: Source | Sequence[Source],
    game: GameSetting,
    *,
    columns: headers.Columns | None = None,
    cooperate: object = None,
    rt_unit: str | None = None,
    time_limit: SecondsSetting = None,
    network: Network | None = None,
    part: str | int | None = None,
    page_times: Source | Sequence[Source] | None = None,
    countdown: float | None = None,
    experience: int = 0,
    name: str | None = None,
    rt_resolution: float | None = None,
    cohort: str | None = None,
    where: Where | None = None,
    n_coplayers: int | None = None,
    defect: object = None,
) -> Experiment:
    """Read an experiment from a table with one row per player and round.

    Parameters
    ----------
    source : str, pathlib.Path, pandas.DataFrame or a sequence of them
        CSV, TSV, workbook, Parquet, oTree or z-Tree data. Without response times, only choices are read.
    game : Game, list, dict, ByColumn or four column names
        The payoffs per co-player: one ``Game``, a list or ``{round: Game}``, a ``ByColumn``, or the columns of
        R, S, T and P.
    columns : mapping, optional
        The header of each role that is not recognised automatically, as in ``{"player": "subj"}``.
        A value of None disables matching for that role.
    cooperate : object, optional
        The value that means cooperation, for codings such as 1/2 or A/B.
    rt_unit : {"s", "ms"}, optional
        The unit of the response times. Defaults to seconds, unless the header ends in ``ms``.
    time_limit : float, list, dict, ByColumn or column name, optional
        The limit on total time in seconds; None or a blank cell means no limit. Missing times are censored at it.
        Defaults to a column named ``deadline`` or ``time_limit``, if the times respect it, or else to a round number
        at which they are clearly cut off. ``math.inf`` ignores both.
    network : path, pandas.DataFrame, networkx.Graph or mapping, optional
        An edge list, a graph or ``{round: graph}``.
    part : str or int, optional
        The sheet or oTree app to read if there are several, or the one z-Tree treatment to read.
    page_times : path, pandas.DataFrame or a sequence of them, optional
        oTree's page times, if no field holds the response time. ``columns["rt"]`` then names the page.
    countdown : float, optional
        The clock's initial value in seconds, if the times are seconds remaining (z-Tree).
    experience : int, default 0
        The number of rounds played before round 1.
    name : str, optional
        The experiment's name. Defaults to the first file's stem, or ``"experiment"`` for a DataFrame.
    rt_resolution : float, optional
        The step in seconds of the grid on which times were recorded, or 0 for exact times. By default it is
        detected for each session. On a grid, 0 is a real time; otherwise it marks a timeout.
    cohort : str, optional
        A name for these people. Give two experiments the same one to declare that equal ids are the same
        people. Defaults to a digest of the decisions.
    where : mapping, optional
        The value or values to keep in each of some columns, as in ``{"phase": ["main", "restart"]}``; None keeps
        blanks. Other rows are left out before validation, though their choices count for co-players who are kept.
    n_coplayers : int, optional
        The number of co-players, if it is constant and no column holds it.
    defect : object or sequence, optional
        Every value that counts as not cooperating, if there is a third action, as in ``["D", "P"]``.

    Returns
    -------
    Experiment
        Its ``notes`` list every assumption, conversion and dropped row count.

    Raises
    ------
    FileNotFoundError
        If a file does not exist.
    ReadError
        If the data are invalid, ambiguous or exceed the size limits. It is a ``ValueError`` that lists every
        problem, with the arguments that fix them.
    ValueError
        If an argument is invalid.

    Examples
    --------
    >>> table = pd.DataFrame({"subj": [1, 2], "round": 1, "choice": ["C", "D"], "rt": [1.2, 0.8], "group": 1})
    >>> cd.read_experiment(table, cd.Game(R=7, S=0, T=10, P=0)).table["n_cooperating"].tolist()
    [0, 1]
    """
    columns = dict(columns or {})
    headers.validate_roles(columns)
    if rt_resolution != 0:
        validate_seconds("rt_resolution", rt_resolution)
    if page_times is not None and rt_resolution is None:
        rt_resolution = 1.0
    validate_seconds("countdown", countdown)
    if rt_unit is not None:
        validate_option("rt_unit", rt_unit, UNITS_PER_SECOND)
    if n_coplayers is not None:
        validate_count("n_coplayers", n_coplayers, 1)
    validate_count("experience", experience, 0)
    if not (sources := _list_sources(source)):
        raise ValueError("source is empty: there is no file to read.")
    defect_values = list(defect) if isinstance(defect, Iterable) and not isinstance(defect, str) else [defect]
    defect_values = [value for value in defect_values if value is not None]
    row_filter, log = RowFilter(where), ReadLog()

    with log.collect_problems():
        page_sources = [] if page_times is None else _list_sources(page_times)
        visits = read_page_times(page_sources) if page_sources else None
        part = None if part is None else str(part)
        reader = SourceReader(columns, cooperate, part, row_filter, visits, network is not None)
        table = reader.read_all(sources, log)
        has_decimal_comma = table["rt"].head(1000).astype(str).str.contains(",").any()
        if has_keys := {"player", "round"} <= set(table):
            table = parse_key_columns(table, log)

        unit = rt_unit or headers.parse_time_unit(reader.rt_header) or "s"
        countdown = _check_time_options(table, reader, rt_unit, countdown, log)
        raw_table = table
        if "timeout_happened" in table:
            table = table.assign(timeout_happened=parse_flags(table, "timeout_happened", log))
            table["rt"] = table["rt"].mask(table["timeout_happened"] == 1)
        times = parse_response_times(table, unit, countdown, log)
        table = parse_decisions(table, times, cooperate, defect_values, log)
        table = resolve_timeout_codes(table, countdown is not None, rt_resolution, log)
        table = parse_count_columns(table, n_coplayers, log)
        if not has_keys:
            log.raise_for_problems()
        if "timeout_happened" not in table:
            check_both_choices_timed(table, parse_durations(raw_table["rt"], unit).abs() > 0, log)
        table = timeouts.mark_missing_times(table, _find_otree_defaults(raw_table, reader), log)

        if network is None and not has_coplayer_source(table):
            table = report_missing_coplayers(table, log)
        roster = Roster.from_table(table, row_filter.excluded_count > 0)
        table = drop_absent_rows(derive_cooperating_counts(table, log), log)
        graphs = None
        if not log.has_lost_data:
            with log.collect_problems():
                table, graphs = add_coplayer_counts(table, roster, network, columns, reader.is_otree, log)
        table = _remove_excluded_rows(table, log)
        table = timeouts.remove_automatic_choices(table, log)
        table = _convert_extra_columns(table, has_decimal_comma, reader.categories)

        if time_limit is None:
            table, time_limit = timeouts.read_limit_column(table, unit, log)
        if time_limit is None and not table.empty:
            time_limit = timeouts.infer_time_limit(table, table[UNKNOWN_TIME_COLUMN], log)
        log.raise_for_problems()
        note_missing_data(table, time_limit is not None, log)
        experiment = Experiment(
            table.drop(columns=TEMPORARY_COLUMNS, errors="ignore"),
            game,
            name or ("experiment" if isinstance(sources[0], pd.DataFrame) else Path(sources[0]).stem),
            experience,
            time_limit,
            graphs,
            notes=tuple(dict.fromkeys([*log.notes, *log.advice])),
            cohort="" if cohort is None else cohort,
            rt_resolution=rt_resolution,
            rt_from_timestamps=visits is not None,
        )
        experiment = timeouts.exempt_unknown_times(experiment, table[UNKNOWN_TIME_COLUMN])
        payoff_notes = compare_payoffs(experiment.table)
        return replace(experiment, notes=(*experiment.notes, *payoff_notes)) if payoff_notes else experiment
    if "columns" in log.options:
        log.options["columns"] = columns | log.options["columns"]
    raise ReadError(dict.fromkeys([*log.problems, *log.advice]), log.options)


def _list_sources(source: Source | Sequence[Source]) -> list[Source]:
    return [source] if isinstance(source, str | Path | pd.DataFrame) else list(source)


def _check_time_options(
    table: pd.DataFrame, reader: SourceReader, rt_unit: str | None, countdown: float | None, log: ReadLog
) -> float | None:
    """Report options that contradict the time column, and return the countdown with which to continue."""
    if not reader.rt_header and (countdown or rt_unit) and not log.problems:
        log.report(
            f"{'countdown' if countdown else 'rt_unit'} is given, but there is no rt column. "
            + headers.format_mapping_hint("rt")
        )
    if reader.visits is not None and reader.rt_header and table["rt"].isna().all():
        log.report("The page times hold no visit of the export's participants to the decision page.")
    if not ztree.COUNTDOWN_HEADER.fullmatch(reader.rt_header):
        return countdown
    readings = parse_durations(table["rt"], "s")
    readings = readings[readings != ztree.NO_CLOCK_READING]
    if table[UNKNOWN_TIME_COLUMN].any() and not (readings.abs() > 0).any():
        log.report(
            f"z-Tree's {reader.rt_header!r} holds {ztree.NO_CLOCK_READING} in place of every reading of the clock, "
            "so it has no response times. Name a variable that you timed yourself, or read only choices.",
            columns={"rt": None},
            **({"countdown": None} if countdown else {}),
        )
    elif countdown is None:
        log.report(
            f"z-Tree's {reader.rt_header!r} holds the seconds left on the clock. Give the stage's time-out, "
            f"which is at least {readings.max():g} s, with countdown= or --countdown."
        )
        return float(max(1, readings.max()) + 1)
    return countdown


def _find_otree_defaults(raw_table: pd.DataFrame, reader: SourceReader) -> pd.Series | None:
    """Return a mask of the choices that are 0 or false, which oTree submits on a timeout, or None for other data."""
    if not reader.is_otree or "choice" not in raw_table:
        return None
    labels = raw_table["choice"].drop_duplicates()
    return raw_table["choice"].isin(labels[normalize_labels(labels).isin(["0", "false"])])


def _remove_excluded_rows(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    if not (is_excluded := table[EXCLUDED_COLUMN]).any():
        return table
    log.notes.append("The choices in rows that where left out still count for the co-players who were kept.")
    return table[~is_excluded].reset_index(drop=True)


def _convert_extra_columns(
    table: pd.DataFrame, has_decimal_comma: bool, categories: dict[str, dict[str, object]]
) -> pd.DataFrame:
    """Put the standard columns first, and convert the others to numbers where they hold only numbers.

    A column that was categorical in its source stays so, with the levels in ``categories``.
    """
    standard = [name for name in [*REQUIRED_COLUMNS, "group_round", "group"] if name in table]
    converted = {
        name: table[name] if name in TEMPORARY_COLUMNS else infer_column_type(table[name], has_decimal_comma)
        for name in table.columns.drop(standard)
    }
    for name in categories.keys() & converted.keys():
        labels = table[name].map(categories[name])
        # The counts differ if another source, or a respelling, has other values.
        if labels.count() == table[name].count():
            converted[name] = pd.Series(pd.Categorical(labels, list(categories[name].values())), table.index)
    return pd.concat([table[standard], pd.DataFrame(converted, table.index)], axis=1)
