"""Which DDM parameter a treatment moved, as contrasts in natural units."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..models.fit import Fit
from . import figures
from .formatting import format_count, format_estimate, join_words, quote_label
from .methods import describe_fit, describe_sampling
from .models import TESTED_PARAMETERS
from .sections import Figure, Section, Table, build_section
from .study import Study, fit_model
from .treatments import Treatment, TreatmentFactor

FEW_UNITS = 5  # Per level. With fewer, the SD between units is largely its prior.
MAX_LEVELS_FOR_ALL_PAIRS = 3
# Each quantity's name, the factor on its values, and its unit.
QUANTITIES = {
    "v": ("drift v", 1, ""),
    "a": ("boundary separation a", 1, ""),
    "z": ("starting point z", 1, ""),
    "t0": ("non-decision time t0", 1, " s"),
    "p_cooperate": ("cooperation", 100, " points"),
    "median_rt": ("median time", 1, " s"),
}


def estimate_effects(study: Study) -> Section:
    """Fit the treatment model, and contrast the conditions in v, a, z, t0, cooperation and median time.

    Parameters
    ----------
    study : Study
        The experiment and its settings.

    Returns
    -------
    Section
        With a treatment it saves ``contrasts.csv``, ``treatment_coefficients.csv`` and ``treatment_fit.nc``.
    """
    if not (study.treatment and study.treatment_model):
        return Section(["No treatment was named or found, so there is nothing to compare."])
    with build_section("the treatment's effects, for which there is no fit") as section:
        fit = fit_model(study, study.treatment_model)
        contrasts = study.call(compute_contrasts, fit, study.treatment)
        section.files = {
            "contrasts.csv": contrasts,
            "treatment_coefficients.csv": fit.summary().reset_index(),
            "treatment_fit.nc": fit,
        }
        tested = contrasts[contrasts["evidence"].notna()]
        test_count = tested["quantity"].isin(TESTED_PARAMETERS).sum() or len(tested)
        for factor in study.treatment.factors:
            section.findings += _state_effects(
                fit, factor, tested[tested["factor"] == factor.column], test_count
            )
        if len(study.treatment.factors) > 1:
            section.findings.append(_state_interactions(fit, study.treatment))
        section.items += [
            *_present_contrasts(contrasts, study.treatment, test_count),
            describe_sampling(fit),
            list(fit.notes),
        ]
        section.methods += [
            *(_describe_assignment(factor) for factor in study.treatment.factors),
            *describe_fit(fit, "treatment model", study.experiment),
            "Contrasts are posterior differences in natural units, averaged over new players, groups and sessions. "
            f"To allow for {format_count(test_count, 'comparison')}, each side of a 95% interval was widened by the "
            "ratio of the Bonferroni-corrected to the uncorrected quantile of Student's t, with the degrees of "
            "freedom of the units that replicate the treatment.",
        ]
    return section


def compute_contrasts(fit: Fit, treatment: Treatment) -> pd.DataFrame:
    """Return ``Fit.estimate_contrasts`` for each ``factor`` and their combination, with the ``evidence`` of each test.

    The tests are each factor's pairs of levels, or with many levels only those with the reference. The DDM
    parameters of all tests form one family, and cooperation and median time one each.
    """
    frames = []
    for factor in treatment.factors:
        rows = fit.estimate_contrasts(factor.column).assign(
            factor=factor.column, dof=factor.degrees_of_freedom
        )
        reference = next(iter(factor.unit_counts))
        is_tested = (rows["kind"] == "difference") & (
            (rows["reference"] == reference) | (len(factor.unit_counts) <= MAX_LEVELS_FOR_ALL_PAIRS)
        )
        frames.append(rows.assign(is_tested=is_tested))
    if len(treatment.factors) > 1:
        cells = fit.estimate_contrasts([factor.column for factor in treatment.factors])
        frames.append(cells.assign(factor=treatment.column, is_tested=False))
    rows = pd.concat(frames, ignore_index=True)
    rows = rows[rows["quantity"].isin([*fit.model.links, "p_cooperate", "median_rt"])]
    tested = rows[rows["is_tested"] & rows["quantity"].isin(list(QUANTITIES))]
    families = tested["quantity"].mask(tested["quantity"].isin(TESTED_PARAMETERS), "parameters")
    rows = rows.join(adjust_intervals(tested, families.map(families.value_counts()), tested["dof"]))
    return rows[["factor", *rows.columns.drop(["factor", "dof", "is_tested"])]].reset_index(drop=True)


def adjust_intervals(
    estimates: pd.DataFrame, test_count: pd.Series | int, dof: pd.Series | int
) -> pd.DataFrame:
    """Return Bonferroni intervals for ``test_count`` tests, and the ``evidence`` that each estimate is not 0.

    The draws are too few for such extreme quantiles, so each side of the 95% interval is scaled as that of
    Student's t with ``dof`` degrees of freedom would be. Without a degree of freedom nothing is replicated.
    """
    is_replicated = np.greater(dof, 0)
    dof = np.where(is_replicated, dof, np.nan)
    ratio = stdtrit(dof, 1 - 0.025 / np.asarray(test_count)) / stdtrit(dof, 0.975)
    mean, low, high = (estimates[name] for name in ("mean", "low", "high"))
    adjusted_low, adjusted_high = mean + ratio * (low - mean), mean + ratio * (high - mean)
    evidence = np.select(
        [np.broadcast_to(~is_replicated, len(mean)), adjusted_low * adjusted_high > 0, low * high > 0],
        ["unreplicated", "clear", "weak"],
        "inconclusive",
    )
    return pd.DataFrame({"adjusted_low": adjusted_low, "adjusted_high": adjusted_high, "evidence": evidence})


def _describe_assignment(factor: TreatmentFactor) -> str:
    counts = join_words(f"{count:,} for {quote_label(label)}" for label, count in factor.unit_counts.items())
    design = "within players, and is replicated over" if factor.is_within else "between"
    return f"The treatment {quote_label(factor.column)} varies {design} {factor.unit}s ({counts})."


def _format_difference(row: pd.Series) -> str:
    _, scale, unit = QUANTITIES[row["quantity"]]
    return format_estimate(row, scale=scale, unit=unit, signed=True)


def _state_effects(fit: Fit, factor: TreatmentFactor, tested: pd.DataFrame, test_count: int) -> list[str]:
    """Return a finding for each pair of levels of ``factor`` in ``tested``."""
    findings = []
    for (level, reference), rows in tested.groupby(["level", "reference"], sort=False):
        counts = factor.unit_counts[level], factor.unit_counts[reference]
        design = (
            f"within players, over {factor.unit_count:,}"
            if factor.is_within
            else f"{counts[0]:,} against {counts[1]:,}"
        )
        pair = f"{quote_label(level)} against {quote_label(reference)} ({factor.column}; {design} {factor.unit}s)"
        if not factor.degrees_of_freedom:
            findings.append(
                f"{pair}: with one {factor.unit} for each treatment, its effect cannot be told from a chance "
                f"difference between {factor.unit}s, so no effect is claimed."
            )
            continue
        outcomes = rows[~rows["quantity"].isin(TESTED_PARAMETERS)]
        changes = [
            f"{QUANTITIES[row['quantity']][0]} differs by {_format_difference(row)}"
            for _, row in outcomes.iterrows()
        ]
        sentences = [f"{pair}: by the model, with 95% intervals, {join_words(changes)}."]
        if fit.scales.timed:
            sentences += _state_parameters(rows.drop(outcomes.index), test_count)
        else:
            sentences.append("Without response times, the DDM's parameters cannot be told apart.")
        if fit.model.used:
            sentences.append("The formulas have history terms, so these are direct effects at equal history.")
        if factor.has_fixed_order:
            sentences.append(
                "Everyone met the treatments in one order, so the differences include any effect of practice."
            )
        if min(counts) < FEW_UNITS:
            sentences.append(
                f"With so few {factor.unit}s, the intervals depend on the prior for the variation between them."
            )
        findings.append(" ".join(sentences))
    return findings


def _state_parameters(rows: pd.DataFrame, test_count: int) -> list[str]:
    """Return sentences on the DDM parameters of one contrast, by their ``evidence``."""
    changes = {
        evidence: join_words(
            f"the {QUANTITIES[row['quantity']][0]} by {_format_difference(row)}"
            for _, row in group.iterrows()
        )
        for evidence, group in rows.groupby("evidence")
    }
    correction = f"correcting for {format_count(test_count, 'comparison')}"
    sentences = [
        f"The treatment moved {changes['clear']}, which holds after {correction}."
        if "clear" in changes
        else f"No DDM parameter clearly moved, after {correction}."
    ]
    if "weak" in changes:
        sentences.append(f"Only without that correction does it appear to move {changes['weak']}.")
    if len(inconclusive := rows.loc[rows["evidence"] == "inconclusive", "quantity"]):
        sentences.append(
            f"The data leave the direction open for {join_words(inconclusive)}, "
            "which does not show that there is no effect."
        )
    return sentences


def _state_interactions(fit: Fit, treatment: Treatment) -> str:
    columns = {factor.column for factor in treatment.factors}
    terms = [
        term
        for term in fit.model.terms
        if len(columns & {contrast.variable for contrast in term.contrasts}) > 1
    ]
    opening = "Each factor's effects are averaged over the other factors."
    if not terms:
        return f"{opening} The formulas have no interaction between them."
    estimates = fit.summary().loc[list(map(str, terms))]
    dof = min(factor.unit_count for factor in treatment.factors) - np.prod(
        [len(factor.unit_counts) for factor in treatment.factors if not factor.is_within] or [1]
    )
    clear = estimates[adjust_intervals(estimates, len(terms), int(dof))["evidence"] == "clear"]
    correction = f"after correcting for {format_count(len(terms), 'interaction term')}"
    if clear.empty:
        return f"{opening} No interaction between them is clear {correction}."
    changes = (
        f"{name} = {format_estimate(row, signed=True)} on its {row['link']} scale"
        for name, row in clear.iterrows()
    )
    return f"{opening} They interact, {correction}: {join_words(changes)}."


def _present_contrasts(
    contrasts: pd.DataFrame, treatment: Treatment, test_count: int
) -> Sequence[Figure | Table]:
    rows = contrasts[contrasts["quantity"].isin(list(QUANTITIES))]
    names, scales, units = zip(*rows["quantity"].map(QUANTITIES), strict=True)
    titles = [
        name[0].upper() + name[1:] + (unit and f" ({unit.strip()})")
        for name, unit in zip(names, units, strict=True)
    ]
    limits = ["mean", "low", "high", "adjusted_low", "adjusted_high"]
    rows = rows.assign(title=titles, **rows[limits].mul(list(scales), axis=0))
    marks = rows["evidence"].map({"clear": " *"}).fillna("")
    prefixes = (rows["factor"] + ": ") if len(treatment.factors) > 1 else ""
    rows = rows.assign(
        text=rows.apply(format_estimate, axis=1) + marks,
        contrast=prefixes + rows["level"] + " − " + rows["reference"].fillna(""),
    )
    tested = rows[rows["evidence"].notna()]
    means = rows[(rows["kind"] == "mean") & (rows["factor"] == treatment.column)]

    def tabulate_estimates(selected: pd.DataFrame, key: str) -> pd.DataFrame:
        cells = selected.groupby(["title", key], sort=False)["text"].first().unstack(sort=False)
        return cells.rename_axis(index="Quantity", columns=None).reset_index(allow_duplicates=True)

    correction = f"correcting for {format_count(test_count, 'comparison')}"
    return [
        Figure(
            "contrasts",
            figures.plot_effects(tested),
            f"Differences between treatments. Thick lines are 95% intervals; thin lines are widened by {correction} of "
            "parameters, and for the number of contrasts in cooperation and time.",
            "Points with intervals for the differences between treatments, in a panel for each quantity.",
        ),
        Table(
            "contrasts",
            tabulate_estimates(tested, "contrast"),
            "Differences between treatments: posterior means with 95% intervals. An asterisk marks one whose corrected "
            "interval also excludes 0. Cooperation is in percentage points.",
        ),
        Table(
            "conditions",
            tabulate_estimates(
                means.replace({"title": {"Cooperation (points)": "Cooperation (%)"}}), "level"
            ),
            "The model's mean for new players under each treatment, from round 2 on, with 95% intervals. The median "
            "time is that without any time limit.",
        ),
    ]
