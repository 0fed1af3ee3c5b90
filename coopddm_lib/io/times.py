"""Parse response times, and check their unit."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from ..resolution import detect_rt_resolutions
from .errors import raise_for_invalid_rows
from .log import ReadLog
from .values import parse_durations, report_non_numbers

UNITS_PER_SECOND = {"s": 1, "ms": 1000}
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds"}
# A typical time outside this range indicates a wrong rt_unit.
MIN_TYPICAL_SECONDS, MAX_TYPICAL_SECONDS = 0.05, 120


def parse_response_times(table: pd.DataFrame, unit: str, countdown: float | None, log: ReadLog) -> pd.Series:
    """Return signed response times in seconds, with NaN for blanks and timeout codes other than 0."""
    raw_values = report_non_numbers(table, "rt", parse_durations(table["rt"], unit), log)
    times = _convert_to_seconds(raw_values, unit)
    if countdown is not None:
        log.check_rows(
            table, times > countdown, f"The remaining time exceeds countdown={countdown:g} s", "rt"
        )
        times = (countdown - times).mask(times > countdown)
        log.notes.append(f"Times are {countdown:g} s less the time left on the clock.")
    try:
        _validate_unit(table, times, unit)
    except ValueError as error:
        other_unit = "ms" if unit == "s" else "s"
        other_times = _convert_to_seconds(parse_durations(table["rt"], other_unit), other_unit)
        if countdown is None and _has_plausible_unit(table, other_times, other_unit):
            log.report(f"{error} They are plausible in {UNIT_NAMES[other_unit]}.", rt_unit=other_unit)
            times = other_times
        else:
            log.report(f"{error} Check the column, and give all times in seconds or all in milliseconds.")
    if unit == "ms":
        log.notes.append("Times were converted from milliseconds.")
    return times.mask(times.abs() >= 999)  # As in HDDM.


def _convert_to_seconds(raw_values: pd.Series, unit: str) -> pd.Series:
    magnitude = raw_values.abs()
    is_sentinel = magnitude.isin([999, 9999, 99999, 999999])
    if unit == "ms":
        signed = (raw_values[~is_sentinel] < 0).any()
        is_sentinel = (is_sentinel & (raw_values < 0) & ~signed) | magnitude.isin(
            [code for code in magnitude[is_sentinel].unique() if _is_sentinel(magnitude, code)]
        )
    return raw_values.mask(is_sentinel) / UNITS_PER_SECOND[unit]


def _is_sentinel(milliseconds: pd.Series, code: float) -> bool:
    """Test whether ``code`` is far more frequent than times within 100 ms of it: 999 ms can be a real time."""
    count = (milliseconds == code).sum()
    expected = (milliseconds.between(code - 100, code + 100).sum() - count + 0.5) / 200
    return bool(pdtrc(count - 1, expected) < 0.003)


def _has_plausible_unit(table: pd.DataFrame, times: pd.Series, unit: str) -> bool:
    try:
        _validate_unit(table, times, unit)
    except ValueError:
        return False
    return True


def _validate_unit(table: pd.DataFrame, times: pd.Series, unit: str) -> None:
    """Raise ``ValueError`` if ``times``, converted from ``unit`` to seconds, are implausible."""
    times = times.abs().mask(times == 0)
    if times.isna().all():
        return
    prefix = f"Read in {UNIT_NAMES[unit]}"
    if times.quantile(0.9) > MAX_TYPICAL_SECONDS:
        raise ValueError(f"{prefix}, a tenth of the response times are {times.quantile(0.9):,.0f} s or more.")
    if times.median() < MIN_TYPICAL_SECONDS:
        raise ValueError(f"{prefix}, half of the response times are {times.median():g} s or less.")
    fractional = times % 1 > 0
    if (
        (is_outlier := times > MAX_TYPICAL_SECONDS).sum() > 1
        and not fractional[is_outlier].any()
        and fractional.mean() > 0.5
    ):
        raise_for_invalid_rows(
            table,
            is_outlier,
            f"{prefix}, a few times are whole numbers far above the rest",
            "rt",
            hint="Write a time-out as blank, 0 or -999.",
        )
    if "player" in table:
        players = times.groupby([table["session"], table["player"]], sort=False)
        raise_for_invalid_rows(
            table,
            (players.transform("count") >= 5)
            & ~players.transform("median").between(MIN_TYPICAL_SECONDS / 2, MAX_TYPICAL_SECONDS * 2),
            "Some players' times seem to be in another unit than the rest",
            "player",
            "rt",
        )


def resolve_zeros(times: pd.Series, sessions: pd.Series, is_countdown: bool, notes: list[str]) -> pd.Series:
    """Keep the zeros that are real times on a grid. Others are timeout codes, or 0.5 s on a countdown clock."""
    # Removing zeros raises the median, which can make a grid negligible.
    while (is_zero := times == 0).any():
        steps = pd.Series(detect_rt_resolutions(times.to_numpy(), sessions), times.index)
        is_code = is_zero & (steps == 0)
        # Real zeros are the tail of the distribution, so the next grid point is not far rarer than they are.
        zero_count, next_count = (is_zero & (steps > 0)).sum(), ((times > 0) & (times < 1.5 * steps)).sum()
        if zero_count >= 5 * max(next_count, 1) and (times / steps)[(times > 0) & (steps > 0)].median() >= 3:
            is_code = is_zero
        if not is_code.any():
            break
        if is_countdown:
            notes.append("A time of 0 was read as 0.5 s.")
        times = times.mask(is_code, 0.5 if is_countdown else np.nan)
    return times
