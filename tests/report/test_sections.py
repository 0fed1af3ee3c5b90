import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coopddm_lib as cd
from coopddm_lib.report import effects, forecasts, study
from coopddm_lib.report.latex import escape_latex

HOSTILE = r"<b>&\input{x} 5% $a_1$ =1+1"


def test_descriptives_equal_a_t_interval_over_sessions(simulate_table, prepare_study):
    table = simulate_table()
    section = cd.report.describe_behaviour(prepare_study(table))
    for row in section.files["treatments.csv"].itertuples():
        means = table[table["arm"] == row.treatment].groupby("session")["choice"].mean()
        assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
        assert f"{means.mean():.0%} under “{row.treatment}”" in section.findings[0]


def test_a_pooled_summary_names_what_it_pools(simulate_table, prepare_study):
    prepared = prepare_study(simulate_table().rename(columns={"arm": "framing"}))
    assert "pools over “framing”" in cd.report.describe_behaviour(prepared).findings[0]


def test_adjusted_intervals_equal_bonferroni_for_a_t_distribution():
    means = np.array([4.5, -3.0, 1.0, 9.0])
    low, high = stats.t(7, means).interval(0.95)
    estimates = pd.DataFrame({"mean": means, "low": low, "high": high})
    adjusted = effects.adjust_intervals(estimates, 4, pd.Series([7, 7, 7, 0]))
    assert adjusted["adjusted_low"][:3].tolist() == pytest.approx(stats.t(7, means[:3]).ppf(0.025 / 4))
    assert adjusted["evidence"].tolist() == ["clear", "weak", "inconclusive", "unreplicated"]


def test_only_the_parameter_that_moved_is_named(simulate_table, prepare_study):
    prepared = prepare_study(simulate_table(lambda table: table["player"] % 2))
    section = cd.report.estimate_effects(prepared)
    differences = section.files["contrasts.csv"].query("kind == 'difference'").set_index("quantity")
    assert differences.loc["v", "low"] < 0.9 < differences.loc["v", "high"]
    assert re.search(
        r"moved the drift v by \+[^)]+\), which holds after correcting for 4", section.findings[0]
    )
    paragraph = " ".join(cd.report.describe_methods(prepared, [section]).items)
    for expected in "v·a ~ 1 + arm + (1 | player)", "Fitted 480 of 512", "Laplace", f"numpy {np.__version__}":
        assert expected in paragraph


def test_one_session_for_each_treatment_supports_no_claim(simulate_table, prepare_study):
    prepared = prepare_study(simulate_table(sessions=2, players=8).drop(columns="rt"))
    [finding] = cd.report.estimate_effects(prepared).findings
    assert "no effect is claimed" in finding
    assert "needs 3 for each treatment" in cd.report.compare_treatment_models(prepared).findings[0]


def test_choices_alone_get_every_section(simulate_table, prepare_study):
    prepared = prepare_study(simulate_table(lambda table: table["player"] % 2).drop(columns="rt"))
    names = [
        "estimate_effects",
        "compare_treatment_models",
        "summarize_fit",
        "score_held_out",
        "check_predictions",
    ]
    sections = [getattr(cd.report, name)(prepared) for name in [*names, "replay_games", "describe_behaviour"]]
    assert all(section.files for section in sections), [section.findings for section in sections]
    assert set(sections[0].files["contrasts.csv"]["quantity"]) == {"p_cooperate"}
    assert sections[1].files["comparison.csv"]["model"].tolist() == ["v only", "no parameter"]
    replay = sections[5].files["replay.csv"].pivot(index="treatment", columns="measure", values="value")
    assert replay["cooperation"].tolist() == pytest.approx(replay["people_cooperation"].tolist(), abs=0.07)


def test_a_sampler_that_fails_has_no_fallback(simulate_table, prepare_study, monkeypatch):
    calls = []

    def raise_convergence_error(experiment, **settings):
        calls.append(settings["approximate"])
        raise cd.ConvergenceError(
            "The fit did not converge: 9 of 4,000 transitions diverged. Try fewer terms."
        )

    monkeypatch.setattr(study, "fit", raise_convergence_error)
    prepared = prepare_study(simulate_table(), nuts_limit=None)
    section = cd.report.summarize_fit(prepared)
    assert calls == [False]
    assert not section.files
    assert "there is no fit. The fit did not converge" in section.findings[0]
    assert cd.report.replay_games(prepared).items == ["Left out: the replay. It needs the fit."]


@pytest.mark.parametrize(
    ("nuts_limit", "expected"), [(512, [False, True]), (511, [True, True]), (None, [False, False])]
)
def test_nuts_samples_the_main_model_within_its_limit(nuts_limit, expected, simulate_table):
    experiment = cd.read_experiment(simulate_table(), cd.Game(3, 0, 4, 1))
    prepared = cd.report.prepare_study(
        experiment, nuts_limit=nuts_limit, call=lambda *_, **settings: settings
    )
    models = prepared.treatment_model, prepared.history_model
    assert [study.fit_model(prepared, model)["approximate"] for model in models] == expected


def test_forecasts_follow_each_treatments_matching(simulate_table, prepare_study, monkeypatch, tmp_path):
    monkeypatch.setenv("COOPDDM_DATA", str(tmp_path))
    table = simulate_table()
    table["group"] = table["group"].mask(table["arm"] == "bonus", (table["player"] + table["round"]) % 4 // 2)
    prepared = prepare_study(table)
    section = cd.report.compare_with_forecast(prepared)
    fixed, reshuffled = section.files["forecast.csv"].itertuples()
    assert fixed.rules.endswith("1 co-player, fixed")
    assert reshuffled.rules.endswith("new every round")
    assert fixed.mean > reshuffled.mean
    assert "Madrid" not in section.items[0].caption
    what_ifs = (
        cd.report.forecast_scenarios(prepared).files["what_ifs.csv"].set_index("scenario")["cooperation_mean"]
    )
    assert what_ifs["New co-players every round"] < what_ifs["No change"]


def test_a_lever_outside_the_evidence_is_not_offered():
    design = replace(forecasts.build_typical_design(cd.load("demo")), game=cd.Game(7.6, 0, 10, 0))
    offered, withheld = forecasts.list_scenarios(design)
    assert "New co-players every round" in offered
    assert "R raised to 9.5" in withheld


def test_a_worker_renders_the_same_figures(simulate_table, prepare_study, tmp_path):
    section, renderer = (
        cd.report.describe_behaviour(prepare_study(simulate_table())),
        cd.report.FigureRenderer(),
    )
    renderer.submit_section(section)
    cd.report.save_sections([section], tmp_path / "worker", renderer)
    cd.report.save_sections([section], tmp_path / "direct")
    for name in "cooperation", "response_times":
        rendered, expected = (
            tmp_path / directory / f"figures/{name}.svg" for directory in ("worker", "direct")
        )
        assert rendered.read_bytes() == expected.read_bytes()
        assert rendered.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_labels_stay_text_in_every_format(simulate_table, prepare_study, tmp_path):
    table = simulate_table().replace({"arm": {"bonus": HOSTILE, "control": "[1]"}}).drop(columns="rt")
    cd.report.save_sections([cd.report.describe_behaviour(prepare_study(table))], tmp_path)
    assert HOSTILE in ElementTree.parse(tmp_path / "figures/cooperation.svg").getroot().itertext()
    assert (tmp_path / "figures/cooperation.pdf").read_bytes().startswith(b"%PDF")
    latex = (tmp_path / "tables/treatments.tex").read_text("utf-8")
    assert r"\textless{}b\textgreater{}\&\textbackslash{}input\{x\} 5\% \$a\_1\$ =1+1 & 4 & 16" in latex
    assert "\n{[}1{]} & 4" in latex
    assert escape_latex("a\n\nb") == "a  b"
    assert HOSTILE in pd.read_csv(tmp_path / "tables/treatments.csv")["Treatment"].tolist()
