"""The sections that need no model: the data as read, and what people did."""

import re
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..experiment import Experiment
from ..models.clusters import encode_clusters
from . import figures
from .formatting import (
    format_count,
    format_estimate,
    format_number,
    format_payoffs,
    format_range,
    join_words,
    quote_label,
)
from .sections import Figure, Section, Table
from .study import Study
from .treatments import list_pooled_columns

FAST_RT = 0.2  # Seconds.
MAX_LISTED_SESSIONS, MAX_LISTED_GAMES, MAX_LISTED_COLUMNS = 60, 3, 6
# The notes that belong in the summary: other payoffs than those given, an undeclared time limit, omitted sessions.
_SUMMARY_NOTE = re.compile(r"(?is)payoffs.* differ|^Times stop |^(?=.*\bsession)(?=.*left out)")


def describe_data(study: Study, files: Sequence[str] = ()) -> Section:
    """Describe the data as they were read, by session, with every note of the reader.

    Parameters
    ----------
    study : Study
        The experiment and its settings.
    files : sequence of str
        The paths of the data files, to name them.

    Returns
    -------
    Section
        It saves ``decisions.csv``.
    """
    experiment, table = study.experiment, study.experiment.table
    shares = table.groupby(["session", "player"])["choice"].mean()
    names = [Path(path).name for path in files]
    overview = {
        **{
            f"File {number}": name
            for number, name in enumerate(names if len(set(names)) == len(names) else files, 1)
        },
        "Sessions": f"{table['session'].nunique():,}",
        "Players": f"{len(shares):,}",
        "Rounds": f"{table['round'].max():,}",
        "Co-players of each": format_range(table["n_coplayers"]),
        "Payoffs R, S, T, P": _format_games(experiment, slice(None)),
        "Decisions": f"{len(table):,}",
        "Without a time": f"{table['rt'].isna().sum():,}",
        "Fastest, median and slowest (s)": ", ".join(
            format_number(rt, 2) for rt in table["rt"].quantile([0, 0.5, 1])
        ),
        "Players who never cooperate": f"{(shares == 0).sum():,}",
        "Players who always do": f"{(shares == 1).sum():,}",
    }
    frame = pd.DataFrame(overview.items(), columns=["What", "As read"])
    section = Section(
        [Table("data", frame, f"The experiment {experiment.label}.")], files={"decisions.csv": table}
    )
    if table["session"].nunique() > 1:
        section.items.append(_tabulate_sessions(study))

    notes = list(experiment.notes)
    section.findings += filter(_SUMMARY_NOTE.search, notes)
    if others := [game for game in experiment.games if not game.T > game.R > game.P >= game.S]:
        section.findings.append(
            f"The payoffs R, S, T, P = {format_payoffs(astuple(others[0]))} are not a Prisoner's Dilemma, which has "
            "T > R > P ≥ S."
        )
    if fast_count := (table["rt"] < FAST_RT).sum():
        notes.append(
            f"Responses under {FAST_RT} s: {fast_count:,}. They are kept, and the model allows for lapses."
        )
    if notes:
        section.items += ["What was assumed, converted or left out in reading:", notes]
    section.methods += [
        f"The data are {_describe_size(experiment)}.",
        *(note for note in notes if "left out" in note),
    ]
    return section


def describe_behaviour(study: Study) -> Section:
    """Describe cooperation and response times, by condition if there is a treatment.

    Parameters
    ----------
    study : Study
        The experiment and its settings.

    Returns
    -------
    Section
        With a treatment it saves ``treatments.csv``.
    """
    experiment, table, conditions = study.experiment, study.experiment.table, study.conditions
    section, summary = Section(), summarize_conditions(study)
    opening = f"In {_describe_size(experiment)}, {'simulated players' if experiment.simulated else 'people'} cooperated"
    if study.treatment:
        section.files["treatments.csv"] = summary
        section.items.append(_tabulate_conditions(study, summary))
        labels = summary["treatment"].map(quote_label)
        rates = join_words(summary["cooperation"].map("{:.0%}".format) + " under " + labels)
        finding = f"{opening} at a rate of {rates}."
        if len(timed := summary.dropna(subset="median_rt")):
            times = join_words(timed["median_rt"].map("{:.2f} s".format) + " under " + labels[timed.index])
            finding += f" The median recorded time was {times}."
        if len(late := summary[summary["timeouts"] > 0]):
            rates = join_words(
                (late["timeouts"] / late["decisions"]).map("{:.1%}".format) + " under " + labels[late.index]
            )
            finding += f" Time-outs were {rates}; any choice recorded for them counts in these rates."
    else:
        row = summary.iloc[0]
        finding = (
            f"{opening} at a rate of {row['cooperation']:.0%}: {row['first_round']:.0%} in the first round and "
            f"{row['last_round']:.0%} in the last."
        )
        if experiment.timed:
            finding += f" The median recorded time was {row['median_rt']:.2f} s."
        if pooled := list_pooled_columns(table)[:MAX_LISTED_COLUMNS]:
            finding += f" This report pools over {join_words(map(quote_label, pooled))} (see --treatment)."
    section.findings.append(finding)
    section.items.append(
        Figure(
            "cooperation",
            figures.plot_cooperation(figures.summarize_rounds(table, conditions)),
            f"Cooperation by round{' and treatment' * bool(study.treatment)}.",
            "Lines of the share of players who cooperate in each round.",
        )
    )
    timed_decisions = table.assign(rt=experiment.positive_rt, condition=conditions).dropna(
        subset=["choice", "rt"]
    )
    if len(timed_decisions):
        section.items.append(
            Figure(
                "response_times",
                figures.plot_response_times(timed_decisions),
                "Recorded response times, on a log scale. A cliff or a spike on the right suggests a time limit, and a "
                "spike on the left suggests clicking through.",
                "Histograms of response times for cooperation and for defection.",
            )
        )
    return section


def summarize_conditions(study: Study) -> pd.DataFrame:
    """Return a row per condition, with a cluster-robust 95% t interval for its share of cooperative choices."""
    experiment, table = study.experiment, study.experiment.table
    table = table.assign(
        unit=encode_clusters(experiment, [get_coarsest_unit(study)]).codes,
        timeout=experiment.timeouts,
    )
    rows = []
    for label, decisions in table.groupby(study.conditions, observed=True):
        chosen = decisions.dropna(subset="choice")
        share, unit_count = chosen["choice"].mean(), chosen["unit"].nunique()
        margin = np.nan
        if unit_count > 1:
            residuals = (chosen["choice"] - share).groupby(chosen["unit"]).sum()
            margin = stdtrit(unit_count - 1, 0.975) * np.sqrt(unit_count) * residuals.std() / len(chosen)
        rounds = chosen["round"]
        rows.append(
            {
                "treatment": label,
                "sessions": decisions["session"].nunique(),
                "players": len(decisions[["session", "player"]].drop_duplicates()),
                "decisions": len(decisions),
                "cooperation": share,
                "low": np.clip(share - margin, 0, 1),
                "high": np.clip(share + margin, 0, 1),
                "first_round": chosen["choice"][rounds == rounds.min()].mean(),
                "last_round": chosen["choice"][rounds == rounds.max()].mean(),
                "median_rt": decisions["rt"].dropna().median(),
                "timeouts": decisions["timeout"].sum(),
            }
        )
    return pd.DataFrame(rows)


def get_coarsest_unit(study: Study) -> str:
    """Return the grouping with the fewest clusters among those that replicate a treatment factor."""
    return (
        min(study.treatment.factors, key=lambda factor: factor.unit_count).unit
        if study.treatment
        else "player"
    )


def _format_games(experiment: Experiment, rows: np.ndarray | slice) -> str:
    """Return the distinct payoff matrices of ``rows``, or their number if there are many."""
    game = experiment.get_game(rows)
    matrices = np.unique(np.column_stack(np.broadcast_arrays(game.R, game.S, game.T, game.P)), axis=0)
    return (
        "; ".join(map(format_payoffs, matrices))
        if len(matrices) <= MAX_LISTED_GAMES
        else f"{len(matrices):,} matrices"
    )


def _describe_size(experiment: Experiment) -> str:
    table = experiment.table
    player_count = len(table[["session", "player"]].drop_duplicates())
    return (
        f"{format_count(len(table), 'decision')} by {format_count(player_count, 'player')} in "
        f"{format_count(table['session'].nunique(), 'session')}"
    )


def _format_time_limits(experiment: Experiment, rows: np.ndarray) -> str:
    limits = np.unique(experiment.time_limits[rows])
    return (
        join_words(["none" if np.isinf(limit) else f"{limit:g}" for limit in limits], "or")
        if len(limits) < 4
        else "various"
    )


def _tabulate_sessions(study: Study) -> Table:
    experiment, table, conditions, rows = study.experiment, study.experiment.table, study.conditions, []
    sessions = table.groupby("session").indices
    for session, indices in list(sessions.items())[:MAX_LISTED_SESSIONS]:
        decisions = table.iloc[indices]
        rows.append(
            {
                "Session": str(session),
                **({"Treatment": "; ".join(conditions.iloc[indices].unique())} if study.treatment else {}),
                "Players": f"{decisions['player'].nunique():,}",
                "Rounds": f"{decisions['round'].nunique():,}",
                "Cooperation (%)": format_number(100 * decisions["choice"].mean(), 0),
                "R, S, T, P": _format_games(experiment, indices),
                "Limit (s)": _format_time_limits(experiment, indices),
            }
        )
    scope = (
        "The sessions"
        if len(rows) == len(sessions)
        else f"The first {len(rows)} of the {len(sessions):,} sessions"
    )
    return Table(
        "sessions", pd.DataFrame(rows), f"{scope}, with the payoffs and time limits that the analysis uses."
    )


def _tabulate_conditions(study: Study, summary: pd.DataFrame) -> Table:
    estimates = summary.rename(columns={"cooperation": "mean"}).apply(format_estimate, axis=1, scale=100)
    columns = {
        "Treatment": summary["treatment"],
        **{name.title(): summary[name].map("{:,}".format) for name in ("sessions", "players", "decisions")},
        "Cooperation (%)": estimates,
    }
    if study.experiment.timed:
        columns["Median time (s)"] = summary["median_rt"].apply(format_number, decimals=2)
    if summary["timeouts"].any():
        columns["Time-outs"] = summary["timeouts"].map("{:,}".format)
    caption = (
        "Observed behaviour by treatment. The 95% intervals are clustered by "
        f"{get_coarsest_unit(study)}, and need two or more."
    )
    return Table("treatments", pd.DataFrame(columns), caption)
