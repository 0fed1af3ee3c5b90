from dataclasses import replace

import networkx as nx

import coopddm_lib as cd
from coopddm_lib.inference.hamiltonian import MIN_THREADED_ROWS
from coopddm_lib.publishing import prefetch
from coopddm_lib.report.checks import compute_held_out_scores


def prepare_study(player_count, rounds):
    network = nx.disjoint_union_all([nx.complete_graph(2)] * (player_count // 2))
    design = cd.Design(cd.Game(7, 0, 10, 0), network, rounds)
    experiment = cd.as_experiment(cd.simulate(cd.published(lapse=0.01), design), design, "class")
    return cd.report.prepare_study(experiment, model=cd.Model(v="last_share"))


def test_the_report_finds_every_prefetched_result_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COOPDDM_CACHE", str(tmp_path))
    prefetch.prefetch_results(prepare_study(20, 12))
    entries = set(tmp_path.glob("*.pickle"))
    assert len(entries) > 3

    study = replace(prepare_study(20, 12), call=cd.page.cached)
    compute_held_out_scores(study)
    assert cd.report.compare_with_forecast(study).files and cd.report.forecast_scenarios(study).files
    assert set(tmp_path.glob("*.pickle")) == entries


def test_nothing_is_prefetched_unless_a_core_is_idle(monkeypatch):
    small, large = prepare_study(4, 3), prepare_study(MIN_THREADED_ROWS // 10, 10)
    monkeypatch.setattr(prefetch, "count_cores", lambda: 2)
    assert prefetch.create_prefetch_thread(small).daemon
    assert prefetch.create_prefetch_thread(large) is None
    monkeypatch.setattr(prefetch, "count_cores", lambda: 1)
    assert prefetch.create_prefetch_thread(small) is None
