"""Export experiments to HDDM and HSSM, and write CSV with spreadsheet formulas escaped."""

from pathlib import Path

import numpy as np
import pandas as pd

from .._files import write_atomically
from ..coplayers import encode_players
from ..experiment import Experiment

# Text that a spreadsheet would evaluate. Leading apostrophes are included so that escaping is reversible.
FORMULA_PATTERN = r"'*(?:\s*[=+\-@]|[\t\r])"


def to_hddm(experiment: Experiment) -> pd.DataFrame:
    """Convert an experiment to a table for HDDM: ``subj_idx``, ``response`` (1 cooperate, 0 defect) and ``rt``.

    A missing time is 999, for which HDDM fits the choice alone. It has no code for a missing choice, so
    ``response`` is then NaN: drop those rows before fitting. A time of 0 on a grid becomes a quarter of the step.

    Parameters
    ----------
    experiment : Experiment
        The experiment to convert.

    Returns
    -------
    pandas.DataFrame
        Every row, with ``rt`` in seconds, players numbered across sessions, and the other columns kept.
    """
    table = experiment.table
    return _build_export_table(
        experiment, "subj_idx", response=table["choice"], rt=np.nan_to_num(experiment.positive_rt, nan=999)
    )


def to_hssm(experiment: Experiment) -> pd.DataFrame:
    """Convert an experiment to a table for HSSM: ``participant_id``, ``response`` (1 cooperate, -1 defect) and ``rt``.

    A row without a time or a choice has an ``rt`` of -999, and without a choice a ``response`` of 0.
    Time limits become the ``deadline`` column, which is infinite in rows without one. A time of 0 on a grid becomes
    a quarter of the grid step. HSSM requires ``missing_data=True`` if any ``rt`` is -999, and also
    ``deadline=True`` to fit those rows as time-outs.

    Parameters
    ----------
    experiment : Experiment
        The experiment to convert.

    Returns
    -------
    pandas.DataFrame
        Every row, with ``rt`` in seconds, players numbered across sessions, and the other columns kept.
    """
    table = experiment.table
    limit = {} if experiment.time_limit is None else {"deadline": experiment.time_limits}
    rt = pd.Series(experiment.positive_rt).where(table["choice"].notna()).fillna(-999)
    return _build_export_table(
        experiment, "participant_id", response=(2 * table["choice"] - 1).fillna(0), rt=rt, **limit
    )


def _build_export_table(experiment: Experiment, id_column: str, **columns: object) -> pd.DataFrame:
    """Add ``columns`` and an ``id_column`` that is unique across sessions, as HDDM and HSSM require."""
    exported = pd.DataFrame({id_column: encode_players(experiment.table)[0], **columns})
    remaining = experiment.table.drop(columns=["choice", "rt"])
    return exported.join(remaining.rename(columns={name: f"{name}_in_file" for name in exported}))


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table without its index. Text that a spreadsheet would evaluate gets a leading apostrophe.

    Parameters
    ----------
    table : pandas.DataFrame
        The table to write, as UTF-8 with a byte-order mark.
    path : str or pathlib.Path
        The output file. An existing file is replaced atomically.
    """
    escaped = table.set_axis(_escape_formulas(pd.Series(table.columns)), axis=1)
    for index in np.flatnonzero([not pd.api.types.is_numeric_dtype(dtype) for dtype in escaped.dtypes]):
        escaped.isetitem(index, _escape_formulas(escaped.iloc[:, index]))
    with write_atomically(path) as temporary_path:
        # Excel needs the BOM to detect UTF-8.
        escaped.to_csv(temporary_path, index=False, encoding="utf-8-sig")


def _escape_formulas(column: pd.Series) -> pd.Series:
    text = column.astype(str)
    return text.mask(text.str.match(FORMULA_PATTERN), "'" + text)


def unescape_formulas(text: pd.Series) -> pd.Series:
    """Remove the apostrophes that ``write_csv`` adds from a column of ``text``."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match(f"'{FORMULA_PATTERN}"), text.str[1:])
