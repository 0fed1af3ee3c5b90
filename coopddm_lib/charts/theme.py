"""The Altair theme, legible on light and dark pages, and the book's semantic colours."""

from typing import Any

import altair as alt

COOPERATE = "#2b86c5"
DEFECT = "#e06c1a"
CHOICE_SCALE = alt.Scale(domain=["cooperate", "defect"], range=[COOPERATE, DEFECT])
INK = "currentColor"  # the page's text colour, so black on a light page and white on a dark one
MUTED = "#8a919c"
PALETTE = ["#12a182", "#9a6fdb", "#c79a00", "#d9568f", MUTED, "#56b4e9", "#a8714a", "#7fae2e"]

# JupyterLab renders Vega-Lite up to version 5, and the charts use no later feature.
VEGA_LITE_MIME_TYPE = "application/vnd.vegalite.v5+json"


@alt.theme.register("coopddm", enable=True)
def _build_theme() -> Any:
    guide_style = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12.5}
    return {
        "background": "transparent",
        "usermeta": {"embedOptions": {"renderer": "svg", "actions": False}},
        "config": {
            "font": "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif",
            "view": {"continuousWidth": 520, "continuousHeight": 260, "stroke": None},
            "title": {"color": INK, "subtitleColor": INK, "fontSize": 13.5, "fontWeight": 600},
            "axis": guide_style
            | {
                "titleFontWeight": 500,
                "titlePadding": 8,
                "domainColor": MUTED,
                "tickColor": MUTED,
                "gridColor": MUTED,
                "gridOpacity": 0.18,
            },
            "axisXQuantitative": {"tickCount": 6},
            "axisXDiscrete": {"labelAngle": 0},
            "legend": guide_style | {"orient": "top", "titleFontWeight": 600, "labelLimit": 280},
            "header": guide_style | {"labelFontSize": 13, "labelFontWeight": 600, "titleFontWeight": 500},
            "range": {"category": PALETTE, "heatmap": {"scheme": "viridis"}, "ramp": {"scheme": "viridis"}},
            "mark": {"color": PALETTE[0], "tooltip": True},
            "line": {"strokeWidth": 2.2},
            "point": {"filled": True, "size": 45},
            "rule": {"color": INK},
            "text": {"color": INK, "fontSize": 12},
        },
    }


def build_mime_bundle(spec: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Wrap the Vega-Lite ``spec`` in a MIME bundle that JupyterLab renders offline.

    Parameters
    ----------
    spec : dict
        The chart's specification.
    **_
        Renderer options, which Altair passes and which are ignored.
    """
    if {"facet", "column", "concat", "hconcat", "vconcat"} & {*spec, *spec.get("encoding", {})}:
        config = spec.get("config", {})
        narrow_view = config.get("view", {}) | {"continuousWidth": 230}  # so that three panels fit a notebook
        spec = spec | {"config": config | {"view": narrow_view}}
    return {VEGA_LITE_MIME_TYPE: spec | {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}}


# By default Altair validates each object as it is built, and then the whole chart again in to_dict.
alt.utils.schemapi.disable_debug_mode()
alt.renderers.register("coopddm", build_mime_bundle)
alt.renderers.enable("coopddm")
alt.data_transformers.enable("default", max_rows=50_000)
