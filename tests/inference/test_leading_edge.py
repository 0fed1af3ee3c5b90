from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coopddm_lib as cd
from coopddm_lib.ddm.likelihood import CENSORED, ROUNDED, TIMED
from coopddm_lib.inference.leading_edge import censor_leading_edge, find_posterior_mode
from coopddm_lib.inference.training import compute_scales, prepare_training_data
from coopddm_lib.models.clusters import encode_clusters
from coopddm_lib.models.observations import Observations


def build_observations(times):
    return Observations(np.full(len(times), TIMED, np.int8), np.ones(len(times)), times, np.zeros(len(times)))


def test_the_fastest_times_of_each_cluster_end_at_the_next_one():
    times = np.concatenate([np.arange(10.0, 0, -1), np.arange(1.0, 201) / 10, [0.1, 0.2, 0.3]])
    codes = np.repeat([0, 1, 2], [10, 200, 3])
    observations = build_observations(times)
    observations.kind[0] = CENSORED
    censored, count = censor_leading_edge(observations, codes, np.ones((1, len(times))))
    rows = np.flatnonzero(censored.kind == ROUNDED)
    assert rows.tolist() == [8, 9, 10, 11, 12, 13, 14] and count == 7
    assert censored.resolution[rows] == pytest.approx([3, 3, 0.6, 0.6, 0.6, 0.6, 0.6])
    assert censored.time[rows] == pytest.approx(censored.resolution[rows] / 2)
    assert np.delete(censored.time, rows).tolist() == np.delete(times, rows).tolist()


def test_the_threshold_follows_a_covariate_within_clusters():
    times, is_slow = np.tile(np.arange(1.0, 81), 2) * np.repeat([1, 100], 80), np.repeat([0.0, 1.0], 80)
    censored, _ = censor_leading_edge(
        build_observations(times), np.zeros(160, int), np.array([is_slow, np.ones(160)])
    )
    assert censored.resolution[censored.kind == ROUNDED] == pytest.approx([3, 3, 300, 300])


def test_fast_outliers_do_not_bend_or_stall_session_effects_on_t0():
    rng = np.random.default_rng(0)
    session, row = np.divmod(np.arange(16 * 100), 100)
    table = pd.DataFrame({"session": session, "player": row // 25, "round": row % 25 + 1, "arm": session % 2})
    t0 = np.exp(0.3 * table["arm"] + rng.normal(0, 0.1, 16)[session]).to_numpy()
    choice, rt = cd.ddm.sample(v=0.2, a=2, z=0.5, t0=t0, seed=rng)
    clean = cd.Experiment(
        table.assign(choice=choice, rt=rt, n_coplayers=1, n_cooperating=0),
        cd.Game(3, 0, 5, 1),
        simulated=True,
    )
    contaminated = replace(clean, table=clean.table.assign(rt=np.where(row == 10, t0 - 0.05, rt)))
    expected, actual = (
        cd.fit(experiment, cd.Model(t0="arm"), approximate=True, draws=400)
        for experiment in (clean, contaminated)
    )
    assert any(note.startswith("48 of the fastest times") for note in actual.notes)
    effects = actual.summary().loc["t0: arm"]
    assert effects["mean"] == pytest.approx(np.diff(np.log(t0).reshape(8, 2, 100).mean((0, 2)))[0], abs=0.03)
    assert effects["sd"] == pytest.approx(expected.summary().loc["t0: arm", "sd"], rel=0.25)


@pytest.mark.parametrize(
    ("anticipation_count", "settings", "expected"),
    [
        (0, {}, 0),
        (1, {}, 1),
        (12, {}, 1),
        (12, {"lapse": 0}, 0),
        (0, {"censor_fastest": True}, 1),
        (1, {"censor_fastest": False}, 0),
    ],
)
def test_a_constant_t0_is_censored_only_for_anticipations_that_lapses_explain(
    anticipation_count, settings, expected
):
    player, round_index = np.divmod(np.arange(2000), 50)
    choice, rt = cd.ddm.sample(v=0.2, a=2, z=0.5, t0=1, size=2000, seed=0)
    rt[1 : 1 + anticipation_count] = np.linspace(0.5, 0.95, anticipation_count)
    columns = {"session": 1, "player": player, "round": round_index + 1, "choice": choice, "rt": rt}
    table = pd.DataFrame(columns).assign(n_coplayers=1, n_cooperating=0)
    experiment = cd.Experiment(table, cd.Game(3, 0, 5, 1), simulated=True)
    fit = cd.fit(experiment, cd.Model(), approximate=True, draws=200, **settings)
    assert sum("fastest times" in note for note in fit.notes) == expected
    if "lapse" not in settings:
        assert np.exp(fit.summary().loc["t0: intercept", "mean"]) == pytest.approx(1, abs=0.04)


@pytest.mark.usefixtures("real_data")
def test_the_sds_at_the_mode_do_not_depend_on_a_placebo_where_t0_is_among_the_fastest_times():
    experiment, model = cd.load("lattice-4x4"), cd.Model(a="placebo", v="placebo", z="placebo")
    codes, labels = encode_clusters(experiment, ["player"])
    hyperparameters = []
    for seed in (1, 36, 121):  # With the last two, a Newton step from the mode lands far from it.
        placebo = np.random.default_rng(seed).permutation(len(labels))[codes] % 2
        treated = replace(experiment, table=experiment.table.assign(placebo=placebo))
        data = prepare_training_data(treated, model, compute_scales(treated, model))
        hyperparameters.append(find_posterior_mode(data, None, censor_fastest=False)[1].hyperparameters)
    assert np.ptp(hyperparameters, axis=0).max() < 0.12  # Two posterior SDs.
