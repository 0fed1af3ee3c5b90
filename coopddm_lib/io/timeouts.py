"""Distinguish timeouts from other missing times, and find the time limit that censors them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..experiment import Experiment
from ..schedules import ByColumn, SecondsSetting
from .errors import format_values
from .headers import AUTOMATIC_COLUMN, EXCLUDED_COLUMN, PART_COLUMN, UNKNOWN_TIME_COLUMN, list_headers
from .log import ReadLog
from .times import UNITS_PER_SECOND
from .values import parse_floats

APPLIED_LIMIT_COLUMN = "applied_time_limit"
LIMIT_COLUMNS = [APPLIED_LIMIT_COLUMN, "deadline", "time_limit"]
MAX_LIMIT_SECONDS = 600
MAX_LATE_SHARE = 0.02  # Of the times. Network delay puts a few beyond a real limit.
MIN_TIMEOUT_COUNT, MIN_TIMEOUT_SHARE = 10, 0.02  # Fewer missing times are no evidence of a limit.
MAX_ARM_COUNT = 6
# Times from this share of a limit on are near it. An ordinary tail has fewer than this many near its maximum.
NEAR_LIMIT_SHARE, MIN_NEAR_LIMIT_COUNT = 0.8, 35


def mark_missing_times(table: pd.DataFrame, is_default: pd.Series | None, log: ReadLog) -> pd.DataFrame:
    """Add ``AUTOMATIC_COLUMN`` and ``UNKNOWN_TIME_COLUMN``. ``table`` must be sorted.

    ``is_default`` marks the rows of an oTree export whose choice is the value that oTree submits on a timeout.
    """
    players = [table["session"], table["player"]]
    has_time, has_choice = table["rt"].notna(), table["choice"].notna()
    is_kept = ~table[EXCLUDED_COLUMN]
    blocks = [table[name] for name in table.columns.intersection(["session", PART_COLUMN])]
    is_timed_block = has_time.groupby(blocks).transform("any")
    is_unknown = table[UNKNOWN_TIME_COLUMN] | ~is_timed_block
    is_automatic = pd.Series(False, table.index)
    if "timeout_happened" in table:
        flags = table["timeout_happened"]
        is_unknown = flags != 1
        # After a timeout, an app may skip a player's pages and keep choosing for them.
        is_automatic = flags.mask(has_time, 0).groupby(players).ffill() == 1
    elif is_default is not None:
        is_untimed_choice = has_choice & ~has_time & is_timed_block & is_kept
        is_automatic = is_untimed_choice & (is_default | ~is_untimed_choice).groupby(players).transform("all")
    if has_time.any() and (is_untimed := ~is_timed_block & is_kept).any():
        log.notes.append(
            f"Only choices were read, without any time, in {is_untimed.sum():,} rows of the sessions "
            f"{format_values(table['session'][is_untimed].unique())}."
        )
    return table.assign(**{AUTOMATIC_COLUMN: is_automatic, UNKNOWN_TIME_COLUMN: is_unknown & ~has_time})


def remove_automatic_choices(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Blank the choices that the software made. They have already been counted for the co-players."""
    if (is_automatic := table[AUTOMATIC_COLUMN] & table["choice"].notna()).any():
        log.notes.append(
            "Values that the software submitted on a time-out are not choices, though they stay in the "
            f"co-players' counts: {is_automatic.sum():,}."
        )
    return table.assign(choice=table["choice"].mask(is_automatic))


def read_limit_column(table: pd.DataFrame, rt_unit: str, log: ReadLog) -> tuple[pd.DataFrame, SecondsSetting]:
    """Return the time limit in a column of ``LIMIT_COLUMNS`` if the times respect it, and otherwise None."""
    name = next((name for name in LIMIT_COLUMNS if name in table), None)
    if name is None or table["rt"].isna().all():
        return table, None
    limits = parse_floats(table[name])
    limits = limits.where(np.isfinite(limits) & (limits > 0))  # Blank, 0, inf and "none" mean no limit.
    if limits.min() >= 100:
        limits /= UNITS_PER_SECOND[rt_unit]
    if limits.isna().all():
        return table, None
    is_late = (table["rt"] > 1.05 * limits)[limits.notna() & table["rt"].notna()]
    if limits.max() > MAX_LIMIT_SECONDS or not is_late.mean() <= MAX_LATE_SHARE:
        log.notes.append(
            f"The column {name!r} was not taken as the time limit, because the times do not fit it as seconds."
        )
        return table, None
    log.notes.append(f"The time limit was read from the column {name!r}.")
    if limits.nunique(dropna=False) == 1:
        return table, float(limits.iloc[0])
    return table.assign(**{APPLIED_LIMIT_COLUMN: limits}), APPLIED_LIMIT_COLUMN


def infer_time_limit(table: pd.DataFrame, is_unknown: pd.Series, log: ReadLog) -> SecondsSetting:
    """Return the limit at which the times clearly stop wherever many are missing.

    If too few times are near it to tell a limit from the end of a tail, advise it and return None.
    """
    table = table[~is_unknown]
    times = table["rt"]
    if times.isna().sum() < MIN_TIMEOUT_COUNT:
        return None
    setting: SecondsSetting
    limit = _infer_limit(times)
    if setting := _infer_limits_by_arm(table, NEAR_LIMIT_SHARE * (limit or np.inf)):
        row_limits = table[setting.column].astype(object).map(setting.values).astype(float)
        bounds = " and ".join(
            f"at {limit:g} s where {setting.column} is {label!r}"
            for label, limit in setting.values.items()
            if limit
        )
    elif limit:
        setting, row_limits, bounds = limit, pd.Series(limit, table.index), f"at {limit:g} s"
    else:
        return None
    finding = f"Times stop {bounds}, and many are missing there"
    if (times >= NEAR_LIMIT_SHARE * row_limits).groupby(row_limits).sum().min() < MIN_NEAR_LIMIT_COUNT:
        log.add_advice(
            f"{finding}. If that was a time limit, give it, so that they are censored.", time_limit=setting
        )
        return None
    log.notes.append(
        f"{finding}, so that was taken as the time limit. If there was none, give time_limit=math.inf or "
        "--time-limit none."
    )
    return setting


def _infer_limits_by_arm(table: pd.DataFrame, max_limit: float) -> ByColumn | None:
    """Return the limits by the first column in whose every level the times are cut off, or few are missing.

    One limit must be below ``max_limit``, to tell the column from those that a common limit also fits.
    """
    for name in list_headers(table):
        if name in ("choice", "rt") or table[name].hasnans or not 2 <= table[name].nunique() <= MAX_ARM_COUNT:
            continue
        arms = dict(list(table["rt"].groupby(table[name].astype(object))))
        limits = {label: _infer_limit(times) for label, times in arms.items()}
        if any(limit and limit < max_limit for limit in limits.values()) and all(
            limits[label] or times.isna().mean() < MIN_TIMEOUT_SHARE for label, times in arms.items()
        ):
            return ByColumn(name, {np.asarray(label).item(): limit for label, limit in limits.items()})
    return None


def _infer_limit(times: pd.Series) -> float | None:
    """Return the multiple of 0.5 s at which ``times`` are cut off, if enough of them are missing."""
    if times.isna().sum() < max(MIN_TIMEOUT_COUNT, MIN_TIMEOUT_SHARE * len(times)) or times.count() < 50:
        return None
    limit = round(2 * times.max()) / 2
    is_cut_off = abs(times.max() - limit) <= 0.03 * limit and times.quantile(0.99) >= NEAR_LIMIT_SHARE * limit
    return limit if is_cut_off else None


def exempt_unknown_times(experiment: Experiment, is_unknown: pd.Series) -> Experiment:
    """Remove the time limit from the rows of ``is_unknown``, because a missing time under a limit is censored."""
    limits = experiment.time_limits
    if not (is_unknown.to_numpy() & np.isfinite(limits)).any():
        return experiment
    applied_limits = np.where(is_unknown.to_numpy() | np.isinf(limits), np.nan, limits)
    table = experiment.table.assign(**{APPLIED_LIMIT_COLUMN: applied_limits})
    return replace(experiment, table=table, time_limit=APPLIED_LIMIT_COLUMN)
