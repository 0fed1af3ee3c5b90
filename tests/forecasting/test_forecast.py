from dataclasses import astuple, replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import coopddm_lib as cd
from coopddm_lib.forecasting.counts import count_choices
from coopddm_lib.models.cross_study import TERM_LABELS, build_fit, get_packaged_estimate

GAME = cd.Game(3, 0, 5, 1)
PAIRS = nx.Graph((index, index + 1) for index in range(0, 64, 2))
DESIGN = cd.Design(GAME, PAIRS, rounds=10)


def forecast_mean(**changes):
    return cd.forecast_cooperation(replace(DESIGN, **changes)).mean


@pytest.fixture(scope="module")
def default_mean():
    return forecast_mean()


def simulate_baseline(design, intercept_shift, runs=3):
    estimate = get_packaged_estimate()
    coefficients = estimate.mean + intercept_shift * np.equal(TERM_LABELS, "intercept")
    return cd.as_experiment(cd.simulate(build_fit(estimate, coefficients[None]), design, runs), design)


def remove_uncertainty(estimate):
    zeros = np.zeros_like(estimate.covariance)
    return replace(estimate, covariance=zeros, study_covariance=zeros, treatment_covariance=zeros)


def test_pairs_match_the_exact_markov_chain():
    packaged, noise = get_packaged_estimate(), 0.1
    b = dict.fromkeys(TERM_LABELS, 0.0) | {
        "intercept": -0.5,
        "first_move": 1,
        "reply_own": 2,
        "reply_others": 3,
    }
    certain = remove_uncertainty(replace(packaged, mean=np.array([*b.values()])))
    design = replace(DESIGN, continuation_probability=0.7, action_noise=noise)
    own, seen = np.indices((2, 2)) - 0.5
    reply = expit(-0.5 + 2 * own + 3 * seen)
    reply = (1 - noise) * reply + noise * reply[:, ::-1]
    transition = np.stack([1 - reply, reply], axis=-1)
    opening = expit([-0.5, 0.5])
    joint, expected = np.outer(opening, opening), []
    for _ in range(10):
        expected.append(joint[1].sum())
        joint = np.einsum("ab,abc,bad->cd", joint, transition, transition)
    forecast = cd.forecast_cooperation(design, estimate=certain)
    np.testing.assert_allclose(forecast.by_round["mean"], expected, atol=0.015)
    assert forecast.mean == pytest.approx(np.average(expected, weights=0.7 ** np.arange(10)), abs=0.01)


def test_the_mean_is_the_pooled_share_of_simulated_games():
    design = cd.Design(GAME, nx.path_graph(2), 12, continuation_probability=0.8, horizon_known=True)
    games = cd.simulate(cd.forecasting.build_agents(design), design, runs=10_000)
    assert cd.forecast_cooperation(design).mean == pytest.approx(games["choice"].mean(), abs=0.015)


def test_shifting_and_scaling_payoffs_changes_nothing():
    transformed = cd.Game(*(12.5 * payoff - 400 for payoff in astuple(GAME)))
    pd.testing.assert_frame_equal(
        cd.forecast_cooperation(DESIGN).by_round,
        cd.forecast_cooperation(replace(DESIGN, game=transformed)).by_round,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"reshuffle_every": 1},
        {"continuation_probability": 0.5},
        {"horizon_known": True},
        {"action_noise": 0.125},
        {"network": cd.networks.torus(8)},
        {"game": cd.Game(3, 0, 8, 1)},
        {"game": cd.Game(3, -3, 5, 1)},
        {"scripted": dict.fromkeys(range(0, 64, 2), 0.0)},
    ],
)
def test_each_adverse_lever_lowers_cooperation(change, default_mean):
    assert forecast_mean(**change) < default_mean - 0.01


def test_frequent_reshuffles_do_not_restart_a_group():
    means = [forecast_mean(network=cd.networks.torus(8, False), reshuffle_every=k) for k in (None, 2, 1)]
    assert means == sorted(means, reverse=True)


def test_rules_outside_the_evidence_widen_the_interval():
    design = replace(DESIGN, action_noise=0.25)
    estimate = get_packaged_estimate()
    ranges = {"pairs": estimate.ranges["pairs"] | {"action_noise": [0, 10]}}
    outside = cd.forecast_cooperation(design)
    inside = cd.forecast_cooperation(design, estimate=replace(estimate, ranges=ranges))
    assert (outside.extrapolated_levers, inside.extrapolated_levers) == (("action_noise",), ())
    assert outside.low < inside.low < inside.high < outside.high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"deadline": 3}, "deadline"),
        ({"action_noise": 0.4}, "action_noise"),
        ({"game": cd.Game(5, 3, 1, 0)}, "payoffs"),
        ({"game": cd.Game(1, 1, 1, 1)}, "payoffs"),
        ({"scripted": dict.fromkeys(PAIRS, 1.0)}, "scripted"),
        ({"rounds": 10**7}, "rounds"),
    ],
)
def test_a_refusal_names_the_lever(change, message):
    with pytest.raises(ValueError, match=message):
        forecast_mean(**change)


@pytest.mark.parametrize("shift", [-0.8, 0.8])
def test_a_baseline_with_counts_alone_calibrates_the_forecast(shift):
    baseline = simulate_baseline(DESIGN, shift)
    assert baseline.network is None and not baseline.timed
    observed = baseline.table["choice"].mean()
    prior, posterior = cd.forecast_cooperation(DESIGN), cd.forecast_cooperation(DESIGN, baseline)
    assert abs(posterior.mean - observed) < abs(prior.mean - observed) / 3
    assert posterior.high - posterior.low < 0.7 * (prior.high - prior.low)
    reshuffled = replace(DESIGN, reshuffle_every=1)
    assert shift * (cd.forecast_cooperation(reshuffled, baseline).mean - forecast_mean(reshuffle_every=1)) > 0


def test_baseline_design_keeps_a_known_end_from_being_taken_for_a_trait():
    finite = replace(DESIGN, rounds=4, horizon_known=True)
    baseline = simulate_baseline(finite, 0, runs=10)
    stated = cd.forecast_cooperation(finite, baseline, baseline_design=finite).mean
    assert stated == pytest.approx(baseline.table["choice"].mean(), abs=0.03)
    assert cd.forecast_cooperation(finite, baseline).mean < stated - 0.03


def test_the_agents_are_an_ordinary_fit(tmp_path):
    agents = cd.forecasting.build_agents(draws=4)
    agents.save(tmp_path / "agents.nc")
    assert cd.simulate(cd.load_fit(tmp_path / "agents.nc"), DESIGN).equals(cd.simulate(agents, DESIGN))
    design = replace(DESIGN, reshuffle_every=5)
    games = cd.simulate(agents, design, draws=0)
    predicted = agents.predict(cd.as_experiment(games, design))["p_cooperate"]
    np.testing.assert_allclose(predicted[games["round"] > 1], games.query("round > 1")["p_cooperate"])


def test_the_choices_of_timeouts_do_not_count_in_a_baseline(build_table):
    table = build_table()
    counts = count_choices(cd.Experiment(table, cd.Game(3, 0, 5, 1), time_limit=2))
    timely_choices = table["choice"][table["rt"] < 2]
    assert len(timely_choices) < len(table)
    assert counts[["decisions", "cooperated"]].sum().tolist() == [len(timely_choices), timely_choices.sum()]
