"""Choices on a square lattice, by round."""

from collections.abc import Mapping
from math import isqrt

import altair as alt
import numpy as np
import pandas as pd

from ._controls import build_round_slider
from .theme import CHOICE_SCALE


def side_by_side(
    tables: Mapping[str, pd.DataFrame], positions: pd.DataFrame | None = None, round: int = 1
) -> alt.FacetChart:
    """Plot each table's choices on a square lattice, with one slider for the round.

    Parameters
    ----------
    tables : mapping of str to pandas.DataFrame
        One game per label, with ``player``, ``round`` and ``choice``, and optionally ``row`` and ``column``.
    positions : pandas.DataFrame, optional
        ``row`` and ``column`` by ``player`` and ``round``, for tables that lack them; typically the table of
        the replayed experiment. By default positions follow player numbers, as in ``networks.torus``.
    round : int
        Initial value of the slider.

    Returns
    -------
    altair.FacetChart
        One lattice per table.

    Raises
    ------
    ValueError
        If a table contains more than one run or session.
    """
    positioned_tables = {label: _assign_positions(label, table, positions) for label, table in tables.items()}
    side_length = max(
        int(table[["row", "column"]].to_numpy().max()) + 1 for table in positioned_tables.values()
    )
    data = pd.concat(
        _encode_choices(table, side_length).assign(series=label) for label, table in positioned_tables.items()
    )
    selected_round = build_round_slider(data["round"], round)

    position_scale = alt.Scale(domain=list(range(1, side_length + 1)), paddingInner=0.08)
    cells = (
        alt.Chart()
        .transform_calculate(cell=f"sequence({side_length * side_length})")
        .transform_flatten(["cell"])
        .transform_calculate(
            row=f"floor(datum.cell / {side_length}) + 1",
            column=f"datum.cell % {side_length} + 1",
            choice="{'1': 'cooperate', '0': 'defect'}[substring(datum.choices, datum.cell, datum.cell + 1)]",
        )
        .transform_filter("datum.choice")
        .mark_rect(cornerRadius=2, aria=False)
        .encode(
            alt.X("column:O", scale=position_scale, axis=None),
            alt.Y("row:O", scale=position_scale, axis=None),
            alt.Color("choice:N", scale=CHOICE_SCALE, title=None),
            tooltip=["row:O", "column:O", "choice:N"],
        )
    )
    share_label = (
        alt.Chart()
        .transform_calculate(text="format(datum.share, '.0%') + ' cooperate'")
        .mark_text(y="height", dy=14, tooltip=None)
        .encode(text="text:N")
    )
    size = 300 if len(tables) == 1 else 260
    return (
        alt.layer(cells, share_label, data=data)
        .properties(width=size, height=size)
        .facet(alt.Facet("series:N", sort=list(tables), title=None), columns=len(tables))
        .transform_filter(alt.datum.round == selected_round)
        .add_params(selected_round)
    )


def _assign_positions(label: str, table: pd.DataFrame, positions: pd.DataFrame | None) -> pd.DataFrame:
    if table.duplicated(["player", "round"]).any():
        raise ValueError(f"The table {label!r} contains several games. Select one run or session.")
    if {"row", "column"} <= set(table):
        return table
    if positions is None:
        row, column = np.divmod(table["player"], isqrt(int(table["player"].max())) + 1)
        return table.assign(row=row, column=column)
    return table.merge(positions[["player", "round", "row", "column"]], on=["player", "round"])


def _encode_choices(table: pd.DataFrame, side_length: int) -> pd.DataFrame:
    """Return a row per round whose ``choices`` string has one character per cell, to minimise page size."""
    choices = table.assign(cell=table["row"] * side_length + table["column"]).pivot(
        index="round", columns="cell", values="choice"
    )
    choices = choices.reindex(columns=range(side_length * side_length))
    characters = np.select([choices == 1, choices == 0], ["1", "0"], "-")
    return pd.DataFrame(
        {"choices": list(map("".join, characters)), "share": choices.mean(axis=1)}
    ).reset_index()
