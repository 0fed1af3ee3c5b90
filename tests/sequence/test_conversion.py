from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coopddm_lib as cd

seq = cd.sequence


@pytest.fixture(scope="module")
def ragged():
    """The demo without times, in shuffled order, with drop-outs and missing choices."""
    demo, rng = cd.load("demo"), np.random.default_rng(0)
    table = demo.table.drop(columns="rt")
    last_rounds = table.groupby(["session", "player"]).ngroup() % 13 + 3
    table = table.assign(choice=table["choice"].mask(rng.random(len(table)) < 0.1))
    return cd.Experiment(table[table["round"] <= last_rounds].sample(frac=1, random_state=0), demo.game)


def build_experiment(**columns):
    table = pd.DataFrame({"session": 1, "n_coplayers": 4, "n_cooperating": 1} | columns)
    return cd.Experiment(table, cd.Game(R=5, S=0, T=8, P=1))


def test_gaps_and_padding_repeat_the_last_value_and_are_not_scored():
    experiment = build_experiment(
        player=list("aaaabbb"),
        round=[1, 2, 3, 5, 2, 3, 4],
        choice=[1, np.nan, 0, 1, np.nan, 1, 1],
        n_cooperating=[1, 2, np.nan, 4, np.nan, 0, 3],
    )
    data = seq.as_trajectories(experiment)
    assert data.choice.tolist() == [[1, 1, 0, 0, 1], [0, 1, 1, 1, 1]]
    assert data.scored.tolist() == [[False, True, False, True], [False, True, False, False]]
    assert data.feedback["other"].tolist() == [[0.25, 0.5, 0.5, 0.5, 1], [0.5, 0, 0.75, 0.75, 0.75]]
    assert data.about.loc[1, ["player", "round", "r1", "r2"]].tolist() == ["b", 2, 0.5, 0.625]


def test_supergames_are_rows_and_a_subset_keeps_its_history():
    experiment = build_experiment(
        player=1, round=range(1, 7), choice=[1, 0, 0, 1, 1, 0], supergame=[1, 1, 2, 2, 2, 3]
    )
    assert seq.as_trajectories(experiment).choice.tolist() == [[1, 0, 0], [0, 1, 1]]
    late = seq.as_trajectories(experiment.subset(experiment.table["round"] == 5))
    assert (late.choice.tolist(), late.scored.tolist()) == ([[0, 1, 1]], [[False, True]])


def test_split_keeps_groups_whole_or_sessions_if_players_change_groups():
    table = pd.MultiIndex.from_product([range(5), range(4), [1, 2]], names=["session", "player", "round"])
    table = table.to_frame(index=False).assign(choice=1)
    fixed = seq.as_trajectories(build_experiment(**table.assign(group=table["player"] // 2)))
    assert np.bincount(fixed.group).tolist() == [2] * 10
    groups = np.where(table["round"] == 1, table["player"] // 2, table["player"] % 2)
    train, test = seq.as_trajectories(build_experiment(**table.assign(group=groups, group_round=1))).split()
    assert len(test) == 4
    assert set(train.about["session"]).isdisjoint(test.about["session"])


def test_scores_match_a_direct_count_of_the_table(ragged):
    known = ragged.table.dropna(subset="choice").sort_values("round")
    previous = known.groupby(["session", "player"])["choice"].shift().dropna()
    targets = known.loc[previous.index, "choice"]
    predictions = {name: model.predict(ragged) for name, model in seq.baselines(ragged).items()}
    scores = seq.score(predictions, ragged)["mean"]
    assert scores["Base rate", "MSE"] == pytest.approx(targets.var(ddof=0))
    assert scores["Repeat last", "accuracy"] == pytest.approx((targets == previous).mean())
    assert seq.calibration(predictions, ragged).groupby("model")["n"].sum().eq(len(targets)).all()
    by_step = seq.by_step({"people": seq.as_trajectories(ragged).targets}, ragged)
    assert by_step["mean"].tolist() == pytest.approx(targets.groupby(known["round"]).mean().tolist())


def test_padding_does_not_affect_training(ragged):
    data = seq.as_trajectories(ragged)
    is_padding = np.insert(data.scored[:, ::-1].cumsum(axis=1)[:, ::-1] == 0, 0, False, axis=1)
    flipped = replace(data, choice=data.choice ^ is_padding)

    def predict_all(train):
        networks = seq.strongest(train, epochs=1, trees=3)
        return [model.predict(ragged) for model in [*seq.baselines(train).values(), networks]]

    np.testing.assert_allclose(predict_all(ragged), predict_all(flipped), atol=1e-6)


def test_unsupported_data_raise(ragged):
    with pytest.raises(ValueError, match="no choice that follows"):
        seq.baselines(build_experiment(player=[1, 2], round=1, choice=1))
    with pytest.raises(ValueError, match="one value for each player"):
        seq.as_trajectories(ragged, by="round")
    with pytest.raises(ValueError, match="train_players"):
        seq.roll_out(seq.baselines(ragged)["Base rate"], ragged)


def test_the_choice_of_a_timeout_is_an_input_and_is_not_scored():
    experiment = build_experiment(player=1, round=[1, 2, 3], choice=[0, 1, 0], rt=[1.2, np.nan, 1.7])
    assert seq.as_trajectories(experiment).scored.tolist() == [[True, True]]
    data = seq.as_trajectories(replace(experiment, time_limit=3))
    assert (data.choice.tolist(), data.scored.tolist()) == ([[0, 1, 0]], [[False, True]])
