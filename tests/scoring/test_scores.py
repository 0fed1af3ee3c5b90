import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import coopddm_lib as cd


def test_log_loss_against_scikit_learn():
    rng = np.random.default_rng(0)
    p, choice = rng.random(50), rng.integers(2, size=50)
    assert cd.scoring.log_loss(p, choice).mean() == pytest.approx(log_loss(choice, p))


def test_decision_losses_match_the_ddm_formulas_on_complete_rows():
    demo = cd.load("demo")
    parameters = {"v": -0.2, "a": 4.0, "z": 0.5, "t0": 0.0}
    fit = cd.assumed(
        cd.Model(links=dict.fromkeys(parameters, "identity")),
        {f"{name}: intercept": value for name, value in parameters.items()},
    )
    decisions = demo.table[demo.complete]
    losses = cd.scoring.compute_decision_losses(fit, demo)
    keys = ["session", "player", "round"]
    assert losses[keys].equals(decisions[keys])
    np.testing.assert_allclose(losses["choice"], np.log1p(np.exp(np.where(decisions["choice"], 0.8, -0.8))))
    expected = -cd.ddm.logpdf(decisions["rt"], decisions["choice"], **parameters)
    np.testing.assert_allclose(losses["joint"], expected)


def test_a_timeout_has_a_joint_loss_and_no_choice_loss(build_table):
    table = build_table()
    experiment = cd.Experiment(table, cd.Game(7, 0, 10, 0), time_limit=2)
    losses = cd.scoring.compute_decision_losses(cd.published(lapse=0.01), experiment)
    assert losses["choice"].isna().tolist() == (table.query("round > 1")["rt"] >= 2).tolist()
    assert np.isfinite(losses["joint"]).all()


def test_interval_width_depends_on_group_count():
    means = np.random.default_rng(0).normal(size=200)
    interval = cd.scoring.mean_interval(means.repeat(30), np.arange(200).repeat(30))
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * means.std() / 200**0.5, rel=0.1)
    with pytest.raises(ValueError, match="NaN"):
        cd.scoring.mean_interval([1, np.nan], [1, 2])


def test_replay_scores_at_their_extremes():
    demo = cd.load("demo")
    identical_scores = cd.scoring.replay_scores(
        pd.concat(demo.table.assign(run=run) for run in range(2)), demo
    )
    assert identical_scores["earnings_ks"] == identical_scores["cooperation_rmse"] == 0
    assert identical_scores["share_sd"] == pytest.approx(identical_scores["people_share_sd"])
    all_cooperate_scores = cd.scoring.replay_scores(demo.table.assign(run=0, choice=1, payoff=1000), demo)
    assert (all_cooperate_scores["earnings_ks"], all_cooperate_scores["share_sd"]) == (1, 0)


def test_published_model_replay_scores_on_experiment_2(real_data):
    test = cd.load("madrid-exp2")
    scores = cd.scoring.replay_scores(cd.simulate(cd.published(), test.design, runs=50), test)
    assert scores[["earnings_ks", "cooperation", "share_sd"]].tolist() == pytest.approx(
        [0.53, 0.29, 0.08], abs=0.025
    )
