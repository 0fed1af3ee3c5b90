"""Signed response-time densities, as in the DDM paper: defection negative, cooperation positive."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from ._controls import build_round_slider
from .theme import CHOICE_SCALE

_COLOUR_ENCODING = alt.Color("choice:N", scale=CHOICE_SCALE, title=None)
_CHOICE_EXPRESSION = "datum.time > 0 ? 'cooperate' : 'defect'"
_X_ENCODING = (
    alt.X("time:Q", title="Response time (s)")
    .axis(labelExpr="abs(datum.value)", tickCount=7)
    .scale(nice=False)
)


def densities(bins: pd.DataFrame, round: int | None = None) -> alt.LayerChart:
    """Plot observed (points) and predicted (lines) response-time densities.

    Parameters
    ----------
    bins : pandas.DataFrame
        The result of ``scoring.round_densities``.
    round : int, optional
        Initial value of a slider for the round. Omit it if ``bins`` has one round.

    Returns
    -------
    altair.LayerChart
        The densities against signed response time.
    """
    chart = _build_density_layers(bins).properties(data=bins.round(4))
    if round is None:
        return chart
    selected_round = build_round_slider(bins["round"], round)
    return chart.transform_filter(alt.datum.round == selected_round).add_params(selected_round)


def panels(bins: pd.DataFrame, titles: Mapping[int, str]) -> alt.FacetChart:
    """Plot observed and predicted response-time densities for several rounds.

    Parameters
    ----------
    bins : pandas.DataFrame
        The result of ``scoring.round_densities``.
    titles : mapping of int to str
        The panel title of each round to plot.

    Returns
    -------
    altair.FacetChart
        One panel per round.
    """
    bins = bins[bins["round"].isin(list(titles))]
    return (
        _build_density_layers(bins)
        .properties(data=bins.assign(title=bins["round"].map(titles)).round(4), height=190)
        .facet(alt.Facet("title:N", sort=list(titles.values()), title=None), columns=len(titles))
    )


def _build_density_layers(bins: pd.DataFrame) -> alt.LayerChart:
    scale = alt.Scale(domain=[0, 1.03 * float(bins[["observed", "predicted"]].to_numpy().max())])
    density_tooltips = [alt.Tooltip(f"{name}:Q", format=".3f") for name in ["observed", "predicted"]]
    base = (
        alt.Chart()
        .transform_calculate(choice=_CHOICE_EXPRESSION)
        .encode(_X_ENCODING, _COLOUR_ENCODING, tooltip=["time:Q", *density_tooltips])
    )
    title = "Density (per second)"
    lines = base.mark_line(interpolate="monotone").encode(alt.Y("predicted:Q", title=title, scale=scale))
    points = base.mark_point(size=24, opacity=0.8).encode(alt.Y("observed:Q", title=title, scale=scale))
    return lines + points
