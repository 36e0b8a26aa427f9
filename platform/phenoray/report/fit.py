"""The page of a fitted model."""

from collections.abc import Mapping

import pandas as pd

from phenoray.models.predictor import Predictor
from phenoray.report.growth import growth_sections
from phenoray.report.labels import Label
from phenoray.report.page import Bullets, Facts, Heading, Lead, Section, Table
from phenoray.report.trust import trust_sections, verdict
from phenoray.selection.criteria import usual_direction
from phenoray.selection.trust import Trust


def fit_sections(predictor: Predictor, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """`tables` are the CSV files of the result, by name. The first trait is shown in full."""
    data, names = predictor.data, predictor.model.traits
    noun = "crosses" if data.has_crosses else "lines"
    trusts = [
        Trust.of(predictor, name, usual_direction(data.traits[name]) or "up") for name in names
    ]
    facts = {
        "Model": predictor.name,
        "Records": len(data.trials),
        "Genotypes": data.trials["genotype"].nunique(),
        "Environments": data.trials["environment"].nunique(),
    }
    sections: list[Section] = [
        Lead(verdict(trusts[0], noun, untested=True)),
        Facts(facts),
        Bullets(predictor.model.remarks()),
        Heading("Traits"),
        _traits(data.trials, trusts),
        Heading("How far to trust it"),
        *trust_sections(trusts[0], noun, predictor.name),
        *growth_sections(predictor),
    ]
    for name, table in tables.items():
        if not table.empty:
            title = "What reading filled or changed" if name == "notes" else name.replace("_", " ")
            sections += [Heading(title.capitalize()), Table(table, f"{name}.csv", max_rows=500)]
    return sections


def _traits(trials: pd.DataFrame, trusts: list[Trust]) -> Table:
    rows = [
        {
            "Trait": str(Label.of(trust.trait)),
            "Records": trials[trust.trait].count(),
            "Mean": trials[trust.trait].mean(),
            "Lowest": trials[trust.trait].min(),
            "Highest": trials[trust.trait].max(),
            "r, never tested": trust.headline(untested=True)[0].get("r", float("nan")),
            "r, tested elsewhere": trust.headline(untested=False)[0].get("r", float("nan")),
        }
        for trust in trusts
    ]
    caption = (
        "As observed; r is within a trial and out of fold, in new seasons where there are enough."
    )
    return Table(
        pd.DataFrame(rows).dropna(axis=1, how="all"), caption, decimals=dict.fromkeys(rows[0], 2)
    )
