"""Every cross of the grid with its score, and the reasons to leave some out."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenoray.data.dataset import Dataset
from phenoray.selection.eligibility import ROLES, Exclusions
from phenoray.selection.evidence import relatedness, tested
from phenoray.selection.grid_means import grid_means
from phenoray.selection.request import Criteria, Request
from phenoray.selection.risk import grid_bad_years
from phenoray.selection.scores import Method, index_values, parent_means, traditional_scores


def scored_candidates(
    request: Request,
    criteria: Criteria,
    data: Dataset,
    grid: Path,
    places: pd.DataFrame,
    weights: pd.Series,
) -> tuple[pd.DataFrame, Exclusions]:
    """`value` is what a candidate is ranked by, and `score` the same with higher as better."""
    names = list(ROLES) if data.has_crosses else ["genotype"]
    means = grid_means(grid, names, weights, criteria.needed(request))
    candidates = means[means["trait"] == means["type"].map(criteria.traits)].reset_index(drop=True)
    traits = means.pivot(index=names, columns="trait", values="predicted")
    traits = candidates[names].join(traits, on=names)
    candidates["tested"] = tested(candidates, data)

    unknown = (candidates["flag"] == "unknown parent").to_numpy()
    exclusions: Exclusions = {"with a parent that has neither trials nor markers": unknown}
    if isinstance(bounds := criteria.goal.aim, tuple):
        exclusions["outside the range"] = ~candidates["predicted"].between(*bounds).to_numpy()
    for name, span in request.bound.items():
        exclusions[f"outside the bound on {name} ({span})"] = (
            ~traits[name].between(*span).to_numpy()
        )
    if (most := request.max_relatedness) is not None:
        assert data.markers is not None
        related = relatedness(candidates, data.markers) > most
        exclusions[f"with parents more than {most:g} alike"] = related.to_numpy()

    if criteria.index:
        per_sd = request.index_per == "sd"
        values = index_values(traits[~unknown], criteria.index, candidates["type"], per_sd=per_sd)
        return candidates.assign(value=values, score=values), exclusions
    if request.score == "bad-year":
        judged = set(criteria.traits.values())
        bad_years = grid_bad_years(grid, names, judged, weights, places["site"], criteria.goal)
        values = candidates.merge(bad_years, how="left", on=[*names, "trait"])["bad_year"]
    else:
        values = _values(request.score, criteria, candidates, candidates[~unknown], data)
    return candidates.assign(value=values, score=criteria.goal.score(values)), exclusions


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
