"""The experiment beside the cross-study model's forecast and Madrid's players, and forecasts under other rules."""

import os
from dataclasses import astuple, replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pooch

from ..datasets import catalog
from ..design import Design
from ..experiment import Experiment
from ..features import Conditions
from ..forecasting import forecast_cooperation
from ..game import Game
from ..models.cross_study import get_packaged_estimate
from . import figures
from .formatting import format_count, format_estimate, format_payoffs, join_words, quote_label
from .sections import Figure, Section, Table, build_section
from .study import Study, format_scope

GROUP_COUNT = 8  # Enough that a reshuffle gives new co-players.
MAX_COPLAYERS, MAX_ROUNDS = 30, 1000
MADRID_FILES = ("madrid/data_exp1.txt", "madrid/times_exp1_rand.dat")
MAX_ADDED_EXTRAPOLATION = 0.6  # In SDs between experiments, as Estimate.measure_extrapolation gives it.
NO_CHANGE = "No change"


def compare_with_forecast(study: Study) -> Section:
    """Set each condition beside the forecast from its rules alone, and beside Madrid's Experiment 1.

    Madrid's data are shown only if they are already on this machine, so a report downloads nothing.

    Parameters
    ----------
    study : Study
        The experiment and its settings.

    Returns
    -------
    Section
        It saves ``forecast.csv``.
    """
    with build_section("the forecast from the rules") as section:
        experiment, conditions, rows, curves = study.experiment, study.conditions, [], []
        for label in conditions.cat.categories:
            subset = experiment.subset(conditions == label)
            design = build_typical_design(subset)
            forecast = study.call(forecast_cooperation, design, seed=study.seed)
            curves.append(forecast.by_round.rename(columns={"mean": "share"}).assign(condition=label))
            rows.append(
                {
                    "treatment": label,
                    "rules": describe_design(design),
                    "observed": subset.table["choice"].mean(),
                    **{name: getattr(forecast, name) for name in ("mean", "low", "high")},
                    "extrapolated_levers": ", ".join(forecast.extrapolated_levers),
                }
            )
        summary = section.files["forecast.csv"] = pd.DataFrame(rows)
        table = experiment.table
        if study.treatment and any(factor.is_within for factor in study.treatment.factors):
            by_player = table.groupby(["session", "player", conditions], observed=True)
            table = table.assign(round=by_player["round"].rank().astype(int))
        series = {"Data": figures.summarize_rounds(table, conditions), "Forecast": pd.concat(curves)}
        caption = "Cooperation by round in each treatment" if study.treatment else "Cooperation by round"
        caption += ", beside the forecast from the rules alone, with its 95% predictive interval."
        if (madrid := load_madrid_if_present()) is not None:
            curve = madrid.table.groupby("round")["choice"].mean().loc[: series["Data"]["round"].max()]
            series["Madrid"] = pd.concat(
                curve.reset_index(name="share").assign(condition=label) for label in conditions.cat.categories
            )
            caption += (
                " Madrid is Experiment 1 of Grujić et al. (2010), who set other rules: "
                f"{describe_design(build_typical_design(madrid))}."
            )
        estimates = summary.apply(format_estimate, axis=1, scale=100)
        columns = {
            **({"Treatment": summary["treatment"]} if study.treatment else {}),
            "Rules": summary["rules"],
            "Observed (%)": (100 * summary["observed"]).map("{:.0f}".format),
            "Forecast (%)": estimates,
        }
        section.items += [
            Figure(
                "forecast",
                figures.plot_curves(series),
                caption,
                "Observed and forecast cooperation by round.",
            ),
            Table(
                "forecast",
                pd.DataFrame(columns),
                "Forecasts with 95% predictive intervals. They see only these typical rules, and assume that players "
                "did not know when the game would end.",
            ),
        ]
        positions = np.select(
            [summary["observed"] < summary["low"], summary["observed"] > summary["high"]],
            ["below", "above"],
            "within",
        )
        statements = (
            f"{position} the 95% predictive interval of {row['low']:.0%} to {row['high']:.0%}"
            + format_scope(study, row["treatment"])
            for position, (_, row) in zip(positions, summary.iterrows(), strict=True)
        )
        section.findings.append(
            "Beside the book's forecast for these payoffs, group size and matching, with an end that players do not "
            "know, cooperation is "
            f"{join_words(statements)}."
            + " These rules lie outside the forecast's evidence, which widens the interval."
            * any(summary["extrapolated_levers"])
        )
        section.methods.append(
            f"Forecasts come from a multilevel model of {get_packaged_estimate().trained_on}."
        )
    return section


def forecast_scenarios(study: Study) -> Section:
    """Forecast a new experiment with one rule changed, calibrated by the reference condition.

    A change is offered only if it stays in or close to the range of the cross-study evidence.

    Parameters
    ----------
    study : Study
        The experiment and its settings.

    Returns
    -------
    Section
        It saves ``what_ifs.csv``.
    """
    with build_section("the what-ifs") as section:
        label = study.conditions.cat.categories[0]
        baseline = study.experiment.subset(study.conditions == label)
        design, observed = build_typical_design(baseline), baseline.table["choice"].mean()
        scenarios, unsupported = list_scenarios(design)
        forecasts = {
            name: study.call(forecast_cooperation, scenario, baseline, study.seed)
            for name, scenario in {NO_CHANGE: design, **scenarios}.items()
        }
        levels = pd.DataFrame(
            [(forecast.mean, forecast.low, forecast.high) for forecast in forecasts.values()],
            pd.Index(list(forecasts), name="scenario"),
            ["mean", "low", "high"],
        )
        section.files["what_ifs.csv"] = (
            levels.add_prefix("cooperation_").join((levels - observed).add_prefix("change_")).reset_index()
        )
        rows = (100 * levels).assign(
            quantity=levels.index,
            condition="",
            title="Cooperation in a new experiment (%)",
            observed=100 * observed,
        )
        scope = format_scope(study, label)
        section.items.append(
            Figure(
                "what_ifs",
                figures.plot_intervals(rows, zero=False),
                f"Forecasts for a new experiment with one rule changed, with 95% predictive intervals. The tick is the "
                f"{observed:.0%} observed{scope}, with {describe_design(design)}.",
                "A point with an interval for the forecast cooperation in each scenario.",
            )
        )
        if extrapolated := [name for name, forecast in forecasts.items() if forecast.extrapolated_levers]:
            section.items.append(
                f"Extrapolated, and so with a wider interval: {join_words(map(quote_label, extrapolated))}."
            )
        if unsupported:
            section.items.append(
                f"Too far outside the evidence to forecast: {join_words(map(quote_label, unsupported))}."
            )
        if scenarios:
            changed = levels.drop(index=NO_CHANGE)
            name = (changed["mean"] - levels.loc[NO_CHANGE, "mean"]).abs().idxmax()
            estimates = levels.apply(format_estimate, axis=1, scale=100, unit="%")
            section.findings.append(
                f"Of {format_count(len(scenarios), 'change')} of rules with evidence from other experiments, "
                f"{quote_label(name)} is forecast to matter most: cooperation of {estimates[name]} in a new "
                f"experiment, against {estimates[NO_CHANGE]} in a replication{scope} (95% predictive intervals)."
            )
    return section


def build_typical_design(experiment: Experiment) -> Design:
    """Return a design with the commonest payoffs of ``experiment``, and its median group size, length and matching."""
    table, conditions = experiment.table, Conditions.from_experiment(experiment)
    payoffs = np.column_stack(np.broadcast_arrays(*astuple(experiment.get_game(slice(None)))))
    matrices, counts = np.unique(payoffs, axis=0, return_counts=True)
    coplayer_count = max(1, round(table["n_coplayers"].median()))
    rounds = max(2, round(table.groupby(["session", "player"], observed=True).size().median()))
    if coplayer_count > MAX_COPLAYERS or rounds > MAX_ROUNDS:
        raise ValueError(
            f"With {coplayer_count:,} co-players and {rounds:,} rounds, the game is far beyond the evidence. The "
            f"limits are {MAX_COPLAYERS} and {MAX_ROUNDS:,}."
        )
    design = Design(Game(*matrices[counts.argmax()].tolist()), _build_groups(coplayer_count + 1), rounds)
    match_length = round(rounds / (1 + conditions.restart_rate * (rounds - 1)))
    if match_length >= rounds:
        return design
    if conditions.has_supergames:
        return replace(design, supergame_lengths=match_length, reshuffle_every="supergame")
    return replace(design, reshuffle_every=match_length)


def list_scenarios(design: Design) -> tuple[dict[str, Design], list[str]]:
    """Return the changes of ``design`` that the evidence covers, by name, and the names of the others."""
    game, is_pair = design.get_game(1), _count_coplayers(design) == 1
    candidates = {}
    if design.reshuffle_every != 1:
        candidates["New co-players every round"] = replace(design, reshuffle_every=1, supergame_lengths=None)
    if design.reshuffle_every:
        candidates["Fixed co-players"] = replace(design, reshuffle_every=None, supergame_lengths=None)
    step = (game.R - game.P) / 4
    for verb, reward in ("raised", game.R + step), ("lowered", game.R - step):
        if reward < game.T and reward - game.P <= game.T - game.S:
            candidates[f"R {verb} to {reward:g}"] = replace(design, game=replace(game, R=reward))
    candidates["Groups of 5" if is_pair else "Pairs"] = replace(
        design, network=_build_groups(5 if is_pair else 2)
    )
    if is_pair and design.reshuffle_every != 1:  # No larger group in the evidence knew its last round.
        candidates["A known last round"] = replace(design, horizon_known=True)

    estimate = get_packaged_estimate()
    excesses = estimate.measure_extrapolation(Conditions.from_design(design))
    supported = {
        name: candidate
        for name, candidate in candidates.items()
        if all(
            excess <= excesses.get(lever, 0) + MAX_ADDED_EXTRAPOLATION
            for lever, excess in estimate.measure_extrapolation(Conditions.from_design(candidate)).items()
        )
    }
    return supported, [name for name in candidates if name not in supported]


def describe_design(design: Design) -> str:
    """Return the rules of a result of ``build_typical_design`` in words."""
    interval = design.supergame_lengths or design.reshuffle_every
    matching = (
        "fixed" if not interval else "new every round" if interval == 1 else f"new every {interval} rounds"
    )
    return (
        f"R, S, T, P = {format_payoffs(astuple(design.get_game(1)))}; {design.rounds:,} rounds; "
        f"{format_count(_count_coplayers(design), 'co-player')}, {matching}"
    )


def load_madrid_if_present() -> Experiment | None:
    """Return Madrid's Experiment 1, or None if loading it would need a download."""
    directory = (
        os.environ.get("COOPDDM_DATA") or os.environ.get("COOPDDM_DOWNLOADS") or pooch.os_cache("coopddm")
    )
    is_present = all((Path(directory).expanduser() / name).is_file() for name in MADRID_FILES)
    return catalog.load("madrid-exp1") if is_present else None


def _build_groups(size: int) -> nx.Graph:
    return nx.disjoint_union_all([nx.complete_graph(size)] * GROUP_COUNT)


def _count_coplayers(design: Design) -> int:
    return len(design.players) // GROUP_COUNT - 1
