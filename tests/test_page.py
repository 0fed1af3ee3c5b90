import json
from html import unescape

import altair as alt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from coopddm_lib import page


@pytest.fixture
def outputs(monkeypatch):
    outputs = []
    monkeypatch.setattr(
        page, "display", lambda data, metadata, raw: outputs.append(data | metadata["coopddm"])
    )
    return outputs


@pytest.mark.parametrize(
    ("id", "values", "verdict"),
    [
        ("ddm.fig1", {"paper": 0.04, "ours": np.float64(0.06), "tolerance": 0.02}, "reproduced"),
        ("ddm.fig1", {"paper": 0.04, "ours": 0.0199, "tolerance": 0.02}, "not reproduced"),
        ("ddm.fig1", {"paper": 0.04, "ours": np.nan, "holds": False}, "not reproduced"),
        ("ddm.fig1", {"paper": 0.04, "ours": np.nan, "tolerance": 1}, "not reproduced"),
        ("ddm.fig1", {"paper": 8257, "ours": np.int64(8257), "tolerance": 0}, "reproduced"),
        ("lstm.fig2", {"paper": "rises", "ours": "falls", "holds": np.False_}, "not reproduced"),
        ("beyond.x", {"ours": "wins", "holds": True}, "holds"),
        ("beyond.x", {"ours": "loses", "holds": False}, "does not hold"),
        ("beyond.x", {"ours": 3.5}, "measured"),
        ("ddm.fig1", {"paper": 8257, "ours": 8258, "tolerance": 0}, "not reproduced"),
        ("ddm.eq4", {"paper": 1, "ours": 1, "tolerance": 0, "kind": "check"}, "check passed"),
        ("beyond.x", {"ours": "leaks", "holds": False, "kind": "check"}, "check failed"),
        ("ddm.si2", {"paper": "no number", "ours": 0.9, "kind": "measurement"}, "measured"),
        ("ddm.si2", {"paper": "rises", "ours": "rises", "holds": True, "kind": "measurement"}, "measured"),
    ],
)
def test_verdicts(outputs, id, values, verdict):
    page.claim(id, "A claim", **values)
    assert json.loads(json.dumps(outputs[0]["claim"], allow_nan=False))["verdict"] == verdict
    assert f">{verdict}<" in outputs[0]["text/html"]


@pytest.mark.parametrize(
    ("id", "values", "cause"),
    [
        ("Figure 1", {"paper": 1, "ours": 1, "tolerance": 0}, "looks like"),
        ("ddm.fig1", {"paper": 1, "ours": 1}, "to judge it by"),
        ("ddm.fig1", {"ours": 1, "holds": True}, "give paper="),
        ("ddm.fig1", {"paper": "one", "ours": 1, "tolerance": 1}, "two numbers"),
        ("ddm.fig1", {"paper": 1, "ours": 1, "tolerance": 1, "holds": False}, "replaces holds"),
        ("ddm.fig1", {"paper": 1, "ours": 1, "holds": 0.3}, "True or False"),
        ("ddm.fig1", {"paper": 1, "ours": 1, "holds": True, "kind": "identity"}, "kind must be"),
        ("beyond.x", {"ours": 1, "kind": "check"}, "to judge it by"),
    ],
)
def test_a_claim_that_cannot_be_judged_is_rejected(id, values, cause):
    with pytest.raises(ValueError, match=cause):
        page.claim(id, "A claim", **values)


@pytest.mark.parametrize("post_hoc", [True, False])
def test_a_post_hoc_criterion_is_recorded_and_displayed(outputs, post_hoc):
    page.claim("ddm.fig1", "A claim", paper=1, ours=1, tolerance=0, post_hoc=post_hoc)
    assert outputs[0]["claim"]["post_hoc"] is post_hoc
    assert ("after seeing the result" in outputs[0]["text/html"]) is post_hoc


@pytest.mark.parametrize("mode", ["COOPDDM_PRACTICE", "COOPDDM_CHANGED"])
def test_synthetic_data_and_changed_parameters_give_no_verdict(outputs, monkeypatch, mode):
    monkeypatch.setenv(mode, "1")
    page.claim("ddm.fig1", "A claim", paper=1, ours=1, tolerance=0)
    assert outputs[0]["claim"]["verdict"] is None
    assert "reproduced" not in outputs[0]["text/html"]


def test_a_figure_is_one_that_jupyterlab_draws(outputs, monkeypatch):
    monkeypatch.setenv("COOPDDM_PRACTICE", "1")
    chart = alt.Chart(pd.DataFrame({"x": [1]})).mark_point().encode(x="x")
    page.figure(chart, caption="A point.", alt="One point")
    assert outputs[0]["application/vnd.vegalite.v5+json"]["description"] == "One point"
    assert outputs[1]["text/markdown"] == "**Simulated practice data.** A point."
    with pytest.raises(ValueError, match="alt text"):
        page.figure(chart, caption="A point.", alt=" ")


def test_a_table_rounds_by_column_and_keeps_text_as_text(outputs):
    columns = {"<i>": [0.12345, -0.0001], "n": [1500.0, np.nan], "id": ["007", "</script>"]}
    page.table(pd.DataFrame(columns, index=pd.Index(["<b>", "$x$"], name="who")), caption="")
    rows = BeautifulSoup(outputs[0]["text/html"], "html.parser")("tr")
    assert [[cell.text for cell in row(["th", "td"])] for row in rows] == [
        ["who", "<i>", "n", "id"],
        ["<b>", "0.123", "1,500", "007"],
        ["$x$", "0.000", "–", "</script>"],
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["pace + recent_pace + inexperience", "1"], ["long-text"]),
        (["2 layers of 100 units", "1 layer of 5 units"], ["long-text"]),
        (["log", "1"], ["short-text"]),
        (["−0.31 (−0.52 to −0.10)", None], None),
        (["12%", "4.2 s"], None),
        ([1, 20], None),
    ],
)
def test_a_column_is_numeric_only_if_every_value_is(outputs, values, expected):
    page.table(pd.DataFrame({"column": values}), caption="")
    cells = BeautifulSoup(outputs[0]["text/html"], "html.parser")(["th", "td"])
    assert [cell.get("class") for cell in cells] == [expected] * 3


def test_a_table_shows_small_numbers(outputs):
    page.table(pd.DataFrame({"p": [1.234e-7, 2e-5]}), caption="")
    assert [cell.text for cell in BeautifulSoup(outputs[0]["text/html"], "html.parser")("td")] == [
        "1.23e-07",
        "2e-05",
    ]


@given(st.text("ab1 \n<>&#*_`$[](){}\\!|=\"'/-.:é", min_size=1).filter(str.strip))
def test_escaped_text_renders_as_typed(text):
    rendered = MarkdownIt().render(page.escape(text)).removeprefix("<p>").removesuffix("</p>\n")
    assert "<" not in rendered
    assert unescape(rendered) == " ".join(text.split())


@pytest.mark.parametrize("name", ["madrid-exp1", "ipd"])
def test_only_the_practice_edition_substitutes(name, tmp_path, monkeypatch):
    monkeypatch.setenv("COOPDDM_DATA", str(tmp_path))
    with pytest.raises(OSError, match="COOPDDM_DATA"):
        page.load(name)
    monkeypatch.setenv("COOPDDM_PRACTICE", "1")
    assert page.load(name).simulated


def test_last_round_drops_the_later_rounds():
    table = page.load("demo").table
    expected = table.loc[table["round"] <= 3, ["player", "round", "rt"]]
    assert page.load("demo", last_round=3).table[list(expected)].values.tolist() == expected.values.tolist()
    for name, last_round in ("demo", 0), ("igt", 3):
        with pytest.raises(ValueError, match="last_round"):
            page.load(name, last_round=last_round)
