"""The hybrids that candidates are measured against, and predictions for a few genotypes."""

from collections.abc import Sequence

import pandas as pd

from phenoray.data.dataset import NO_NAME, Environments, cross_names
from phenoray.models.predictor import Predictor
from phenoray.selection.criteria import Goal
from phenoray.selection.eligibility import ROLES
from phenoray.selection.names import genotypes_named

IDENTITY = ["genotype", *ROLES, "type"]
STAND_INS = 10


def identified(table: pd.DataFrame) -> pd.DataFrame:
    """`IDENTITY` for rows that have either both parents or a genotype."""
    if "genotype" not in table:
        table = table.assign(genotype=cross_names(table["female"], table["male"]))
    return table.reindex(columns=IDENTITY, fill_value=NO_NAME).astype(str)


def with_types(genotypes: pd.DataFrame, predictor: Predictor) -> pd.DataFrame:
    return genotypes.assign(type=predictor.types(genotypes)[0]).astype(str)


def checks_for(
    names: Sequence[str], types: Sequence[str], predictor: Predictor
) -> tuple[pd.DataFrame, list[str]]:
    """The `named` checks, and for each type without one, its most widely tested entries."""
    named = with_types(genotypes_named(names, predictor.data), predictor)
    trials = predictor.data.trials
    records = trials.loc[trials["type"].isin(set(types) - set(named["type"])), IDENTITY]
    most_tested = records.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    stand_ins = most_tested.reset_index().groupby("type").head(STAND_INS)[IDENTITY]
    notes = [
        f"Where no `--check` is named, the best of the {STAND_INS} most widely tested "
        "entries stands in."
    ] * bool(len(stand_ins))
    notes += [
        f"The check {row.genotype} is of the type '{row.type}', so nothing is compared with it."
        for row in named[~named["type"].isin(types)].itertuples()
    ]
    checks = [named[named["type"].isin(types)].assign(named=True), stand_ins.assign(named=False)]
    return pd.concat(checks, ignore_index=True), notes


def best_checks(checks: pd.DataFrame, goal: Goal) -> pd.DataFrame:
    """By type, the check with the best `predicted`: the one to beat."""
    best_first = checks.sort_values("predicted", key=goal.score, ascending=False, kind="stable")
    return best_first.drop_duplicates("type").set_index("type")


def predict_everywhere(
    genotypes: pd.DataFrame,
    predictor: Predictor,
    environments: Environments,
    day: int | None = None,
) -> pd.DataFrame:
    """As `Predictor.predict`, for each genotype once in each environment, with plain text."""
    places = pd.DataFrame({"environment": environments.table.index})
    records = genotypes[IDENTITY].drop_duplicates("genotype").merge(places, how="cross")
    table = predictor.predict(records, environments, day=day)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), str))
