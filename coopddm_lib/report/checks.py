"""The history model: its fit, its held-out score, its posterior predictive checks and its replay."""

import numpy as np
import pandas as pd

from ..charts import estimates, games
from ..experiment import Experiment
from ..inference.baselines import baselines
from ..inference.fitting import fit
from ..models.specification import Model
from ..models.terms import format_level
from ..scoring import choice_scores, hold_out, mean_interval, predictive_checks, replay_scores
from ..simulation.games import simulate
from . import figures
from .formatting import format_estimate, format_number, join_words, quote_label
from .methods import describe_fit, describe_sampling
from .sections import Figure, Section, Table, build_section
from .study import Study, fit_model, format_scope, require_fit

_DECISION_COLUMNS = ["session", "player", "round", "choice", "payoff"]
_HELD_OUT_DRAW_COUNT = 200  # Predictions use only the posterior means.


def summarize_fit(study: Study) -> Section:
    """Fit the history model, and show its coefficients.

    Parameters
    ----------
    study : Study
        The experiment and its settings. Its ``history_fit`` is set.

    Returns
    -------
    Section
        It saves ``fit.nc``, ``coefficients.csv``, ``predictions.csv`` and any ``players.csv``.
    """
    with build_section("the history model and all that rests on it, for which there is no fit") as section:
        fitted = study.history_fit = fit_model(study, study.history_model)
        summary = fitted.summary()
        section.files = {
            "fit.nc": fitted,
            "coefficients.csv": summary.reset_index(),
            "predictions.csv": fitted.predict(study.experiment),
        }
        if len(effects := fitted.effects()):
            section.files["players.csv"] = effects
        section.items += [describe_sampling(fitted), list(fitted.notes)]
        treatment_columns = (
            {factor.column for factor in study.treatment.factors} if study.treatment else set()
        )
        names = [
            str(term)
            for term in fitted.model.terms
            if not {contrast.variable for contrast in term.contrasts} <= treatment_columns
        ]
        if names:
            caption = (
                "Coefficients of the history model on the scales of their links, with 95% intervals. To the right of "
                "zero, a term pulls towards cooperation (v), adds caution (a), starts nearer cooperation (z) or adds "
                "time (t0; st0 is its range between trials). x:y is a product."
            )
            if study.treatment:
                caption += (
                    " Its treatment terms are direct effects at equal history; they are in coefficients.csv."
                )
            chart = estimates.intervals({"Fit": summary.loc[names]})
            section.items.append(
                Figure("coefficients", chart, caption, "Points with intervals for the model's coefficients.")
            )
        if fitted.model.used:
            meanings = [(regressor.name, regressor.meaning) for regressor in fitted.model.used]
            section.items.append(
                Table("terms", pd.DataFrame(meanings, columns=["Term", "Meaning"]), "The history terms.")
            )
        section.methods += describe_fit(fitted, "history model", study.experiment)
    return section


def score_held_out(study: Study) -> Section:
    """Refit the history model without part of the data, and score it there against logistic regressions.

    Parameters
    ----------
    study : Study
        The experiment and its settings, after ``summarize_fit``.

    Returns
    -------
    Section
        It saves ``scores.csv``.
    """
    with build_section("the held-out test") as section:
        require_fit(study.history_fit)
        scores, description, gain = compute_held_out_scores(study)
        section.files["scores.csv"] = scores.rename(columns={"mean": "log_loss_above_ddm"}).reset_index()
        baseline_scores = scores.drop(index="DDM")
        columns = {
            "Model": scores.index,
            "Log loss": scores["log_loss"].apply(format_number, decimals=3),
            "Above the DDM": baseline_scores.apply(format_estimate, axis=1).reindex(
                scores.index, fill_value="0"
            ),
            "Right (%)": (100 * scores["accuracy"]).apply(format_number, decimals=0),
        }
        caption = (
            f"Scores on {description}. The 95% intervals are bootstrapped over players. Moody conditional cooperation "
            "reacts to the co-players' last moves, in a way that depends on one's own."
        )
        section.items.append(Table("scores", pd.DataFrame(columns), caption))
        best = baseline_scores["log_loss"].idxmin()
        low, high = baseline_scores.loc[best, ["low", "high"]]
        verdict = "beats" if low > 0 else "loses to" if high < 0 else "cannot be told from"
        section.findings.append(
            f"On held-out choices the history model, with a log loss of {scores.loc['DDM', 'log_loss']:.3f}, {verdict} "
            f"the best of {len(baseline_scores)} logistic regressions, {quote_label(best.lower())}, with "
            f"{scores.loc[best, 'log_loss']:.3f}. A coin scores {np.log(2):.3f}, and lower is better."
        )
        if gain is not None:
            section.items.append(
                "The regressions cannot predict times, so for those the baseline is one DDM for everyone, with no "
                f"history. The real choice and time are typically {format_estimate(gain)} times as likely under the "
                "history model as under that one."
            )
        section.methods.append(
            f"One-step-ahead predictions were scored on {description}, after an approximate refit to the rest."
        )
    return section


def check_predictions(study: Study) -> Section:
    """Compare choices and times with the history model's posterior predictive distribution, by condition.

    Parameters
    ----------
    study : Study
        The experiment and its settings, after ``summarize_fit``.

    Returns
    -------
    Section
        It saves ``checks.csv``.
    """
    with build_section("the posterior predictive checks") as section:
        experiment, count = study.experiment, study.replicate_count
        sampled = require_fit(study.history_fit).sample(experiment, runs=count, seed=study.seed)
        if study.treatment:
            checks = predictive_checks(sampled, experiment, study.treatment.column)
            checks = checks.rename_axis(["treatment", "statistic"]).reset_index()
            checks["treatment"] = list(map(format_level, checks["treatment"]))
        else:
            checks = predictive_checks(sampled, experiment).rename_axis("statistic").reset_index()
        section.files["checks.csv"] = checks
        parts = checks["statistic"].str.partition(": ")
        rows = checks[["mean", "low", "high"]].assign(
            observed=checks["people"],
            condition=checks.get("treatment", ""),
            quantity=parts[2],
            title=parts[0].map(
                {"cooperation": "Share of cooperative choices", "time (s)": "Response time (s)"}
            ),
        )
        section.items.append(
            Figure(
                "checks",
                figures.plot_intervals(rows, zero=False),
                f"The data (ticks) beside the mean and the 95% range of {count} replicates. “After C, with defectors” "
                "means that the player had just cooperated and most of their co-players had not.",
                "Rates of cooperation and response times in the data, each beside the model's interval.",
            )
        )
        misses = rows[~rows["observed"].between(rows["low"], rows["high"])]
        finding = (
            f"The history model reproduces {len(rows) - len(misses)} of {len(rows)} statistics of the data that it was "
            "fitted to, within the 95% range of its replicates."
        )
        if len(misses):
            lines = pd.Series(
                [
                    f"{checks['statistic'][index].replace(':', ',')}{format_scope(study, row['condition'])}: "
                    f"{row['observed']:.2f} in the data, {row['mean']:.2f} in the model"
                    for index, row in misses.iterrows()
                ],
                misses.index,
            )
            section.items += [
                "With much data even a small miss falls outside, so judge each by its size:",
                lines.tolist(),
            ]
            distances = (misses["observed"] - misses["mean"]).abs() / (misses["high"] - misses["low"])
            finding += f" Its clearest miss is {lines[distances.idxmax()]}."
        section.findings.append(finding)
    return section


def replay_games(study: Study) -> Section:
    """Let the history model's agents play the experiment in closed loop, and compare them with the data by condition.

    Parameters
    ----------
    study : Study
        The experiment and its settings, after ``summarize_fit``.

    Returns
    -------
    Section
        It saves ``replay.csv``.
    """
    with build_section("the replay") as section:
        fitted, experiment, count = require_fit(study.history_fit), study.experiment, study.replicate_count
        replay = simulate(fitted, experiment.design, runs=count, seed=study.seed)
        conditions = study.conditions
        if study.treatment:
            replayed_conditions = replay[study.treatment.column].cat.rename_categories(format_level)
        else:
            replayed_conditions = pd.Series(experiment.label, replay.index, dtype="category")
        replay = replay[["run", *_DECISION_COLUMNS]]
        scores = pd.DataFrame(
            {
                label: replay_scores(
                    replay[replayed_conditions == label], experiment.subset(conditions == label)
                )
                for label in conditions.cat.categories
            }
        ).T
        stacked = scores.stack().rename_axis(["treatment", "measure"]).reset_index(name="value")
        section.files["replay.csv"] = stacked if study.treatment else stacked.drop(columns="treatment")
        curves = {
            "Data": figures.summarize_rounds(experiment.table, conditions),
            "Agents": figures.summarize_rounds(replay, replayed_conditions, replay["run"]),
        }
        section.items += [
            Figure(
                "replay",
                figures.plot_curves(curves),
                f"The data and {count} replays. If the agents play like the people, the data's line stays in their "
                "band in about 19 rounds of 20.",
                "Cooperation by round in the data, over the mean and band of the replays.",
            ),
            Figure(
                "players",
                games.players(
                    {"Data": experiment.table[_DECISION_COLUMNS], "Agents": replay}, "share", bins=10
                ),
                f"How players differ{', over all treatments' * bool(study.treatment)}. Agents who are too much alike "
                "make one hump in the middle.",
                "Histograms of the share of rounds in which each player and each agent cooperates.",
            ),
        ]
        rates = join_words(
            f"{row['cooperation']:.0%} against the data's {row['people_cooperation']:.0%}"
            + format_scope(study, label)
            for label, row in scores.iterrows()
        )
        section.findings.append(
            f"Left to play alone, agents that were fitted to these same players cooperate at a rate of {rates}."
        )
        section.methods.append(
            f"The experiment was replayed {count} times in closed loop from each player's first move."
        )
    return section


def compute_held_out_scores(study: Study) -> tuple[pd.DataFrame, str, dict | None]:
    """Return the scores, a description of the held-out rows, and the likelihood ratio to a DDM without history."""
    return study.call(_refit_and_score, study.experiment, study.scored_model, study.seed)


def _refit_and_score(
    experiment: Experiment, model: Model, seed: int
) -> tuple[pd.DataFrame, str, dict | None]:
    split = hold_out(experiment, seed)
    training_fit = fit(split.train, model, draws=_HELD_OUT_DRAW_COUNT, seed=seed, approximate=True)
    predicted = training_fit.predict(experiment)
    scored = split.scored & predicted["p_cooperate"].notna()  # A covariate can be missing.
    scores = choice_scores({"DDM": training_fit, **baselines(split.train)}, experiment, scored)
    description = f"{scored.sum():,} decisions from {split.what}"
    if not experiment.timed:
        return scores, description, None
    pooled_fit = fit(split.train, Model(), draws=_HELD_OUT_DRAW_COUNT, seed=seed, approximate=True)
    gains = (predicted["log_density"] - pooled_fit.predict(experiment)["log_density"])[scored]
    gain = mean_interval(gains, experiment.table.loc[scored, ["session", "player"]])
    return scores, description, {name: np.exp(value) for name, value in gain._asdict().items()}
