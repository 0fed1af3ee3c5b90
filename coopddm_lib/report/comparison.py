"""Which DDM parameter a treatment moved, by cross-validating models over whole units."""

import pandas as pd

from ..scoring.cross_validation import cross_validate_models
from .descriptives import get_coarsest_unit
from .formatting import format_estimate, join_words, quote_label
from .models import TESTED_PARAMETERS, build_comparison_model
from .sections import Section, Table, build_section
from .study import Study
from .treatments import MIN_UNITS

FOLD_COUNT = 3


def compare_treatment_models(study: Study) -> Section:
    """Cross-validate models in which the treatment moves no parameter, one or all, holding out whole units.

    Parameters
    ----------
    study : Study
        The experiment and its settings.

    Returns
    -------
    Section
        With a treatment it saves ``comparison.csv``.
    """
    if not (study.treatment and study.treatment_model):
        return Section()
    with build_section("the comparison of treatment models") as section:
        model, treatment, unit = study.treatment_model, study.treatment, get_coarsest_unit(study)
        for factor in treatment.factors:
            label, count = min(factor.unit_counts.items(), key=lambda item: item[1])
            if count < MIN_UNITS:
                raise ValueError(
                    f"It holds out whole {factor.unit}s and needs {MIN_UNITS} for each treatment, and "
                    f"{quote_label(label)} has {count}."
                )
        parameters = [
            name
            for name in TESTED_PARAMETERS
            if name in model.links and (study.experiment.timed or name == "v")
        ]
        moved = {"no parameter": [], **{f"{name} only": [name] for name in parameters}}
        moved |= {join_words(parameters): parameters} if len(parameters) > 1 else {}
        models = {name: build_comparison_model(model, treatment, names) for name, names in moved.items()}
        scores = study.call(
            cross_validate_models, models, study.experiment, unit, folds=FOLD_COUNT, seed=study.seed
        )
        section.files["comparison.csv"] = scores.reset_index()
        deficits = scores.rename(columns={"difference": "mean"}).apply(format_estimate, axis=1)
        columns = {
            "The treatment moves": scores.index,
            "Held-out log density": scores["elpd"].map("{:,.1f}".format).str.replace("-", "−"),
            "Less the best": deficits.mask(scores.index == scores.index[0], "0"),
        }
        section.items.append(
            Table(
                "comparison",
                pd.DataFrame(columns),
                f"Predictions of {unit}s that a model was not fitted to, best first, with 95% intervals over {unit}s. "
                "Here v stands for v·a, the log odds of cooperating from a midway start.",
            )
        )
        section.findings.append(_state_comparison(scores, unit))
        section.methods.append(
            f"Models with the treatment on no parameter, on one and on all were compared by {FOLD_COUNT}-fold "
            f"cross-validation over whole {unit}s, with approximate fits and player intercepts on a and v only."
        )
    return section


def _state_comparison(scores: pd.DataFrame, unit: str) -> str:
    best, others = scores.index[0], scores.iloc[1:]
    opening = f"Held-out {unit}s are predicted best when the treatment moves {best}"
    rivals = others.index[~(others["high"] < 0)]
    if rivals.empty:
        return f"{opening}, and every other model tried is clearly worse."
    if len(rivals) == len(others):
        return f"Held-out {unit}s cannot tell apart the models in which the treatment moves no parameter, one or all."
    return f"{opening}, but that model cannot be told from the one with {join_words(map(quote_label, rivals), 'or')}."
