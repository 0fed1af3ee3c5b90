import math

import numpy as np
import pytest

import coopddm_lib as cd


def test_only_flagged_rows_are_censored(clean_table, read_experiment):
    table = clean_table.assign(timed_out=np.where(clean_table.index == 2, "yes", "no"))
    table.loc[[2, 8], "rt"] = 10, np.nan
    experiment = read_experiment(table, time_limit=10)
    np.testing.assert_array_equal(experiment.signed_rt[[2, 8]], [10, np.nan])
    np.testing.assert_array_equal(experiment.table["choice"], clean_table["choice"].mask(table.index == 2))
    assert experiment.table["n_cooperating"].equals(read_experiment(clean_table).table["n_cooperating"])


def test_a_session_without_times_is_not_censored(clean_table, read_experiment):
    table = clean_table.assign(
        rt=clean_table["rt"].mask((clean_table["session"] == "b") | (clean_table.index == 2))
    )
    experiment = read_experiment(table, time_limit=10)
    assert experiment.signed_rt[2] == 10 and np.isnan(experiment.signed_rt[36:]).all()


def test_a_limit_column_is_used_only_if_the_times_respect_it(clean_table, read_experiment):
    table = clean_table.assign(time_limit=clean_table["session"].map({"a": 0, "b": 10}))
    assert read_experiment(table).time_limits.tolist() == [np.inf] * 36 + [10] * 36
    assert np.isinf(read_experiment(table, time_limit=math.inf).time_limits).all()
    assert read_experiment(table.assign(time_limit=table["time_limit"] / 10)).time_limit is None


def build_cut_off_table(table, limits):
    rt = cd.ddm.sample(v=0.2, a=2.5, z=0.5, t0=0.3, size=len(table), seed=0)[1]
    return table.assign(rt=np.where(rt < limits, rt, np.nan))


@pytest.mark.parametrize("limits_by_arm", [(2, 2), (np.inf, 2), (3, 2)])
def test_times_that_are_clearly_cut_off_set_the_limit(build_table, read_experiment, limits_by_arm):
    table = build_table(40, 40).assign(arm=lambda rows: rows["group"] % 2)
    limits = np.take(limits_by_arm, table["arm"])
    table = build_cut_off_table(table, limits)
    experiment = read_experiment(table)
    np.testing.assert_array_equal(experiment.time_limits, limits)
    np.testing.assert_array_equal(experiment.timeouts, table["rt"].isna())
    assert sum("was taken as the time limit" in note for note in experiment.notes) == 1
    assert not read_experiment(table, time_limit=math.inf).timeouts.any()


@pytest.mark.parametrize("seed", range(10))
def test_times_that_are_missing_at_random_set_no_limit(build_table, read_experiment, seed):
    table = build_table(20, 20 + 5 * seed)
    rt = cd.ddm.sample(v=0.2, a=4, z=0.5, t0=0.3, size=len(table), seed=seed)[1]
    assert not read_experiment(table.assign(rt=np.where(table.index % 7, rt, np.nan))).timeouts.any()


def test_a_limit_with_few_times_near_it_is_only_advised(build_table, read_experiment):
    table = build_table(20, 24).assign(arm=lambda rows: rows["group"] % 2)
    table = build_cut_off_table(table, np.where(table["arm"], 2, np.inf))
    experiment = read_experiment(table)
    assert experiment.time_limit is None
    assert any("Times stop at 2 s where arm is 1" in note for note in experiment.notes)
    with pytest.raises(cd.ReadError) as caught:
        read_experiment(table.rename(columns={"rt": "time"}))
    assert caught.value.suggested_options["time_limit"] == cd.ByColumn("arm", {0: None, 1: 2})
