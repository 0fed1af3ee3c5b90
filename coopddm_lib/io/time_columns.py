"""Merge response times that are spread over a column per button, as z-Tree writes them."""

from collections.abc import Mapping

import pandas as pd

from .errors import format_values
from .headers import UNKNOWN_TIME_COLUMN, is_time_header, list_headers, parse_time_unit
from .log import ReadLog
from .values import parse_durations
from .ztree import COUNTDOWN_HEADER, NO_CLOCK_READING

MIN_STAGE_NAME_LENGTH = 4


def merge_time_columns(cells: pd.DataFrame, header_by_role: Mapping[str, str], log: ReadLog) -> pd.DataFrame:
    """Fill the zeros and blanks of the ``rt`` column from the other buttons' columns, and mark z-Tree's 99999."""
    header = header_by_role["rt"]
    is_countdown = bool(COUNTDOWN_HEADER.fullmatch(header))
    others = [
        name
        for name in list_headers(cells)
        if name not in header_by_role.values()
        and parse_time_unit(name) == parse_time_unit(header)
        and (COUNTDOWN_HEADER.fullmatch(name) if is_countdown else is_time_header(name))
    ]
    choices = cells[header_by_role["choice"]] if "choice" in header_by_role else None
    times, merged_headers = cells[header], [header]
    for name in others:
        is_pressed, is_other_pressed = (
            parse_durations(column, "s").abs() > 0 for column in (times, cells[name])
        )
        if not is_other_pressed.any() or (is_pressed & is_other_pressed).any():
            continue
        separates_choices = (
            choices is not None and not choices[is_other_pressed].isin(choices[is_pressed]).any()
        )
        if separates_choices or (is_countdown and _share_stage(header, name)):
            times = times.astype(str).mask(is_other_pressed, cells[name].astype(str))
            merged_headers.append(name)
        elif is_countdown:
            log.notes.append(
                f"{name!r} has a time only where {header!r} has none, so those rows are time-outs."
            )
            times = times.mask(is_other_pressed)
    if merged_headers[1:]:
        log.notes.append(
            f"Each time is that of the button that was pressed: {format_values(merged_headers)}."
        )
    cells = cells.assign(**{header: times})
    if is_countdown and (is_unknown := parse_durations(times, "s") == NO_CLOCK_READING).any():
        log.notes.append(
            f"In {is_unknown.sum():,} rows z-Tree wrote {NO_CLOCK_READING} in place of a reading of the clock. "
            "Their choices are kept and their times are unknown; they are not time-outs."
        )
        cells[UNKNOWN_TIME_COLUMN] = is_unknown
    return cells


def _share_stage(first: str, second: str) -> bool:
    """Return whether two headers of the form ``Time<button><stage>OK`` end in the same stage name."""
    suffix_length = MIN_STAGE_NAME_LENGTH + len("OK")
    return first[-suffix_length:] == second[-suffix_length:]
