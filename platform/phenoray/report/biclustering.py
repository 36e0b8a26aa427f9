"""The page and the summary of `phenoray bicluster`."""

from functools import partial

import numpy as np
import pandas as pd

from phenoray.analysis.table_study import TableStudy
from phenoray.models.bicluster.search import RESPONSES
from phenoray.report import table_figures as figures
from phenoray.report.cells import value_text
from phenoray.report.page import Facts, Figure, Heading, Paragraphs, Section, Table

NAMES_IN_SUMMARY = 8


def summary(study: TableStudy) -> str:
    chosen = study.responses.set_index("response").loc[study.sweep.response]
    lines = [
        f"{chosen['genotype_clusters']} x {chosen['environment_clusters']} clusters, response "
        f"{study.sweep.response}: SSE_bc {value_text(chosen['sse_bc'])}, "
        f"SSE_ni {value_text(chosen['sse_ni'])}."
    ]
    for cluster, names in study.environments.groupby("cluster")["environment"]:
        others = len(names) - NAMES_IN_SUMMARY
        more = f" and {others} more" if others > 0 else ""
        lines.append(
            f"  Environment cluster {cluster}: {', '.join(names[:NAMES_IN_SUMMARY])}{more}"
        )
    return "\n".join(lines + cautions(study))


def cautions(study: TableStudy) -> list[str]:
    found = []
    if (parts := study.environments["part"].max()) > 1:
        found.append(
            f"The table falls into {parts} disconnected parts that share no genotype (`part` in "
            "environments.csv). Means and clusters can be compared only within a part."
        )
    if lone := (study.table.cells.row_counts == 1).sum():
        found.append(
            f"Genotypes with a single cell: {lone:,}. One cell shows no interaction, so their "
            "clusters mean nothing."
        )
    if _left(study, "additive")["sum_of_squares"] <= 1e-12 * study.anova["sum_of_squares"].max():
        found.append("Main effects fit every cell, so any clusters are as good as these.")
    elif _left(study, f"bicluster {study.sweep.response}")["df"] == 0:
        found.append("The blocks leave no degrees of freedom: ask for fewer clusters.")
    return found


def sections(study: TableStudy, leaders: pd.DataFrame) -> list[Section]:
    cells, counts = study.table.cells, study.partition.counts
    facts = {
        "Trait": study.table.trait,
        **({"Type": study.table.type} if study.table.type else {}),
        "Genotypes": cells.shape[0],
        "Environments": cells.shape[1],
        "Empty cells": f"{1 - len(cells) / np.prod(cells.shape):.0%}",
        "Clusters": f"{counts[0]} × {counts[1]}",
        "Response": study.sweep.response,
    }
    parts: list[list[Section]] = [
        [Facts(facts), Paragraphs(*cautions(study))],
        _clusters(study),
        _counts(study),
        [
            Heading("Best genotypes for each cluster of environments"),
            Table(
                leaders,
                caption="best.csv. Means over the cluster's environments, as the factor-analytic "
                "model predicts them. A genotype that was tested in none of them is a guess from "
                "its other trials.",
            ),
        ],
        _models(study),
        _stability(study),
    ]
    return [section for part in parts for section in part]


def _clusters(study: TableStudy) -> list[Section]:
    height = 1.2 + figures.PANEL_INCHES * len(figures.block_panels(study))
    return [
        Heading("Clusters"),
        Paragraphs(
            "A block is a cluster of genotypes in a cluster of environments. The search looks for "
            "blocks within which genotypes keep their order and their distances, so that a trial "
            "in one of its environments speaks for the others."
        ),
        Table(
            study.responses,
            caption="responses.csv. SSE_bc is the sum of squares about the block means, and "
            "SSE_ni what a no-interaction model in each block leaves. `direct` does not try to "
            "lower SSE_bc, which is given for response 2.",
        ),
        *(
            Figure(
                partial(figures.draw_reordering, study=study, response=response),
                caption=f"Response {response}, before and after reordering. Colour is "
                f"{RESPONSES[response]}; grey cells are empty.",
                size_inches=(10.0, 5.5),
            )
            for response in study.partitions
        ),
        Figure(
            partial(figures.draw_blocks, study=study),
            caption=f"Up to {figures.LINES_PER_PANEL} genotypes from each of the largest clusters, "
            "as differences from each environment's mean. Within a block, parallel lines mean "
            "no interaction.",
            size_inches=(10.0, height),
        ),
        Table(
            study.environments.sort_values("cluster", kind="stable"),
            caption="environments.csv. Cluster stability is 1 if every restart gave an environment "
            "the same companions, and near 0 if they were as good as random.",
        ),
    ]


def _counts(study: TableStudy) -> list[Section]:
    screened = study.sweep.screened
    if screened.empty:
        return []
    return [
        Heading("How many clusters"),
        Paragraphs(
            "More clusters always fit better, so the counts were chosen by how well they predict "
            "cells that were held out. All predicted one fifth of the cells, and the best third "
            "of them went on to the other four fifths."
        ),
        *(
            Figure(
                partial(figures.draw_counts, screened=own),
                caption=f"Response {response}, from a short search at each pair of counts. "
                "Lower is better.",
                size_inches=(10.0, 3.4),
            )
            for response, own in screened.groupby("response", sort=False)
        ),
        Table(screened, caption="counts.csv"),
    ]


def _models(study: TableStudy) -> list[Section]:
    return [
        Heading("Beside the classical models"),
        Table(
            study.anova,
            caption="anova.csv. Degrees of freedom are ranks. Those of a biclustering do not count "
            "the search for its clusters, so its mean squares flatter it and make no F test.",
        ),
        Table(
            study.benchmarks,
            caption="benchmarks.csv. How well each model of `phenoray fit` predicts a fifth of "
            "the cells from the others.",
        ),
        Figure(
            partial(figures.draw_biplots, study=study),
            caption="Points are genotypes and rays are environments. AMMI shows the interaction "
            "alone, and GGE the genotypes' main effects with it. Empty cells come from the "
            "factor-analytic model.",
            size_inches=(11.0, 5.2),
        ),
    ]


def _stability(study: TableStudy) -> list[Section]:
    lines = Figure(
        partial(figures.draw_lines, study=study),
        caption=f"Finlay-Wilkinson lines of up to {figures.MOST_LINES} genotypes, and all their "
        "slopes but the wildest. A slope above 1 responds more than the average genotype.",
        size_inches=(11.0, 4.2),
    )
    return [
        Heading("Genotypes"),
        *([lines] if study.genotypes["slope"].notna().any() else []),
        Table(
            study.genotypes,
            caption="genotypes.csv. A stable genotype has a small variance about its line, and a "
            "small interaction variance. A slope needs three environments.",
        ),
    ]


def _left(study: TableStudy, model: str) -> pd.Series:
    return study.anova.set_index(["model", "source"]).loc[model, "residual"]
