"""From a fitted model's predictions to the plan that a breeder reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phenoray.data.dataset import NO_NAME, Dataset, Environments, cross_names
from phenoray.models.predictor import Predictor
from phenoray.selection.eligibility import ROLES, Exclusions
from phenoray.selection.evidence import evidence, unmeasured
from phenoray.selection.grid_means import INTERVAL, grid_means
from phenoray.selection.plan import Plan, choose_plan
from phenoray.selection.request import Criteria, Request
from phenoray.selection.scores import (
    Method,
    equal_weights,
    parent_means,
    site_weights,
    traditional_scores,
)

_METHODS_IN_WORDS = {
    "predicted": "its predicted value",
    "parent-mean": "the average of its parents, each worth the mean prediction of its crosses",
    "progeny-mean": "the average of its parents, each worth the observed mean of its hybrids",
}


def recommend(
    request: Request,
    criteria: Criteria,
    predictor: Predictor,
    grid: Path,
    environments: Environments,
) -> Plan:
    """The plan from the Parquet predictions in `grid`, which cover `environments`."""
    data, places = predictor.data, environments.table
    names = list(ROLES) if data.has_crosses else ["genotype"]
    weights = (site_weights if request.weights == "sites" else equal_weights)(places)
    means = grid_means(grid, names, weights, set(criteria.traits.values()))
    candidates = means[means["trait"] == means["type"].map(criteria.traits)].reset_index(drop=True)

    unknown = (candidates["flag"] == "unknown parent").to_numpy()
    exclusions: Exclusions = {"with a parent that has neither trials nor markers": unknown}
    if isinstance(bounds := criteria.goal.aim, tuple):
        exclusions["outside the range"] = ~candidates["predicted"].between(*bounds).to_numpy()
    values = _values(request.score, criteria, candidates, candidates[~unknown], data)
    candidates = candidates.assign(value=values, score=criteria.goal.score(values))
    plan = choose_plan(candidates, request, data.parents, exclusions)

    others = _all_traits(plan.table, predictor, environments, weights, criteria.day)
    table = _plan_table(plan.table, names, data, others)
    if request.score == "predicted":
        table = table.drop(columns="score")
    choices = [
        f"Selected for {criteria}.",
        f"Predictions are averaged over {len(places):,} environments at "
        f"{places['site'].nunique():,} sites, with {request.weights} weighted equally.",
        *(
            [f"A cross is scored by {_METHODS_IN_WORDS[request.score]}."]
            if data.has_crosses
            else []
        ),
        *plan.choices,
        *_caveats(plan.table, data),
    ]
    return replace(plan, table=table, choices=choices)


def _values(
    method: Method, criteria: Criteria, candidates: pd.DataFrame, known: pd.DataFrame, data: Dataset
) -> pd.Series:
    """What each candidate is ranked by, in the trait's unit."""
    if method == "predicted":
        return candidates["predicted"]
    if method == "parent-mean":
        return parent_means(candidates, known, "predicted")
    # The paper's 0 is meant as the worst score. Where less is better it would be the best.
    without_progeny = 0.0 if criteria.goal.aim == "up" else np.nan
    return pd.concat(
        traditional_scores(crosses, data.trials, trait, without_progeny=without_progeny)
        for trait, crosses in candidates.groupby("trait")
    )


def _all_traits(
    chosen: pd.DataFrame,
    predictor: Predictor,
    environments: Environments,
    weights: pd.Series,
    day: int | None,
) -> pd.DataFrame:
    """A column per fitted trait. Predicting these few anew spares reading the rest of the grid."""
    if "female" in chosen:
        chosen = chosen.assign(genotype=cross_names(chosen["female"], chosen["male"]))
    genotypes = chosen.reindex(columns=["genotype", *ROLES, "type"], fill_value=NO_NAME)
    records = genotypes.merge(pd.DataFrame({"environment": weights.index}), how="cross")
    predicted = predictor.predict(records, environments, day=day)["predicted"].to_numpy()
    means = predicted.reshape(-1, len(chosen), len(weights)) @ weights.to_numpy()
    return pd.DataFrame(means.T, columns=predictor.model.traits)


def _plan_table(
    chosen: pd.DataFrame, names: list[str], data: Dataset, predictions: pd.DataFrame
) -> pd.DataFrame:
    typed = ["type", "type_inferred"] if (chosen["type"] != NO_NAME).any() else []
    if chosen["trait"].nunique() == 1:
        predictions = predictions.drop(columns=chosen["trait"].iloc[0])
    return (
        chosen[["rank", *names, *typed, "trait", *INTERVAL]]
        .assign(score=chosen["value"])
        .join(evidence(chosen, data))
        .assign(flag=chosen["flag"])
        .join(predictions.add_prefix("predicted_"))
    )


def _caveats(chosen: pd.DataFrame, data: Dataset) -> list[str]:
    caveats = {
        "have no type on record, so the model inferred it": chosen["type_inferred"].sum(),
        "were predicted in part by a simpler model": (chosen["flag"] == "fallback").sum(),
        "rest on a line in which the trait was never measured at harvest": unmeasured(chosen, data),
    }
    return [f"{count} of the {len(chosen)} {text}." for text, count in caveats.items() if count]
