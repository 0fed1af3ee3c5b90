"""Compare and unify labels that were typed in several ways."""

import re
import unicodedata
from collections.abc import Iterator

import pandas as pd

from .._validation import suggest_name
from ..coplayers import KEY_COLUMNS
from .errors import format_values
from .headers import TEMPORARY_COLUMNS
from .log import ReadLog

RARE_SPELLING_RATIO = 0.25  # Of the commonest spelling's rows. A rarer spelling is a typing error.
MIN_WORD_LENGTH = 4  # In shorter labels, such as "Aa" and "AA", letter case may be the meaning.
MAX_FACTOR_LEVELS = 100
MAX_CHECKED_ROWS = 20


def normalize_text(label: object) -> str:
    """Return ``label`` in Unicode form NFKC, with single spaces and without invisible characters."""
    text = re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", str(label)))
    return " ".join(text.split())


def fold_label(label: object) -> str:
    """Return ``normalize_text(label)`` without letter case."""
    return normalize_text(label).casefold()


def unify_spellings(table: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """Replace variants of a label, in ids and in factors such as a treatment, with its commonest spelling."""
    for name in table.columns.intersection(["session", "player", "group"]):
        table = _unify_column(table, name, log)
    for name in table.columns.difference(
        [*KEY_COLUMNS, *TEMPORARY_COLUMNS, "group", "choice", "rt", "partner"]
    ):
        if pd.api.types.is_string_dtype(table[name]) and table[name].nunique() <= MAX_FACTOR_LEVELS:
            table = _unify_column(table, name, log)
    return table


def find_mistyped_players(table: pd.DataFrame, log: ReadLog) -> pd.Series:
    """Report and return each row that is a player's only one, and is missing for a player with a similar name."""
    is_mistyped = pd.Series(False, table.index)
    if pd.api.types.is_numeric_dtype(table["player"]):
        return is_mistyped
    row_counts = table.groupby(["session", "player"])["round"].transform("size")
    single_rows = table.loc[row_counts == 1, KEY_COLUMNS].head(MAX_CHECKED_ROWS)
    for index, session, player, round in single_rows.itertuples():
        others = table[(table["session"] == session) & (row_counts > 2)]
        absent_players = set(others["player"]) - set(others["player"][others["round"] == round])
        # Ids that differ only in their digits, such as P10 and P11, are similar without being mistyped.
        stem = re.sub(r"\d", "", player)
        candidates = [name for name in absent_players if re.sub(r"\d", "", name) != stem]
        if hint := suggest_name(player, candidates):
            is_mistyped[index] = True
            message = "A player has one row, in a round that a similar id lacks"
            log.check_rows(table, table.index == index, message, "player", "round", hint=hint.strip())
    return is_mistyped


def _unify_column(table: pd.DataFrame, name: str, log: ReadLog) -> pd.DataFrame:
    if pd.api.types.is_numeric_dtype(table[name]):
        return table
    for common, variant in list(_find_variants(table[name])):
        rows = table[table[name].isin([common, variant])]
        is_same = _is_same_label(rows, name, common, variant)
        if is_same is None:
            log.check_rows(
                table,
                table[name] == variant,
                f"The {name}s {format_values([common, variant])} differ only in letter case or punctuation",
                name,
                hint="If they are the same, spell them alike; if not, make them differ by more.",
            )
        if is_same is not False:
            log.notes.append(
                f"In the {name} column, another spelling of {common!r} ({variant!a}) was read as it, "
                f"in {(rows[name] == variant).sum():,} of the rows."
            )
            table = table.assign(**{name: table[name].mask(table[name] == variant, common)})
    return table


def _find_variants(column: pd.Series) -> Iterator[tuple[str, str]]:
    """Yield each rarer spelling in ``column``, after the commonest spelling of its label."""
    spellings: dict[str, str] = {}
    for label in column.value_counts().index.tolist():
        if (common := spellings.setdefault(fold_label(label).rstrip(".,;:"), label)) != label:
            yield common, label


def _is_same_label(rows: pd.DataFrame, name: str, common: str, variant: str) -> bool | None:
    """Return whether the two spellings in ``rows[name]`` are one label, or None if the data cannot tell."""
    if normalize_text(common) == normalize_text(variant):
        return True
    is_variant = rows[name] == variant
    is_rare = is_variant.sum() <= RARE_SPELLING_RATIO * (~is_variant).sum()
    if name in ("session", "player"):
        keys = rows[[*KEY_COLUMNS, *rows.columns.intersection(["supergame"])]].drop(columns=name)
        if not is_rare and len(keys[is_variant].merge(keys[~is_variant].drop_duplicates())):
            return False  # Both occur in the same round, so the ids are case-sensitive.
        if name == "player" or is_rare or rows["player"][is_variant].isin(rows["player"][~is_variant]).any():
            return True
        return None
    if name == "group":
        blocks = rows.groupby(["session", "round"])[name]
        has_lone_member = (rows.groupby(["session", "round", name]).size() == 1).any()
        return True if is_rare or has_lone_member or (blocks.nunique() == 1).all() else None
    return bool(is_rare) or len(common) >= MIN_WORD_LENGTH
