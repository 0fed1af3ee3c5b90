"""Estimates with their intervals."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from .series import colours
from .theme import MUTED

# Abbreviates the names of random slopes and their correlations, which the axis would truncate.
_SHORT_LABEL = (
    "replace(replace(datum.label, regexp('^correlation of (.*) and (.*) between .*'), 'r($1, $2)'), "
    "regexp('^(SD of .*) between '), '$1, ')"
)


def intervals(
    summaries: Mapping[str, pd.DataFrame], title: str = "Coefficient", zero: bool = True
) -> alt.VConcatChart:
    """Plot a point estimate and a 95% interval for each row of each table.

    Parameters
    ----------
    summaries : mapping of str to pandas.DataFrame
        Tables by label, such as ``Fit.summary()``, with ``mean`` and either ``low`` and ``high`` or ``sd``.
        Rows named like ``"v: clock"`` are grouped by the prefix, into panels with independent scales.
    title : str
        Title of the x axis.
    zero : bool
        Draw a reference line at 0.

    Returns
    -------
    altair.VConcatChart
        One panel per prefix.

    Examples
    --------
    >>> chart = cd.charts.estimates.intervals({"Table 2": cd.published().summary().filter(like=":", axis=0)})
    >>> len(chart.vconcat)
    4
    """
    data = pd.concat(
        _build_interval_rows(summary).assign(series=label) for label, summary in summaries.items()
    )
    panels = []
    for group, rows in data.groupby("group", sort=False):
        order = list(dict.fromkeys(rows["quantity"]))
        base = alt.Chart(rows.drop(columns="group")).encode(
            alt.Y("quantity:N", sort=order, title=None).axis(
                labelExpr=_SHORT_LABEL, labelLimit=190, minExtent=120, ticks=False
            ),
            alt.YOffset("series:N", sort=list(summaries)).scale(domain=list(summaries)),
            colours(summaries),
            tooltip=[
                "series:N",
                "quantity:N",
                *(alt.Tooltip(f"{name}:Q", format=".3f") for name in ["mean", "low", "high"]),
            ],
        )
        axis_title = f"{title} for {group}" if group else title
        layers = [
            base.mark_rule(strokeWidth=2).encode(
                alt.X("low:Q", title=axis_title).scale(zero=zero), x2="high:Q"
            ),
            base.mark_point(opacity=1).encode(alt.X("mean:Q", title=axis_title)),
        ]
        if zero:
            layers.insert(0, alt.Chart().mark_rule(color=MUTED, tooltip=None).encode(x=alt.datum(0)))
        panels.append(alt.layer(*layers).properties(height=len(order) * (14 + 8 * len(summaries))))
    return alt.vconcat(*panels)


def by_round(tables: Mapping[str, pd.DataFrame], titles: Mapping[str, str]) -> alt.ConcatChart:
    """Plot parameter estimates against the round.

    Parameters
    ----------
    tables : mapping of str to pandas.DataFrame
        Tables by label, with ``round``, ``parameter`` and ``mean``. Optional ``low`` and ``high`` add a band.
    titles : mapping of str to str
        The y-axis title of each ``parameter`` to plot.

    Returns
    -------
    altair.ConcatChart
        One panel per entry of ``titles``.
    """
    columns = ["round", "parameter", "mean", "low", "high"]
    data = pd.concat(table.reindex(columns=columns).assign(series=label) for label, table in tables.items())
    panels = []
    for parameter, title in titles.items():
        rows = data[data["parameter"] == parameter].drop(columns="parameter")
        base = alt.Chart(rows).encode(alt.X("round:Q", title="Round").scale(nice=False), colours(tables))
        y = alt.Y("mean:Q", title=title).scale(zero=False)
        chart: alt.Chart | alt.LayerChart = base.mark_line(strokeWidth=1.8).encode(
            y, tooltip=["series:N", "round:Q", alt.Tooltip("mean:Q", format=".3f")]
        )
        if rows["low"].notna().any():
            band = base.mark_area(opacity=1, fillOpacity=0.15, tooltip=None)
            chart = band.encode(alt.Y("low:Q", title=title), y2="high:Q") + chart
        panels.append(chart.properties(height=170 if len(titles) > 2 else 240))
    return alt.concat(*panels, columns=min(2, len(panels)))


def _build_interval_rows(summary: pd.DataFrame) -> pd.DataFrame:
    table = summary.reindex(columns=["mean", "sd", "low", "high"])
    name_parts = [str(name).partition(": ") for name in table.index]
    return pd.DataFrame(
        {
            "group": [group if separator else "" for group, separator, _ in name_parts],
            "quantity": [suffix or group for group, _, suffix in name_parts],
            "mean": table["mean"],
            "low": table["low"].fillna(table["mean"] - 1.96 * table["sd"]),
            "high": table["high"].fillna(table["mean"] + 1.96 * table["sd"]),
        }
    )
