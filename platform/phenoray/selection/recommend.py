"""From a fitted model's predictions to the plan that a breeder reads."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from phenoray.data.dataset import NO_NAME, Dataset, Environments
from phenoray.models.predictor import Predictor
from phenoray.selection.candidates import scored_candidates
from phenoray.selection.checks import IDENTITY, best_checks, identified, predict_everywhere
from phenoray.selection.criteria import recorded_types, type_named
from phenoray.selection.eligibility import ROLES
from phenoray.selection.evidence import evidence, relatedness, unmeasured
from phenoray.selection.grid_means import INTERVAL
from phenoray.selection.plan import choose_plan
from phenoray.selection.request import Criteria, Request
from phenoray.selection.risk import site_risks
from phenoray.selection.scores import equal_weights, site_weights

LEADERS = 10  # of each type, followed through the environments

_METHODS_IN_WORDS = {
    "predicted": "its predicted value",
    "bad-year": "its mean in the worst fifth of each site's years",
    "parent-mean": "the average of its parents, each worth the mean prediction of its crosses",
    "progeny-mean": "the average of its parents, each worth the observed mean of its hybrids",
}


@dataclass(frozen=True)
class Recommendation:
    table: pd.DataFrame  # the plan, as it is written
    eligible: pd.DataFrame  # all that could have been chosen
    choices: list[str]  # what was assumed and applied, in sentences
    caveats: list[str]
    criteria: Criteria
    checks: pd.DataFrame  # by type, the one to beat: `IDENTITY` and `predicted`
    leaders: pd.DataFrame  # the plan's first and then the next best: `IDENTITY` and `chosen`
    predictions: pd.DataFrame  # of the plan, the leaders and the checks, in each environment
    means: pd.DataFrame  # of those, by genotype, with a column per trait
    tested_means: pd.Series  # by type, the mean prediction for what has been in trials


def recommend(
    request: Request,
    criteria: Criteria,
    predictor: Predictor,
    grid: Path,
    environments: Environments,
    checks: pd.DataFrame,
) -> Recommendation:
    """The plan from the Parquet predictions in `grid`, which cover at least `environments`."""
    data, places = predictor.data, environments.table
    weights = (site_weights if request.weights == "sites" else equal_weights)(places)
    replayed = "weather_year" in places
    candidates, exclusions = scored_candidates(request, criteria, data, grid, places, weights)
    quota = {type_named(name, recorded_types(predictor)): n for name, n in request.quota.items()}
    plan = choose_plan(
        candidates, request.model_copy(update={"quota": quota}), data.parents, exclusions
    )

    # Predicting these few anew spares reading the rest of the grid.
    chosen, leaders = identified(plan.table), _leaders(plan.table, plan.eligible)
    followed = pd.concat([chosen, leaders, checks])
    predictions = predict_everywhere(followed, predictor, environments, criteria.day)
    weighted = predictions["predicted"] * predictions["environment"].map(weights)
    means = weighted.groupby([predictions["genotype"], predictions["trait"]]).sum().unstack()
    means = means[predictor.model.traits]
    judged_by = zip(checks["genotype"], checks["type"].map(criteria.traits), strict=True)
    checks = checks.assign(predicted=[means.at[name, trait] for name, trait in judged_by])
    to_beat = best_checks(checks, criteria.goal)

    table = _plan_table(plan.table, request, checks, to_beat, data)
    if replayed:
        judged = predictions[predictions["trait"] == predictions["type"].map(criteria.traits)]
        rivals = chosen.set_index("genotype")["type"].map(to_beat["genotype"])
        risks = pd.concat(
            site_risks(own, places, rivals, predictor, criteria.goal)
            for _, own in judged.groupby("trait")
        )
        columns = ["lower", "upper", "bad_year", "beats_check_pct"]
        share = risks["site"].map(weights.groupby(places["site"]).sum())
        overall = risks[columns].mul(share, axis=0).groupby(risks["genotype"]).sum(min_count=1)
        table[columns] = overall.loc[chosen["genotype"]].to_numpy()
    others = means.drop(columns=table["trait"].iloc[0]) if table["trait"].nunique() == 1 else means
    table = table.join(
        others.loc[chosen["genotype"]].reset_index(drop=True).add_prefix("predicted_")
    )

    sites = places["site"].nunique()
    per = "standard deviation of the predictions" if request.index_per == "sd" else "unit"
    choices = [
        f"Selected for {criteria}.",
        f"Predictions are averaged over {len(places):,} "
        f"{'replayed seasons' if replayed else 'environments'} at "
        f"{sites:,} site{'s' * (sites > 1)}, with {request.weights} weighted equally.",
        f"The weights are per {per}, and the index is 0 for the mean of the type."
        if criteria.index
        else f"Each is scored by {_METHODS_IN_WORDS[request.score]}.",
        *(f"Each one's predicted {name} is {span}." for name, span in request.bound.items()),
        *plan.choices,
    ]
    caveats = _caveats(plan.table.assign(**table.filter(["relatedness"])), request, data)
    grown = candidates["predicted"].where(candidates["tested"]).groupby(candidates["type"]).mean()
    return Recommendation(
        table=table,
        eligible=plan.eligible,
        choices=choices,
        caveats=caveats,
        criteria=criteria,
        checks=to_beat,
        leaders=leaders,
        predictions=predictions,
        means=means,
        tested_means=grown.fillna(to_beat["predicted"]),
    )


def _leaders(chosen: pd.DataFrame, eligible: pd.DataFrame) -> pd.DataFrame:
    best = (
        eligible.sort_values("score", ascending=False, kind="stable").groupby("type").head(LEADERS)
    )
    best = best[best["type"].isin(chosen["type"])]
    both = pd.concat(
        [identified(chosen).assign(chosen=True), identified(best).assign(chosen=False)]
    )
    return both.drop_duplicates("genotype").groupby("type").head(LEADERS)[[*IDENTITY, "chosen"]]


def _plan_table(
    chosen: pd.DataFrame,
    request: Request,
    checks: pd.DataFrame,
    to_beat: pd.DataFrame,
    data: Dataset,
) -> pd.DataFrame:
    names = list(ROLES) if data.has_crosses else ["genotype"]
    typed = ["type", "type_inferred"] if (chosen["type"] != NO_NAME).any() else []
    table = chosen[["rank", *names, *typed, "trait", *INTERVAL]]
    if request.index or request.score.endswith("-mean"):
        table = table.assign(score=chosen["value"])
    table = table.assign(
        check=chosen["type"].map(to_beat["genotype"]),
        margin=chosen["predicted"] - chosen["type"].map(to_beat["predicted"]),
    )
    for check in checks[checks["named"]].itertuples() if len(request.check) > 1 else ():
        margin = chosen["predicted"] - check.predicted
        table[f"margin_over_{check.genotype}"] = margin.where(chosen["type"] == check.type)
    table = table.join(evidence(chosen, data))
    if data.has_crosses and data.markers is not None:
        table["relatedness"] = relatedness(chosen, data.markers)
    return table.assign(flag=chosen["flag"])


def _caveats(chosen: pd.DataFrame, request: Request, data: Dataset) -> list[str]:
    caveats = {
        "have no type on record, so the model inferred it": chosen["type_inferred"].sum(),
        "were predicted in part by a simpler model": (chosen["flag"] == "fallback").sum(),
        "rest on a line in which the trait was never measured at harvest": unmeasured(chosen, data),
    }
    if request.max_relatedness is not None:
        unchecked = "have a parent without markers, so their relatedness was not checked"
        caveats[unchecked] = chosen["relatedness"].isna().sum()
    return [f"{count} of the {len(chosen)} {text}." for text, count in caveats.items() if count]
