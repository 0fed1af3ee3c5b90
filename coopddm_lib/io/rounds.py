"""Parse ids and round numbers, and handle missing rounds and dropouts."""

import pandas as pd

from ..coplayers import KEY_COLUMNS
from .errors import format_values
from .headers import AUTOMATIC_COLUMN, PART_COLUMN, UNKNOWN_TIME_COLUMN
from .labels import find_mistyped_players, unify_spellings
from .log import ReadLog
from .values import mask_missing, parse_floats, parse_integers, parse_labels

MAX_ROUND = 100_000
DROPOUT_ROW_COUNT = 3  # This many trailing blank rows indicate a dropout rather than timeouts.
MIN_SESSION_ROWS = 10  # Beside sessions of this size, a session of one row is a stray row.


def parse_key_columns(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Validate session, player and round, number the rounds from 1, and sort ``table`` by the three.

    A round 0 without decisions only sets up the game, and keeps its number. Invalid rows are reported and dropped.
    """
    table = _drop_unplayed_parts(table, log)
    numbered_roles = list(table.columns.intersection(["round", "supergame"]))
    is_invalid = pd.Series(False, table.index)
    for role in ["session", "player", *numbered_roles]:
        is_missing = (mask_missing(table[role]) if role in numbered_roles else table[role]).isna()
        log.check_rows(table, is_missing, f"The {role} is missing", hint="Fill it in, or delete the row.")
        if role in numbered_roles:
            table[role] = parse_integers(table, role, 0, MAX_ROUND, log)
        is_invalid |= table[role].isna()
    table = _drop_invalid_rows(table, is_invalid, log).astype(dict.fromkeys(numbered_roles, int))
    table = table.assign(session=parse_labels(table["session"]), player=parse_labels(table["player"]))
    table = unify_spellings(table, log)
    table = _drop_invalid_rows(table, _find_stray_rows(table, log) | find_mistyped_players(table, log), log)
    table = _renumber_rounds(table, log).sort_values(KEY_COLUMNS, kind="stable", ignore_index=True)
    is_repeat = (table[KEY_COLUMNS] == table[KEY_COLUMNS].shift()).all(axis=1)
    log.check_rows(
        table,
        is_repeat | is_repeat.shift(-1, fill_value=False),
        "A player appears more than once in a round",
        "player",
        "round",
        hint="If ids are reused, name the column that distinguishes the players as the session. "
        "If rounds start again, name the supergame column.",
    )
    return _drop_invalid_rows(table, is_repeat, log)


def _drop_invalid_rows(table: pd.DataFrame, is_invalid: pd.Series, log: ReadLog) -> pd.DataFrame:
    if not is_invalid.any():
        return table
    if is_invalid.all():
        log.raise_for_problems()
    log.has_lost_data = True
    return table[~is_invalid].reset_index(drop=True)


def _drop_unplayed_parts(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Drop the z-Tree treatments that have no choices, such as a quiz."""
    if PART_COLUMN not in table or "choice" not in table or table["choice"].isna().all():
        return table
    parts = [table["session"], table[PART_COLUMN]]
    is_unplayed = ~table["choice"].notna().groupby(parts, dropna=False).transform("any")
    if is_unplayed.any():
        numbers = format_values(table[PART_COLUMN][is_unplayed].unique())
        log.notes.append(
            f"Rows of z-Tree treatments without choices ({numbers}) were left out: {is_unplayed.sum():,}."
        )
    return table[~is_unplayed].reset_index(drop=True)


def _find_stray_rows(table: pd.DataFrame, log: ReadLog) -> pd.Series:
    """Report and return the rows that would be a session or a late round by themselves, such as a sum."""
    session_sizes = table.groupby("session")["round"].transform("size")
    is_single = table.groupby(["session", "player"])["round"].transform("size") == 1
    is_stray = (session_sizes == 1) & (table["round"] > 1) & (session_sizes.max() >= MIN_SESSION_ROWS)
    if is_single.mean() < 0.1:
        is_stray |= is_single & (table["round"] > 2 * table["round"][~is_single].max())
    log.check_rows(
        table,
        is_stray,
        "A row belongs to no game, like a total or a mistyped label",
        *KEY_COLUMNS,
        hint="Correct it, or delete it.",
    )
    return is_stray


def _renumber_rounds(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Count rounds from 1 through each session, across supergames and z-Tree treatments."""
    is_setup = table["round"] == 0
    if is_setup.any():
        is_filled = mask_missing(table["rt"]).notna() & (parse_floats(table["rt"]) != 0)
        if "choice" in table:
            is_filled |= mask_missing(table["choice"]).notna()
        from_zero = (is_setup & is_filled).groupby(table["session"]).transform("any")
        is_setup &= ~from_zero
        if from_zero.any():
            log.notes.append("Rounds were counted from 0, and are now counted from 1.")
            table["round"] += from_zero
    if PART_COLUMN in table:
        parts = parse_floats(table[PART_COLUMN]).fillna(0).astype(int)
        if (parts.groupby(table["session"]).nunique() > 1).any():
            log.notes.append(
                "Each z-Tree treatment starts a supergame, and the column part holds its number."
            )
            keys = parts * (MAX_ROUND + 1) + table.get("supergame", 0)
            supergames = keys.groupby(table["session"]).rank(method="dense").astype(int)
            table = table.rename(columns={"part": "part_in_file"}).assign(supergame=supergames, part=parts)
    if "supergame" in table and table.duplicated(KEY_COLUMNS).any():
        log.notes.append("Rounds start again in each supergame, and are now counted through the session.")
        spans = table.groupby(["session", "supergame"])["round"].agg(["min", "max"])
        previous_ends = spans["max"].groupby("session").shift(fill_value=0)
        offsets = previous_ends.where(spans["min"] <= previous_ends, 0).groupby("session").cumsum()
        blocks = pd.MultiIndex.from_frame(table[["session", "supergame"]])
        table["round"] += offsets.reindex(blocks).to_numpy() * ~is_setup
    if is_setup.any():
        log.notes.append(f"Rows of round 0, which holds no decision, were left out: {is_setup.sum():,}.")
        table = table[~(is_setup & table.duplicated(KEY_COLUMNS))]
    return table


def lag_values(table: pd.DataFrame, values: pd.Series, rounds: int = 1) -> pd.Series:
    """Lag ``values`` by ``rounds`` within each player and supergame, with NaN across missing rounds."""
    spells = [table[name] for name in table.columns.intersection(["session", "player", "supergame"])]
    lagged = (
        pd.DataFrame({"round": table["round"], "value": values}).groupby(spells, sort=False).shift(rounds)
    )
    return lagged["value"].where(table["round"] - lagged["round"] == rounds)


def drop_absent_rows(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Drop the rows that lab software writes before the game, for absent players, and after the game."""
    table = table[table["round"] > 0]
    player = [table["session"], table["player"]]
    is_active = (table["choice"].notna() | table["rt"].notna()) & ~table[AUTOMATIC_COLUMN]
    active_round = table["round"].where(is_active, 0)
    last_active_round = active_round.groupby(player, sort=False).transform("max")
    is_trailing = table["round"] > last_active_round
    is_dropout = is_trailing & (
        (is_trailing.groupby(player, sort=False).transform("sum") >= DROPOUT_ROW_COUNT)
        | (last_active_round == 0)
    )
    is_absent = is_dropout | (table["round"] > active_round.groupby(table["session"]).transform("max"))
    for role in table.columns.intersection(["group", "n_coplayers"]):
        is_absent |= ~is_active & mask_missing(table[role]).isna()
    if is_absent.any():
        log.notes.append(
            "Rows without a decision, of players who were absent or had left, or after the game had ended, "
            f"were left out: {is_absent.sum():,}."
        )
    return table[~is_absent].reset_index(drop=True)


def note_missing_data(table: pd.DataFrame, has_time_limit: bool, log: ReadLog) -> None:
    """Count the missing times, choices and rounds of ``table``."""
    spans = table.groupby(["session", "player"])["round"].agg(["min", "max", "size"])
    handling = "are censored where there is a time limit" if has_time_limit else "inform the choice alone"
    is_untimed = table["rt"].isna() & table["rt"].notna().any()
    counts = {
        f"Rows without a time (blank or a time-out code), which {handling}": is_untimed
        & ~table[UNKNOWN_TIME_COLUMN],
        "Rows whose time is unknown, which are not time-outs and inform the choice alone": is_untimed
        & table[UNKNOWN_TIME_COLUMN],
        "Rows without a choice": table["choice"].isna(),
        "Players who start after round 1": spans["min"] > 1,
        "Players who stop before their session does": spans["max"]
        < spans.groupby("session")["max"].transform("max"),
        "Rounds missing in the middle of a player's game": spans["max"] - spans["min"] + 1 - spans["size"],
    }
    log.notes.extend(
        f"{description}: {count.sum():,}." for description, count in counts.items() if count.any()
    )
